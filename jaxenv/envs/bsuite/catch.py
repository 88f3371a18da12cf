"""Move a paddle along the bottom of a board to catch a ball that falls straight down from a random column.

Observation: 1 at the ball and at the paddle, and 0 elsewhere. A state's row
    in `tables()` is `(ball_row * columns + ball_column) * columns + paddle_column`.
Actions: 0 moves left, 1 stays and 2 moves right. The walls stop the paddle.
Reward: On the last step, 1 for a catch and -1 for a miss. Otherwise 0.
End: When the ball reaches the bottom row, after `rows - 1` steps.
Picture: The red ball and the blue paddle, with a dot in each cell.
Reference: bsuite's `Catch`. Its sweep keeps the defaults.
Differences: A board has at least two rows, since bsuite fails on one.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, faults, random, spaces, static
from jaxenv.envs._finite import FiniteEnv
from jaxenv.envs.bsuite import _drawing
from jaxenv.envs.bsuite._observing import board


class CatchState(NamedTuple):
    ball_row: Array  # int32 (): 0 is the top
    ball_column: Array  # int32 ()
    paddle_column: Array  # int32 ()


class Catch(FiniteEnv):
    """Be under the ball when it lands."""

    _: KW_ONLY
    rows: int = static(10, at_least=2, at_most=1024)  # the board's height
    columns: int = static(5, at_least=1, at_most=1024)  # the board's width

    render_fps = 8
    action_space = spaces.Discrete(3)
    action_names = ("left", "stay", "right")
    reward_space = spaces.Box(-1, 1, ())

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.rows, self.columns))

    def initial(self, key: Array) -> CatchState:
        return self._drop_from(random.randint(key, (), 0, self.columns))

    def transition(self, key: Array, state: CatchState, action: Array) -> tuple[CatchState, Outcome]:
        paddle_column = jnp.clip(state.paddle_column + action - 1, 0, self.columns - 1)
        state = state._replace(ball_row=state.ball_row + 1, paddle_column=paddle_column)
        landed = state.ball_row >= self.rows - 1
        score = jnp.where(paddle_column == state.ball_column, 1, -1)
        return state, Outcome(jnp.where(landed, score, 0), landed)

    @faults.never_nan
    def observe(self, state: CatchState) -> Array:
        ball, paddle = (state.ball_row, state.ball_column), (self.rows - 1, state.paddle_column)
        return board((self.rows, self.columns), ball, paddle)

    def render(self, state: CatchState) -> Array:
        return _drawing.court(self.rows, self.columns, *state)

    def _drop_from(self, column: Array) -> CatchState:
        return CatchState(jnp.int32(0), column, jnp.int32(self.columns // 2))

    @property
    def _sizes(self) -> CatchState:
        return CatchState._make([self.rows, self.columns, self.columns])

    def _starts(self) -> tuple[int, CatchState]:
        return 1, self._drop_from(jnp.arange(self.columns, dtype=jnp.int32))
