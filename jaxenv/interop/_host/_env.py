"""`make_vec`'s contract for lanes that live on the host."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv.core import _auditing
from jaxenv.core._auditing import STEP_FAULT
from jaxenv.core._params import static
from jaxenv.core.env import _RESET, _RESET_WHERE, _STEP, Env, _wrong_state
from jaxenv.core.timestep import TimeStep
from jaxenv.faults import Fault
from jaxenv.interop._host._calls import Host
from jaxenv.ops._threefry import as_key
from jaxenv.spaces import Dict, Space


class View(NamedTuple):
    """What the lanes show, with the batch axis in front."""

    obs: Any
    info: dict[str, Any]


class Step(NamedTuple):
    """A step of all lanes, before any of them restarts."""

    view: View
    reward: Any
    terminated: Any
    truncated: Any
    task_reward: Any  # the reward before the source clipped it


class Lanes(Host):
    """A source's simulators. Its spaces are one lane's, and `step` and `restart` are traced."""

    num_envs: int
    batch_size: int  # the lanes that one call reports
    observation_space: Space
    action_space: Space
    info_space: Dict
    max_episode_steps: int | None
    metadata: dict[str, Any]

    def restart(self, key: Array, ticket: Array | None, mask: Array) -> tuple[Array, View]:
        """The next ticket, and a view in which only the masked lanes count."""
        raise NotImplementedError

    def step(self, ticket: Array, action: Any) -> tuple[Array, Step, View]:
        """The next ticket, the step, and the view once the lanes that ended have restarted."""
        raise NotImplementedError

    def render(self) -> Any:
        raise NotImplementedError

    @property
    def view_template(self) -> View:
        spaces = self.observation_space, self.info_space
        return View(*(space.expand(self.num_envs)._template() for space in spaces))


class HostState(NamedTuple):
    """A receipt for the lanes' true states, good for one call."""

    ticket: Array  # uint32 ()
    view: View
    episode_return: Array  # float32 (num_envs,)
    episode_length: Array  # int32 (num_envs,)


class HostEnv(Env):
    """A batch that resets itself and keeps statistics, as `make_vec`'s does, but is not pure."""

    _lanes: Lanes = static()

    _is_stream: ClassVar[bool] = True
    _state_type: ClassVar[type] = HostState

    def reset(self, key: Array) -> tuple[Any, TimeStep]:
        return _reset(self, as_key(key, _RESET))

    def step(self, key: Array, state: Any, action: Any) -> tuple[Any, TimeStep]:
        as_key(key, _STEP)
        self._check_state(state, _STEP)
        return _step(self, state, self._as_action(action))

    def reset_where(self, key: Array, state: Any, mask: Any) -> tuple[Any, TimeStep]:
        key = as_key(key, _RESET_WHERE)
        self._check_state(state, _RESET_WHERE)
        return _reset_where(self, key, state, self._as_mask(mask))

    def reset_to(self, key: Array, state: Any, **_: Any) -> NoReturn:
        raise TypeError(f"{self} keeps its true state on the host, so it cannot start from a given one")

    def render(self, state: Any) -> Array:
        """A picture of each lane, for the newest state. It needs `render_mode="rgb_array"`."""
        self._check_state(state, "render(state)")
        if not _trees.is_concrete(state):
            raise TypeError(f"{self} draws on the host, so call render outside jit")
        return jnp.asarray(self._lanes.look(self._lanes.render, state.ticket))

    def close(self) -> None:
        """Frees the simulators. Later calls raise."""
        self._lanes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return self._lanes.name

    @property
    def num_envs(self) -> int:
        return self._lanes.num_envs

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return (self._lanes.batch_size,)

    @property
    def single_observation_space(self) -> Space:
        return self._lanes.observation_space

    @property
    def single_action_space(self) -> Space:
        return self._lanes.action_space

    @property
    def observation_space(self) -> Space:
        return self.single_observation_space.expand(self.batch_shape)

    @property
    def action_space(self) -> Space:
        return self.single_action_space.expand(self.batch_shape)

    @property
    def reward_space(self) -> Space:
        return super().reward_space.expand(self.batch_shape)

    @property
    def info_space(self) -> Dict:
        return self._lanes.info_space.expand(self.batch_shape)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self._lanes.metadata | dict(super().metadata)

    @property
    def max_episode_steps(self) -> int | None:
        return self._lanes.max_episode_steps

    @property
    def pure(self) -> bool:
        return False

    def _refuse_episode_call(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self} keeps its true state on the host. Call reset, step or reset_where.")

    initial = transition = observe = info = restart = _refuse_episode_call

    @property
    def _resets_itself(self) -> bool:
        return True

    def _own_params(self) -> dict[str, Any]:
        return {}

    def _admit_action(self, action: Any) -> Any:
        return action

    def _check_state(self, state: Any, usage: str) -> None:
        if not isinstance(state, self._state_type):
            raise _wrong_state(self, state, usage)


