"""Steer a submarine: shoot fish and enemy submarines, pick up divers, and surface with them for air.

Observation: Channels for the submarine's front, its back, its bullets, the trails of enemies and divers,
    enemy bullets, fish, enemy submarines, the oxygen gauge, the gauge of divers on board, and divers.
Actions: Nothing 0, left 1, up 2, right 3, down 4, fire 5.
Reward: 1 for each enemy shot. Surfacing with six divers earns 1 for each cell of the oxygen gauge.
End: An enemy or its bullet meets the submarine's front, the oxygen runs out, or it surfaces with no diver.
Picture: The submarine is yellow, fish are green, enemy submarines red and divers blue. The bottom row has the
    oxygen on the left and the divers on the right.
Reference: MinAtar 1.0.15's `seaquest`. As there, surfacing with six divers leaves -1 on board, with which
    surfacing is safe.
Differences: A sticky action does not outlive its episode.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome
from jaxenv.envs._draws import draw_below
from jaxenv.envs.minatar import _screen, _shoal
from jaxenv.envs.minatar._drawing import Sprite
from jaxenv.envs.minatar._game import (
    ALL_MOVES,
    DOWN,
    FIRE,
    LEFT,
    RIGHT,
    UP,
    Game,
    counted_down,
    fresh,
    moved,
)
from jaxenv.envs.minatar._shoal import Shoal
from jaxenv.ops import select
from jaxenv.validate import require, require_among, require_within

_FULL_TANK, _FULL_LOAD, _TOP_LEVEL = 200, 6, 19
_RELOAD_STEPS, _DIVER_STEPS, _STROKE_STEPS = 5, 30, 6


class SeaquestState(NamedTuple):
    """A bullet or a diver is 16 * row + column + 1, negated if it goes left, or 0 for none.

    There are never more than two of either. A bullet flies for under 10 steps and takes 5 to load, and a
    diver comes every 30 steps and swims for 60.
    """

    x: Array  # int32 (): the column of the submarine's front
    y: Array  # int32 (): its row
    facing: Array  # int32 (): -1 or 1
    oxygen: Array  # int32 (): steps of air
    on_board: Array  # int32 (): divers
    reload_timer: Array  # int32 (): steps until it can fire
    bullets: tuple[Array, ...]  # two of int32 (), the newer first
    divers: tuple[Array, ...]  # two of int32 (), the newer first
    diver_timer: Array  # int32 (): steps until the next diver
    enemies: Shoal  # uint32 words, with a bit for each of 32 enemies
    enemy_timer: Array  # int32 (): steps until the next enemy
    level: Array  # int32 (): 0 to 19, one more at each surfacing
    last_move: Array  # int32 (): the action last taken, as one of all six


class _Arrivals(NamedTuple):
    enemy_rightward: Array
    enemy_y: Array
    diver_rightward: Array
    diver_y: Array
    enemy_is_sub: Array


class Seaquest(Game):
    """Seaquest, which uses all six actions."""

    _minimal_moves = ALL_MOVES
    _sprites = (
        Sprite("ball", "yellow"),
        Sprite("bar", "yellow"),
        Sprite("shot", "white"),
        Sprite("trail", "gray"),
        Sprite("shot", "orange"),
        Sprite("face", "green"),
        Sprite("block", "red"),
        Sprite("bar", "ice"),
        Sprite("ring", "blue"),
        Sprite("face", "blue"),
    )

    def initial(self, key: Array) -> SeaquestState:
        return fresh(
            SeaquestState,
            x=5,
            facing=-1,
            oxygen=_FULL_TANK,
            bullets=(0, 0),
            divers=(0, 0),
            diver_timer=_DIVER_STEPS,
            enemies=_shoal.empty(),
            enemy_timer=_enemy_interval(0),
        )

    def validate_state(self, state: SeaquestState) -> None:
        super().validate_state(state)
        require_among(state, facing=(-1, 1))
        require_within(state, x=(0, 9), y=(0, 8), oxygen=(-1, _FULL_TANK), on_board=(-np.inf, _FULL_LOAD))
        require_within(state, reload_timer=(0, _RELOAD_STEPS), diver_timer=(0, _DIVER_STEPS))
        require_within(state, enemy_timer=(0, 20), level=(0, _TOP_LEVEL))
        for column, row in map(_place, filter(None, state.bullets + state.divers)):
            require(
                0 <= column <= 9 and 0 <= row <= 8,
                "state.bullets and state.divers must be in the water, or 0",
            )
        _shoal.validate(state.enemies)

    def _chance(self, key: Array) -> _Arrivals:
        draw = draw_below(key, 3 * 256)
        return _Arrivals(draw & 1 == 1, 1 + (draw >> 1 & 7), draw & 16 != 0, 1 + (draw >> 5 & 7), draw < 256)

    def _play(self, state: SeaquestState, move: Array, chance: _Arrivals) -> tuple[SeaquestState, Outcome]:
        was_under = state.y > 0
        state = _steer(_arrive(state, chance), move)
        state, shot = _shoot(state._replace(bullets=tuple(map(_stepped, state.bullets))))
        state, is_hit = _move_enemies(_rescue(state))
        state, swam_in = _shoot(state)
        state, bonus, is_lost = self._breathe(state, was_under)
        return state, Outcome(shot + swam_in + bonus, is_hit | is_lost)

    def _breathe(self, state: SeaquestState, was_under: Array) -> tuple[SeaquestState, Array, Array]:
        """Also the reward for a full load, and whether air or divers are lacking."""
        comes_up = was_under & (state.y == 0)
        surfaces, is_full = comes_up & (state.on_board != 0), state.on_board == _FULL_LOAD
        bonus = jnp.where(surfaces & is_full, _gauge(state.oxygen), 0)
        is_lost = (state.oxygen <= 0) | comes_up & ~surfaces
        after = state._replace(
            oxygen=jnp.where(surfaces, _FULL_TANK, state.oxygen - (state.y > 0)),
            on_board=jnp.where(surfaces, jnp.where(is_full, 0, state.on_board) - 1, state.on_board),
            level=jnp.minimum(state.level + (surfaces & self.difficulty_ramping), _TOP_LEVEL),
        )
        return after, bonus, is_lost

    @staticmethod
    def _layers_of(state: SeaquestState) -> list[Array]:
        fish, subs, trails, enemy_bullets = _shoal.layers(state.enemies)
        in_gauges, column = _screen.ROW == 9, _screen.COLUMN
        return [
            _screen.points(_screen.cell(state.x, state.y)),
            _screen.points(_screen.cell(state.x - state.facing, state.y)),
            _screen.points(*map(_cell, state.bullets)),
            trails | _screen.points(*(_cell(_stepped(diver, -1)) for diver in state.divers)),
            enemy_bullets,
            fish,
            subs,
            in_gauges & (column < jnp.uint8(_gauge(state.oxygen))),
            in_gauges & (column < 9) & (column >= jnp.uint8(9 - jnp.maximum(state.on_board, 0))),
            _screen.points(*map(_cell, state.divers)),
        ]


class SeaquestAllActions(Seaquest):
    """The same game under the original's other id."""

    use_minimal_action_set = False


