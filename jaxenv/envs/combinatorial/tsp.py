"""Visit every city once and come home, by as short a way as possible. The cities are uniform in the unit
square, and their number is uniform from `min_cities` to `max_cities`. For your own, give `coordinates`: an
array of shape (n, 2) or a list of (x, y) pairs, or a list of such instances, which may differ in size.
For the lengths that TSPLIB publishes, give a `distance` too, or a `distance_matrix`, or
[read its file](../families/tsp.md).

Observation: The view "cities" is a Sequence of `coordinates` and the flags `visited`, `is_current` and
    `is_first`. The view "graph", on offer up to 1,024 cities, is the complete Graph with those features on
    its nodes and a `distance` on both directions of each edge; its cost grows with the square of the
    capacity. Your own cities keep their order, and are moved and scaled to fit the unit square, in float64
    unless they are traced. They may repeat, lie anywhere, and span from 1e-30 to 1e30. `info` has
    `tour_length` so far, `num_cities` and `instance`.
Actions: The city to visit next; the first action chooses where to start. `action_mask` marks the unvisited
    cities. A visited or padded city stands for the unvisited one with the lowest number, so that any actions
    make a whole tour.
Reward: Minus the distance travelled, in the units of your own coordinates. The first step is free and the
    last includes the way home, so the return is minus the tour's length.
End: When every city is visited, which takes one step for each. The default time limit is never reached.
Picture: The tour so far is blue, from the yellow first city to the red current one.
Reference: jumanji's TSP-v1, with its dense reward.
Differences: In jumanji every episode has the same number of cities, an illegal action ends it with a
    penalty, and the observation lists the tour.
"""

import math
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv import MultiViewEnv, Outcome, View, param, random, spaces, static
from jaxenv.envs.combinatorial import _drawing, _instances
from jaxenv.envs.combinatorial._distances import KINDS, Measured, as_measured, measured_by
from jaxenv.envs.combinatorial._given_cities import MOST_CITIES, Cities, as_cities
from jaxenv.envs.combinatorial._tsplib import read_tsplib
from jaxenv.ops import compiled_apart, computed_once, is_concrete, rounded
from jaxenv.validate import require, require_finite, require_within, require_zeros_from

__all__ = ["TSP", "TSPState", "read_tsplib"]

_MOST_CITIES_AS_GRAPH = 1024
_FLAG = spaces.Discrete(2)
_CITY = spaces.Dict(coordinates=spaces.Box(0, 1, (2,)), visited=_FLAG, is_current=_FLAG, is_first=_FLAG)
_ROAD = spaces.Dict(distance=spaces.Box(0, math.sqrt(2), ()))


class TSPState(NamedTuple):
    coordinates: Array  # float32 (max_cities, 2): in the unit square; zeros past the last city
    num_cities: Array  # int32 ()
    scale: Array  # float32 (): the square's side in the reward's units, or a matrix's longest distance
    instance: Array  # int32 (): which of your own instances this is, or 0
    visits: Array  # int32 (max_cities,): the step, from 1, on which each city was visited, or 0
    num_visited: Array  # int32 ()
    first: Array  # int32 (): the city where the tour started, or -1
    current: Array  # int32 (): the city visited last, or -1
    tour_length: Array  # float32 (): so far, in the reward's units


