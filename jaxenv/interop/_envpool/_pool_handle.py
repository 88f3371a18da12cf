"""An EnvPool-style pool as pure functions. `send` only queues; `recv` computes the lanes that it reports."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify

from jaxenv import spaces
from jaxenv._util import _trees
from jaxenv._util._messages import describe
from jaxenv.core.env import Env
from jaxenv.interop._plain import from_plain, to_plain
from jaxenv.interop._stepper._lanes import Lanes, Report, Turn, turn, undone_if_faulty
from jaxenv.spaces import Space

WAIT, STEP, RESTART = np.int8(0), np.int8(1), np.int8(2)


class Handle(NamedTuple):
    lanes: Lanes
    orders: Any  # int8 (num_envs,): what each lane does on its next turn
    action: Any  # (num_envs, ...): what each lane was last sent
    queue: Any  # int32 (num_envs,): a ring of the pending lanes, in the order they were sent
    head: Any  # int32 (): the place in `queue` of the lane that has waited longest
    pending: Any  # int32 (): how many lanes wait in `queue`


def serve(env: Env, lanes: Lanes, env_id: Any, orders: Array, action: Any, undoes: bool = False) -> Turn:
    """A turn of the lanes `env_id`, or with None of all. A row whose id is past the last changes no lane."""
    rows = lanes if env_id is None else _rows(lanes, env_id)
    taken = turn(env, rows, action, orders == STEP, orders == RESTART)
    rows, report, fault = undone_if_faulty(rows, *taken) if undoes else taken
    lanes = rows if env_id is None else _with_rows(lanes, env_id, rows)
    info = to_plain(report.info)
    info["elapsed_step"] = info.pop("episode_length")
    return lanes, report._replace(obs=to_plain(report.obs), info=info), fault


def serve_unless_faulty(env: Env, lanes: Lanes, env_id: Any, orders: Array, action: Any) -> Turn:
    return serve(env, lanes, env_id, orders, action, undoes=True)


def next_orders(report: Report) -> Any:
    return _trees.numpy_for(report.terminated).where(report.terminated | report.truncated, RESTART, STEP)


def with_ids(report: Report, env_id: Any) -> Report:
    return report._replace(info=report.info | {"env_id": env_id, "players": {"env_id": env_id}})


def split_ids(space: Space, action: Any, env_id: Any) -> tuple[Any, Any]:
    """The action and the ids, which EnvPool also takes in one dict."""
    own = space.keys() if isinstance(space, spaces.Dict) else ()
    if isinstance(action, Mapping):
        if "env_id" not in own and env_id is None:
            env_id = action.get("env_id")
        action = {name: x for name, x in action.items() if name in own or name not in ("env_id", "players")}
        action = action["action"] if list(action) == ["action"] and "action" not in own else action
    return action, env_id


def as_ids(env_id: Any, num_envs: int) -> Any:
    ids = _trees.numpy_for(env_id).asarray(env_id)
    if ids.dtype.kind not in "iu" or ids.ndim > 1 or not 1 <= ids.size <= num_envs:
        raise ValueError(f"env_id must be a vector of 1 to {num_envs:,} integers, got {describe(env_id)}")
    return ids.reshape(-1)


def send(env: Env, handle: Handle, action: Any, env_id: Any) -> Handle:
    size = len(handle.queue)
    ids = jnp.arange(size) if env_id is None else as_ids(env_id, size)
    action = from_plain(env.action_space.expand(len(ids)), action, "action")
    is_known = (ids >= 0) & (ids < size)
    checkify.debug_check(jnp.all(is_known), "send got an env_id that no lane has")
    ids, count = jnp.where(is_known, ids, size).astype(jnp.int32), is_known.sum(dtype=jnp.int32)
    places = (handle.head + handle.pending + jnp.cumsum(is_known, dtype=jnp.int32) - 1) % size
    # The oldest give way in a full queue. So a handle from before the host's reset passes over the first
    # reports, which the host has handed out.
    excess = jnp.maximum(handle.pending + count - size, 0)
    return Handle(
        handle.lanes,
        _with_rows(handle.orders, ids, jnp.maximum(_rows(handle.orders, ids), STEP)),
        _with_rows(handle.action, ids, action),
        _with_rows(handle.queue, jnp.where(is_known, places, size), ids),
        (handle.head + excess) % size,
        handle.pending + count - excess,
    )


def recv(env: Env, handle: Handle, batch_size: int) -> tuple[Handle, Report]:
    size, rows = len(handle.queue), jnp.arange(batch_size, dtype=jnp.int32)
    is_filled, count = rows < handle.pending, jnp.minimum(handle.pending, batch_size)
    checkify.debug_check(count == batch_size, "recv found fewer than batch_size lanes pending")
    ids = jnp.where(is_filled, _rows(handle.queue, (handle.head + rows) % size), size)
    orders = jnp.where(is_filled, _rows(handle.orders, ids), RESTART)
    lanes, report, _ = serve(env, handle.lanes, ids, orders, _rows(handle.action, ids))
    handle = handle._replace(
        lanes=lanes,
        orders=_with_rows(handle.orders, ids, next_orders(report)),
        head=(handle.head + count) % size,
        pending=handle.pending - count,
    )
    reward = jax.tree.map(lambda x: _trees.select(is_filled, x, jnp.full_like(x, np.nan)), report.reward)
    return handle, with_ids(report._replace(reward=reward), jnp.where(is_filled, ids, -1))


def step(env: Env, handle: Handle, action: Any, env_id: Any, batch_size: int) -> tuple[Handle, Report]:
    if env_id is not None or batch_size < len(handle.queue):
        return recv(env, send(env, handle, action, env_id), batch_size)
    # All lanes in order need no queue, and no rows picked out.
    action = from_plain(env.action_space.expand(batch_size), action, "action")
    lanes, report, _ = serve(env, handle.lanes, None, jnp.maximum(handle.orders, STEP), action)
    handle = handle._replace(lanes=lanes, orders=next_orders(report), pending=jnp.zeros_like(handle.pending))
    return handle, with_ids(report, jnp.arange(batch_size, dtype=jnp.int32))


def _rows(tree: Any, ids: Array) -> Any:
    return jax.tree.map(lambda leaf: leaf.at[ids].get(mode="clip"), tree)


def _with_rows(tree: Any, ids: Array, rows: Any) -> Any:
    return jax.tree.map(lambda leaf, new: leaf.at[ids].set(new, mode="drop"), tree, rows)
