"""A GIF of a rollout."""

import base64
import dataclasses
import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxenv._util._files import write_atomically
from jaxenv._util._messages import as_count, describe
from jaxenv._util._strictness import lenient
from jaxenv.core.env import Env, _require_env
from jaxenv.recording._encoding import CLEAR, encode
from jaxenv.recording._paths import PathLike, as_destination
from jaxenv.recording._replay import Replay, replay

_DEFAULT_FPS = 25
_MIN_FPS, _MAX_FPS = 0.01, 50  # browsers slow down any frame shorter than 2 hundredths of a second
_MAX_SIDE = 8192
_MAX_FRAMES = 100_000
_MAX_PIXELS = 1_000_000_000  # of all frames together
_GAP = 4  # pixels between lanes


@dataclasses.dataclass(frozen=True, repr=False)
class Gif:
    """An animation that shows inline in a notebook. `data` holds the bytes of its file."""

    data: bytes

    def save(self, path: PathLike) -> None:
        with write_atomically(as_destination(path, ".gif")) as file:
            file.write(self.data)

    def __repr__(self) -> str:
        return f"<Gif of {len(self.data):,} bytes>"

    def _repr_html_(self) -> str:
        # Colab shows no image/gif output, but it shows HTML.
        return f'<img alt="A rollout" src="data:image/gif;base64,{base64.b64encode(self.data).decode()}">'


@lenient
def gif(
    env: Env,
    states: Any,
    path: PathLike | None = None,
    *,
    fps: float | None = None,
    max_lanes: int = 16,
    columns: int | None = None,
) -> Gif:
    """A looping GIF with one frame for each step of `states`. A batch becomes a grid.

    The first call compiles for about a second. Other lengths, batch sizes and traced parameters use the same
    program. Frames are drawn in chunks and share one palette of 255 colours, so nothing flickers.

    Until the file is written, each pixel that differs from the frame before takes 4 bytes of memory.

    Args:
        env: The environment that made the states, single or batched, with its wrappers.
        states: Stacked over time, as in `rollout(..., keep_states=True).trajectory.states`.
        path: Where to save it too.
        fps: Frames a second, from 0.01 to 50. By default the environment's `render_fps`, or else 25. One
            whose `render_fps` is above 50 plays at 50, in slow motion.
        max_lanes: Only the first so many lanes of a batch, in row-major order, are drawn.
        columns: Lanes in a row of the grid. By default the grid is about square.

    Raises:
        ValueError: Before any drawing, if the GIF would have more than 8,192 pixels a side, 100,000 frames,
            or a billion pixels in all.
    """
    env = _require_env(env, "gif(env, states)")
    fps = _as_fps(_pace_of(env) if fps is None else fps)
    path = None if path is None else as_destination(path, ".gif")
    shown = replay(env, states, as_count("max_lanes", max_lanes))
    columns = math.ceil(math.sqrt(shown.lanes)) if columns is None else as_count("columns", columns)
    columns = min(columns, shown.lanes)
    rows = math.ceil(shown.lanes / columns)
    shape = rows * (shown.height + _GAP) - _GAP, columns * (shown.width + _GAP) - _GAP
    _check_size(shown.steps, *shape)
    result = Gif(encode(_tiled(shown, shape, columns), shape, fps))
    if path is not None:
        result.save(path)
    return result


def _tiled(shown: Replay, shape: tuple[int, int], columns: int) -> Iterator[np.ndarray]:
    for _ in range(shown.steps):
        frame = np.full(shape, CLEAR)
        for lane in range(shown.lanes):
            top, left = lane // columns * (shown.height + _GAP), lane % columns * (shown.width + _GAP)
            frame[top : top + shown.height, left : left + shown.width] = next(shown.pictures)
        yield frame


def _pace_of(env: Env) -> Any:
    pace = getattr(env.unwrapped, "render_fps", _DEFAULT_FPS)
    return min(float(pace), _MAX_FPS) if isinstance(pace, numbers.Real) else pace


def _as_fps(fps: Any) -> float:
    if isinstance(fps, bool) or not isinstance(fps, numbers.Real):
        raise TypeError(f"fps must be a number, got {describe(fps)}")
    if not _MIN_FPS <= float(fps) <= _MAX_FPS:
        raise ValueError(
            f"fps must be from {_MIN_FPS} to {_MAX_FPS}, the most that browsers play, got {fps}. For a "
            "faster GIF, skip states: jax.tree.map(lambda leaf: leaf[::2], states)."
        )
    return float(fps)


def _check_size(frames: int, height: int, width: int) -> None:
    if max(height, width) > _MAX_SIDE:
        raise ValueError(
            f"this GIF would be {width:,} by {height:,} pixels; the limit is {_MAX_SIDE:,} a side. Lower "
            "max_lanes, or change columns."
        )
    if frames > (most := min(_MAX_FRAMES, _MAX_PIXELS // (height * width))):
        raise ValueError(
            f"a GIF of {width:,} by {height:,} pixels has at most {most:,} frames, got {frames:,}. Lower "
            f"max_lanes, or pass fewer states: jax.tree.map(lambda leaf: leaf[:{most}], states)."
        )
