"""Cover all the landmarks between you, without bumping into each other.

Observation: For each agent: its velocity and position, the vectors to the landmarks and to the other agents,
    then two zeros for each of those agents, who are silent.
Actions: A move for each agent.
Reward: `local_ratio` times -1 for each agent that this one touches, plus the rest times minus the sum of the
    distances from each landmark to its nearest agent.
End: At the time limit. With `terminate_on_success`, also when every landmark has an agent within 0.1.
Picture: The agents are blue, and red while they touch. The landmarks are yellow.
Reference: mpe2's simple_spread_v4.
Differences: Success on the last cycle sets both flags, where the original sets only `terminated`. The
    curriculum's stage is a parameter. The stages are those that mpe2 documents: its own setter has no effect.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, param, static
from jaxenv.envs.mpe import _drawing
from jaxenv.envs.mpe._physics import advance, contact_force, length, offsets, scatter, to_the_others
from jaxenv.envs.mpe._scenario import MOST_OF_A_KIND, PUSH, in_a_row
from jaxenv.envs.mpe._sight import LimitedSight
from jaxenv.ops import jit_method, short_min, short_sum

_AGENT_RADIUS = 0.15
_COVERED_WITHIN = 0.1


class SimpleSpreadState(NamedTuple):
    position: Array  # float32 (N, 2): each agent's x and y
    velocity: Array  # float32 (N, 2): each agent's
    landmarks: Array  # float32 (N, 2): each landmark's x and y


class SimpleSpread(LimitedSight):
    """N agents share a cost for each uncovered landmark, and each pays for its own collisions."""

    _: KW_ONLY
    N: int = static(3, at_least=1, at_most=MOST_OF_A_KIND)  # the number of agents, and of landmarks
    local_ratio: float = param(0.5, at_least=0, at_most=1)  # the weight of an agent's own collisions
    terminate_on_success: bool = static(False)  # the episode ends when all landmarks are covered
    curriculum: bool = static(False)  # `curriculum_stage` applies
    curriculum_stage: int = param(0, at_least=0, at_most=1)  # at stage 0, collisions cost nothing

    @property
    def _teams(self) -> dict[str, int]:
        return {"agent": self.N}

    @property
    def _observation_sizes(self) -> dict[str, int]:
        return {"agent": 4 + 2 * self._landmark_slots(self.N) + 4 * self._agent_slots()}

    def initial(self, key: Array) -> SimpleSpreadState:
        position, landmarks = scatter(key, self.N, self.N)
        return SimpleSpreadState(position, jnp.zeros_like(position), landmarks)

    @jit_method  # so that it is traced once, and quick when called eagerly
    def transition(
        self, key: Array, state: SimpleSpreadState, action: Array
    ) -> tuple[SimpleSpreadState, Outcome]:
        bumps = contact_force(to_the_others(state.position), 2 * _AGENT_RADIUS)
        position, velocity = advance(state.position, state.velocity, PUSH * self._heading(action) + bumps)
        gaps = short_min(length(offsets(state.landmarks, position)), 1)
        collisions = _collisions(position)
        if self.curriculum:
            collisions = jnp.where(self.curriculum_stage > 0, collisions, 0)
        reward = -(1 - self.local_ratio) * short_sum(gaps) - self.local_ratio * collisions
        succeeded = self.terminate_on_success and (gaps < _COVERED_WITHIN).all()
        return SimpleSpreadState(position, velocity, state.landmarks), Outcome(reward, succeeded)

    @jit_method
    def observe(self, state: SimpleSpreadState) -> Array:
        landmarks = self._landmarks_seen(state.position, state.landmarks)
        others = self._agents_seen(state.position)
        return in_a_row(state.velocity, state.position, landmarks, others, jnp.zeros_like(others))

    def render(self, state: SimpleSpreadState) -> Array:
        colors = _drawing.pick(("blue", "red"), _collisions(state.position) > 0)
        agents = _drawing.Discs(state.position, _AGENT_RADIUS, colors)
        return _drawing.plane(agents, _drawing.Discs(state.landmarks, 0.05, "yellow")).image()


def _collisions(position: Array) -> Array:
    return short_sum(length(to_the_others(position)) < 2 * _AGENT_RADIUS, 1)
