"""Faults and their marks in NaN, which `jaxenv.faults` exports."""

import enum
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util._strictness import marking
from jaxenv._util._trees import is_concrete

_Method = TypeVar("_Method")
_QUIET_NAN = 0x7FC00000
_MARK_SHIFT = 16  # in the top of the mantissa, which a cast to float64 and back keeps
_NEVER = np.int32(2**31 - 1)


class Fault(enum.IntEnum):
    """Where several meet in one step, the highest is reported, since it is the likeliest cause."""

    NONE = 0
    NAN_REWARD = 1
    DIVERGED = 2
    OPPONENT = 3
    ACTION_OUT_OF_RANGE = 4
    NAN_ACTION = 5
    WEIGHTS = 6
    NAN_OBSERVATION = 7
    OVERFLOW = 8
    PARAMETER = 9


_CAUSES = {
    Fault.NAN_REWARD: "the reward is NaN",
    Fault.DIVERGED: "the physics diverged",
    Fault.OPPONENT: (
        "the opponent made an illegal move, or chose one from NaN. Its policy must follow obs['action_mask']"
    ),
    Fault.ACTION_OUT_OF_RANGE: (
        "a discrete action is out of range. Choices are numbered from 0, and env.action_space says how many"
    ),
    Fault.NAN_ACTION: "the action is NaN, or was chosen from NaN. Check that the policy's weights are finite",
    Fault.WEIGHTS: "the weights are no longer finite. Try a lower learning rate, or smaller rewards",
    Fault.NAN_OBSERVATION: "the observation to act on is NaN",
    Fault.OVERFLOW: "the observation or info has data past the capacity of its space. Raise the capacity",
    Fault.PARAMETER: "a lane's own parameter is NaN or outside its declared limits",
}


class FaultError(ValueError):
    """The first fault of a run. Steps count from 0, and lanes in row-major order."""

    def __init__(self, fault: int, lane: int, step: int) -> None:
        super().__init__(fault, lane, step)
        self.fault, self.lane, self.step = Fault(fault), lane, step

    def __str__(self) -> str:
        where = "" if self.fault == Fault.WEIGHTS else f"in lane {self.lane:,} "
        return f"{where}at step {self.step:,}, {_CAUSES[self.fault]}."


class First(NamedTuple):
    """The earliest fault other than diverged physics, in its lowest lane. Each is an int32 ()."""

    fault: Array  # Fault.NONE if there is none
    lane: Array
    step: Array

    def check(self) -> None:
        """Raises a `FaultError` if there is a fault. Traced values cannot be read, so they pass."""
        if is_concrete(self) and int(self.fault):
            raise FaultError(*map(int, self))


@marking
def first(faults: ArrayLike, steps: ArrayLike | None = None) -> First:
    """The first among `faults` of shape (steps, *batch_shape), as in `trajectory.info["step_fault"]`.

    With `steps`, both have the batch shape: each lane's fault, and the step at which it arose.
    """
    faults = jnp.asarray(faults, jnp.int32)
    batch_shape = faults.shape if steps is not None else faults.shape[1:]
    if steps is None:
        steps = jax.lax.broadcasted_iota(jnp.int32, faults.shape, 0)
    lanes = jnp.arange(np.prod(batch_shape, dtype=int), dtype=jnp.int32).reshape(batch_shape)
    # Reductions alone, so that sharded lanes are never gathered.
    found = (faults != Fault.NONE.value) & (faults != Fault.DIVERGED.value)
    step = jnp.where(found, jnp.asarray(steps, jnp.int32), _NEVER).min()
    found &= jnp.asarray(steps, jnp.int32) == step
    lane = jnp.where(found, lanes, _NEVER).min()
    return First(jnp.where(found & (lanes == lane), faults, 0).max(), lane, step)


@marking
@jax.jit
def marked(values: Any, fault: ArrayLike) -> Any:
    """Float32 `values`, with a NaN that records `fault` where there is one. It lines up with leading axes."""
    fault = jnp.asarray(fault, jnp.int32)
    mark = jax.lax.bitcast_convert_type(_QUIET_NAN | fault << _MARK_SHIFT, jnp.float32)

    def mark_in(leaf: Array) -> Array:
        more = tuple(range(fault.ndim, leaf.ndim))
        return jnp.where(jnp.expand_dims(fault != 0, more), jnp.expand_dims(mark, more), leaf)

    return jax.tree.map(mark_in, values)


@marking
def of(values: ArrayLike) -> Array:
    """The fault that `marked` recorded in each of `values`: `Fault.NONE` for a number or a plain NaN."""
    bits = jax.lax.bitcast_convert_type(jnp.asarray(values, jnp.float32), jnp.int32)
    return jnp.where(bits & _QUIET_NAN == _QUIET_NAN, bits >> _MARK_SHIFT & 15, 0)


def never_nan(observe: _Method) -> _Method:
    """Marks an `observe` whose floats cannot be NaN, so that `step` does not build them again to check."""
    vars(observe)["_is_never_nan"] = True
    return observe
