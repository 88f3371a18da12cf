"""Keep a ball in play with a paddle, and break three rows of bricks. A cleared wall is built again.

Observation: Channels for the paddle, the ball, its trail and the bricks.
Actions: In `-v1`, nothing 0, left 1, right 2. In `-v0`, left 1 and right 3; the others do nothing.
Reward: 1 for each brick.
End: The ball reaches the bottom row.
Picture: The paddle is blue and the bricks are orange.
Reference: MinAtar 1.0.15's `breakout`.
Differences: A sticky action does not outlive its episode.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, random
from jaxenv.envs.minatar import _screen
from jaxenv.envs.minatar._drawing import Sprite
from jaxenv.envs.minatar._game import LEFT, NOTHING, RIGHT, Game, fresh, moved
from jaxenv.ops import computed_once
from jaxenv.validate import require_among, require_within

_FULL_WALL = np.uint32(2**30 - 1)
_FIRST_BRICK = 10  # the cell at the start of row 1


class BreakoutState(NamedTuple):
    paddle_x: Array  # int32 (): its column
    ball_x: Array  # int32 (): its column
    ball_y: Array  # int32 (): its row
    ball_dx: Array  # int32 (): -1 or 1
    ball_dy: Array  # int32 (): -1 or 1
    trail: Array  # int32 (): the ball's last cell, as 10 * row + column
    bricks: Array  # uint32 (): bit 10 * (row - 1) + column, for rows 1 to 3
    striking: Array  # bool (): the ball met a brick on the last step, so it goes through the next
    last_move: Array  # int32 (): the action last taken, as one of all six


class Breakout(Game):
    """Breakout with its three actions."""

    _minimal_moves = (NOTHING, LEFT, RIGHT)
    _sprites = (
        Sprite("block", "blue"),
        Sprite("ball", "white"),
        Sprite("trail", "white"),
        Sprite("block", "orange"),
    )

    def initial(self, key: Array) -> BreakoutState:
        x = 9 * jnp.int32(computed_once(random.bernoulli(key)))
        ball = {"ball_x": x, "ball_y": 3, "ball_dx": jnp.where(x == 0, 1, -1), "ball_dy": 1}
        return fresh(
            BreakoutState, paddle_x=4, **ball, trail=_screen.cell(x, 3), bricks=_FULL_WALL, striking=False
        )

    def validate_state(self, state: BreakoutState) -> None:
        super().validate_state(state)
        require_within(
            state, paddle_x=(0, 9), ball_x=(0, 9), ball_y=(0, 9), trail=(0, 99), bricks=(0, _FULL_WALL)
        )
        require_among(state, ball_dx=(-1, 1), ball_dy=(-1, 1))

    def _play(self, state: BreakoutState, move: Array, chance: tuple[()]) -> tuple[BreakoutState, Outcome]:
        paddle_x = moved(state.paddle_x, move, LEFT, RIGHT)
        x, y = state.ball_x + state.ball_dx, state.ball_y + state.ball_dy
        at_side, at_top, at_bottom = ~_screen.is_inside(x), y < 0, y == 9
        x = jnp.clip(x, 0, 9)

        brick = state.bricks & jnp.uint32(1) << jnp.uint32(_screen.cell(x, y) - _FIRST_BRICK)
        breaks = (brick != 0) & ~state.striking
        bricks = jnp.where(breaks, state.bricks ^ brick, state.bricks)

        on_paddle = at_bottom & (state.ball_x == paddle_x)
        on_corner = at_bottom & ~on_paddle & (x == paddle_x)
        bounces = at_top | breaks | on_paddle | on_corner
        return state._replace(
            paddle_x=paddle_x,
            ball_x=x,
            ball_y=jnp.where(bounces, state.ball_y, y),
            ball_dx=jnp.where(at_side ^ on_corner, -state.ball_dx, state.ball_dx),
            ball_dy=jnp.where(bounces, -state.ball_dy, state.ball_dy),
            trail=_screen.cell(state.ball_x, state.ball_y),
            bricks=jnp.where(at_bottom & (bricks == 0), _FULL_WALL, bricks),
            striking=brick != 0,
        ), Outcome(breaks, at_bottom & ~bounces)

    @staticmethod
    def _layers_of(state: BreakoutState) -> list[Array]:
        return [
            _screen.points(_screen.cell(state.paddle_x, 9)),
            _screen.points(_screen.cell(state.ball_x, state.ball_y)),
            _screen.points(state.trail),
            _screen.bitboard(state.bricks, _screen.CELL.astype(int) - _FIRST_BRICK),
        ]


class BreakoutAllActions(Breakout):
    """Breakout with all six actions."""

    use_minimal_action_set = False
