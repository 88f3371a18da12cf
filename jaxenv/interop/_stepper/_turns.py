"""Lanes that carry their own keys, and on each turn wait, step or restart as they are ordered.

Nothing restarts by itself, and a lane's episodes depend on the seed, its index and its own turns alone.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util import _trees
from jaxenv._util._messages import as_count
from jaxenv.core import _auditing
from jaxenv.core.env import Env
from jaxenv.interop._stepper._program import Program
from jaxenv.interop._stepper._raising import Steps, undone_if_faulty
from jaxenv.ops._threefry import from_words
from jaxenv.wrappers import Batch
from jaxenv.wrappers._checked import CheckedState

WAIT, STEP, RESTART = np.int8(0), np.int8(1), np.int8(2)


class Lanes(NamedTuple):
    state: Any
    key: Array  # uint32 (*batch_shape, 2): raw, so that it converts to NumPy


class Report(NamedTuple):
    """A `TimeStep` without `final_obs`, which would be one more copy of `obs` to fetch."""

    obs: Any
    reward: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]


def seed_words(seed: int | None) -> Any:
    """A raw key from a seed of any size, or from the system's entropy."""
    checked = None if seed is None else as_count("seed", seed, least=0, most=2**64 - 1)
    return np.random.SeedSequence(checked).generate_state(2)


def start(env: Env, words: Array, shape: tuple[int, ...]) -> Lanes:
    reset_key, later_key = random.split(from_words(words))
    state, _ = Batch(env, shape, sharding=None, axis_name=None).reset(reset_key)
    return Lanes(state, jax.random.key_data(random.split(later_key, shape)))


def turn(env: Env, lanes: Lanes, orders: Array, action: Any) -> tuple[Lanes, Report, Array]:
    """A lane that does not step ignores its action, and reports as after a reset. Last are the faults."""
    return _trees.over_axes(functools.partial(_turn_of_one, env), orders.ndim)(lanes, orders, action)


def turn_unless_faulty(env: Env, lanes: Lanes, orders: Array, action: Any) -> tuple[Lanes, Report, Array]:
    after, report, fault = turn(env, lanes, orders, action)
    after, fault = undone_if_faulty(fault, lanes, after)
    return after, report, fault


def render(env: Env, state: Any, batch_axes: int) -> Array:
    return _trees.over_axes(env.render, batch_axes)(state)


class Player:
    """Keeps lanes of any batch shape for a caller on the host. Reports are fresh NumPy arrays."""

    def __init__(self, env: Env, shape: tuple[int, ...], seed: int | None) -> None:
        self.shape = shape
        self._start, self._render = (Program(each, env, static_argnums=2) for each in (start, render))
        self._turn = Program(turn_unless_faulty, env, lanes=math.prod(shape))
        self._steps = Steps()
        self._no_action = _trees.zeros_on_host(env.action_space.expand(shape)._template())
        self.lanes: Lanes | None = None
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Decides all draws from now on. A reset of all lanes that comes next forgets the past too."""
        seed_words(seed)
        self._seed, self._is_seeded_anew = seed, True

    def reset(self, mask: Any = True) -> Report:
        if self.lanes is None or (self._is_seeded_anew and np.all(mask)):
            self.lanes, self._is_seeded_anew, mask = self._first_lanes(), False, False
        return self._take_turn(mask, RESTART, self._no_action)

    def step(self, action: Any, mask: Any = True) -> Report:
        return self._take_turn(mask, STEP, action)

    def render(self) -> Any:
        return np.array(self._render(self._started("render").state, len(self.shape)))

    def _first_lanes(self) -> Lanes:
        # Entropy is drawn this late so that the copies sent to worker processes differ.
        return self._start(seed_words(self._seed), self.shape)

    def _started(self, call: str) -> Lanes:
        if self.lanes is None:
            raise RuntimeError(f"call reset before {call}")
        return self.lanes

    def _take_turn(self, mask: Any, order: Any, action: Any) -> Report:
        lanes = self._started("step")
        if self._is_seeded_anew:
            lanes = lanes._replace(key=self._first_lanes().key)
        orders = np.full(self.shape, np.where(mask, order, WAIT))
        lanes, report, fault = self._turn(lanes, orders, action)
        if order == STEP:
            self._steps.count(fault)
        self.lanes, self._is_seeded_anew = lanes, False
        return jax.tree.map(np.array, report)


def _turn_of_one(env: Env, lane: Lanes, order: Array, action: Any) -> tuple[Lanes, Report, Array]:
    key = from_words(lane.key)
    state = jax.lax.cond(
        order == RESTART, lambda state: env._restart_where(key, state, jnp.bool_(True)), _itself, lane.state
    )
    space, steps = env.action_space, order == STEP
    # Every lane computes a step, so one that is dropped must give `Checked` nothing to object to. It starts
    # from the old state, or XLA would repeat the restart's draws in each of the step's loops.
    action = _trees.select(steps, env._as_action(action), space._clip(space.zeros()))
    after, outcome = env._audited_transition(key, _ended_only_if(steps, lane.state), action)
    idle = state, jax.tree.map(jnp.zeros_like, outcome)
    state, timestep = env._report(*_trees.select(steps, (_trees.strengthen(after, "state"), outcome), idle))
    fault = jnp.where(steps, outcome.fault, _auditing.NONE)
    report = Report(timestep.obs, timestep.reward, timestep.terminated, timestep.truncated, timestep.info)
    return Lanes(state, jnp.where(order == WAIT, lane.key, _following(lane.key))), report, fault


def _following(words: Array) -> Array:
    """The key as a 64-bit counter, plus 1. Threefry is made for related keys, and a hash would be slow."""
    high, low = words[:1], words[1:] + 1
    return jnp.concatenate([high + (low == 0), low])


def _ended_only_if(steps: Array, state: Any) -> Any:
    if not hasattr(state, "inner"):
        return state
    state = state._replace(inner=_ended_only_if(steps, state.inner))
    return state._replace(ended=state.ended & steps) if isinstance(state, CheckedState) else state


def _itself(state: Any) -> Any:
    return state
