"""A speaker who cannot move tells a listener who cannot speak which landmark to reach.

Observation: By team. The `speaker` has the goal's colour. The `listener` has its velocity, the vectors to the
    three landmarks, and what the speaker said in the last step.
Actions: By team. The `speaker` says one of three words, or with `continuous_actions` gives a strength to
    each. The `listener` moves.
Reward: For both, minus the squared distance from the listener to the goal.
End: Only at the time limit.
Picture: The landmarks are rings, and the listener has the goal's colour. The bars show what is said.
Reference: mpe2's simple_speaker_listener_v4.
Differences: The speaker has no place in the plane. In the original it has one that only the picture shows.
"""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome
from jaxenv.envs.mpe import _drawing
from jaxenv.envs.mpe._physics import advance, offsets, scatter_with_goals, square_length
from jaxenv.envs.mpe._scenario import MOVES, PUSH, Scenario, in_a_row
from jaxenv.ops import jit_method, short_lookup

_WORDS = 3
_COLORS = np.where(np.eye(3), 0.65, 0.15).astype(np.float32)  # of the landmarks, as they are observed


class SimpleSpeakerListenerState(NamedTuple):
    position: Array  # float32 (1, 2): the listener's x and y
    velocity: Array  # float32 (1, 2): the listener's
    landmarks: Array  # float32 (3, 2): each landmark's x and y
    goal: Array  # int32 (): the landmark to reach
    message: Array  # float32 (1, 3): what the speaker said last


class SimpleSpeakerListener(Scenario):
    """Only the speaker sees which landmark is the goal."""

    _teams: ClassVar = {"speaker": 1, "listener": 1}
    _observation_sizes: ClassVar = {"speaker": 3, "listener": 2 + 6 + _WORDS}
    _action_sizes: ClassVar = {"speaker": _WORDS, "listener": MOVES}

    def initial(self, key: Array) -> SimpleSpeakerListenerState:
        position, landmarks, goal = scatter_with_goals(key, 1, 3)
        silence = jnp.zeros((1, _WORDS), jnp.float32)
        return SimpleSpeakerListenerState(position, jnp.zeros_like(position), landmarks, goal, silence)

    def transition(
        self, key: Array, state: SimpleSpeakerListenerState, action: dict[str, Array]
    ) -> tuple[SimpleSpeakerListenerState, Outcome]:
        position, velocity = advance(state.position, state.velocity, PUSH * self._heading(action["listener"]))
        message = self._message(action["speaker"], _WORDS)
        reward = -square_length(short_lookup(state.landmarks, state.goal) - position)
        state = state._replace(position=position, velocity=velocity, message=message)
        return state, Outcome(dict.fromkeys(self._teams, reward), False)

    @jit_method
    def observe(self, state: SimpleSpeakerListenerState) -> dict[str, Array]:
        return {
            "speaker": short_lookup(_COLORS, state.goal)[None],
            "listener": in_a_row(state.velocity, offsets(state.position, state.landmarks), state.message),
        }

    def render(self, state: SimpleSpeakerListenerState) -> Array:
        listener = _drawing.Discs(state.position, 0.075, _drawing.like_landmarks(state.goal[None]))
        return _drawing.with_messages(
            _drawing.plane(_drawing.rings(state.landmarks), listener), state.message
        )
