"""Reach the goal among the landmarks, without showing an adversary which one it is.

Observation: By team, `adversary` and `agent`. For each: the vectors to the landmarks and to all the others.
    An agent's begins with the vector to the goal, however limited its sight.
Actions: By team, a move for each.
Reward: The adversary's is minus its distance to the goal. Every agent's is that distance, less the distance
    of the agent that is nearest to the goal.
End: Only at the time limit.
Picture: The adversary is red and the agents are blue. The goal is yellow, and the other landmarks dark.
Reference: mpe2's simple_adversary_v3.
Differences: None of its own.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, static
from jaxenv.envs.mpe import _drawing
from jaxenv.envs.mpe._physics import advance, length, scatter_with_goals
from jaxenv.envs.mpe._scenario import MOST_OF_A_KIND, PUSH, in_a_row
from jaxenv.envs.mpe._sight import LimitedSight
from jaxenv.ops import jit_method, short_lookup, short_min


class SimpleAdversaryState(NamedTuple):
    position: Array  # float32 (1 + N, 2): x and y, the adversary's first
    velocity: Array  # float32 (1 + N, 2): in the same order
    landmarks: Array  # float32 (N, 2): each landmark's x and y
    goal: Array  # int32 (): the landmark that is the goal


class SimpleAdversary(LimitedSight):
    """N agents know which of N landmarks is the goal. One adversary has to guess it from how they move."""

    _: KW_ONLY
    N: int = static(2, at_least=1, at_most=MOST_OF_A_KIND)  # the size of team `agent`, and the landmarks

    @property
    def _teams(self) -> dict[str, int]:
        return {"adversary": 1, "agent": self.N}

    @property
    def _observation_sizes(self) -> dict[str, int]:
        places = 2 * self._landmark_slots(self.N) + 2 * self._agent_slots()
        return {"adversary": places, "agent": 2 + places}

    def initial(self, key: Array) -> SimpleAdversaryState:
        position, landmarks, goal = scatter_with_goals(key, 1 + self.N, self.N)
        return SimpleAdversaryState(position, jnp.zeros_like(position), landmarks, goal)

    def transition(
        self, key: Array, state: SimpleAdversaryState, action: dict[str, Array]
    ) -> tuple[SimpleAdversaryState, Outcome]:
        force = PUSH * self._heading(self._joined(action))
        position, velocity = advance(state.position, state.velocity, force)
        distance = length(short_lookup(state.landmarks, state.goal) - position)
        reward = {
            "adversary": -distance[:1],
            "agent": jnp.full(self.N, distance[0] - short_min(distance[1:])),
        }
        return state._replace(position=position, velocity=velocity), Outcome(reward, False)

    @jit_method
    def observe(self, state: SimpleAdversaryState) -> dict[str, Array]:
        landmarks = self._landmarks_seen(state.position, state.landmarks)
        others = self._agents_seen(state.position)
        goal = short_lookup(state.landmarks, state.goal) - state.position[1:]
        return {
            "adversary": in_a_row(landmarks[:1], others[:1]),
            "agent": in_a_row(goal, landmarks[1:], others[1:]),
        }

    def render(self, state: SimpleAdversaryState) -> Array:
        colors = _drawing.pick(("slate", "yellow"), jnp.arange(self.N) == state.goal)
        return _drawing.plane(
            _drawing.Discs(state.position[1:], 0.15, "blue"),
            _drawing.Discs(state.position[:1], 0.15, "red"),
            _drawing.Discs(state.landmarks, 0.08, colors),
        ).image()
