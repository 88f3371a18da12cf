"""EnvPool's simulators inside compiled code, through its XLA calls."""

import contextlib
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.random import key_data

from jaxenv import spaces
from jaxenv._util import _compat, _trees
from jaxenv._util._extras import require
from jaxenv._util._messages import INT32_MAX, as_count, describe, suggestion
from jaxenv.interop._gymnasium._values import as_space
from jaxenv.interop._host._async_env import AsyncHostEnv, AsyncLanes, chunk_size
from jaxenv.interop._host._env import HostEnv, Step, View
from jaxenv.spaces._bounds import widest

_HANDLE = jax.ShapeDtypeStruct((8,), np.uint8)
_STEP_SECONDS = 2  # a step that began longer ago was cut short, and no longer has the pool


def from_envpool(id: str, num_envs: int, *, batch_size: int | None = None, **config: Any) -> HostEnv:
    """An EnvPool task as one batch with `make_vec`'s contract, which is not pure.

    With `batch_size` below `num_envs` it is asynchronous, and has `send` and `recv` in place of `step`.
    `config` goes to `envpool.make`. Its `seed` decides the episodes: EnvPool cannot take one from a key.
    """
    envpool, num_envs = require("envpool", "envpool"), as_count("num_envs", num_envs)
    batch_size = num_envs if batch_size is None else as_count("batch_size", batch_size, most=num_envs)
    if not isinstance(id, str):
        raise TypeError(f"from_envpool takes an id such as 'Pong-v5', got {describe(id)}")
    if "env_type" in config:
        raise TypeError("from_envpool takes no env_type: it gives jaxenv's own TimeStep")
    known = {name.lower(): name for name in envpool.list_all_envs()}
    if id.strip().lower() not in known:
        raise ValueError(f"EnvPool has no task {id!r}.{suggestion(id, known.values())}")
    id, is_async = known[id.strip().lower()], batch_size < num_envs
    if is_async:
        config.setdefault("num_threads", min(batch_size, os.cpu_count() or 1))  # as EnvPool would
    rows = chunk_size(num_envs, batch_size) if is_async else num_envs
    pool = envpool.make_gymnasium(id, num_envs=num_envs, batch_size=rows, **config)
    lanes = _Lanes(f"from_envpool({id!r}, {num_envs})", pool, batch_size)
    return AsyncHostEnv(lanes) if is_async else HostEnv(lanes)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back until the end. Only the main thread gets it."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


