"""Two agents each know which landmark the other should reach, and have ten words to say it with.

Observation: For each agent: its velocity, the vectors to the three landmarks, the colour of the other's goal,
    and what the other said in the last step.
Actions: For each agent, `move + 5 * word`. With `continuous_actions`, a move and then ten words' strengths.
Reward: `local_ratio` times minus the distance of the other agent to its goal, plus the rest times the mean of
    that for both.
End: Only at the time limit.
Picture: The landmarks are rings, and an agent has its goal's colour. The bars show what each one says.
Reference: mpe2's simple_reference_v3.
Differences: None of its own.
"""

from dataclasses import KW_ONLY
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, param
from jaxenv.envs.mpe import _drawing
from jaxenv.envs.mpe._physics import advance, length, offsets, scatter_with_goals
from jaxenv.envs.mpe._scenario import MOVES, PUSH, Scenario, in_a_row
from jaxenv.ops import jit_method, short_lookup, short_sum

_WORDS = 10
_COLORS = np.where(np.eye(3), 0.75, 0.25).astype(np.float32)  # of the landmarks, as they are observed


class SimpleReferenceState(NamedTuple):
    position: Array  # float32 (2, 2): each agent's x and y
    velocity: Array  # float32 (2, 2): each agent's
    landmarks: Array  # float32 (3, 2): each landmark's x and y
    goal: Array  # int32 (2,): for each agent, the landmark that it wants the other to reach
    message: Array  # float32 (2, 10): what each agent said last


class SimpleReference(Scenario):
    """Both agents move and speak. Neither sees its own goal."""

    _: KW_ONLY
    local_ratio: float = param(0.5, at_least=0, at_most=1)  # the weight of the goal that an agent knows

    _teams: ClassVar = {"agent": 2}
    _observation_sizes: ClassVar = {"agent": 2 + 6 + 3 + _WORDS}

    @property
    def _action_sizes(self) -> dict[str, int]:
        return {"agent": MOVES + _WORDS if self.continuous_actions else MOVES * _WORDS}

    def initial(self, key: Array) -> SimpleReferenceState:
        position, landmarks, goal = scatter_with_goals(key, 2, 3, (2,))
        silence = jnp.zeros((2, _WORDS), jnp.float32)
        return SimpleReferenceState(position, jnp.zeros_like(position), landmarks, goal, silence)

    def transition(
        self, key: Array, state: SimpleReferenceState, action: Array
    ) -> tuple[SimpleReferenceState, Outcome]:
        speech, move = (action[:, MOVES:], action) if self.continuous_actions else divmod(action, MOVES)
        position, velocity = advance(state.position, state.velocity, PUSH * self._heading(move))
        distance = length(short_lookup(state.landmarks, state.goal) - position[::-1])
        reward = -(1 - self.local_ratio) * short_sum(distance) / 2 - self.local_ratio * distance
        state = state._replace(position=position, velocity=velocity, message=self._message(speech, _WORDS))
        return state, Outcome(reward, False)

    @jit_method
    def observe(self, state: SimpleReferenceState) -> Array:
        landmarks = offsets(state.position, state.landmarks)
        return in_a_row(state.velocity, landmarks, short_lookup(_COLORS, state.goal), state.message[::-1])

    def render(self, state: SimpleReferenceState) -> Array:
        agents = _drawing.Discs(state.position, 0.07, _drawing.like_landmarks(state.goal[::-1]))
        return _drawing.with_messages(_drawing.plane(_drawing.rings(state.landmarks), agents), state.message)