def _enemy_interval(level: Array | int) -> Array:
    return jnp.int32(20 - level)


def _enemy_wait(level: Array) -> Array:
    return jnp.maximum(5 - (level >> 1), 2)


def _gauge(oxygen: Array) -> Array:
    return jnp.int32(jnp.uint32(jnp.maximum(oxygen, 0)) // (_FULL_TANK // 10))


def _arrive(state: SeaquestState, new: _Arrivals) -> SeaquestState:
    enemy_is_due, diver_is_due = state.enemy_timer == 0, state.diver_timer == 0
    enemies = _shoal.spawn(
        state.enemies,
        enemy_is_due,
        new.enemy_y,
        new.enemy_rightward,
        new.enemy_is_sub,
        _enemy_wait(state.level),
    )
    diver = jnp.where(new.diver_rightward, _mover(0, new.diver_y, 1), _mover(9, new.diver_y, -1))
    return state._replace(
        enemies=enemies,
        enemy_timer=jnp.where(enemy_is_due, _enemy_interval(state.level), state.enemy_timer) - 1,
        divers=select(diver_is_due, (diver, state.divers[0]), state.divers),
        diver_timer=jnp.where(diver_is_due, _DIVER_STEPS, state.diver_timer) - 1,
    )


def _steer(state: SeaquestState, move: Array) -> SeaquestState:
    fires = (move == FIRE) & (state.reload_timer == 0)
    return state._replace(
        x=moved(state.x, move, LEFT, RIGHT),
        y=moved(state.y, move, UP, DOWN, most=8),
        facing=jnp.where(move == LEFT, -1, jnp.where(move == RIGHT, 1, state.facing)),
        reload_timer=counted_down(jnp.where(fires, _RELOAD_STEPS, state.reload_timer)),
        bullets=select(fires, (_mover(state.x, state.y, state.facing), state.bullets[0]), state.bullets),
    )


def _shoot(state: SeaquestState) -> tuple[SeaquestState, Array]:
    """Each bullet kills one enemy in its cell: the oldest fish, or else the oldest submarine."""
    enemies, bullets, kills = state.enemies, [], jnp.int32(0)
    for bullet in state.bullets:
        targets = _shoal.at(state.enemies, *_place(bullet))  # the two are never in one cell
        fish = targets & state.enemies.fish
        victim = _shoal.oldest(jnp.where(fish != 0, fish, targets))
        enemies, kills = _shoal.without(enemies, victim), kills + (victim != 0)
        bullets.append(jnp.where(victim != 0, 0, bullet))
    return state._replace(enemies=enemies, bullets=tuple(bullets)), kills


def _rescue(state: SeaquestState) -> SeaquestState:
    """Divers come at a multiple of their stroke's length apart, so all swim in the same step."""
    swims, on_board, divers = jnp.uint32(state.diver_timer) % _STROKE_STEPS == 0, state.on_board, []
    for diver in state.divers:
        after = jnp.where(swims, _stepped(diver), diver)
        front = _screen.cell(state.x, state.y)
        boards = ((_cell(diver) == front) | (_cell(after) == front)) & (on_board < _FULL_LOAD)
        on_board += boards
        divers.append(jnp.where(boards, 0, after))
    return state._replace(on_board=on_board, divers=tuple(divers))


def _move_enemies(state: SeaquestState) -> tuple[SeaquestState, Array]:
    """Also whether one of them, or of their bullets, met the player."""
    enemies, is_shot = _shoal.fire(_shoal.swim(state.enemies, _enemy_wait(state.level)), state.x, state.y)
    met = _shoal.at(state.enemies, state.x, state.y) | _shoal.at(enemies, state.x, state.y)
    return state._replace(enemies=enemies), is_shot | (met != 0)


def _mover(x: Array | int, y: Array, direction: Array | int) -> Array:
    return direction * (16 * y + x + 1)


def _place(mover: Array) -> tuple[Array, Array]:
    """Its column, which is -1 for none, and its row."""
    return (abs(mover) & 15) - 1, abs(mover) >> 4


def _stepped(mover: Array, steps: int = 1) -> Array:
    return jnp.where((mover != 0) & _screen.is_inside(_place(mover + steps)[0]), mover + steps, 0)


def _cell(mover: Array) -> Array:
    return _screen.cell(*_place(mover))
