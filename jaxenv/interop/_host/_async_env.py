"""Host-side lanes that run ahead of each other, and are heard from as they finish."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import INT32_MAX
from jaxenv.core._params import static
from jaxenv.core.env import _RESET
from jaxenv.core.timestep import TimeStep
from jaxenv.interop._host._calls import Refusal
from jaxenv.interop._host._env import HostEnv, Lanes, Step, at_rest, fault_in, no_totals, report
from jaxenv.ops._threefry import as_key
from jaxenv.spaces import Discrete

_SEND, _RECV = "send(state, action, env_id)", "recv(state)"
_BUSY = INT32_MAX


class AsyncLanes(Lanes):
    """A source that restarts a lane on the step after its last. It moves `chunk_size` lanes at a time."""

    has_started = False

    def admit(self, ticket: Array | None, check: Callable[..., None], *arguments: Any) -> Any:
        """The next ticket and a handle for `send` and `recv`, after `check(*arguments)` on the host."""
        raise NotImplementedError

    def send(self, handle: Array, action: Any, env_id: Array) -> Array:
        raise NotImplementedError

    def recv(self, handle: Array) -> tuple[Array, Step]:
        raise NotImplementedError

    def start(self) -> None:
        """On the host: starts every lane, without waiting."""
        raise NotImplementedError

    def start_again(self, env_id: Any) -> None:
        """On the host: restarts lanes that have ended, without waiting."""
        raise NotImplementedError


def chunk_size(num_envs: int, batch_size: int) -> int:
    """The most lanes to wait for at once: up to `batch_size - 1` others may be held back, and not running."""
    most = min(batch_size, num_envs - batch_size + 1)
    return next(size for size in range(most, 0, -1) if batch_size % size == 0)


class AsyncState(NamedTuple):
    """A receipt for the lanes' true states, good for one call."""

    ticket: Array  # uint32 ()
    handle: Array  # the source's; it orders the calls
    reports: TimeStep  # of all lanes: the newest of each
    is_starting: Array  # bool (num_envs,): the lane's report waits for an episode's first observation
    place: Array  # int32 (num_envs,): in the queue of finished reports, or _BUSY
    env_id: Array  # int32 (batch_size,): the lanes that wait for an action, or -1 once they have one
    fault: Array  # int8 (num_envs,): in each lane's last action


class AsyncHostEnv(HostEnv):
    """`reset` and `recv` report the first `batch_size` lanes to finish, named by `info["env_id"]`."""

    _lanes: AsyncLanes = static()

    _state_type: ClassVar[type] = AsyncState

    def reset(self, key: Array) -> tuple[AsyncState, TimeStep]:
        as_key(key, _RESET)
        return _reset(self, key)

    def send(self, state: AsyncState, action: Any, env_id: Any = None) -> AsyncState:
        """Starts a step of the lanes that were last reported, in that order or in that of `env_id`."""
        self._check_state(state, _SEND)
        lanes = Discrete(self.num_envs, shape=self.batch_shape)
        env_id = state.env_id if env_id is None else lanes._conform(env_id, "env_id")
        return _send(self, state, self.action_space._conform(action, "action"), env_id)

    def recv(self, state: AsyncState) -> tuple[AsyncState, TimeStep]:
        self._check_state(state, _RECV)
        return _recv(self, state)

    def _refuse_all_lanes(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"{self} is asynchronous, so it has only reset, {_SEND} and {_RECV}. For step, reset_where, "
            "render, rollout, evaluate and the learners, make it without batch_size."
        )

    step = reset_where = render = _refuse_all_lanes


@jax.jit
def _reset(env: AsyncHostEnv, key: Array) -> tuple[AsyncState, TimeStep]:
    lanes = env._lanes

    def start(_: Any) -> None:
        if lanes.has_started:
            raise Refusal(
                f"{env} is asynchronous, so it is never at rest for a second reset. Make a new one."
            )
        lanes.has_started = True
        lanes.start()

    ticket, handle = lanes.admit(None, start, jax.random.key_data(key))
    blank = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), lanes.view_template)
    starting, busy = jnp.ones(env.num_envs, bool), jnp.full(env.num_envs, _BUSY, jnp.int32)
    nobody = jnp.full(env.batch_shape, -1, jnp.int32)
    reports, faultless = at_rest(blank, *no_totals(env.num_envs)), jnp.zeros(env.num_envs, jnp.int8)
    state = AsyncState(ticket, handle, reports, starting, busy, nobody, faultless)
    return _next_batch(env, state)


