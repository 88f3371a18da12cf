"""Tables of the distances between cities: a user's own, or those that TSPLIB's formulas give."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv.envs.combinatorial._given_cities import WIDEST, Cities, as_cities, as_points, by_name
from jaxenv.envs.combinatorial._instances import capacity_for, resized
from jaxenv.ops import is_concrete, numpy_for
from jaxenv.validate import describe, require

MOST_MEASURED = 8192  # its square is the most entries of all the tables together: 256 MB
_ROWS_AT_ONCE = 256
_MATRIX = "TSP.distance_matrix"


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Measured:
    """Cities with their distances."""

    cities: Cities
    table: Any  # float32 (instances, capacity, capacity): from the row's city to the column's
    longest: Any  # float32 (instances,): the greatest distance, or 1 if all are 0
    kind: str | None = dataclasses.field(metadata={"static": True})  # None for a user's own

    def __repr__(self) -> str:
        return repr(self.cities)


def _squared(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    return (here[..., 0] - there[..., 0]) ** 2 + (here[..., 1] - there[..., 1]) ** 2


def _geographical(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """Whole kilometres, between latitudes and longitudes written as degrees.minutes. Pi is TSPLIB's."""

    def radians(points: np.ndarray) -> np.ndarray:
        degrees = np.trunc(points)
        return np.moveaxis(3.141592 * (degrees + 5 * (points - degrees) / 3) / 180, -1, 0)

    (north, east), (other_north, other_east) = radians(here), radians(there)
    across = np.cos(east - other_east)
    cosine = 0.5 * ((1 + across) * np.cos(north - other_north) - (1 - across) * np.cos(north + other_north))
    return np.floor(6378.388 * np.arccos(np.clip(cosine, -1, 1)) + 1)


KINDS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "EUC_2D": lambda *ends: np.floor(np.sqrt(_squared(*ends)) + 0.5),
    "CEIL_2D": lambda *ends: np.ceil(np.sqrt(_squared(*ends))),
    "ATT": lambda *ends: np.ceil(np.sqrt(_squared(*ends) / 10)),
    "GEO": _geographical,
}


def measured_by(kind: str, coordinates: Any, max_cities: Any) -> Measured:
    """The tables are worked out in float64, since float32 would round some distances the other way."""
    if isinstance(coordinates, Measured) and coordinates.kind == kind:
        return _refitted("TSP.coordinates", coordinates, max_cities)
    if coordinates is None or isinstance(coordinates, (Cities, Measured)):
        raise ValueError(f"TSP.distance={kind!r} needs coordinates of your own, given in the same call")
    if not is_concrete(coordinates):
        raise TypeError(f"TSP.distance={kind!r} is worked out on the host, so coordinates cannot be traced")
    cities = as_cities(coordinates, max_cities)
    _require_room("TSP.coordinates", *cities.coordinates.shape[:2])

    def matrix(points: np.ndarray) -> np.ndarray:
        parts = np.split(points[:, None], range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE))
        return np.concatenate([KINDS[kind](part, points) for part in parts], dtype=np.float32)

    named = by_name("TSP.coordinates", coordinates)
    return _measured(cities, [matrix(as_points(*each)) for each in named.items()], kind)


def as_measured(given: Any, max_cities: Any) -> Measured:
    """One or several matrices, whose cities are set in a circle."""
    if isinstance(given, Measured):
        return _refitted(_MATRIX, given, max_cities)
    matrices = [_as_matrix(*each) for each in by_name(_MATRIX, given).items()]
    sizes = np.array(list(map(len, matrices)))
    capacity = capacity_for(_MATRIX, sizes, 0, "cities", max_cities, MOST_MEASURED)
    _require_room(_MATRIX, len(sizes), capacity)
    angles = [2 * np.pi * np.arange(size) / size for size in sizes]
    circles = [np.stack([np.sin(each), np.cos(each)], -1) for each in angles]
    return _measured(as_cities(circles, capacity), matrices, None)


def _as_matrix(name: str, given: Any) -> Any:
    wanted = f"{name} must be a square matrix of numbers, with a row for each city"
    try:
        matrix = np.asarray(given) if is_concrete(given) else jnp.asarray(given)
    except ValueError:
        raise ValueError(f"{wanted}, but its rows differ in length: {describe(given)}") from None
    if not (jnp.issubdtype(matrix.dtype, jnp.integer) or jnp.issubdtype(matrix.dtype, jnp.floating)):
        raise TypeError(f"{wanted}, got {describe(given)}")
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise ValueError(f"{wanted}, got shape {matrix.shape}")
    _require_room(name, 1, len(matrix))
    if is_concrete(matrix):
        is_faulty = ~((matrix >= 0) & (matrix <= np.float64(WIDEST)) | np.eye(len(matrix), dtype=bool))
        if is_faulty.any():
            start, end = np.unravel_index(is_faulty.argmax(), matrix.shape)
            raise ValueError(
                f"{name} must hold distances from 0 to {WIDEST:g}, but has {matrix[start, end]} from city "
                f"{start} to city {end}"
            )
    return matrix


def _measured(cities: Cities, matrices: Sequence[Any], kind: str | None) -> Measured:
    xp, capacity = numpy_for(matrices), cities.coordinates.shape[1]
    # Staying put is free, whatever the diagonal says: TSPLIB's files have 0, 1 or 9999 there.
    matrices = [xp.where(np.eye(len(each), dtype=bool), 0, each).astype(np.float32) for each in matrices]
    table = xp.stack([xp.pad(each, (0, capacity - len(each))) for each in matrices])
    longest = table.max((1, 2))
    return Measured(cities, table, xp.where(longest > 0, longest, np.float32(1)), kind)


def _refitted(name: str, measured: Measured, max_cities: Any) -> Measured:
    cities = as_cities(measured.cities, max_cities, name)
    count, capacity = cities.coordinates.shape[:2]
    _require_room(name, count, capacity)
    table = measured.table
    if capacity != table.shape[1]:
        table = resized(resized(table, capacity).swapaxes(1, 2), capacity).swapaxes(1, 2)
    return dataclasses.replace(measured, cities=cities, table=table)


def _require_room(name: str, count: int, capacity: int) -> None:
    require(
        count * capacity**2 <= MOST_MEASURED**2,
        f"{name} needs {count:,} by {capacity:,} by {capacity:,} distances, but the limit is as many as for "
        f"one instance of {MOST_MEASURED:,} cities",
    )
