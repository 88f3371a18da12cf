"""Drive a taxi through a 5 by 5 town, to take a passenger from one of four stands to another.

Observation: ((row * 5 + column) * 5 + passenger) * 4 + destination. The stands are red 0, green 1, yellow 2
    and blue 3, and a passenger of 4 is in the taxi. `info["action_mask"]` marks the actions that can change
    the state. After an automatic reset it still describes `final_obs`, so a policy should call
    `env.unwrapped.action_mask(obs)`.
Actions: South 0, north 1, east 2, west 3, pick up 4, drop off 5. Driving into a wall does nothing.
Reward: 20 for the delivery, -10 for picking up nobody or for dropping off without a passenger or a stand,
    and -1 for any other step.
End: When the passenger is dropped off at the destination.
Picture: The coloured squares are the stands, and the flag is the destination. The passenger waits at a stand,
    or shows in the taxi's window.
Reference: Gymnasium's Taxi-v4, after Dietterich (2000).
Differences: `info["prob"]` is 0 at a reset, not 1. The action mask holds bools, not int8.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Outcome, param, random, spaces, static
from jaxenv.envs._draws import draw_below
from jaxenv.envs._finite import FiniteEnv
from jaxenv.envs.toy_text import _drawing
from jaxenv.envs.toy_text._shared import split_off
from jaxenv.ops import computed_once, short_lookup
from jaxenv.validate import describe

_SIDE = 5
_CELLS = range(_SIDE * _SIDE)
_STANDS = (0, 4, 20, 23)  # the cells of red, green, yellow and blue
_WALLS = (1, 6, 15, 17, 20, 22)  # the cells with a wall to their east
_IN_TAXI = len(_STANDS)
_STARTS = len(_CELLS) * 4 * 3  # any cell, any stand for the passenger, any other as the destination

_PICK_UP, _DROP_OFF = 4, 5
# For driving south, north, east and west: the change of cell, and the direction to the left.
_STRIDES, _TO_THE_LEFT = (_SIDE, -_SIDE, 1, -1), (2, 3, 1, 0)
_AHEAD, _LEFT, _RIGHT = range(3)
# For each direction, a bit for each cell from which the road is open.
_ROADS = (
    sum(1 << cell for cell in _CELLS[:-_SIDE]),
    sum(1 << cell for cell in _CELLS[_SIDE:]),
    sum(1 << cell for cell in _CELLS if (cell + 1) % _SIDE and cell not in _WALLS),
    sum(1 << cell for cell in _CELLS if cell % _SIDE and cell - 1 not in _WALLS),
)


class TaxiState(NamedTuple):
    fickle: Array  # bool (): the passenger has yet to change the destination; not observed
    cell: Array  # int32 (): the taxi's row * 5 + column
    passenger: Array  # int32 (): a stand, or 4 in the taxi
    destination: Array  # int32 (): a stand


class _Chance(NamedTuple):
    drift: Array  # int32 (): ahead, left or right
    whim: Array  # int32 (): which of the three other stands a fickle passenger would ask for


class Taxi(FiniteEnv):
    """Fetch the passenger, and drop them off at their destination."""

    _: KW_ONLY
    is_rainy: bool = static(False)  # whether a move along an open road may drift to either side
    fickle_passenger: bool = static(False)  # whether the destination may change on the ride's first move
    rainy_probability: float = param(0.8, at_least=0, at_most=1)  # of going straight ahead, if rainy
    fickle_probability: float = param(0.3, at_least=0, at_most=1)  # of that change, if fickle

    max_episode_steps = 200
    render_fps = 4
    observation_space = spaces.Discrete(500)
    action_space = spaces.Discrete(6)
    action_names = ("south", "north", "east", "west", "pick up", "drop off")

    def initial(self, key: Array) -> TaxiState:
        fickle = jnp.bool_(False)
        if self.fickle_passenger:  # the second of two draws, since the start takes the first
            fickle = random.bernoulli(key, self.fickle_probability, (2,))[1]
        return _start(draw_below(key, _STARTS), fickle)

    def transition(self, key: Array, state: TaxiState, action: Array) -> tuple[TaxiState, Outcome]:
        drift = whim = jnp.int32(0)
        rain_draw, whim_draw = random.uniform(key, (2,))
        if self.is_rainy:
            draw = computed_once(rain_draw)
            drift = jnp.int32(draw >= self.rainy_probability) + jnp.int32(draw >= 1 - self._side_probability)
        if self.fickle_passenger:
            whim = jnp.int32(3 * computed_once(whim_draw))
        return self._play(state, action, _Chance(jnp.where(action < _PICK_UP, drift, _AHEAD), whim))

    def observe(self, state: TaxiState) -> Array:
        return (state.cell * 5 + state.passenger) * 4 + state.destination

    def info(self, state: TaxiState) -> dict[str, Array]:
        return {"action_mask": _action_mask(state)}

    def action_mask(self, obs: ArrayLike) -> Array:
        """For observations of any shape, which actions can change the state, along a last axis of 6."""
        if isinstance(obs, tuple) or not jnp.issubdtype(jnp.asarray(obs).dtype, jnp.integer):
            raise TypeError(f"action_mask takes observations, which are ints, got {describe(obs)}")
        return _action_mask(self._state_at(jnp.asarray(obs, jnp.int32)))

    def render(self, state: TaxiState) -> Array:
        return _drawing.town(_SIDE, _STANDS, _WALLS, state.cell, state.passenger, state.destination)

    def _play(self, state: TaxiState, action: Array, chance: _Chance) -> tuple[TaxiState, Outcome]:
        picks_up = (action == _PICK_UP) & _can_pick_up(state)
        drops_off = (action == _DROP_OFF) & _can_drop_off(state)
        passenger = jnp.where(
            picks_up, _IN_TAXI, jnp.where(drops_off, _stand_at(state.cell), state.passenger)
        )
        delivered = drops_off & (passenger == state.destination)
        blundered = (action >= _PICK_UP) & ~picks_up & ~drops_off
        after = state._replace(cell=self._drive(state.cell, action, chance.drift), passenger=passenger)
        if self.fickle_passenger:
            after = _change_mind(after, after.cell != state.cell, chance.whim)
        reward = jnp.where(delivered, 20, jnp.where(blundered, -10, -1))
        return after, Outcome(reward, delivered, info={"prob": self._drift_probability(action, chance.drift)})

    def _drive(self, cell: Array, action: Array, drift: Array) -> Array:
        direction, moves = action, (action < _PICK_UP) & _is_open(cell, action)
        if self.is_rainy:  # a taxi that is blocked ahead does not drift either
            sideways = short_lookup(_TO_THE_LEFT, action) ^ jnp.int32(drift == _RIGHT)
            direction = jnp.where(drift == _AHEAD, action, sideways)
            moves &= _is_open(cell, direction)
        return jnp.where(moves, cell + short_lookup(_STRIDES, direction), cell)

    @property
    def _side_probability(self) -> float:
        return (1 - self.rainy_probability) / 2

    def _drift_probability(self, action: Array, drift: Array) -> Array:
        in_rain = jnp.where(drift == _AHEAD, self.rainy_probability, self._side_probability)
        return jnp.where(self.is_rainy & (action < _PICK_UP), in_rain, drift == _AHEAD)

    @property
    def _sizes(self) -> TaxiState:
        return TaxiState._make([2 if self.fickle_passenger else 1, len(_CELLS), 5, 4])

    def _starts(self) -> tuple[ArrayLike, TaxiState]:
        fickle = jnp.array([[False], [True]] if self.fickle_passenger else [[False]])
        rate = self.fickle_probability if self.fickle_passenger else 0
        return jnp.where(fickle, rate, 1 - rate), _start(jnp.arange(_STARTS, dtype=jnp.int32), fickle)

    def _chances(self, state: TaxiState, action: Array) -> tuple[Array, _Chance]:
        counts = 3 if self.fickle_passenger else 1, 3 if self.is_rainy else 1
        whim, drift = jnp.indices(counts, jnp.int32).reshape(2, -1)
        whim_probability = jnp.where(state.fickle, jnp.float32(1 / 3), whim == 0)
        return whim_probability * self._drift_probability(action, drift), _Chance(drift, whim)


def _start(number: Array, fickle: Array) -> TaxiState:
    """One of the equally likely first states, in the order of their observations."""
    rest, other = split_off(number, 3)
    cell, passenger = split_off(rest, 4)
    return TaxiState(fickle, cell, passenger, _other_stand(passenger, other))


def _change_mind(state: TaxiState, moved: Array, whim: Array) -> TaxiState:
    changes = state.fickle & moved & (state.passenger == _IN_TAXI)
    destination = jnp.where(changes, _other_stand(state.destination, whim), state.destination)
    return state._replace(fickle=state.fickle & ~changes, destination=destination)


def _other_stand(stand: Array, which: Array) -> Array:
    return which + (which >= stand)


def _stand_at(cell: Array) -> Array:
    """The stand in a cell, or -1."""
    stand = jnp.int32(-1)
    for number, place in enumerate(_STANDS):
        stand = jnp.where(cell == place, number, stand)
    return stand


def _is_open(cell: Array, direction: Array) -> Array:
    return (short_lookup(_ROADS, direction) >> cell) & 1 == 1


def _can_pick_up(state: TaxiState) -> Array:
    return state.passenger == _stand_at(state.cell)


def _can_drop_off(state: TaxiState) -> Array:
    return (state.passenger == _IN_TAXI) & (_stand_at(state.cell) >= 0)


def _action_mask(state: TaxiState) -> Array:
    roads = [_is_open(state.cell, jnp.int32(direction)) for direction in range(4)]
    return jnp.stack([*roads, _can_pick_up(state), _can_drop_off(state)], axis=-1)