@jax.jit
def _send(env: AsyncHostEnv, state: AsyncState, action: Any, env_id: Array) -> AsyncState:
    def check(_: Any, waiting: Any, given: Any) -> None:
        if waiting[0] < 0:
            raise Refusal(f"{_SEND} and {_RECV} take turns, and it is recv's")
        if not np.array_equal(np.sort(waiting), np.sort(given)):
            raise Refusal(f"env_id must name the lanes that were last reported, {waiting}, got {given}")

    obs = jax.tree.map(lambda leaf: leaf[env_id], state.reports.obs)
    fault = state.fault.at[env_id].set(fault_in(env, obs, action))
    action, size = env.action_space._clip(action), chunk_size(env.num_envs, *env.batch_shape)
    ticket, handle = env._lanes.admit(state.ticket, check, (state.handle, action), state.env_id, env_id)
    chunks = jax.tree.map(lambda leaf: leaf.reshape(-1, size, *leaf.shape[1:]), (action, env_id))
    handle, _ = jax.lax.scan(lambda handle, chunk: (env._lanes.send(handle, *chunk), None), handle, chunks)
    return state._replace(ticket=ticket, handle=handle, env_id=jnp.full_like(env_id, -1), fault=fault)


@jax.jit
def _recv(env: AsyncHostEnv, state: AsyncState) -> tuple[AsyncState, TimeStep]:
    def check(_: Any, waiting: Any) -> None:
        if waiting[0] >= 0:
            raise Refusal(f"{_SEND} and {_RECV} take turns, and it is send's. reset includes a recv.")

    ticket, handle = env._lanes.admit(state.ticket, check, state.handle, state.env_id)
    return _next_batch(env, state._replace(ticket=ticket, handle=handle))


def _next_batch(env: AsyncHostEnv, state: AsyncState) -> tuple[AsyncState, TimeStep]:
    (size,) = env.batch_shape
    state = jax.lax.while_loop(
        lambda state: (state.place != _BUSY).sum() < size, lambda state: _hear(env._lanes, state), state
    )
    env_id = jnp.argsort(state.place)[:size].astype(jnp.int32)
    place = jnp.where((state.place < size) | (state.place == _BUSY), _BUSY, state.place - size)
    return state._replace(place=place, env_id=env_id), jax.tree.map(lambda leaf: leaf[env_id], state.reports)


def _hear(lanes: AsyncLanes, state: AsyncState) -> AsyncState:
    """Files one chunk. An episode's last report is held back until the next has its first observation."""
    handle, step = lanes.recv(state.handle)
    env_id = step.view.info["env_id"]
    last, was_starting = jax.tree.map(lambda leaf: leaf[env_id], (state.reports, state.is_starting))
    nothing = no_totals(len(env_id))
    so_far = last.info["episode_return"], last.info["episode_length"]
    total, length = _trees.select(last.done, nothing, so_far)
    started = _trees.select(last.done, last._replace(obs=step.view.obs), at_rest(step.view, *nothing))
    newest = _trees.select(was_starting, started, report(step, total, length, state.fault[env_id]))
    has_ended = newest.done & ~was_starting

    def start_again() -> tuple[Array, Array]:
        return lanes.admit(state.ticket, lambda ids, ended: lanes.start_again(ids[ended]), env_id, has_ended)

    ticket, handle = jax.lax.cond(has_ended.any(), start_again, lambda: (state.ticket, handle))
    place = (state.place != _BUSY).sum(dtype=jnp.int32) + jnp.cumsum(~has_ended, dtype=jnp.int32) - 1
    reports, is_starting, place = jax.tree.map(
        lambda everyone, rows: everyone.at[env_id].set(rows),
        (state.reports, state.is_starting, state.place),
        (newest, has_ended, jnp.where(has_ended, _BUSY, place)),
    )
    return AsyncState(ticket, handle, reports, is_starting, place, state.env_id, state.fault)
