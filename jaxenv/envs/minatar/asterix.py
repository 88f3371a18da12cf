"""Collect the gold and dodge the enemies that cross eight rows, ever faster.

Observation: Channels for the player, the enemies, the trails of enemies and gold, and the gold.
Actions: Nothing 0, left 1, up 2, right 3, down 4. In `-v0`, 5 also does nothing.
Reward: 1 for each piece of gold.
End: The player meets an enemy.
Picture: The player is blue, enemies are red and gold is a yellow ring.
Reference: MinAtar 1.0.15's `asterix`.
Differences: A sticky action does not outlive its episode.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome
from jaxenv.envs._draws import draw_below
from jaxenv.envs.minatar import _screen
from jaxenv.envs.minatar._drawing import Sprite
from jaxenv.envs.minatar._game import DOWN, LEFT, NOTHING, RIGHT, UP, Game, fresh, moved, require_nibbles
from jaxenv.ops import nibbles
from jaxenv.validate import require_within

_RAMP_STEPS, _TOP_LEVEL = 102, 9
_SHARES = 840  # which divide evenly among any number of free rows


class AsterixState(NamedTuple):
    """A row holds one thing at most. Each uint32 has four bits for each of rows 1 to 8, from the lowest."""

    player_x: Array  # int32 (): its column
    player_y: Array  # int32 (): its row
    places: Array  # uint32 (): 1 + the thing's column, or 0 for none
    rightward: Array  # uint32 (): 1 where it moves to the right
    gold: Array  # uint32 (): 1 where it is gold
    spawn_timer: Array  # int32 (): steps until the next thing
    move_timer: Array  # int32 (): steps until all things move
    ramp_clock: Array  # int32 (): steps of ramping so far; the level is one for each 102
    last_move: Array  # int32 (): the action last taken, as one of all six


class _Spawn(NamedTuple):
    rightward: Array
    gold: Array
    share: Array  # picks one of the free rows


class Asterix(Game):
    """Asterix with its five actions."""

    _minimal_moves = (NOTHING, LEFT, UP, RIGHT, DOWN)
    _sprites = (
        Sprite("ball", "blue"),
        Sprite("face", "red"),
        Sprite("trail", "gray"),
        Sprite("ring", "yellow"),
    )

    def initial(self, key: Array) -> AsterixState:
        things = dict.fromkeys(("places", "rightward", "gold"), jnp.uint32(0))
        timers = {"spawn_timer": _spawn_interval(0), "move_timer": _move_interval(0)}
        return fresh(AsterixState, player_x=5, player_y=5, **things, **timers)

    def validate_state(self, state: AsterixState) -> None:
        super().validate_state(state)
        require_within(state, player_x=(0, 9), player_y=(1, 8), spawn_timer=(0, 10), move_timer=(0, 5))
        require_within(state, ramp_clock=(0, _RAMP_STEPS * _TOP_LEVEL))
        require_nibbles(state, places=(0, 10), rightward=(0, 1), gold=(0, 1))

    def _chance(self, key: Array) -> _Spawn:
        draw = jnp.uint32(draw_below(key, 6 * _SHARES))
        return _Spawn(draw & 1 == 1, draw // 2 % 3 == 0, jnp.int32(draw // 6))

    def _play(self, state: AsterixState, move: Array, chance: _Spawn) -> tuple[AsterixState, Outcome]:
        level = state.ramp_clock // _RAMP_STEPS
        spawns, advances = state.spawn_timer == 0, state.move_timer == 0
        state = _spawn(state, spawns, chance)
        x, y = moved(state.player_x, move, LEFT, RIGHT), moved(state.player_y, move, UP, DOWN, 1, 8)

        places = jnp.where(advances, _advanced(state.places, state.rightward), state.places)
        met = (nibbles.equal(state.places, x + 1) | nibbles.equal(places, x + 1)) & nibbles.flag(y - 1)
        gone = met & state.gold | nibbles.equal(places, 11)
        return state._replace(
            player_x=x,
            player_y=y,
            places=nibbles.where(gone, 0, places),
            spawn_timer=jnp.where(spawns, _spawn_interval(level), state.spawn_timer) - 1,
            move_timer=jnp.where(advances, _move_interval(level), state.move_timer) - 1,
            ramp_clock=jnp.minimum(state.ramp_clock + int(self.difficulty_ramping), _RAMP_STEPS * _TOP_LEVEL),
        ), Outcome(met & state.gold != 0, met & ~state.gold != 0)

    @staticmethod
    def _layers_of(state: AsterixState) -> list[Array]:
        things = _screen.where_nibble_is(state.places, _screen.COLUMN + 1)
        gold = _screen.where_nibble_is(state.gold, 1)
        return [
            _screen.points(_screen.cell(state.player_x, state.player_y)),
            things & ~gold,
            _screen.where_nibble_is(_advanced(state.places, ~state.rightward), _screen.COLUMN + 1),
            things & gold,
        ]


class AsterixAllActions(Asterix):
    """Asterix with all six actions."""

    use_minimal_action_set = False


def _spawn_interval(level: Array | int) -> Array:
    return jnp.int32(10 - level)


def _move_interval(level: Array | int) -> Array:
    return jnp.int32(5 - level // 2)


def _spawn(state: AsterixState, is_due: Array, new: _Spawn) -> AsterixState:
    free = nibbles.equal(state.places, 0)
    row = nibbles.nth(free, new.share * nibbles.count(free) // _SHARES) * is_due
    return state._replace(
        places=state.places | jnp.where(new.rightward, row, row * 10),
        rightward=state.rightward & ~row | row * new.rightward,
        gold=state.gold & ~row | row * new.gold,
    )


def _advanced(places: Array, rightward: Array) -> Array:
    present = nibbles.nonzero(places)
    return places + (present & rightward) - (present & ~rightward)
