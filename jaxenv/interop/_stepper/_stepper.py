"""Keeping lanes for a loop in Python, which makes one compiled call for each step."""

import math
import os
import time
from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _memory, _trees
from jaxenv._util._messages import as_count
from jaxenv.core.env import Env
from jaxenv.core.timestep import TimeStep
from jaxenv.faults import FaultError
from jaxenv.interop._stepper import _lanes
from jaxenv.interop._stepper._lanes import Lanes, Report
from jaxenv.interop._stepper._program import Program, refuse_fork

Autoreset = Literal["NextStep", "SameStep", "Disabled"]  # the values of Gymnasium's AutoresetMode

_STEPS = {"NextStep": _lanes.step_or_restart, "SameStep": _lanes.step_and_restart, "Disabled": _lanes.step}
_AWAKE_SECONDS = 5e-4


class Steps:
    """Counts an adapter's steps, so that an error can name its own."""

    def __init__(self) -> None:
        self._taken = 0

    def count(self, fault: Array, ids: Any = None) -> None:
        """Raises for the first of the faults from `undone_if_faulty`. `ids` names their lanes."""
        faults = np.asarray(fault).ravel()
        if np.count_nonzero(faults):
            at = int(np.flatnonzero(faults)[0])
            raise FaultError(int(faults[at]), at if ids is None else int(ids[at]), self._taken)
        self._taken += 1


class Stepper:
    """Steps lanes of any batch shape. A subclass seeds and resets them, as its libraries expect."""

    def __init__(self, env: Env, shape: tuple[int, ...], autoreset: Autoreset = "Disabled") -> None:
        self.env, self.shape, self.num_envs = env, shape, math.prod(shape)
        self._lanes: Any = None
        self._steps = Steps()
        self._restart, self._render = Program(_lanes.restart, env, self.num_envs), Program(_lanes.render, env)
        self._step = Program(_STEPS[autoreset], env, self.num_envs, donate_argnums=1)
        size = self.num_envs * _trees.size_in_bytes(self.lane_types())
        _memory.require(size, f"A batch of {self.num_envs:,} lanes", "Use fewer lanes.")

    @property
    def is_started(self) -> bool:
        # A step uses up the state that it is given, so one that was interrupted leaves none.
        return self._lanes is not None and not self._lanes.low.is_deleted()

    def lane_types(self) -> tuple[Any, TimeStep]:
        return self._step.lane_types()

    def step(self, action: Any, mask: Any = None) -> Report:
        """A step of all lanes. Without automatic resets, `mask` may pick some."""
        self._lanes, report, fault = self._step(self._started("step"), action, mask)
        _stay_awake_for(fault)
        self._steps.count(fault)
        return report

    def render(self) -> Any:
        return np.array(self._render(self._started("render")))

    def _started(self, call: str) -> Any:
        if not self.is_started:
            raise RuntimeError(f"call reset before {call}")
        return self._lanes


class SeededByLane(Stepper):
    """A row of lanes, each of which may get a seed in a reset, as in Gymnasium."""

    def reset(self, seeds: Sequence[int | None], mask: Any = True) -> Report:
        """A lane with a seed starts from nothing. The others go on from their past."""
        refuse_fork()
        lanes = self._lanes
        if not self.is_started:
            entropy = np.random.default_rng().integers(2**63, size=self.num_envs).tolist()
            seeds = [drawn if seed is None else seed for seed, drawn in zip(seeds, entropy, strict=True)]
            (state, timestep), word = self.lane_types(), np.zeros((), np.uint32)
            lanes = Lanes(*jax.tree.map(self._zeros, (state, word, word, timestep.terminated)))
        numbers = np.array([(seed or 0) % 2**64 for seed in seeds], np.uint64)
        words = (numbers >> 32).astype(np.uint32), numbers.astype(np.uint32)
        is_seeded = np.array([seed is not None for seed in seeds])
        self._lanes, report = self._restart(lanes, np.full(self.shape, mask), (is_seeded, *words))
        return report

    def _zeros(self, like: Any) -> Any:
        is_key = jnp.issubdtype(like.dtype, jax.dtypes.prng_key)
        return (jnp if is_key else np).zeros((self.num_envs, *like.shape), like.dtype)


class SeededAsOne(Stepper):
    """All lanes have one seed, which may be set at any time. Reports are fresh NumPy arrays."""

    def __init__(self, env: Env, shape: tuple[int, ...], seed: int | None) -> None:
        super().__init__(env, shape)
        self._start = Program(_lanes.start, env, static_argnums=2)
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Decides all draws from now on. A reset of all lanes that comes next forgets the past too."""
        seed_words(seed)
        self._seed, self._is_seeded_anew = seed, True

    def reset(self, mask: Any = True) -> Report:
        if not self.is_started or (self._is_seeded_anew and np.all(mask)):
            self._lanes, self._is_seeded_anew, mask = self._first_lanes(), False, False
        self._follow_seed()
        self._lanes, report = self._restart(self._lanes, np.full(self.shape, mask))
        self._is_seeded_anew = False
        return jax.tree.map(np.array, report)

    def step(self, action: Any, mask: Any = True) -> Report:
        self._follow_seed()
        report = super().step(action, None if np.all(mask) else np.full(self.shape, mask))
        self._is_seeded_anew = False
        return jax.tree.map(np.array, report)

    def _first_lanes(self) -> Lanes:
        # Entropy is drawn this late so that the copies sent to worker processes differ.
        return self._start(seed_words(self._seed), self.shape)

    def _follow_seed(self) -> None:
        if self._is_seeded_anew and self.is_started:
            self._lanes = self._first_lanes()._replace(state=self._lanes.state, ended=self._lanes.ended)


def seed_words(seed: int | None) -> Any:
    """A raw key from a seed of any size, or from the system's entropy."""
    checked = None if seed is None else as_count("seed", seed, least=0, most=2**64 - 1)
    return np.random.SeedSequence(checked).generate_state(2)


def _stay_awake_for(result: Any) -> None:
    """JAX computes on another thread. Being woken when it is done would add much to a short step."""
    if hasattr(os, "sched_yield"):
        deadline = time.perf_counter() + _AWAKE_SECONDS
        while not result.is_ready() and time.perf_counter() < deadline:
            os.sched_yield()
