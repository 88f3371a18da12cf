"""What the spaces with a fixed capacity and explicit counts share."""

import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random
from jaxenv._util import _trees
from jaxenv._util._messages import as_count, as_shape, describe
from jaxenv._util._trees import is_concrete
from jaxenv.ops._fusion import computed_once
from jaxenv.ops._threefry import as_key
from jaxenv.spaces._base import Space, Usage
from jaxenv.spaces._box import Box
from jaxenv.spaces._containers import Dict
from jaxenv.spaces._nesting import as_list, each_nested, nested, stacked
from jaxenv.spaces._values import capacity_of, in_use

MAX_CAPACITY = 2**24  # so that a count is exact as a float32


@dataclasses.dataclass(frozen=True)
class Slots:
    """The fields of a value that have an entry for each of the same things, and the one that counts them."""

    noun: str  # the things, in the plural
    fields: Mapping[str, Space] = dataclasses.field(hash=False)  # the space of one entry of each
    count: str
    limit: str  # the name under which the capacity was given
    capacity: int
    least: int = 0

    def entries(self, x: Any) -> dict[str, Any]:
        return {field: getattr(x, field) for field in self.fields}

    def require_fit(self, counts: Any, name: str) -> None:
        """Raises unless every count that is known on the host is within the limits."""
        require_capacity(name, counts, self.noun, self.limit, self.capacity)
        if is_concrete(counts) and (fewest := np.asarray(counts).min(initial=self.least)) < self.least:
            raise ValueError(f"{name} has {fewest:,} {self.noun}, but must have at least {self.least:,}")


