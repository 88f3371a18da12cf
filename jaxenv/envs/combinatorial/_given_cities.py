"""Reading a user's coordinates."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxenv.envs.combinatorial._instances import capacity_for, resized, stacked, summary
from jaxenv.ops import is_concrete, numpy_for
from jaxenv.validate import describe

MOST_CITIES = 100_000
# Within these, every tour's length is an ordinary float32.
_NARROWEST, WIDEST = 1e-30, 1e30
_NAME = "TSP.coordinates"


class Cities(NamedTuple):
    coordinates: Any  # float32 (instances, capacity, 2): fitted to the unit square
    num_cities: Any  # int32 (instances,)
    scale: Any  # float32 (instances,): the square's side in the user's units

    def _summary(self) -> str:
        return summary(self.num_cities, "cities")

    def __repr__(self) -> str:
        return self._summary()


def as_cities(given: Any, max_cities: Any, name: str = _NAME) -> Cities:
    """A table of one or several instances, padded to `max_cities`. A table is only padded anew."""
    table = given if isinstance(given, Cities) else _read(given)
    room = table.coordinates.shape[1]
    capacity = capacity_for(name, table.num_cities, room, "cities", max_cities, MOST_CITIES)
    return table._replace(coordinates=resized(table.coordinates, capacity))


def by_name(name: str, given: Any) -> dict[str, Any]:
    """One array of two axes, or each of several, by what an error calls it."""
    named = {f"{name}[{i}]": each for i, each in enumerate(given)} if _depth(given) == 3 else {name: given}
    if not named:
        raise ValueError(f"{name} holds no instance, got {describe(given)}")
    return named


def _read(given: Any) -> Cities:
    named = by_name(_NAME, given)
    points, scales = zip(*(_fitted(name, as_points(name, each)) for name, each in named.items()), strict=True)
    return Cities(
        stacked(points), np.array(list(map(len, points)), np.int32), numpy_for(scales).stack(scales)
    )


def _depth(given: Any) -> int:
    """The number of axes, going by first entries, since instances may differ in length."""
    depth = 0
    while isinstance(given, (list, tuple)) and given and depth <= 3:
        depth, given = depth + 1, given[0]
    return depth + getattr(given, "ndim", isinstance(given, (list, tuple)))


def as_points(name: str, given: Any) -> Any:
    wanted = f"{name} must be one or more (x, y) pairs of numbers, as a list or an array of shape (n, 2)"
    try:
        points = np.asarray(given) if is_concrete(given) else jnp.asarray(given)
    except ValueError:
        raise ValueError(f"{wanted}, but its rows differ in length: {describe(given)}") from None
    if not (jnp.issubdtype(points.dtype, jnp.integer) or jnp.issubdtype(points.dtype, jnp.floating)):
        raise TypeError(f"{wanted}, got {describe(given)}")
    if points.shape[1:] != (2,) or not len(points):
        raise ValueError(f"{wanted}, got shape {points.shape}")
    if not is_concrete(points):
        return points.astype(jnp.promote_types(points.dtype, jnp.float32))
    points = points.astype(np.float64)
    if len(faulty := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        raise ValueError(f"{name} must be finite, but city {faulty[0]} is at {points[faulty[0]].tolist()}")
    return points


def _fitted(name: str, points: Any) -> tuple[Any, Any]:
    """`points` in the unit square, and its side. Moved before they are rounded, they keep their distances."""
    xp = numpy_for(points)
    with np.errstate(over="ignore"):
        points = points - points.min(axis=0)
    side = xp.where(points.max() == 0, 1, points.max())
    if is_concrete(side) and not _NARROWEST <= side <= WIDEST:
        raise ValueError(f"{name} must span from {_NARROWEST:g} to {WIDEST:g}, but spans {side:g}")
    # A compiled division can round a number over itself to more than 1.
    return xp.minimum(points / side, 1).astype(np.float32), side.astype(np.float32)
