"""Turning frames of packed pixels into the bytes of a GIF.

Each frame is kept as its changes from the one before. They are a small part of most frames, so the palette
can be chosen from the whole animation without holding it in memory, and the file is small. Pillow's
`save_all` takes 2.4 to 24 times as long, by the quantiser, and merges frames that are alike.
"""

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from jaxenv.draw._colors import unpack

CLEAR = np.uint32(1 << 24)  # no colour: the page shows through a pixel that is this in every frame

_UNCHANGED = 255  # the transparent index
_MAX_CANDIDATES = 1 << 15
_LOOP_FOR_EVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"


class _Change(NamedTuple):
    corner: tuple[int, int]  # (left, top) of the box that holds the changes
    shape: tuple[int, ...]  # the box's
    mask: np.ndarray  # one bit for each pixel of the box
    colors: np.ndarray  # of the changed pixels


def encode(frames: Iterable[np.ndarray], shape: tuple[int, int], fps: float) -> bytes:
    """A looping GIF with exactly these frames. Each is a new uint32 array of `shape`."""
    changes, previous = [], np.full(shape, CLEAR)
    counts = np.zeros(1 << 24, np.uint32)
    for frame in frames:
        changes.append(_change(previous, frame))
        np.add.at(counts, changes[-1].colors, np.uint32(1))
        previous = frame
    colors = np.flatnonzero(counts != 0).astype(np.uint32)
    palette = _choose_palette(colors, counts[colors])
    index_of = np.zeros(1 << 24, np.uint8)
    index_of[colors] = _nearest(colors, palette)

    table = np.full((256, 3), 255, np.uint8)
    table[: len(palette)] = palette
    parts = [b"GIF89a", struct.pack("<HHBBB", *shape[::-1], 0xF7, _UNCHANGED, 0), table.tobytes()]
    parts.append(_LOOP_FOR_EVER)
    # Delays are in hundredths of a second. Rounding the times, not the delays, keeps the total true.
    delays = np.diff(np.floor(np.arange(len(changes) + 1) * (100 / fps) + 0.5))
    for change, delay in zip(changes, delays, strict=True):
        parts += _frame_blocks(change, index_of, int(delay))
    return b"".join([*parts, b";"])


def _change(previous: np.ndarray, frame: np.ndarray) -> _Change:
    differs = frame != previous
    rows, columns = np.flatnonzero(differs.any(1)), np.flatnonzero(differs.any(0))
    top, bottom, left, right = (rows[0], rows[-1], columns[0], columns[-1]) if len(rows) else (0, 0, 0, 0)
    box = np.s_[top : bottom + 1, left : right + 1]
    mask = differs[box]
    return _Change((int(left), int(top)), mask.shape, np.packbits(mask), frame[box][mask])


def _choose_palette(colors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Up to 255 of the colours, as RGB. Each is the worst served so far, by its error and its frequency."""
    common = np.argsort(counts, kind="stable")[::-1][:_MAX_CANDIDATES]
    rgb, weights = unpack(colors[common]), np.sqrt(counts[common].astype(np.float32))
    channels = rgb.T.astype(np.float32, order="C")
    chosen, errors = [], np.full(len(rgb), 3 * 256**2, np.float32)
    for _ in range(min(len(rgb), _UNCHANGED)):
        chosen.append(np.argmax(errors * weights))
        errors = np.minimum(errors, ((channels - channels[:, chosen[-1], None]) ** 2).sum(0))
    return rgb[chosen]


def _nearest(colors: np.ndarray, palette: np.ndarray) -> np.ndarray:
    entries = palette.astype(np.float32)
    lengths = (entries**2).sum(1)
    blocks = np.split(colors, range(4096, len(colors), 4096))
    return np.concatenate([(lengths - unpack(block) @ (2 * entries.T)).argmin(1) for block in blocks])


def _frame_blocks(change: _Change, index_of: np.ndarray, delay: int) -> list[Any]:
    from PIL import GifImagePlugin, Image

    indices = np.full(change.shape, _UNCHANGED, np.uint8)
    mask = np.unpackbits(change.mask, count=indices.size).view(bool).reshape(change.shape)
    indices[mask] = index_of[change.colors]
    # Disposal 1 leaves a frame in place under the next.
    return GifImagePlugin.getdata(
        Image.fromarray(indices), change.corner, duration=10 * delay, transparency=_UNCHANGED, disposal=1
    )