class PaddedSpace(Space):
    """Values are NamedTuples of padded fields and their counts."""

    _value: ClassVar[Any]

    def __init__(self, *slots: Slots) -> None:
        self._slots = slots
        self._batch_shape: tuple[int, ...] = ()
        counts = {each.count: Box(each.least, each.capacity, (), np.int32) for each in slots}
        fields = {name: space.expand(each.capacity) for each in slots for name, space in each.fields.items()}
        self._arrays = Dict(counts | fields)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The axes that `expand` has added."""
        return self._batch_shape

    @property
    def shape(self) -> Any:
        return self._packed(self._arrays.shape)

    @property
    def dtype(self) -> Any:
        return self._packed(self._arrays.dtype)

    @property
    def flat_size(self) -> int:
        return self._arrays.flat_size

    def sample(self, key: Array) -> Any:
        key, fields = as_key(key, "sample(key)"), {}
        keys = (_kept(random.fold_in(key, number)) for number in itertools.count())
        for slots in self._slots:
            fields[slots.count] = computed_once(
                self._draw(slots.count, next(keys), slots.least, slots.capacity + 1)
            )
            for field in slots.fields:
                fields[field] = self._sample_field(field, next(keys), fields)
        return self._canonical(self._packed(fields))

    def contains(self, x: Any) -> Array:
        try:
            conforming = self._conform(x, "x")
        except (TypeError, ValueError):
            return jnp.asarray(False)
        inside = self._is_well_formed(conforming)
        for slots in self._slots:
            count = getattr(conforming, slots.count)
            inside &= self._arrays[slots.count].contains(count)
            for field, space in slots.fields.items():
                # As given where that is possible, since a cast can bring an integer into range.
                given, cast = getattr(x, field), getattr(conforming, field)
                entries = given if _trees.same_structure(given, cast) else cast
                each = _trees.over_axes(space.contains, count.ndim + 1)(entries)
                inside &= jnp.all(each | ~in_use(cast, count))
        return inside

    def zeros(self) -> Any:
        return self._packed(self._arrays.zeros())

    def expand(self, batch_shape: int | Sequence[int]) -> Self:
        batch_shape, expanded = as_shape("batch_shape", batch_shape), copy.copy(self)
        expanded._batch_shape = batch_shape + self._batch_shape
        expanded._arrays = self._arrays.expand(batch_shape)
        return expanded

    def flatten(self, x: Any) -> Array:
        leading, vectors = self._leading_shape(x, "x"), []
        for slots in self._slots:
            count = jnp.asarray(getattr(x, slots.count))
            for field, space in slots.fields.items():
                if space.flat_size:
                    rows = space.flatten(getattr(x, field))
                    rows = jnp.where(in_use(rows, count)[..., None], rows, 0)
                    vectors.append(rows.reshape(*count.shape, slots.capacity * space.flat_size))
            vectors.append(count[..., None].astype(jnp.float32))
        return jnp.concatenate(vectors, axis=-1).reshape(*leading, self.flat_size)

    def unflatten(self, vector: ArrayLike) -> Any:
        vector, fields, start = self._as_vector(vector), {}, 0
        lanes = vector.shape[:-1] + self._batch_shape
        vector = vector.reshape(*lanes, self.flat_size // max(math.prod(self._batch_shape), 1))
        for slots in self._slots:
            for field, space in slots.fields.items():
                end = start + slots.capacity * space.flat_size
                rows = vector[..., start:end].reshape(*lanes, slots.capacity, space.flat_size)
                fields[field], start = space.unflatten(rows), end
            fields[slots.count], start = jnp.round(vector[..., start]).astype(jnp.int32), start + 1
        return self._canonical(self._packed(fields))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PaddedSpace) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        expanded = f".expand({self._batch_shape})" if self._batch_shape else ""
        return f"{type(self).__name__}({self._arguments()}){expanded}"

    # What a subclass defines.

    def _arguments(self) -> str:
        raise NotImplementedError

    def _sample_field(self, field: str, key: Array, so_far: dict[str, Any]) -> Any:
        return self._arrays[field].sample(key)

    def _is_well_formed(self, x: Any) -> Array:
        """Whether what is in use keeps the rules that go beyond each entry's range."""
        return jnp.asarray(True)

    def _encode_one(self, data: Any, name: str) -> Any:
        """A value without batch axes."""
        raise NotImplementedError

    def _decode_one(self, fields: dict[str, Any]) -> Any:
        """The data of one value, from its fields without their padding."""
        raise NotImplementedError

    # The same for all.

    def _draw(self, field: str, key: Array, least: Any, below: Any) -> Array:
        """Uniform integers, shaped like `field`."""
        space = self._arrays[field]
        return space._draw(lambda shape: random.randint(key, shape, least, below)).astype(space.dtype)

    def _identity(self) -> Hashable:
        return type(self), self._slots, self._batch_shape

    def _packed(self, fields: Mapping[str, Any]) -> Any:
        return self._value(*map(fields.get, self._value._fields))

    def _unpacked(self, x: Any, name: str) -> dict[str, Any]:
        # By its fields, so that a look-alike class will do.
        if getattr(x, "_fields", None) != self._value._fields:
            raise TypeError(
                f"{name} must be a {self._value.__name__} for {self}, got {describe(x)}. The space's "
                "encode and pad make one."
            )
        if extra := [
            field for field in x._fields if field not in self._arrays and getattr(x, field) is not None
        ]:
            raise ValueError(f"{name}.{extra[0]} must be None for {self}")
        return {field: getattr(x, field) for field in self._arrays}

    def _leading_shape(self, x: Any, name: str) -> tuple[int, ...]:
        """The axes that `x` has in front of this space's. Raises unless the rest are this space's."""
        counts = np.shape(self._unpacked(x, name)[self._slots[0].count])
        leading = counts[: max(len(counts) - len(self._batch_shape), 0)]
        jax.eval_shape(lambda x: self.expand(leading)._conform(x, name), x)
        return leading

    def _conform(self, x: Any, name: str) -> Any:
        fields = self._unpacked(x, name)
        return self._packed(
            self._arrays._map(lambda field, part: part._conform(fields[field], f"{name}.{field}"))
        )

    def _clip(self, x: Any) -> Any:
        return self._canonical(self._packed(self._arrays._clip(self._unpacked(x, "x"))))

    def _along(self, axis_name: Hashable) -> Self:
        part = copy.copy(self)
        part._arrays = self._arrays._along(axis_name)
        return part

    def _canonical(self, x: Any) -> Any:
        for slots in self._slots:
            entries = {field: space._canonical(getattr(x, field)) for field, space in slots.fields.items()}
            mask = in_use(entries, getattr(x, slots.count))
            x = x._replace(**_trees.select(mask, entries, jax.tree.map(jnp.zeros_like, entries)))
        return x

    def _usage(self, x: Any, name: str) -> Iterator[Usage]:
        x = self._canonical(x)
        for slots in self._slots:
            most = jnp.max(getattr(x, slots.count))
            yield Usage(
                f"{name} has ",
                most,
                f" {slots.noun}, but {slots.limit} is {slots.capacity:,}",
                slots.capacity,
            )
            for field, space in slots.fields.items():
                yield from space._usage(getattr(x, field), f"{name}.{field}")

    def _pad(self, **given: Any) -> Any:
        fields, axis = {}, len(self._batch_shape)
        for slots in self._slots:
            size = _size_along(axis, given[next(iter(slots.fields))], next(iter(slots.fields)))
            count = size if given[slots.count] is None else given[slots.count]
            count = np.full(self._batch_shape, count) if isinstance(count, int) else count
            fields[slots.count] = self._arrays[slots.count]._conform(count, slots.count)
            slots.require_fit(count, "the data")
            if is_concrete(count) and np.any(np.asarray(count) > size):
                raise ValueError(f"{slots.count} is {np.max(count):,}, but {size:,} {slots.noun} were given")
            if size < slots.capacity:  # entries that a traced count promises, but are missing, were lost
                count = fields[slots.count]
                fields[slots.count] = jnp.where(count > size, jnp.maximum(count, slots.capacity + 1), count)
            for field, space in slots.fields.items():
                entries = space.expand((*self._batch_shape, size))._conform(given[field], field)
                fields[field] = jax.tree.map(functools.partial(_resized, axis, slots.capacity), entries)
        return self._canonical(self._packed(fields))

    def _encode(self, data: Any, name: str) -> Any:
        values = each_nested(self._batch_shape, data, name, self._encode_one)
        template = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape[len(self._batch_shape) :], leaf.dtype),
            self._template(),
        )
        return stacked(template, self._batch_shape, values)

    def _encode_lists(self, lists: Mapping[str, Any], name: str, name_of: Callable[[str], str]) -> Any:
        """One value from a list of entries for each field."""
        fields: dict[str, Any] = {}
        for slots in self._slots:
            count = len(as_list(lists[first := next(iter(slots.fields))], name_of(first)))
            slots.require_fit(count, name)
            fields[slots.count] = np.int32(count)
            for field, space in slots.fields.items():
                entries = each_nested((count,), lists[field], name_of(field), space._encode)
                fields[field] = stacked(space._template(), (slots.capacity,), entries)
        return self._packed(fields)

    def _decode(self, x: Any, name: str) -> Any:
        lanes = self._leading_shape(x, name) + self._batch_shape
        columns: dict[str, list[Any]] = {}
        for slots in self._slots:
            counts = np.asarray(getattr(x, slots.count))
            dataclasses.replace(slots, least=0).require_fit(counts, name)  # zeros are no fault: see `Outcome`
            mask = np.arange(capacity_of(slots.entries(x), counts)) < counts[..., None]
            ends = counts.ravel().cumsum().tolist()
            for field, space in slots.fields.items():
                used = jax.tree.map(lambda leaf, mask=mask: np.asarray(leaf)[mask], getattr(x, field))
                entries = self._decode_entries(space, used, f"{name}.{field}", int(mask.sum()))
                columns[field] = [entries[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        rows = zip(*columns.values(), strict=True)
        return nested(lanes, [self._decode_one(dict(zip(columns, row, strict=True))) for row in rows])

    def _decode_entries(self, space: Space, entries: Any, name: str, count: int) -> Any:
        return space._decode_each(entries, name, count)

    def _decode_each(self, x: Any, name: str, count: int) -> list[Any]:
        return self._decode(x, name)


def as_capacity(name: str, value: Any) -> int:
    return as_count(name, value, most=MAX_CAPACITY)


def require_capacity(name: str, counts: Any, noun: str, limit: str, capacity: int) -> None:
    if is_concrete(counts) and (most := np.asarray(counts).max(initial=0)) > capacity:
        raise ValueError(f"{name} has {most:,} {noun}, but {limit} is {capacity:,}")


def require_entry_space(name: str, space: Any) -> Space:
    if not isinstance(space, Space):
        raise TypeError(f"{name} must be a space from jaxenv.spaces, got {describe(space)}")
    if not jax.tree.leaves(space.dtype):
        raise ValueError(f"{name} must hold at least one array, got {space}")
    return space


def _kept(key: Array) -> Array:
    """`key`, hashed once. Under `vmap`, XLA would compile a nested space's chain of keys into every loop."""
    return jax.random.wrap_key_data(computed_once(jax.random.key_data(key)), impl=jax.random.key_impl(key))


def _size_along(axis: int, entries: Any, name: str) -> int:
    leaves = jax.tree.leaves(entries, is_leaf=lambda part: isinstance(part, list))
    shape = np.shape(leaves[0]) if leaves and not isinstance(leaves[0], list) else ()
    if len(shape) <= axis:
        raise TypeError(
            f"{name} must be arrays with an axis for the entries, got {describe(entries)}. For lists and "
            "strings, use encode."
        )
    return shape[axis]


def _resized(axis: int, capacity: int, leaf: Array) -> Array:
    change = [(0, capacity - size if at == axis else 0, 0) for at, size in enumerate(leaf.shape)]
    return jax.lax.pad(leaf, np.zeros((), leaf.dtype), change)
