"""Spaces made of other spaces."""

import abc
from collections.abc import (
    Callable,
    Hashable,
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    Sequence,
    ValuesView,
)
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random
from jaxenv._util._messages import describe
from jaxenv.ops._threefry import as_key
from jaxenv.spaces._base import Space, Usage


class _Container(Space):
    """Parts by index: names for a Dict, positions for a Tuple."""

    def __init__(self, parts: dict[Any, Space]) -> None:
        for index, part in parts.items():
            if not isinstance(part, Space):
                raise TypeError(f"{type(self).__name__}[{index!r}] must be a space, got {describe(part)}")
        self._parts = parts

    @abc.abstractmethod
    def _pack(self, values: Iterable[Any]) -> Any:
        """The plain container of one value for each part."""

    @abc.abstractmethod
    def _check_structure(self, x: Any, name: str) -> None:
        """Raises unless `x` is a container with exactly this space's parts."""

    @property
    def spaces(self) -> Any:
        return self._map(lambda _, part: part)

    @property
    def shape(self) -> Any:
        return self._map(lambda _, part: part.shape)

    @property
    def dtype(self) -> Any:
        return self._map(lambda _, part: part.dtype)

    @property
    def flat_size(self) -> int:
        return sum(part.flat_size for part in self._parts.values())

    def sample(self, key: Array) -> Any:
        key = as_key(key, "sample(key)")
        return self._pack(part.sample(random.fold_in(key, i)) for i, part in enumerate(self._parts.values()))

    def contains(self, x: Any) -> Array:
        try:
            self._check_structure(x, "x")
        except (TypeError, ValueError):
            return jnp.asarray(False)
        return jnp.all(jnp.asarray([part.contains(x[index]) for index, part in self._parts.items()], bool))

    def zeros(self) -> Any:
        return self._map(lambda _, part: part.zeros())

    def expand(self, batch_shape: int | Sequence[int]) -> Self:
        return type(self)(self._map(lambda _, part: part.expand(batch_shape)))

    def flatten(self, x: Any) -> Array:
        self._check_structure(x, "x")
        vectors = [part.flatten(x[index]) for index, part in self._parts.items() if part.flat_size]
        return jnp.concatenate(vectors, axis=-1) if vectors else jnp.zeros(0, jnp.float32)

    def unflatten(self, vector: ArrayLike) -> Any:
        vector, values, start = self._as_vector(vector), [], 0
        for part in self._parts.values():
            values.append(part.unflatten(vector[..., start : start + part.flat_size]))
            start += part.flat_size
        return self._pack(values)

    def __getitem__(self, index: Any) -> Any:
        return self.spaces[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.spaces)

    def __len__(self) -> int:
        return len(self._parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Container) and type(self) is type(other) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash((type(self), *self._parts.items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.spaces})"

    def _map(self, function: Callable[[Any, Space], Any]) -> Any:
        return self._pack(function(index, part) for index, part in self._parts.items())

    def _conform(self, x: Any, name: str) -> Any:
        self._check_structure(x, name)
        return self._map(lambda index, part: part._conform(x[index], f"{name}[{index!r}]"))

    def _encode(self, data: Any, name: str) -> Any:
        self._check_structure(data, name)
        return self._map(lambda index, part: part._encode(data[index], f"{name}[{index!r}]"))

    def _decode(self, x: Any, name: str) -> Any:
        self._check_structure(x, name)
        return self._map(lambda index, part: part._decode(x[index], f"{name}[{index!r}]"))

    def _decode_each(self, x: Any, name: str, count: int) -> list[Any]:
        columns = [part._decode_each(x[i], f"{name}[{i!r}]", count) for i, part in self._parts.items()]
        return [self._pack(column[at] for column in columns) for at in range(count)]

    def _canonical(self, x: Any) -> Any:
        return self._map(lambda index, part: part._canonical(x[index]))

    def _usage(self, x: Any, name: str) -> Iterator[Usage]:
        for index, part in self._parts.items():
            yield from part._usage(x[index], f"{name}[{index!r}]")

    def _clip(self, x: Any) -> Any:
        return self._map(lambda index, part: part._clip(x[index]))

    def _along(self, axis_name: Hashable) -> Self:
        return self if axis_name is None else type(self)(self._map(lambda _, part: part._along(axis_name)))


class Dict(_Container):
    """Plain dicts with a space for each key. Keys are kept sorted, as JAX keeps them."""

    def __init__(self, spaces: Mapping[str, Space] | None = None, /, **named: Space) -> None:
        parts = dict(spaces or {}, **named)
        if not all(isinstance(name, str) for name in parts):
            raise TypeError(f"the keys of a Dict must be strings, got {list(parts)}")
        super().__init__({name: parts[name] for name in sorted(parts)})

    def keys(self) -> KeysView[str]:
        return self._parts.keys()

    def values(self) -> ValuesView[Space]:
        return self._parts.values()

    def items(self) -> ItemsView[str, Space]:
        return self._parts.items()

    def __contains__(self, x: Any) -> bool:
        """For a string, whether it is a key; for anything else, whether it is a value of this space."""
        return x in self._parts if isinstance(x, str) else super().__contains__(x)

    def _pack(self, values: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(self._parts, values, strict=True))

    def _check_structure(self, x: Any, name: str) -> None:
        if not isinstance(x, Mapping):
            raise TypeError(f"{name} must be a dict with the keys {list(self._parts)}, got {describe(x)}")
        if set(x) != set(self._parts):
            raise ValueError(f"{name} must have the keys {list(self._parts)}, got {list(x)}")


class Tuple(_Container):
    """Plain tuples with a space for each position."""

    def __init__(self, spaces: Iterable[Space]) -> None:
        super().__init__(dict(enumerate(spaces)))

    def _pack(self, values: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(values)

    def _check_structure(self, x: Any, name: str) -> None:
        if not isinstance(x, (tuple, list)):
            raise TypeError(f"{name} must be a tuple of {len(self)} values, got {describe(x)}")
        if len(x) != len(self):
            raise ValueError(f"{name} must be a tuple of {len(self)} values, got {len(x)}")
