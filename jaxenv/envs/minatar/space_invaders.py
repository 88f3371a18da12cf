"""Shoot down waves of aliens before they land or shoot you. They speed up as they thin out, and by the wave.

Observation: Channels for the cannon, the aliens, those that move left, those that move right, the cannon's
    bullets and the aliens' bullet.
Actions: In `-v1`, nothing 0, left 1, right 2, fire 3. In `-v0`, left 1, right 3 and fire 5; the others do
    nothing.
Reward: 1 for each alien.
End: A bullet or an alien reaches the cannon, or the aliens turn in the bottom row.
Picture: The cannon is blue. Aliens are green on their way left, and teal on their way right.
Reference: MinAtar 1.0.15's `space_invaders`.
Differences: A sticky action does not outlive its episode.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome
from jaxenv.envs.minatar import _screen
from jaxenv.envs.minatar._drawing import Sprite
from jaxenv.envs.minatar._game import FIRE, LEFT, NOTHING, RIGHT, Game, counted_down, fresh, moved
from jaxenv.validate import require, require_among, require_within

_RANKS, _FILES, _FULL_WAVE, _START_X = 4, 6, np.uint32(0x3F3F3F3F), 2
_RELOAD_STEPS, _BOMB_STEPS, _SLOWEST, _FASTEST = 5, 10, 12, 6
_NONE = -1


class SpaceInvadersState(NamedTuple):
    """Bullets are cells, as 10 * row + column, or -1 for none.

    A bullet flies for at most 10 steps. The cannon takes 5 to reload and the aliens 10, so three fields hold
    all that can be in the air.
    """

    cannon_x: Array  # int32 (): its column
    reload_timer: Array  # int32 (): steps until it can fire
    bullet: Array  # int32 (): the one that it fired last
    older_bullet: Array  # int32 (): the one before that
    aliens: Array  # uint32 (): bit 8 * rank + file, for 4 ranks of 6 files
    aliens_x: Array  # int32 (): the column of file 0, which may be empty and off the screen
    aliens_y: Array  # int32 (): the row of rank 0
    aliens_dx: Array  # int32 (): -1 or 1
    march_interval: Array  # int32 (): the most steps between their moves in this wave
    march_timer: Array  # int32 (): steps until they move
    bomb: Array  # int32 (): their bullet
    bomb_timer: Array  # int32 (): steps until they fire
    last_move: Array  # int32 (): the action last taken, as one of all six


class SpaceInvaders(Game):
    """Space Invaders with its four actions."""

    _minimal_moves = (NOTHING, LEFT, RIGHT, FIRE)
    _sprites = (
        Sprite("block", "blue"),
        Sprite("trail", "green"),  # always under one of the next two
        Sprite("face", "green"),
        Sprite("face", "teal"),
        Sprite("shot", "white"),
        Sprite("shot", "red"),
    )

    def initial(self, key: Array) -> SpaceInvadersState:
        return fresh(
            SpaceInvadersState,
            cannon_x=5,
            **dict.fromkeys(("bullet", "older_bullet", "bomb"), _NONE),
            aliens=_FULL_WAVE,
            aliens_x=_START_X,
            aliens_dx=-1,
            march_interval=_SLOWEST,
            march_timer=_SLOWEST,
            bomb_timer=_BOMB_STEPS,
        )

    def validate_state(self, state: SpaceInvadersState) -> None:
        super().validate_state(state)
        require_among(state, aliens_dx=(-1, 1))
        require_within(state, **dict.fromkeys(("bullet", "older_bullet", "bomb"), (_NONE, 99)))
        require_within(state, cannon_x=(0, 9), reload_timer=(0, _RELOAD_STEPS), bomb_timer=(0, _BOMB_STEPS))
        require_within(state, march_interval=(_FASTEST, _SLOWEST), march_timer=(0, _SLOWEST), aliens_y=(0, 9))
        require(
            state.aliens and not state.aliens & ~_FULL_WAVE,
            "state.aliens must hold some of 4 ranks of 6 files",
        )
        files = [file for file in range(_FILES) if _files(state) >> file & 1]
        require_within(state, aliens_x=(-files[0], 9 - files[-1]))

    def _play(
        self, state: SpaceInvadersState, move: Array, chance: tuple[()]
    ) -> tuple[SpaceInvadersState, Outcome]:
        state = _fly_bullets(_work_cannon(state, move))
        cannon = _screen.cell(state.cannon_x, 9)
        is_hit = (state.bomb == cannon) | (_alien_at(state, cannon) != 0)
        state, have_landed = _march(state)
        is_hit |= _alien_at(state, cannon) != 0
        state, kills = _shoot_down(_drop_bomb(state))
        return self._next_wave(state), Outcome(kills, is_hit | have_landed)

    def _next_wave(self, state: SpaceInvadersState) -> SpaceInvadersState:
        cleared = state.aliens == 0
        faster = cleared & (state.march_interval > _FASTEST) & self.difficulty_ramping
        return state._replace(
            aliens=jnp.where(cleared, _FULL_WAVE, state.aliens),
            aliens_x=jnp.where(cleared, _START_X, state.aliens_x),
            aliens_y=jnp.where(cleared, 0, state.aliens_y),
            march_interval=state.march_interval - faster,
        )

    @staticmethod
    def _layers_of(state: SpaceInvadersState) -> list[Array]:
        aliens = jnp.bool_(False)
        for rank in range(_RANKS):
            columns = _screen.bitboard(_columns(state, state.aliens >> 8 * rank), _screen.COLUMN)
            aliens |= columns & (jnp.uint8(_row_of(state, rank)) == _screen.ROW)
        return [
            _screen.points(_screen.cell(state.cannon_x, 9)),
            aliens,
            aliens & (state.aliens_dx < 0),
            aliens & (state.aliens_dx > 0),
            _screen.points(state.bullet, state.older_bullet),
            _screen.points(state.bomb),
        ]


class SpaceInvadersAllActions(SpaceInvaders):
    """Space Invaders with all six actions."""

    use_minimal_action_set = False


def _work_cannon(state: SpaceInvadersState, move: Array) -> SpaceInvadersState:
    fires = (move == FIRE) & (state.reload_timer == 0)
    return state._replace(
        cannon_x=moved(state.cannon_x, move, LEFT, RIGHT),
        reload_timer=counted_down(jnp.where(fires, _RELOAD_STEPS, state.reload_timer)),
        bullet=jnp.where(fires, _screen.cell(state.cannon_x, 9), state.bullet),
        older_bullet=jnp.where(fires, state.bullet, state.older_bullet),
    )


def _fly_bullets(state: SpaceInvadersState) -> SpaceInvadersState:
    return state._replace(
        bullet=jnp.maximum(state.bullet - 10, _NONE),
        older_bullet=jnp.maximum(state.older_bullet - 10, _NONE),
        bomb=jnp.where((state.bomb == _NONE) | (state.bomb >= 90), _NONE, state.bomb + 10),
    )


def _march(state: SpaceInvadersState) -> tuple[SpaceInvadersState, Array]:
    """The aliens go sideways, or down and about at an edge. Also whether they did so in the bottom row."""
    is_due = state.march_timer == 0
    edge = jnp.where(state.aliens_dx < 0, jnp.uint32(1), jnp.uint32(1 << 9))
    turns = is_due & (_columns(state, _files(state)) & edge != 0)
    interval = jnp.minimum(jnp.int32(jax.lax.population_count(state.aliens)), state.march_interval)
    have_landed = turns & (state.aliens >> jnp.uint32(8 * (9 - state.aliens_y)) != 0)
    return state._replace(
        aliens_x=jnp.where(is_due & ~turns, state.aliens_x + state.aliens_dx, state.aliens_x),
        aliens_y=jnp.where(turns, _row_of(state, 1), state.aliens_y),
        aliens_dx=jnp.where(turns, -state.aliens_dx, state.aliens_dx),
        march_timer=jnp.where(is_due, interval, state.march_timer) - 1,
    ), have_landed


def _drop_bomb(state: SpaceInvadersState) -> SpaceInvadersState:
    """The lowest alien fires in the file that is nearest to the cannon; of two, in the left one."""
    files, target = _files(state), state.cannon_x - state.aliens_x
    # A file's number rides in the low bits of its distance, where it also breaks ties.
    by_distance = (jnp.where(files >> file & 1, 8 * abs(file - target) + file, 255) for file in range(_FILES))
    file = functools.reduce(jnp.minimum, by_distance) & 7
    in_file = state.aliens >> jnp.uint32(file)
    rows = (jnp.where(in_file >> 8 * rank & 1, _row_of(state, rank), 0) for rank in range(_RANKS))
    bomber, is_due = (
        _screen.cell(state.aliens_x + file, functools.reduce(jnp.maximum, rows)),
        state.bomb_timer == 0,
    )
    return state._replace(
        bomb=jnp.where(is_due, bomber, state.bomb),
        bomb_timer=jnp.where(is_due, _BOMB_STEPS, state.bomb_timer) - 1,
    )


def _shoot_down(state: SpaceInvadersState) -> tuple[SpaceInvadersState, Array]:
    hit, older_hit = _alien_at(state, state.bullet), _alien_at(state, state.older_bullet)
    return state._replace(
        aliens=state.aliens ^ hit ^ older_hit,
        bullet=jnp.where(hit != 0, _NONE, state.bullet),
        older_bullet=jnp.where(older_hit != 0, _NONE, state.older_bullet),
    ), jnp.int32(hit != 0) + jnp.int32(older_hit != 0)


def _alien_at(state: SpaceInvadersState, cell: Array) -> Array:
    """The bit of the alien in a cell, or 0."""
    row = jnp.int32(jnp.uint32(cell) // 10)
    rank, file = row - state.aliens_y, cell - 10 * row - state.aliens_x
    bit = jnp.uint32(1) << jnp.uint32(8 * jnp.where(rank < 0, rank + 10, rank) + file)
    return jnp.where((cell != _NONE) & (file >= 0) & (file < _FILES), state.aliens & bit, 0)


def _row_of(state: SpaceInvadersState, rank: int) -> Array:
    """On the step that ends a game, aliens that leave the bottom row show in the top one."""
    row = state.aliens_y + rank
    return jnp.where(row > 9, row - 10, row)


def _files(state: SpaceInvadersState) -> Array:
    """A bit for each file that has an alien, in the lowest byte."""
    halves = state.aliens | state.aliens >> 16
    return halves | halves >> 8


def _columns(state: SpaceInvadersState, files: Array) -> Array:
    """The lowest byte of `files`, as a bit for each column of the screen."""
    return (files & 0xFF) << jnp.uint32(state.aliens_x + _FILES) >> _FILES
