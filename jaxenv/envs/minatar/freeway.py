"""Take a chicken across eight lanes of cars, one row in three steps. A car that hits it sends it back.

Observation: Channels for the chicken, the cars, and five for the cars' trails, from the fastest to the
    slowest.
Actions: In `-v1`, nothing 0, up 1, down 2. In `-v0`, up 2 and down 4; the others do nothing.
Reward: 1 for each crossing, after which every car gets a new speed and direction.
End: After 2,501 steps. As in the original this is `terminated`, though the time is not observed.
Picture: The chicken is yellow. A trail's colour runs from red for the fastest to blue for the slowest.
Reference: MinAtar 1.0.15's `freeway`.
Differences: A sticky action does not outlive its episode.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Outcome, random
from jaxenv.envs.minatar import _screen
from jaxenv.envs.minatar._drawing import Sprite
from jaxenv.envs.minatar._game import DOWN, NOTHING, UP, Game, counted_down, fresh, moved, require_nibbles
from jaxenv.ops import computed_once, nibbles
from jaxenv.ops.nibbles import ONES
from jaxenv.validate import require_within

_CHICKEN_X, _START_Y, _STRIDE_STEPS, _EPISODE_STEPS = 4, 9, 3, 2501


class FreewayState(NamedTuple):
    """Each uint32 has four bits for the car of each of rows 1 to 8, from the lowest."""

    chicken_y: Array  # int32 (): its row
    stride_timer: Array  # int32 (): steps until it can move
    columns: Array  # uint32 (): the car's column
    rightward: Array  # uint32 (): 1 where it drives to the right
    waits: Array  # uint32 (): 1 to 5, the steps that it waits between moves
    timers: Array  # uint32 (): the steps that it has still to wait
    steps_left: Array  # int32 (): until the episode ends
    last_move: Array  # int32 (): the action last taken, as one of all six


class _Traffic(NamedTuple):
    rightward: Array
    waits: Array


class Freeway(Game):
    """Freeway with its three actions."""

    _minimal_moves = (NOTHING, UP, DOWN)
    _sprites = (
        Sprite("ball", "yellow"),
        Sprite("block", "ice"),
        *(Sprite("bar", color) for color in ("red", "orange", "green", "teal", "blue")),
    )

    def initial(self, key: Array) -> FreewayState:
        rightward, waits = self._chance(key)
        cars = {"columns": jnp.uint32(0), "rightward": rightward, "waits": waits, "timers": waits}
        return fresh(
            FreewayState, chicken_y=_START_Y, stride_timer=_STRIDE_STEPS, **cars, steps_left=_EPISODE_STEPS
        )

    def validate_state(self, state: FreewayState) -> None:
        super().validate_state(state)
        require_within(
            state, chicken_y=(1, _START_Y), stride_timer=(0, _STRIDE_STEPS), steps_left=(0, _EPISODE_STEPS)
        )
        require_nibbles(state, columns=(0, 9), rightward=(0, 1), waits=(1, 5), timers=(0, 5))

    def _chance(self, key: Array) -> _Traffic:
        # A digit for each car: one of two directions, and one of five speeds.
        digits = computed_once(nibbles.decimal_digits(random.randint(key, (), 0, 10**8)))
        return _Traffic(digits & ONES, (digits >> 1 & 7 * ONES) + ONES)

    def _play(self, state: FreewayState, move: Array, chance: _Traffic) -> tuple[FreewayState, Outcome]:
        strides = (state.stride_timer == 0) & ((move == UP) | (move == DOWN))
        y = jnp.where(strides, moved(state.chicken_y, move, UP, DOWN), state.chicken_y)

        crossed = y == 0
        rightward = jnp.where(crossed, chance.rightward, state.rightward)
        waits = jnp.where(crossed, chance.waits, state.waits)
        timers = jnp.where(crossed, chance.waits, state.timers)

        driving = nibbles.equal(timers, 0)
        columns = nibbles.where(driving, _driven(state.columns, rightward), state.columns)
        in_the_way = nibbles.equal(state.columns, _CHICKEN_X) | nibbles.equal(columns, _CHICKEN_X)
        is_hit = in_the_way & nibbles.flag(y - 1) != 0
        return state._replace(
            chicken_y=jnp.where(crossed | is_hit, _START_Y, y),
            stride_timer=counted_down(jnp.where(strides, _STRIDE_STEPS, state.stride_timer)),
            columns=columns,
            rightward=rightward,
            waits=waits,
            timers=nibbles.where(driving, waits + ONES, timers) - ONES,
            steps_left=state.steps_left - 1,
        ), Outcome(crossed, state.steps_left <= 1)

    @staticmethod
    def _layers_of(state: FreewayState) -> list[Array]:
        trails = _screen.where_nibble_is(_driven(state.columns, state.rightward ^ ONES), _screen.COLUMN)
        return [
            _screen.points(_screen.cell(_CHICKEN_X, state.chicken_y)),
            _screen.where_nibble_is(state.columns, _screen.COLUMN),
            *(trails & _screen.where_nibble_is(state.waits, wait) for wait in range(1, 6)),
        ]


class FreewayAllActions(Freeway):
    """Freeway with all six actions."""

    use_minimal_action_set = False


def _driven(columns: Array, rightward: Array) -> Array:
    """Each car one column on, and round to the other side at an edge."""
    to_the_right = nibbles.where(nibbles.equal(columns, 9), 0, columns + ONES)
    to_the_left = (columns | nibbles.equal(columns, 0) * 10) - ONES
    return nibbles.where(rightward, to_the_right, to_the_left)
