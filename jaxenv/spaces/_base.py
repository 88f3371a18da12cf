"""What every space offers, and the part that spaces of one array share."""

import abc
import copy
import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util import _axes
from jaxenv._util._messages import as_shape, describe
from jaxenv._util._strictness import lenient_methods
from jaxenv._util._trees import is_concrete, numpy_for


class Usage(NamedTuple):
    """How much of a capacity a value takes, between the words that report it if that is too much."""

    before: str
    most: Array  # int32 (): the largest count in any lane
    after: str
    capacity: int


@lenient_methods
class Space(abc.ABC):
    """A set of values with one structure, shape and dtype.

    `encode` and `decode` run on the host. Every other method works under `jit` and `vmap`.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        lenient_methods(cls)

    @property
    @abc.abstractmethod
    def shape(self) -> Any:
        """A value's shape; for a container, the same container of shapes."""

    @property
    @abc.abstractmethod
    def dtype(self) -> Any:
        """A value's dtype; for a container, the same container of dtypes."""

    @property
    @abc.abstractmethod
    def flat_size(self) -> int:
        """The length of the vector that `flatten` gives."""

    @abc.abstractmethod
    def sample(self, key: Array) -> Any:
        """A random value."""

    @abc.abstractmethod
    def contains(self, x: Any) -> Array:
        """One bool: whether `x` has this structure and shape, and lies in range."""

    @abc.abstractmethod
    def zeros(self) -> Any:
        """Zeros of this structure, shape and dtype, whether or not zero lies in range."""

    @abc.abstractmethod
    def expand(self, batch_shape: int | Sequence[int]) -> Self:
        """The space of batches of these values, with the batch axes in front."""

    @abc.abstractmethod
    def flatten(self, x: Any) -> Array:
        """`x` as a float32 vector, with choices one-hot. Leading batch axes are kept."""

    @abc.abstractmethod
    def unflatten(self, vector: ArrayLike) -> Any:
        """The inverse of `flatten`."""

    def encode(self, data: Any) -> Any:
        """A value from plain data: numbers, names, strings and lists. What does not fit is an error."""
        _require_on_host(data, "encode(data)", "Inside, use pad, or index values that were encoded before.")
        with jax.ensure_compile_time_eval():
            return jax.tree.map(jnp.asarray, self._encode(data, "data"))

    def decode(self, value: Any) -> Any:
        """The plain data of a value, without padding. Leading batch axes become nested lists.

        Numbers stay NumPy arrays, and a `Dict` or `Tuple` stays outside the lists.
        """
        _require_on_host(value, "decode(value)", "Return the value, and decode it outside.")
        return self._decode(jax.device_get(value), "value")

    def __contains__(self, x: Any) -> bool:
        return bool(self.contains(x))

    def _template(self) -> Any:
        """A value's shapes and dtypes."""
        return jax.tree.map(lambda dtype, shape: jax.ShapeDtypeStruct(shape, dtype), self.dtype, self.shape)

    def _encode(self, data: Any, name: str) -> Any:
        return self._conform(data, name)

    def _decode(self, x: Any, name: str) -> Any:
        return x

    def _decode_each(self, x: Any, name: str, count: int) -> list[Any]:
        """The data of each of `count` values that are stacked along a first axis."""
        return [self._decode(jax.tree.map(operator.itemgetter(at), x), name) for at in range(count)]

    def _canonical(self, x: Any) -> Any:
        """A conforming `x`, with any leading axes, with zeros for all its padding."""
        return x

    def _usage(self, x: Any, name: str) -> Iterator[Usage]:
        """An entry for each capacity inside a conforming `x`."""
        return iter(())

    def _conform(self, x: Any, name: str) -> Any:
        """`x` as arrays of this space's dtype, or an error if its structure, shape or kind is wrong."""
        return x

    def _clip(self, x: Any) -> Any:
        """The nearest value in range to a conforming `x`."""
        return x

    def _along(self, axis_name: Hashable) -> Self:
        """This space as one device's part of a batch, so that its samples are that part of the batch's."""
        return self

    def _as_vector(self, vector: ArrayLike) -> Array:
        vector = jnp.asarray(vector)
        if vector.shape[-1:] != (self.flat_size,):
            raise ValueError(f"{self} unflattens vectors of length {self.flat_size}, got {describe(vector)}")
        return vector


