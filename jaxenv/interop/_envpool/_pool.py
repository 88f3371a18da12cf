"""What both flavours of EnvPool-style pool share: the calls on the host, and `xla()`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv._util import _tracing, _trees
from jaxenv._util._messages import as_int, describe
from jaxenv._util._strictness import marking
from jaxenv.core.env import Env
from jaxenv.faults import FaultError
from jaxenv.interop._envpool import _pool_handle as pure
from jaxenv.interop._envpool._pool_handle import RESTART, STEP, WAIT, Handle
from jaxenv.interop._plain import from_plain
from jaxenv.interop._stepper import _lanes
from jaxenv.interop._stepper._lanes import Report
from jaxenv.interop._stepper._program import Program
from jaxenv.interop._stepper._stepper import Steps, seed_words
from jaxenv.spaces import Space
from jaxenv.wrappers import EpisodeStats

_send = marking(_tracing.jit(pure.send))
_recv = marking(_tracing.jit(pure.recv, static_argnums=(2,)))
_step = marking(_tracing.jit(pure.step, static_argnums=(4,)))


class Config(NamedTuple):
    num_envs: int
    batch_size: int
    seed: int
    max_episode_steps: int | None


class Spec(NamedTuple):
    config: Config
    reward_threshold: None = None


class Pool:
    """The queue and the actions stay in NumPy, where misuse can be seen and `send` needs no compiled call."""

    def __init__(self, env: Env, config: Config) -> None:
        self._env, self._config, self.spec = EpisodeStats(env), config, Spec(config)
        self._action_space, size = env.action_space, config.num_envs
        words = seed_words(as_int("seed", config.seed))
        self._lanes = Program(_lanes.start, self._env, static_argnums=2)(words, (size,))
        # Donated, the lanes are updated in place, so a call's work does not grow with `num_envs`.
        self._serve = Program(pure.serve_unless_faulty, self._env, config.batch_size, donate_argnums=1)
        self._render = Program(_lanes.render, self._env)
        self._batch_actions = self._action_space.expand(config.batch_size)
        self._orders, self._steps = np.full(size, WAIT), Steps()
        self._action = _trees.zeros_on_host(self._action_space.expand(size)._template())
        self._queue, self._is_free = np.zeros(0, np.int32), np.zeros(size, bool)

    def _present(self, report: Report) -> Any:
        """A report in this flavour's form, from NumPy or traced arrays."""
        raise NotImplementedError

    @property
    def config(self) -> dict[str, Any]:
        return self._config._asdict()

    @property
    def all_env_ids(self) -> Any:
        return np.arange(len(self), dtype=np.int32)

    @property
    def is_async(self) -> bool:
        return self._config.batch_size < len(self)

    def __len__(self) -> int:
        return self._config.num_envs

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._env.unwrapped}, {self._config})"

    __str__ = __repr__

    def async_reset(self) -> None:
        """Queues a restart of every lane, in place of whatever was pending."""
        self._queue_restarts(None)

    def send(self, action: Any, env_id: Any = None) -> None:
        """Queues an action for each lane in `env_id`, by default for all."""
        action, env_id = pure.split_ids(self._action_space, action, env_id)
        ids = self._as_ids(env_id)
        if not (is_free := self._is_free[ids]).all():
            raise RuntimeError(
                f"lane {ids[~is_free][0]} takes no action until reset, recv or step has reported it. Send to "
                "the env_id of a report, once each."
            )
        action = from_plain(self._actions_of(len(ids)), action, "action")
        rows = slice(None) if env_id is None else ids
        for kept, given in zip(jax.tree.leaves(self._action), jax.tree.leaves(action), strict=True):
            kept[rows] = given
        self._queue, self._is_free[rows] = np.concatenate([self._queue, ids]), False

    def recv(self) -> Any:
        """Reports the `batch_size` lanes that have waited longest; in a synchronous pool, all that wait."""
        return self._present(self._receive())

    def step(self, action: Any, env_id: Any = None) -> Any:
        self.send(action, env_id)
        return self.recv()

    @marking
    def render(self, env_ids: Any = 0) -> Any:
        """A uint8 RGB picture of each lane in `env_ids`, stacked."""
        ids = self._as_ids(env_ids)
        return np.array(self._render(jax.tree.map(lambda x: x[ids], self._lanes)))

    @marking
    def xla(self) -> tuple[Handle, Callable[..., Any], Callable[..., Any], Callable[..., Any]]:
        """`(handle, recv, send, step)`, all pure. The handle is a copy of the pool as it is now.

        Before the first reset, it is the pool as that reset will leave it.
        """
        env, batch_size, space = self._env, self._config.batch_size, self._action_space

        def recv(handle: Handle) -> tuple[Handle, Any]:
            handle, report = _recv(env, _as_handle(handle), batch_size)
            return handle, self._present(report)

        def send(handle: Handle, action: Any, env_id: Any = None) -> Handle:
            return _send(env, _as_handle(handle), *pure.split_ids(space, action, env_id))

        def step(handle: Handle, action: Any, env_id: Any = None) -> tuple[Handle, Any]:
            handle, report = _step(
                env, _as_handle(handle), *pure.split_ids(space, action, env_id), batch_size
            )
            return handle, self._present(report)

        is_new = not (self._queue.size or self._is_free.any())
        queue = self.all_env_ids if is_new else self._queue
        ring, pending = np.pad(queue, (0, len(self) - len(queue))), np.int32(len(queue))
        handle = Handle(self._lanes, self._orders, self._action, ring, np.int32(0), pending)
        return jax.tree.map(_copy, handle), recv, send, step

    def _actions_of(self, count: int) -> Space:
        return self._batch_actions if count == self._config.batch_size else self._action_space.expand(count)

    def _as_ids(self, env_id: Any) -> Any:
        if env_id is None:
            return self.all_env_ids
        ids = pure.as_ids(env_id, len(self))
        ordered = np.sort(ids)
        if ordered[0] < 0 or ordered[-1] >= len(self):
            unknown = ordered[0 if ordered[0] < 0 else -1]
            raise ValueError(f"env_id holds {unknown}, but the lanes are 0 to {len(self) - 1}")
        if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
            raise ValueError(f"env_id holds {repeated[0]} more than once")
        return ids.astype(np.int32)

    def _queue_restarts(self, env_id: Any) -> None:
        ids = self._as_ids(env_id)
        # A lane that was never reported is at a fresh start already, and a handle may count on that one.
        self._orders[ids] = np.where(self._orders[ids] == WAIT, WAIT, RESTART)
        self._queue = np.concatenate([self._queue[~np.isin(self._queue, ids)], ids])
        self._is_free[ids] = False

    def _receive(self) -> Report:
        batch_size = self._config.batch_size
        ids = self._queue[:batch_size]
        if len(ids) < (least := batch_size if self.is_async else 1):
            raise RuntimeError(
                f"recv would wait for ever: it needs {least:,} pending, but {len(ids):,} of the lanes are. "
                "Call async_reset, or send to the lanes that were reported."
            )
        if len(ids) == len(self) and (ids[1:] > ids[:-1]).all():
            self._lanes, report, fault = self._serve(self._lanes, None, self._orders, self._action)
        else:
            # Always `batch_size` rows, so that one program serves any number of lanes.
            rows, orders = np.full(batch_size, len(self), np.int32), np.full(batch_size, RESTART)
            rows[: len(ids)], orders[: len(ids)] = ids, self._orders[ids]
            action = jax.tree.map(lambda leaf: leaf.take(rows, 0, mode="clip"), self._action)
            self._lanes, report, fault = self._serve(self._lanes, rows, orders, action)
        try:
            if (self._orders[ids] == STEP).any():  # a reset is no step
                self._steps.count(fault, ids)
        except FaultError:  # the lanes are as they were, and take new actions
            self._queue, self._is_free[ids] = self._queue[len(ids) :], True
            raise
        report = jax.tree.map(lambda leaf: np.asarray(leaf)[: len(ids)].copy(), report)
        self._queue, self._orders[ids], self._is_free[ids] = (
            self._queue[len(ids) :],
            pure.next_orders(report),
            True,
        )
        return pure.with_ids(report, ids.copy())


def _as_handle(handle: Any) -> Handle:
    if not isinstance(handle, Handle):
        raise TypeError(
            f"the first argument is the handle, from xla() or the last call, got {describe(handle)}"
        )
    return handle


def _copy(leaf: Any) -> Any:
    return leaf.copy() if isinstance(leaf, jax.Array) else jnp.asarray(np.array(leaf))
