"""A replay buffer on flashbax, which gives n-step transitions that never reach into the next episode."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import jaxenv
from jaxenv import validate


class Transition(NamedTuple):
    """Its target is `reward + discount * value(next_obs)`."""

    obs: Any
    action: Any
    reward: Array  # the discounted sum over its steps
    discount: Array  # gamma to the power of its steps, or 0 if the last terminated; shaped like `reward`
    next_obs: Any  # the `final_obs` of its last step


class Replay(NamedTuple):
    """The latest steps of each lane. It holds flashbax's state as plain arrays, so that it can be saved."""

    steps: dict[str, Any]  # (lanes, capacity of a lane, ...)
    position: Array  # int32 (): where the next step goes
    is_full: Array  # bool ()

    @classmethod
    def empty(cls, timestep: jaxenv.TimeStep, action: Any, capacity: int) -> "Replay":
        """Room for `capacity` steps over all lanes, like a batch's `timestep` and `action`."""
        lanes = len(timestep.done)
        one = jax.tree.map(lambda x: x[0], _kept(timestep, action))
        return cls._of(_flashbax().init(one, lanes, capacity // lanes))

    def add(self, steps: jaxenv.Trajectory) -> "Replay":
        """With `steps` in place of the oldest."""
        new = _kept(steps, steps.action)
        new = jax.tree.map(lambda x, old: x.swapaxes(0, 1).astype(old.dtype), new, self.steps)
        return self._of(_flashbax().add(self._state(), new))

    def sample(self, key: Array, shape: tuple[int, ...], gamma: Any, n_step: int = 1) -> Transition:
        """Transitions of `n_step` steps, or up to an episode's end. A lane must hold that many."""
        drawn = _flashbax().sample(self._state(), key, math.prod(shape), n_step, 1).experience
        transitions = jax.vmap(lambda steps: _as_transition(steps, jnp.float32(gamma)))(drawn)
        return jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), transitions)

    @classmethod
    def _of(cls, state: Any) -> "Replay":
        return cls(state.experience, jnp.int32(state.current_index), state.is_full)

    def _state(self) -> Any:
        fields = {"experience": self.steps, "current_index": self.position, "is_full": self.is_full}
        return _flashbax().TrajectoryBufferState(**fields)


def _kept(steps: Any, action: Any) -> dict[str, Any]:
    names = "obs", "reward", "terminated", "truncated", "final_obs"
    return {name: getattr(steps, name) for name in names} | {"action": action}


def _as_transition(steps: dict[str, Any], gamma: Array) -> Transition:
    time = jnp.arange(len(steps["reward"]), dtype=jnp.int32)
    last = jnp.where(steps["terminated"] | steps["truncated"], time, len(time) - 1).min()
    weights = jnp.where(time <= last, gamma**time, 0)
    reward = (steps["reward"].T * weights).T.sum(0)
    discount = jnp.where(steps["terminated"][last], 0, gamma * weights[last])
    obs, action = jax.tree.map(lambda x: x[0], (steps["obs"], steps["action"]))
    next_obs = jax.tree.map(lambda x: x[last], steps["final_obs"])
    return Transition(obs, action, reward, jnp.broadcast_to(discount, reward.shape), next_obs)


def _flashbax() -> Any:
    return validate.require_extra("flashbax", "replay").buffers.trajectory_buffer