class ArraySpace(Space):
    """A space whose values are single arrays between two bounds, both included."""

    _axis_name: Hashable = None

    def __init__(self, low: Any, high: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        # The bounds stay as small as they were given, so a batch's bounds are no large constant.
        self._low, self._high, self._shape, self._dtype = low, high, shape, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def flat_size(self) -> int:
        return math.prod(self.shape)

    def contains(self, x: Any) -> Array:
        try:
            x = self._as_array(x, "x")
        except (TypeError, ValueError):
            return jnp.asarray(False)
        # Floats are compared as this space stores them; integers before a narrowing cast could wrap them.
        if jnp.issubdtype(self.dtype, jnp.floating):
            x = x.astype(self.dtype)
        return jnp.all((x >= self._low) & (x <= self._high))

    def zeros(self) -> Array:
        return jnp.zeros(self.shape, self.dtype)

    def expand(self, batch_shape: int | Sequence[int]) -> Self:
        expanded = copy.copy(self)
        expanded._shape = as_shape("batch_shape", batch_shape) + self.shape
        return expanded

    def flatten(self, x: Any) -> Array:
        x, batch_shape = self._with_batch_shape(x)
        return x.reshape(*batch_shape, self.flat_size).astype(jnp.float32)

    def unflatten(self, vector: ArrayLike) -> Array:
        vector = self._as_vector(vector)
        return vector.reshape(vector.shape[:-1] + self.shape).astype(self.dtype)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ArraySpace)
            and (type(self), self.shape, self.dtype) == (type(other), other.shape, other.dtype)
            and _same_bound(self._low, other._low)
            and _same_bound(self._high, other._high)
        )

    def __hash__(self) -> int:
        return hash((type(self), self.shape, self.dtype))

    def _conform(self, x: Any, name: str) -> Array:
        x = self._as_array(x, name)
        if jnp.issubdtype(x.dtype, jnp.integer) and jnp.issubdtype(self.dtype, jnp.integer):
            # A narrowing cast would wrap round, and could turn an invalid value into a valid one.
            given, own = jnp.iinfo(x.dtype), jnp.iinfo(self.dtype)
            if given.min < own.min or given.max > own.max:
                x = x.clip(x.dtype.type(max(given.min, own.min)), x.dtype.type(min(given.max, own.max)))
        return jnp.asarray(x, self.dtype)

    def _encode(self, data: Any, name: str) -> Any:
        given = np.asarray(self._as_array(data, name))
        with np.errstate(over="ignore"):
            cast = given.astype(self.dtype)
        compared = cast if jnp.issubdtype(self.dtype, jnp.floating) else given
        if is_concrete(self._low, self._high) and not np.all(
            (compared >= self._low) & (compared <= self._high)
        ):
            raise ValueError(f"{name} is outside {self}: {given}")
        return cast

    def _decode(self, x: Any, name: str) -> Any:
        return np.asarray(x) if np.ndim(x) else np.asarray(x).item()

    def _decode_each(self, x: Any, name: str, count: int) -> list[Any]:
        return list(x) if self.shape else x.tolist()

    def _clip(self, x: Array) -> Array:
        # Not jnp.clip, which halves the gradient of a value that lies on a bound.
        return jnp.where(x < self._low, self._low, jnp.where(x > self._high, self._high, x))

    def _along(self, axis_name: Hashable) -> Self:
        part = copy.copy(self)
        part._axis_name = axis_name
        return part

    def _draw(self, draw: Callable[[tuple[int, ...]], Array]) -> Array:
        """`draw(shape)`, or this device's part of a draw for all devices; XLA computes only that part."""
        if (devices := _axes.size(self._axis_name)) is None:
            return draw(self.shape)
        return draw((devices, *self.shape))[_axes.index(self._axis_name)]

    def _as_array(self, x: Any, name: str) -> Any:
        array: Any = None
        if isinstance(x, jax.Array):
            array = x
        elif not hasattr(x, "_fields"):
            try:
                array = numpy_for(x).asarray(x)
            except (TypeError, ValueError):
                array = None
        if array is None or not is_real(array.dtype):
            raise TypeError(f"{name} must be an array in {self}, got {describe(x)}")
        if array.shape != self.shape:
            raise ValueError(f"{name} must have shape {self.shape} for {self}, got shape {array.shape}")
        if jnp.issubdtype(array.dtype, jnp.floating) and not jnp.issubdtype(self.dtype, jnp.floating):
            wanted = "bools" if self.dtype == bool else "of an integer dtype"
            raise TypeError(f"{name} must be {wanted} for {self}, got {array.dtype}")
        return array

    def _with_batch_shape(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        x = jnp.asarray(x)
        batch_axes = x.ndim - len(self.shape)
        if batch_axes < 0 or x.shape[batch_axes:] != self.shape:
            raise ValueError(f"{self} flattens arrays whose shape ends in {self.shape}, got shape {x.shape}")
        return x, x.shape[:batch_axes]


def is_real(dtype: Any) -> bool:
    return any(jnp.issubdtype(dtype, kind) for kind in (jnp.bool_, jnp.integer, jnp.floating))


def _require_on_host(value: Any, usage: str, advice: str) -> None:
    if not is_concrete(value):
        raise TypeError(f"{usage} runs on the host, not on the traced values inside jit or vmap. {advice}")


def _same_bound(a: Any, b: Any) -> bool:
    return bool(np.all(a == b)) if is_concrete(a, b) else a is b
