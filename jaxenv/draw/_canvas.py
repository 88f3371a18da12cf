"""Anti-aliased shapes in world coordinates, in pure JAX."""

import copy
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util._messages import as_count, describe
from jaxenv._util._strictness import lenient_methods
from jaxenv._util._trees import is_concrete, numpy_for
from jaxenv.draw import _distances
from jaxenv.draw._colors import PALETTE, Color, as_packed, blend, unpack
from jaxenv.ops._fusion import computed_once

_MAX_SIDE = 4096

Pair = Sequence[ArrayLike] | ArrayLike


@lenient_methods
class Canvas:
    """A picture of `width` by `height` pixels. Each method returns a new canvas, and `image` the pixels.

    Shapes are placed in world coordinates, with y upwards. At first the origin is in the middle and the
    picture is 1 wide; `view` changes that. Every number but the picture's size may be traced.

    A colour is a name in `Canvas.PALETTE`, "#rrggbb", or three numbers from 0 to 255. `alpha` is a shape's
    opacity, so a false or zero one hides it. With `outline`, a width, only the shape's edge is drawn.

    Whatever is drawn before the first traced value is drawn once, while tracing: put scenery first.

    The palette has white, paper, sand, sky, ice, gray, slate, ink, red, orange, yellow, green, teal, blue,
    purple and brown.
    """

    PALETTE: ClassVar[Mapping[str, str]] = PALETTE

    def __init__(self, width: int, height: int, color: Color = "paper") -> None:
        packed = as_packed(color)
        self._pixels: Any = numpy_for(packed).full(_as_size(height, width), packed, np.uint32)
        self._center: Any = (np.float32(0), np.float32(0))
        self._pitch: Any = np.float32(1 / width)  # a pixel's side in the world
        self._y_per_row = -1

    @classmethod
    def grid(cls, cells: ArrayLike, tiles: Sequence["Canvas"]) -> Self:
        """A canvas with `tiles[cells[row, column]]` in each cell. The tiles are squares of one size.

        A cell's middle is at (x, y) = (column, row), so here y runs downwards. A number that has no tile is
        clipped to the nearest that has.
        """
        if not isinstance(tiles, Sequence) or not tiles or not all(isinstance(t, Canvas) for t in tiles):
            raise TypeError(f"tiles must be a list of canvases, got {describe(tiles)}")
        side, sizes = len(tiles[0]._pixels), {tile._pixels.shape for tile in tiles}
        if sizes != {(side, side)}:
            raise ValueError(f"tiles must be squares of one size, got (height, width) of {sorted(sizes)}")
        xp = numpy_for(cells, [tile._pixels for tile in tiles])
        numbers = xp.asarray(cells)
        if numbers.ndim != 2 or numbers.dtype.kind not in "biu":
            raise TypeError(f"cells must be ints or bools of shape (rows, columns), got {describe(numbers)}")
        rows, columns = numbers.shape
        canvas = cls(columns * side, rows * side).view(((columns - 1) / 2, (rows - 1) / 2), columns)
        atlas = numpy_for([tile._pixels for tile in tiles]).stack([tile._pixels for tile in tiles])
        blocks = xp.take(atlas, numbers.astype(np.int32), axis=0, mode="clip")
        return canvas._with(_pixels=blocks.swapaxes(1, 2).reshape(rows * side, -1), _y_per_row=1)

    def view(self, center: Pair, width: ArrayLike) -> Self:
        """The same pixels, now showing `width` of the world around `center`, for the shapes that follow."""
        width = _number("width", width)
        if is_concrete(width) and width <= 0:
            raise ValueError(f"a view's width must be above 0, got {width}")
        return self._with(_center=_pair("center", center), _pitch=width / self._pixels.shape[1])

    def circle(
        self,
        center: Pair,
        radius: ArrayLike,
        color: Color,
        *,
        alpha: ArrayLike = 1,
        outline: ArrayLike | None = None,
    ) -> Self:
        middle, radius = _pair("center", center), _number("radius", radius)
        xp, x, y = self._points(middle, radius)
        return self._paint(_distances.to_point(xp, x, y, middle) - radius, 2 * radius, color, alpha, outline)

    def line(self, start: Pair, end: Pair, width: ArrayLike, color: Color, *, alpha: ArrayLike = 1) -> Self:
        """A line with round ends, which reach half its width beyond `start` and `end`."""
        ends, width = (_pair("start", start), _pair("end", end)), _number("width", width)
        xp, x, y = self._points(ends, width)
        return self._paint(_distances.to_segment(xp, x, y, *ends) - width / 2, width, color, alpha, None)

    def rectangle(
        self,
        center: Pair,
        size: Pair,
        color: Color,
        *,
        angle: ArrayLike | None = None,
        radius: ArrayLike = 0,
        alpha: ArrayLike = 1,
        outline: ArrayLike | None = None,
    ) -> Self:
        """`size` is (width, height), `angle` turns it from x towards y, and `radius` rounds its corners."""
        middle, sides, radius = _pair("center", center), _pair("size", size), _number("radius", radius)
        xp, x, y = self._points(middle, sides, radius, angle)
        x, y = x - middle[0], y - middle[1]
        if angle is not None:
            angle = _number("angle", angle)
            sin, cos = xp.sin(angle), xp.cos(angle)
            x, y = x * cos + y * sin, y * cos - x * sin
        distance = _distances.to_rectangle(xp, x, y, sides, radius)
        return self._paint(distance, xp.minimum(*sides), color, alpha, outline)

    def polygon(
        self,
        corners: Sequence[Pair] | ArrayLike,
        color: Color,
        *,
        alpha: ArrayLike = 1,
        outline: ArrayLike | None = None,
    ) -> Self:
        """Convex or not, with its corners in either order. Each corner costs about as much as a line."""
        given: Any = corners
        if not (isinstance(given, (list, tuple)) or getattr(given, "ndim", 0) == 2) or len(given) < 3:
            raise TypeError(f"corners must be three or more (x, y) pairs, got {describe(given)}")
        points = [_pair("a corner", corner) for corner in given]
        xp, x, y = self._points(points)
        return self._paint(_distances.to_polygon(xp, x, y, points), None, color, alpha, outline)

    def area(
        self,
        height: Callable[[Any], ArrayLike] | ArrayLike,
        color: Color,
        *,
        alpha: ArrayLike = 1,
        outline: ArrayLike | None = None,
    ) -> Self:
        """Everywhere that y is less than `height`: a number, or a function of an array of x."""
        if not callable(height):
            level = _number("height", height)
            return self._paint(self._points(level)[2] - level, None, color, alpha, outline)
        edges = self._along(0, self._pixels.shape[1] + 1)
        given = height(edges)
        xp, _, y = self._points(given)
        heights = xp.asarray(given, np.float32)
        if heights.shape != edges.shape:
            raise ValueError(f"height(x) must have the shape of x, {edges.shape}, got {describe(heights)}")
        return self._paint(_distances.to_curve(xp, y, heights, self._pitch), None, color, alpha, outline)

    def image(self) -> Array:
        """The picture as a uint8 array of shape (height, width, 3)."""
        if is_concrete(self._pixels):
            return jnp.asarray(unpack(self._pixels))
        # Unless the pixels are kept, each channel draws the whole picture again.
        return unpack(computed_once(self._pixels))

    def __repr__(self) -> str:
        return "Canvas({1}, {0})".format(*self._pixels.shape)

    def _with(self, **attributes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(attributes)
        return changed

    def _along(self, axis: int, count: int) -> Any:
        """The x (axis 0) or y (axis 1) of `count` points a pixel apart, around the view's centre."""
        steps = np.arange(count, dtype=np.float32) - (count - 1) / 2
        return self._center[axis] + self._pitch * (steps * self._y_per_row if axis else steps)

    def _points(self, *arguments: Any) -> tuple[ModuleType, Any, Any]:
        """The library to draw a shape with, then the x of each column and the y of each row."""
        rows, columns = self._pixels.shape
        xp = numpy_for(self._center, self._pitch, arguments)
        return xp, self._along(0, columns)[None, :], self._along(1, rows)[:, None]

    def _paint(
        self, distance: Any, thickness: Any, color: Color, alpha: ArrayLike, outline: ArrayLike | None
    ) -> Self:
        if outline is not None:
            thickness = _number("outline", outline)
            distance = abs(distance) - thickness / 2
        xp, sharpness = numpy_for(distance, alpha), 1 / self._pitch
        # A shape thinner than a pixel can cover only that much of one.
        most = 1 if thickness is None else xp.minimum(thickness * sharpness, 1)
        cover = xp.minimum(0.5 - distance * sharpness, most)
        opacity = xp.maximum(cover, 0) * xp.minimum(_number("alpha", alpha), 1)
        opacity = xp.where(opacity > 0, opacity, 0)  # a NaN draws nothing
        return self._with(_pixels=blend(self._pixels, as_packed(color), opacity))


def _as_size(height: int, width: int) -> tuple[int, int]:
    size = as_count("height", height), as_count("width", width)
    if max(size) > _MAX_SIDE:
        raise ValueError(f"a canvas has at most {_MAX_SIDE:,} pixels a side, got {width:,} by {height:,}")
    return size


def _number(name: str, value: Any) -> Any:
    if value is None or isinstance(value, (str, list, tuple)) or np.shape(value) != ():
        raise TypeError(f"{name} must be one number, got {describe(value)}. For a batch, use jax.vmap.")
    if is_concrete(value):
        return np.float32(value)
    return jax.lax.stop_gradient(value).astype(jnp.float32)


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    if not (isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) == 1) or len(value) != 2:
        raise TypeError(f"{name} must be a pair of numbers, got {describe(value)}")
    return _number(f"each part of {name}", value[0]), _number(f"each part of {name}", value[1])
