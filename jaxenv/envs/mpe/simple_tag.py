"""Slow adversaries chase faster agents round obstacles.

Observation: By team, `adversary` and `agent`. For each: its velocity and position, the vectors to the
    obstacles and to all the others, then the velocities of the others in team `agent`. Where sight is limited
    and `knn_mode` is "compact", every neighbour's slot has a velocity, which is zero for an adversary.
Actions: By team, a move for each.
Reward: Every adversary earns 10 for each pair of an adversary and an agent that touch. An agent loses 10 for
    each adversary that touches it, and up to 10 more for each of its coordinates that is beyond ±0.9.
End: At the time limit. With `terminate_on_success`, also when every agent is touched by an adversary.
Picture: The adversaries are red and the agents green, or yellow while touched. The obstacles are dark.
Reference: mpe2's simple_tag_v4.
Differences: Success on the last cycle sets both flags, where the original sets only `terminated`. The
    curriculum's stage is a parameter. The stages are those that mpe2 documents: its own setter has no effect.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Outcome, param, static
from jaxenv.envs.mpe import _drawing
from jaxenv.envs.mpe._physics import (
    advance,
    capped,
    contact_force,
    length,
    of_the_others,
    offsets,
    scatter,
    to_the_others,
)
from jaxenv.envs.mpe._scenario import MOST_OF_A_KIND, in_a_row
from jaxenv.envs.mpe._sight import LimitedSight
from jaxenv.ops import jit_method, short_sum

_ADVERSARY_RADIUS = 0.075
_AGENT_RADIUS = 0.05
_OBSTACLE_RADIUS = 0.2
_TAG_REWARD = 10.0


class SimpleTagState(NamedTuple):
    position: Array  # float32 (num_adversaries + num_good, 2): x and y, the adversaries' first
    velocity: Array  # float32 (num_adversaries + num_good, 2): in the same order
    landmarks: Array  # float32 (num_obstacles, 2): each obstacle's x and y


class SimpleTag(LimitedSight):
    """Adversaries share a reward for every touch. Agents pay for being touched, and for running far away."""

    _: KW_ONLY
    num_good: int = static(1, at_least=1, at_most=MOST_OF_A_KIND)  # the size of team `agent`
    num_adversaries: int = static(3, at_least=1, at_most=MOST_OF_A_KIND)  # the size of team `adversary`
    num_obstacles: int = static(2, at_least=0, at_most=MOST_OF_A_KIND)  # fixed discs that block the way
    terminate_on_success: bool = static(False)  # the episode ends when all agents are touched at once
    curriculum: bool = static(False)  # `curriculum_stage` applies
    curriculum_stage: int = param(0, at_least=0, at_most=2)  # agents have 50%, 75% or all of their speed

    @property
    def _teams(self) -> dict[str, int]:
        return {"adversary": self.num_adversaries, "agent": self.num_good}

    @property
    def _observation_sizes(self) -> dict[str, int]:
        others = self._agent_slots()
        places = 4 + 2 * self._landmark_slots(self.num_obstacles) + 2 * others
        if self._sorts(self.num_agent_neighbors):
            return dict.fromkeys(self._teams, places + 2 * others)
        return {"adversary": places + 2 * self.num_good, "agent": places + 2 * (self.num_good - 1)}

    def initial(self, key: Array) -> SimpleTagState:
        position, obstacles = scatter(key, self.num_adversaries + self.num_good, self.num_obstacles)
        return SimpleTagState(position, jnp.zeros_like(position), 0.9 * obstacles)

    @jit_method  # so that it is traced once, and quick when called eagerly
    def transition(
        self, key: Array, state: SimpleTagState, action: dict[str, Array]
    ) -> tuple[SimpleTagState, Outcome]:
        pace = 0.5 + 0.25 * jnp.float32(self.curriculum_stage) if self.curriculum else 1.0
        radii = self._each(_ADVERSARY_RADIUS, _AGENT_RADIUS)[:, None]
        force = (
            self._each(3.0, 4.0 * pace)[:, None] * self._heading(self._joined(action))
            + contact_force(to_the_others(state.position), radii + of_the_others(radii)[..., 0])
            + contact_force(offsets(state.position, state.landmarks), radii + _OBSTACLE_RADIUS)
        )
        position, velocity = advance(state.position, state.velocity, force)
        velocity = capped(velocity, self._each(1.0, 1.3 * pace))
        touches = self._touches(position)
        straying = short_sum(_cost_of_straying(jnp.abs(position[self.num_adversaries :])), 1)
        reward = {
            "adversary": jnp.full(self.num_adversaries, _TAG_REWARD * short_sum(touches)),
            "agent": -_TAG_REWARD * touches - straying,
        }
        succeeded = self.terminate_on_success and (touches > 0).all()
        return SimpleTagState(position, velocity, state.landmarks), Outcome(reward, succeeded)

    @jit_method
    def observe(self, state: SimpleTagState) -> dict[str, Array]:
        obstacles = self._landmarks_seen(state.position, state.landmarks)
        places = state.velocity, state.position, obstacles, self._agents_seen(state.position)
        speeds = self._agents_seen(state.position, self._each(0, 1)[:, None] * state.velocity)
        # Unless the nearest come first, the adversaries do, and their velocities are left out.
        skipped = {"adversary": self.num_adversaries - 1, "agent": self.num_adversaries}
        if self._sorts(self.num_agent_neighbors):
            skipped = dict.fromkeys(skipped, 0)
        return {
            team: in_a_row(*(part[rows] for part in places), speeds[rows, skipped[team] :])
            for team, rows in self._rows().items()
        }

    def render(self, state: SimpleTagState) -> Array:
        adversaries, agents = jnp.split(state.position, [self.num_adversaries])
        colors = _drawing.pick(("green", "yellow"), self._touches(state.position) > 0)
        return _drawing.plane(
            _drawing.Discs(state.landmarks, _OBSTACLE_RADIUS, "slate"),
            _drawing.Discs(adversaries, _ADVERSARY_RADIUS, "red"),
            _drawing.Discs(agents, _AGENT_RADIUS, colors),
        ).image()

    def _each(self, of_an_adversary: ArrayLike, of_an_agent: ArrayLike) -> Array:
        is_adversary = np.arange(self.num_adversaries + self.num_good) < self.num_adversaries
        return jnp.where(is_adversary, jnp.float32(of_an_adversary), jnp.float32(of_an_agent))

    def _touches(self, position: Array) -> Array:
        """How many adversaries touch each agent."""
        distance = length(offsets(position[self.num_adversaries :], position[: self.num_adversaries]))
        return short_sum(distance < _ADVERSARY_RADIUS + _AGENT_RADIUS, 1)


def _cost_of_straying(distance: Array) -> Array:
    far = jnp.minimum(jnp.exp(2 * jnp.minimum(distance, 3) - 2), 10)  # the inner limit keeps gradients finite
    return jnp.where(distance < 1, 10 * jnp.maximum(distance - 0.9, 0), far)
