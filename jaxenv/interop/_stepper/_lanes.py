"""Lanes that carry their own keys, and on each turn step, restart or wait. These functions are pure.

A lane's episodes depend on its first key and its own turns alone: not on the other lanes, nor on whether a
reset is automatic. So `n` lanes give what `n` single environments would.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util import _trees
from jaxenv.core import _auditing
from jaxenv.core.env import Env
from jaxenv.ops import _threefry
from jaxenv.wrappers import Batch
from jaxenv.wrappers._checked import CheckedState, is_checked


class Lanes(NamedTuple):
    state: Any
    # uint32: the words of the next key, which count up. Threefry is made for related keys.
    high: Array
    low: Array
    ended: Array  # bool: the episode is over, and the next has not begun


class Report(NamedTuple):
    """A `TimeStep` without `final_obs`, which would be one more copy of `obs` to fetch."""

    obs: Any
    reward: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]  # after a same-step reset, the new episode's
    final: tuple[Any, dict[str, Any]] | None = None  # the observation and info before a same-step reset


Turn = tuple[Lanes, Report, Array]  # last are the faults


def start(env: Env, words: Array, shape: tuple[int, ...]) -> Lanes:
    """Lanes at their first states, all from one raw key."""
    reset_key, later_key = random.split(_threefry.from_words(words))
    state, first = Batch(env, shape, sharding=None, axis_name=None).reset(reset_key)
    keys = jax.random.key_data(random.split(later_key, shape))
    return Lanes(state, keys[..., 0], keys[..., 1], first.terminated)


def restart(env: Env, lanes: Lanes, mask: Array, seeds: Any = None) -> tuple[Lanes, Report]:
    """`seeds` says for each lane whether it has a seed, and so forgets its past, and the seed's two words."""
    return _trees.over_axes(functools.partial(_restart_one, env), mask.ndim)(lanes, mask, seeds)


def turn(env: Env, lanes: Lanes, action: Any, steps: Any = None, restarts: Any = None) -> Turn:
    """By default all lanes step. One that does not ignores its action, and reports as after a reset."""
    return _trees.over_axes(functools.partial(_turn_of_one, env), lanes.low.ndim)(
        lanes, action, steps, restarts
    )


def step(env: Env, lanes: Lanes, action: Any, mask: Any) -> Turn:
    return undone_if_faulty(lanes, *turn(env, lanes, action, mask))


def step_or_restart(env: Env, lanes: Lanes, action: Any, mask: Any) -> Turn:
    return undone_if_faulty(lanes, *turn(env, lanes, action, ~lanes.ended, lanes.ended))


def step_and_restart(env: Env, lanes: Lanes, action: Any, mask: Any) -> Turn:
    stepped, last, fault = turn(env, lanes, action)
    after, first = restart(env, stepped, stepped.ended)
    info = _trees.select(stepped.ended, first.info, last.info)
    report = last._replace(obs=first.obs, info=info, final=(last.obs, last.info))
    return undone_if_faulty(lanes, after, report, fault)


def undone_if_faulty(before: Lanes, after: Lanes, report: Report, fault: Array) -> Turn:
    """Keeps only the faults that raise. A step that raises changes no lane."""
    raises = _auditing.raises(fault)
    lanes = jax.tree.map(lambda old, new: jnp.where(raises.any(), old, new), before, after)
    return lanes, report, jnp.where(raises, fault, _auditing.NONE)


def render(env: Env, lanes: Lanes) -> Array:
    return _trees.over_axes(env.render, lanes.low.ndim)(lanes.state)


def _restart_one(env: Env, lane: Lanes, mask: Array, seeds: Any) -> tuple[Lanes, Report]:
    if seeds is not None:
        # Hashed, since the keys of neighbouring seeds would otherwise be the same, one step apart.
        is_seeded, hashed = seeds[0] & mask, _threefry.block(_key(*seeds[1:]), np.uint32(0))
        high, low = _trees.select(is_seeded, hashed, (lane.high, lane.low))
        lane = lane._replace(high=high, low=low)
    key = _key(lane.high, lane.low)
    state = env._restart_where(key, lane.state, mask)
    if seeds is not None:
        state = _trees.select(is_seeded, _trees.strengthen(env.initial(key), "state"), state)
    state, timestep = env._at_rest(key, state)
    return _after(lane, state, lane.ended & ~mask, mask), Report(*timestep[:4], timestep.info)


def _turn_of_one(env: Env, lane: Lanes, action: Any, steps: Any, restarts: Any) -> Turn:
    key, action = _key(lane.high, lane.low), env._as_action(action)
    idle = lane.state if restarts is None else env._restart_where(key, lane.state, restarts)
    # Every lane computes a step. It starts from the old state, or XLA would repeat the restart's draws in
    # each of the step's loops. One that is dropped must give `Checked` nothing to object to.
    before, space = lane.state, env.action_space
    if steps is not None and is_checked(env):
        before, action = _ended_only_if(steps, idle), _trees.select(steps, action, space._clip(space.zeros()))
    state, outcome = env._audited_transition(key, before, action)
    if steps is not None:
        stepped = _trees.strengthen(state, "state"), outcome
        state, outcome = _trees.select(steps, stepped, (idle, jax.tree.map(jnp.zeros_like, outcome)))
    state, timestep = env._report(state, outcome)
    moves = jnp.bool_(True) if steps is None else steps if restarts is None else steps | restarts
    after = _after(lane, state, jnp.where(moves, timestep.done, lane.ended), moves)
    return after, Report(*timestep[:4], timestep.info), jnp.asarray(outcome.fault)


def _key(high: Array, low: Array) -> Array:
    return _threefry.from_words(_threefry._pair(high, low))


def _after(lane: Lanes, state: Any, ended: Array, used_key: Array) -> Lanes:
    low = lane.low + used_key.astype(jnp.uint32)
    return Lanes(state, lane.high + (low < lane.low), low, ended)


def _ended_only_if(steps: Array, state: Any) -> Any:
    if not hasattr(state, "inner"):
        return state
    state = state._replace(inner=_ended_only_if(steps, state.inner))
    return state._replace(ended=state.ended & steps) if isinstance(state, CheckedState) else state