# Jitted, so that a Python loop does not compile each call's callbacks anew.


@jax.jit
def _reset(env: HostEnv, key: Array) -> tuple[HostState, TimeStep]:
    ticket, view = env._lanes.restart(key, None, jnp.ones(env.batch_shape, bool))
    state = HostState(ticket, view, *no_totals(env.num_envs))
    return state, at_rest(*state[1:])


@jax.jit
def _reset_where(env: HostEnv, key: Array, state: HostState, mask: Array) -> tuple[HostState, TimeStep]:
    ticket, view = env._lanes.restart(key, state.ticket, mask)
    state = HostState(ticket, *_trees.select(mask, (view, *no_totals(env.num_envs)), state[1:]))
    return state, at_rest(*state[1:])


@jax.jit
def _step(env: HostEnv, state: HostState, action: Any) -> tuple[HostState, TimeStep]:
    ticket, step, after = env._lanes.step(state.ticket, env.action_space._clip(action))
    fault = fault_in(env, state.view.obs, action)
    timestep = report(step, state.episode_return, state.episode_length, fault)._replace(obs=after.obs)
    totals = timestep.info["episode_return"], timestep.info["episode_length"]
    return HostState(ticket, after, *_trees.select(timestep.done, no_totals(env.num_envs), totals)), timestep


def fault_in(env: HostEnv, obs: Any, action: Any) -> Array:
    """Each lane's, in taking `action` on `obs`."""
    seen = _auditing.of_observation(lambda: env.observation_space, obs, batch_axes=1)
    fault = _auditing.worst(seen, _auditing.of_action(env.action_space, action, batch_axes=1))
    return jnp.broadcast_to(fault, env.batch_shape)


def no_totals(count: int) -> tuple[Array, Array]:
    return jnp.zeros(count, np.float32), jnp.zeros(count, np.int32)


def at_rest(view: View, episode_return: Array, episode_length: Array) -> TimeStep:
    """The report of a view that no step led to."""
    no = jnp.zeros(episode_length.shape, bool)
    info = view.info | {"episode_return": episode_return, "episode_length": episode_length}
    info[STEP_FAULT] = no.astype(jnp.int8)
    return TimeStep(view.obs, jnp.zeros_like(episode_return), no, no, view.obs, info)


def report(step: Step, episode_return: Array, episode_length: Array, fault: Array) -> TimeStep:
    """The report of a step, given the totals before it."""
    fault = _auditing.worst(fault, _auditing.where(jnp.isnan(step.reward), Fault.NAN_REWARD))
    episode_return = _auditing.nan_where(fault, episode_return + step.task_reward)
    timestep = at_rest(step.view, episode_return, episode_length + 1)
    timestep.info[STEP_FAULT] = fault
    return timestep._replace(reward=step.reward, terminated=step.terminated, truncated=step.truncated)
