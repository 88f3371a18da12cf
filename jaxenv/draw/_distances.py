"""Signed distances from points (x, y) to the edges of shapes: negative inside. `xp` is NumPy or JAX's."""

from types import ModuleType
from typing import Any

_TINY = 1e-20  # keeps a segment of no length from dividing by zero


def to_point(xp: ModuleType, x: Any, y: Any, point: Any) -> Any:
    return xp.sqrt((x - point[0]) ** 2 + (y - point[1]) ** 2)


def to_segment(xp: ModuleType, x: Any, y: Any, start: Any, end: Any) -> Any:
    return xp.sqrt(_squared_to_segment(xp, x, y, start, end))


def to_rectangle(xp: ModuleType, x: Any, y: Any, size: Any, radius: Any) -> Any:
    """To an upright rectangle around the origin, with corners rounded to `radius`."""
    radius = xp.minimum(radius, xp.minimum(size[0], size[1]) / 2)
    beyond_x, beyond_y = xp.abs(x) - (size[0] / 2 - radius), xp.abs(y) - (size[1] / 2 - radius)
    outside = xp.sqrt(xp.maximum(beyond_x, 0) ** 2 + xp.maximum(beyond_y, 0) ** 2)
    return outside + xp.minimum(xp.maximum(beyond_x, beyond_y), 0) - radius


def to_polygon(xp: ModuleType, x: Any, y: Any, corners: Any) -> Any:
    nearest, inside = xp.float32(xp.inf), False
    for start, end in zip(corners, [*corners[1:], corners[0]], strict=True):
        nearest = xp.minimum(nearest, _squared_to_segment(xp, x, y, start, end))
        # A ray from an inner point crosses an odd number of edges.
        on_left = (end[0] - start[0]) * (y - start[1]) > (end[1] - start[1]) * (x - start[0])
        inside ^= ((start[1] > y) != (end[1] > y)) & (on_left == (end[1] > start[1]))
    return xp.sqrt(nearest) * xp.where(inside, xp.float32(-1), xp.float32(1))


def to_curve(xp: ModuleType, y: Any, heights: Any, spacing: Any) -> Any:
    """To the tangent in each column, from the curve's heights at the columns' edges."""
    left, right = heights[:-1], heights[1:]
    return (y - (left + right) / 2) * (1 / xp.sqrt(1 + ((right - left) / spacing) ** 2))


def _squared_to_segment(xp: ModuleType, x: Any, y: Any, start: Any, end: Any) -> Any:
    x, y, run, rise = x - start[0], y - start[1], end[0] - start[0], end[1] - start[1]
    inverse = 1 / (run**2 + rise**2 + _TINY)
    along = xp.clip(x * (run * inverse) + y * (rise * inverse), 0, 1)
    return (x - along * run) ** 2 + (y - along * rise) ** 2