class TSP(MultiViewEnv):
    """The travelling salesman's problem, in the plane or by a table of distances."""

    _: KW_ONLY
    view: Any = static("cities")  # "cities", "graph", or a list of them
    coordinates: Any = None  # your own cities, in place of random ones
    max_cities: int | None = static(None, at_least=1, at_most=MOST_CITIES)  # by default 20, or as needed
    min_cities: int | None = param(None, at_least=1)  # of random instances; by default half of `max_cities`
    distance: str | None = static(None, choices=tuple(KINDS))  # TSPLIB's formula, or None for a straight line
    distance_matrix: Any = None  # your own distances, from the row's city to the column's, or a list of such

    render_fps = 4

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        given, kind, capacity = arguments["coordinates"], arguments["distance"], arguments["max_cities"]
        if arguments["distance_matrix"] is not None:
            require(kind is None, "TSP takes a distance or a distance_matrix, but got both")
            arguments["distance_matrix"] = as_measured(arguments["distance_matrix"], capacity)
        if isinstance(kind, str) and kind in KINDS:
            arguments["coordinates"] = measured_by(kind, given, capacity)
        elif given is not None:
            arguments["coordinates"] = as_cities(
                given.cities if isinstance(given, Measured) else given, capacity
            )

    def __post_init__(self) -> None:
        if self.coordinates is not None and self.distance_matrix is not None:
            _require_same_cities(self.coordinates, self.distance_matrix.cities)
        if self._cities is None:
            _instances.require_size_range("TSP.min_cities", self.min_cities, "max_cities", self._capacity)
        else:
            _instances.refuse_unused(
                self, "distance_matrix" if self.coordinates is None else "coordinates", "min_cities"
            )
        chosen = self.view if isinstance(self.view, tuple) else (self.view,)
        if "graph" in chosen and self._capacity > _MOST_CITIES_AS_GRAPH:
            raise ValueError(
                f"TSP's view 'graph' takes at most {_MOST_CITIES_AS_GRAPH:,} cities, got {self._capacity:,}"
            )

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._capacity)

    @property
    def max_episode_steps(self) -> int:
        return self._capacity + 1

    @property
    def views(self) -> tuple[View, ...]:
        size = self._capacity
        cities = View("cities", _as_sequence, spaces.Sequence(_CITY, size, min_length=1))
        mask = View("action_mask", _legal_actions, spaces.Box(False, True, (size,), bool))
        if size > _MOST_CITIES_AS_GRAPH:
            return cities, mask
        return (
            cities,
            View("graph", self._as_graph, spaces.Graph(_CITY, _ROAD, size, _road_slots(size))),
            mask,
        )

    @property
    def info_space(self) -> spaces.Dict:
        return spaces.Dict(
            tour_length=spaces.Box(0, np.inf, ()),
            num_cities=spaces.Box(1, self._capacity, (), np.int32),
            instance=spaces.Discrete(_instances.count_rows(self._cities)),
        )

    def initial(self, key: Array) -> TSPState:
        if self._cities is None:
            size = _instances.draw_size(key, self.min_cities, self._capacity)
            exists = jnp.arange(self._capacity, dtype=jnp.int32)[:, None] < size
            coordinates = jnp.where(exists, random.uniform(key, (self._capacity, 2)), 0)
            instance, scale = jnp.int32(0), jnp.float32(1)
        else:
            instance, (coordinates, size, scale) = _instances.draw_row(key, self._cities)
        visits, nowhere = jnp.zeros(self._capacity, jnp.int32), jnp.int32(-1)
        return TSPState(
            coordinates, size, scale, instance, visits, jnp.int32(0), nowhere, nowhere, jnp.float32(0)
        )

    def transition(self, key: Array, state: TSPState, action: Array) -> tuple[TSPState, Outcome]:
        state = TSPState._make(map(jnp.asarray, state))
        moves, starts = state.num_visited < state.num_cities, state.num_visited == 0
        city = computed_once(jnp.where(moves, _legal_city(state, action), state.current))
        first, previous = jnp.where(starts, city, state.first), jnp.where(starts, city, state.current)
        step = state.num_visited + moves
        finished = step == state.num_cities
        # On a GPU, each later kernel would work these out again, from its own copy of the old state.
        city, first, previous, step, moves, finished = lax.optimization_barrier(
            (city, first, previous, step, moves, finished)
        )
        way_home = jnp.where(moves & finished, self._leg(state, city, first), 0)
        travelled = self._leg(state, previous, city) + way_home
        travelled = rounded(state.scale * travelled) if self._measured is None else travelled
        state = state._replace(
            visits=jnp.where(_numbers(state) == city, step, state.visits),
            num_visited=step,
            first=first,
            current=city,
            tour_length=state.tour_length + travelled,
        )
        return state, Outcome(0 - travelled, finished)

    def info(self, state: TSPState) -> dict[str, Array]:
        return {"tour_length": state.tour_length, "num_cities": state.num_cities, "instance": state.instance}

    def validate_state(self, state: TSPState) -> None:
        require_finite(state)
        require_within(
            state, num_cities=(1, self._capacity), num_visited=(0, state.num_cities), coordinates=(0, 1)
        )
        require_within(state, instance=(0, _instances.count_rows(self._cities) - 1), tour_length=(0, np.inf))
        require(state.scale > 0, "state.scale must be positive")
        require_zeros_from(state, "num_cities", "coordinates", "visits")
        tour = sorted(np.flatnonzero(state.visits), key=lambda city: int(state.visits[city]))
        steps = [int(state.visits[city]) for city in tour]
        require(
            steps == list(range(1, state.num_visited + 1)), "state.visits must count to state.num_visited"
        )
        ends: Any = (tour[0], tour[-1]) if tour else (-1, -1)
        require(
            (state.first, state.current) == ends, "state.first and state.current must agree with state.visits"
        )
        if self._measured is not None:
            self._require_own_instance(state)

    def render(self, state: TSPState) -> Array:
        order = jnp.argsort(jnp.where(state.visits > 0, state.visits, self._capacity + 1))
        return _drawing.tour(state.coordinates, state.num_cities, order, state.num_visited)

    @property
    def _capacity(self) -> int:
        if self._cities is not None:
            return self._cities.coordinates.shape[-2]
        return self.max_cities or _instances.DEFAULT_CAPACITY

    @property
    def _measured(self) -> Measured | None:
        return self.distance_matrix if self.distance is None else self.coordinates

    @property
    def _cities(self) -> Cities | None:
        given = self.distance_matrix if self.coordinates is None else self.coordinates
        cities = given.cities if isinstance(given, Measured) else given
        return cities if self.distance_matrix is None else cities._replace(scale=self.distance_matrix.longest)

    def _require_own_instance(self, state: TSPState) -> None:
        """Other cities would be measured by this table, to no purpose."""
        coordinates, size, scale = (np.asarray(column)[state.instance] for column in self._cities or ())
        require(
            np.array_equal(state.coordinates, coordinates)
            and (state.num_cities, state.scale) == (size, scale),
            f"its cities are not those of instance {state.instance}, whose distances this TSP has. For other "
            "instances, give a Task with their coordinates or distance_matrix.",
        )

    def _leg(self, state: TSPState, start: Any, end: Any) -> Array:
        """The table's distance, or without a table that in the unit square."""
        if self._measured is None:
            return _distance(state, start, end)
        entries = jnp.asarray(self._measured.table).at[state.instance, start, end]
        return entries.get(mode="clip", wrap_negative_indices=False)

    def _as_graph(self, state: TSPState) -> spaces.GraphValue:
        starts, ends = _roads(len(state.visits))
        lengths = self._leg(state, starts, ends)
        if self._measured is not None:
            lengths = jnp.minimum(lengths / jnp.asarray(self._measured.longest)[state.instance], 1)
        count = state.num_cities * (state.num_cities - 1)
        exists = jnp.arange(len(starts), dtype=jnp.int32) < count
        distances, senders, receivers = (jnp.where(exists, each, 0) for each in (lengths, starts, ends))
        return spaces.GraphValue(
            _features(state), {"distance": distances}, senders, receivers, state.num_cities, count
        )