class _Lanes(AsyncLanes):
    _step_began: float | None = None  # until it ends, XLA's calls may have the pool, and they take no lock

    def __init__(self, name: str, pool: Any, batch_size: int) -> None:
        super().__init__(name)
        config, actions = pool.config, pool.spec.action_array_spec
        if config["max_num_players"] != 1 or len(actions) != 3:  # two of them name the lanes
            raise ValueError(
                f"{name} has several players, or actions in several parts, which is not supported"
            )
        self.num_envs, self.batch_size = config["num_envs"], batch_size
        limit = config["max_episode_steps"]
        self.max_episode_steps, self.metadata = None if limit == INT32_MAX else limit, {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered")  # of EnvPool's own bounds
            self.observation_space = _with_true_bounds(
                as_space(pool.observation_space, "observation_space", {})
            )
            self.action_space = _with_true_bounds(as_space(pool.action_space, "action_space", {}, True))
            self._first_action = getattr(pool.action_space, "start", 0)
        self._action_dtype = list(actions.values())[-1].dtype
        self._is_clipped = config.get("reward_clip", False)
        # Otherwise EnvPool's float64 arrays would be declared to XLA as float32.
        self._is_wide = any(
            np.dtype(spec.dtype).itemsize > 4
            for spec in (*actions.values(), *pool.spec.state_array_spec.values())
        )
        with self._precision():
            self._handle, self._recv, self._send, _ = pool.xla()
        self._pool = pool
        infos = jax.eval_shape(self.recv, _HANDLE)[1].view.info
        self.info_space = spaces.Dict({name: _any_like(leaf) for name, leaf in infos.items()})

    # Traced.

    def restart(self, key: Array, ticket: Array | None, mask: Array) -> tuple[Array, View]:
        # The key is not used, but a `vmap` over keys must not go unnoticed.
        return self.call(lambda mask, _: self._restart(mask), self.view_template, ticket, mask, key_data(key))

    def step(self, ticket: Array, action: Any) -> tuple[Array, Step, View]:
        ticket, handle = self.admit(ticket, self._begin_step, action)
        step = self.recv(self.send(handle, action, jnp.arange(self.num_envs, dtype=jnp.int32)))[1]
        done = step.terminated | step.truncated

        # EnvPool restarts a lane on its next step, and its XLA calls take all lanes or none.
        def restart() -> tuple[Array, View]:
            next_ticket, fresh = self.call(self._end_step, self.view_template, ticket, done)
            return next_ticket, _trees.select(done, fresh, step.view)

        def go_on() -> tuple[Array, View]:
            return self.call(self._end_step, None, ticket)[0], step.view

        ticket, after = jax.lax.cond(done.any(), restart, go_on)
        return ticket, step, after

    def admit(self, ticket: Array | None, check: Callable[..., None], *arguments: Any) -> tuple[Array, Array]:
        def work(*arguments: Any) -> Any:
            check(*arguments)
            return self._handle

        return self.call(work, _HANDLE, ticket, *arguments)

    def send(self, handle: Array, action: Any, env_id: Array) -> Array:
        with self._precision():
            return self._send(handle, (action + self._first_action).astype(self._action_dtype), env_id)

    def recv(self, handle: Array) -> tuple[Array, Step]:
        with self._precision():
            handle, result = self._recv(handle)
            obs, reward, terminated, truncated, info = jax.tree.map(_narrow, result)
        task_reward = info["reward"] if self._is_clipped else reward
        return handle, Step(self._view(obs, info), reward, terminated, truncated, task_reward)

    def _precision(self) -> contextlib.AbstractContextManager[Any]:
        if self._is_closed:
            raise RuntimeError(f"{self} is closed")
        return _compat.enable_x64(True) if self._is_wide else contextlib.nullcontext()

    def _view(self, obs: Any, info: dict[str, Any]) -> View:
        obs = jax.tree.map(lambda leaf, dtype: leaf.astype(dtype), obs, self.observation_space.dtype)
        return View(
            obs, {name: _narrow(value) for name, value in info.items() if not isinstance(value, dict)}
        )

    # On the host.

    def start(self) -> None:
        self._pool.async_reset()

    def start_again(self, env_id: Any) -> None:
        self._pool.send(np.zeros((len(env_id), *self.action_space.shape), self._action_dtype), env_id)

    def render(self) -> Any:
        return self._pool.render(self._pool.all_env_ids)

    def _begin_step(self, _: Any) -> None:
        self._step_began = time.monotonic()

    def _end_step(self, done: Any = None) -> View | None:
        self._step_began = None
        return None if done is None else self._restart(done)

    @_uninterrupted()  # EnvPool's reset is a send and a recv, which must not be parted
    def _restart(self, mask: Any) -> View:
        if self._step_began is not None:
            self._abandon_step(self._step_began)
        view = _trees.zeros_on_host(self.view_template)
        if mask.any():
            fresh = self._view(*self._pool.reset(np.flatnonzero(mask).astype(np.int32)))
            for lanes, rows in zip(jax.tree.leaves(view), jax.tree.leaves(fresh), strict=True):
                lanes[mask] = rows
        return view

    def _abandon_step(self, began: float) -> None:
        """For a reset after an interrupt or an error, or one that overtakes a step of its own program."""
        time.sleep(max(0, began + _STEP_SECONDS - time.monotonic()))
        if self._pool.reset()[1]["elapsed_step"].any():  # the step's report, which nothing had fetched
            self._pool.recv()
        self._step_began = None

    def _release(self) -> None:
        self._pool.close()
        # Its threads end with the last reference to it.
        del self._pool, self._recv, self._send


def _narrow(array: Any) -> Any:
    return array.astype(f"{array.dtype.kind}4") if array.dtype.itemsize > 4 else array


def _any_like(rows: jax.ShapeDtypeStruct) -> spaces.Box:
    return spaces.Box(*widest(rows.dtype), rows.shape[1:], rows.dtype)


def _with_true_bounds(space: spaces.Space) -> spaces.Space:
    """For floats without bounds, EnvPool gives the smallest positive one as the lower bound."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict({name: _with_true_bounds(part) for name, part in space.items()})
    if isinstance(space, spaces.Box) and space.dtype.kind == "f":
        limits = np.finfo(space.dtype)
        is_free = (space._low >= 0) & (space._low <= limits.tiny) & (space._high >= limits.max)
        low, high = np.where(is_free, -np.inf, space._low), np.where(is_free, np.inf, space._high)
        return spaces.Box(low, high, space.shape, space.dtype)
    return space
