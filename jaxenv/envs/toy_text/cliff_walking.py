"""Walk from one corner of a 4 by 12 grid to the next. The short way runs along the edge of a cliff.

Observation: The position, as row * 12 + column. The start is 36, the cliff 37 to 46, and the goal 47.
Actions: Up 0, right 1, down 2, left 3. On slippery ground, a move goes ahead or to either side, a third of
    the time each.
Reward: -1 a step, or -100 for a step over the cliff, which leads back to the start.
End: At the goal. A fall does not end the episode.
Picture: The walker wears red, the ring is the start, and the flag is the goal. Slippery ground is ice.
Reference: Gymnasium's CliffWalking-v1 and CliffWalkingSlippery-v1, after Example 6.6 of Sutton and Barto.
Differences: `info["prob"]` is 0 at a reset, not 1.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, random, spaces, static
from jaxenv.envs._finite import FiniteEnv
from jaxenv.envs.toy_text import _drawing
from jaxenv.envs.toy_text._shared import split_off
from jaxenv.ops import computed_once
from jaxenv.validate import require

_ROWS, _COLUMNS = 4, 12
_START, _GOAL = 36, 47  # the cliff lies between them
_UP, _RIGHT, _DOWN, _LEFT = range(4)


class CliffWalkingState(NamedTuple):
    position: Array  # int32 (): row * 12 + column


class CliffWalking(FiniteEnv):
    """Reach the goal in few steps, without falling off the cliff."""

    _: KW_ONLY
    is_slippery: bool = static(False)  # whether two moves in three go sideways

    render_fps = 4
    observation_space = spaces.Discrete(_ROWS * _COLUMNS)
    action_space = spaces.Discrete(4)
    action_names = ("up", "right", "down", "left")
    _sizes = CliffWalkingState._make([_ROWS * _COLUMNS])

    def initial(self, key: Array) -> CliffWalkingState:
        return CliffWalkingState(jnp.int32(_START))

    def transition(
        self, key: Array, state: CliffWalkingState, action: Array
    ) -> tuple[CliffWalkingState, Outcome]:
        turn = jnp.int32(3 * computed_once(random.uniform(key))) - 1 if self.is_slippery else jnp.int32(0)
        return self._play(state, action, turn)

    def observe(self, state: CliffWalkingState) -> Array:
        return state.position

    def validate_state(self, state: CliffWalkingState) -> None:
        super().validate_state(state)
        require(not _START < state.position < _GOAL, f"state.position {state.position} is over the cliff")

    def render(self, state: CliffWalkingState) -> Array:
        return _drawing.cliff(_ROWS, _COLUMNS, self.is_slippery, *jnp.divmod(state.position, _COLUMNS))

    def _play(
        self, state: CliffWalkingState, action: Array, turn: Array
    ) -> tuple[CliffWalkingState, Outcome]:
        position = _move(state.position, (action + turn) & 3)
        fell = (position > _START) & (position < _GOAL)
        info = {"prob": 1 / len(self._turns)}
        outcome = Outcome(jnp.where(fell, -100, -1), position == _GOAL, info=info)
        return CliffWalkingState(jnp.where(fell, _START, position)), outcome

    @property
    def _turns(self) -> tuple[int, ...]:
        """The quarter turns, clockwise, that may be added to a move."""
        return (-1, 0, 1) if self.is_slippery else (0,)

    def _chances(self, state: CliffWalkingState, action: Array) -> tuple[Array, Array]:
        return jnp.full(len(self._turns), 1 / len(self._turns)), jnp.array(self._turns, jnp.int32)


class CliffWalkingSlippery(CliffWalking):
    """CliffWalking on slippery ground."""

    is_slippery = True


def _move(position: Array, direction: Array) -> Array:
    row, column = split_off(position, _COLUMNS)
    row += jnp.int32(direction == _DOWN) - jnp.int32(direction == _UP)
    column += jnp.int32(direction == _RIGHT) - jnp.int32(direction == _LEFT)
    return jnp.clip(row, 0, _ROWS - 1) * _COLUMNS + jnp.clip(column, 0, _COLUMNS - 1)