def _require_same_cities(placed: Cities, measured: Cities) -> None:
    sizes = placed.num_cities, measured.num_cities
    require(
        placed.coordinates.shape == measured.coordinates.shape
        and (not is_concrete(sizes) or np.array_equal(*sizes)),
        f"TSP.coordinates and distance_matrix must have the same cities in each instance, "
        f"got {placed} and {measured}",
    )


def _numbers(state: TSPState) -> Array:
    return jnp.arange(len(state.visits), dtype=jnp.int32)


# Fused with the step and the reset before it, each of these two would do that work again for every city.
@compiled_apart
def _visited(visits: Array) -> Array:
    return jnp.int32(visits > 0)


@compiled_apart
def _unvisited(visits: Array, num_cities: Array) -> Array:
    return (visits == 0) & (jnp.arange(len(visits), dtype=jnp.int32) < num_cities)


def _legal_actions(state: TSPState) -> Array:
    return _unvisited(state.visits, state.num_cities)


def _legal_city(state: TSPState, action: Array) -> Array:
    # Padding comes last, so it is never the lowest.
    lowest = jnp.min(jnp.where(state.visits == 0, _numbers(state), MOST_CITIES))
    return jnp.where((state.visits[action] == 0) & (action < state.num_cities), action, lowest)


def _distance(state: TSPState, start: Any, end: Any) -> Array:
    places = jnp.asarray(state.coordinates).at
    here, there = (places[city].get(mode="clip", wrap_negative_indices=False) for city in (start, end))
    across, down = (rounded((there - here)[..., axis] ** 2) for axis in (0, 1))
    squared = across + down
    # The root's gradient is infinite at 0.
    return jnp.where(squared == 0, 0, jnp.sqrt(jnp.where(squared == 0, 1, squared)))


def _features(state: TSPState) -> dict[str, Array]:
    return {
        "coordinates": state.coordinates,
        "visited": _visited(state.visits),
        "is_current": jnp.int32(_numbers(state) == state.current),
        "is_first": jnp.int32(_numbers(state) == state.first),
    }


def _as_sequence(state: TSPState) -> spaces.SequenceValue:
    return spaces.SequenceValue(_features(state), state.num_cities)


def _road_slots(capacity: int) -> int:
    return max(capacity * (capacity - 1), 1)


def _roads(capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """Their starts and their ends. The roads among the first n cities come before all others."""
    pairs = np.stack(np.tril_indices(capacity, -1), axis=-1, dtype=np.int32)
    pairs = pairs if len(pairs) else np.zeros((1, 2), np.int32)
    return pairs.ravel()[: _road_slots(capacity)], pairs[:, ::-1].ravel()[: _road_slots(capacity)]
