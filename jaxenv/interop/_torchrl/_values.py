"""Our spaces and values as TorchRL's. This imports torchrl, so import it only after `_extras.require`."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from tensordict import NonTensorData, NonTensorStack, TensorDict, TensorDictBase, is_non_tensor
from torchrl import data as specs

from jaxenv import spaces
from jaxenv.interop._plain import fields_of, from_plain, require_array_space, to_plain
from jaxenv.spaces import Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._padded import PaddedSpace

_CONTAINERS = (spaces.Dict, spaces.Tuple)


class Group(spaces.Dict):
    """Entries that all lead with an agent axis, which TorchRL counts among the batch axes."""

    @functools.cached_property
    def agent_shape(self) -> tuple[int, ...]:
        return jax.tree.leaves(self._template())[0].shape[:1]


@dataclasses.dataclass(frozen=True)
class Converter:
    """Between the spaces of one member of a batch, and specs and tensors that lead with the batch's shape."""

    batch_shape: tuple[int, ...]
    device: Any
    strings: bool  # whether text and labels outside any Sequence or Graph are strings
    agent_shape: tuple[int, ...] = ()  # inside a Group, the axis that its spaces lead with

    def spec(self, space: Space, *, is_action: bool = False) -> Any:
        if isinstance(space, _CONTAINERS):
            inner = self._inside(space)
            parts = {str(index): inner.spec(x, is_action=is_action) for index, x in space._parts.items()}
            return specs.Composite(parts, shape=inner._leading, device=self.device)
        # A policy chooses among named actions by number.
        if self._is_string(space) and not (is_action and isinstance(space, spaces.NamedDiscrete)):
            return specs.NonTensor(self._leading, self.device, example_data="")
        if isinstance(space, PaddedSpace):
            return self._without_strings().spec(fields_of(space), is_action=is_action)
        return self._array_spec(require_array_space(space, "TorchRL's specs"), is_action)

    def to_torch(self, space: Space, value: Any) -> Any:
        """The tensors share memory with `value`, which must be NumPy arrays that nothing else uses."""
        if isinstance(space, _CONTAINERS):
            inner = self._inside(space)
            parts = {str(index): inner.to_torch(part, value[index]) for index, part in space._parts.items()}
            return TensorDict(parts, inner._leading, self.device)
        if isinstance(space, ArraySpace) and not self._is_string(space):
            return torch.from_numpy(value.astype(_numpy_dtype(space), copy=False))
        if self._is_string(space):
            return self._non_tensor(space.decode(value), len(self._leading))
        assert isinstance(space, PaddedSpace)
        return self._without_strings().to_torch(space._arrays, to_plain(value))

    @property
    def _leading(self) -> tuple[int, ...]:
        return self.batch_shape + self.agent_shape

    def _inside(self, space: Space) -> "Converter":
        return dataclasses.replace(self, agent_shape=space.agent_shape) if isinstance(space, Group) else self

    def _is_string(self, space: Space) -> bool:
        return self.strings and isinstance(space, (spaces.Text, spaces.NamedDiscrete))

    def _without_strings(self) -> "Converter":
        return dataclasses.replace(self, strings=False)

    def _non_tensor(self, texts: Any, batch_axes: int) -> Any:
        if batch_axes:
            return NonTensorStack(*(self._non_tensor(row, batch_axes - 1) for row in texts))
        return NonTensorData(_as_tuples(texts), batch_size=(), device=self.device)

    def _array_spec(self, space: ArraySpace, is_action: bool) -> Any:
        dtype = _numpy_dtype(space)
        low, high = (torch.from_numpy(np.array(bound, dtype)) for bound in (space._low, space._high))
        shape = torch.Size(self.batch_shape + space.shape)
        options = {"shape": shape, "dtype": low.dtype, "device": self.device}
        if isinstance(space, spaces.Discrete):
            return specs.Categorical(space.n, **options)
        if isinstance(space, spaces.MultiDiscrete):
            return specs.MultiCategorical(torch.tensor(space.nvec.tolist()).expand(shape), **options)
        if isinstance(space, spaces.MultiBinary) or (low.dtype == torch.bool and space.shape):
            return specs.Binary(shape[-1], **options)
        if low.dtype == torch.bool:
            return specs.Categorical(2, **options)
        is_open = torch.stack(torch.broadcast_tensors(low, high)).isinf()
        # Between bounds of which any is infinite, TorchRL's random actions are NaN.
        if is_open.any() if is_action else is_open.all():
            return specs.Unbounded(**options)
        return specs.Bounded(low.expand(shape), high.expand(shape), **options)


def from_torch(space: Space, data: Any, name: str) -> Any:
    """A value of `space`, which carries the batch shape, in NumPy."""
    return from_plain(space, _on_host(space, data), name)


def _on_host(space: Any, data: Any) -> Any:
    if is_non_tensor(data):
        return data.tolist()
    if isinstance(data, torch.Tensor):
        return (data.float() if data.dtype == torch.bfloat16 else data).numpy(force=True)
    if not isinstance(data, (Mapping, TensorDictBase)):
        return data
    space = space._arrays if isinstance(space, PaddedSpace) else space
    if not isinstance(space, _CONTAINERS) or any(str(index) not in data.keys() for index in space._parts):  # noqa: SIM118
        return dict(data.items())  # for `from_plain` to say what is wrong
    return space._map(lambda index, part: _on_host(part, data.get(str(index))))


def _numpy_dtype(space: ArraySpace) -> Any:
    # Torch indexes with int64, and can do next to nothing with unsigned words.
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)) or space.dtype in (np.uint16, np.uint32):
        return np.int64
    is_jax_only = space.dtype.kind != "f" and jnp.issubdtype(space.dtype, jnp.floating)
    return np.float32 if is_jax_only else space.dtype


def _as_tuples(texts: Any) -> Any:
    """Tensordict takes the lists inside a lane for more batch axes."""
    return tuple(map(_as_tuples, texts)) if isinstance(texts, list) else texts
