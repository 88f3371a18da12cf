"""Laying out a line chart as SVG. It has a background of its own, so it reads on dark and light pages."""

import html
import math
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxenv.draw._colors import PALETTE
from jaxenv.recording._series import Series

_COLORS = [PALETTE[name] for name in ("teal", "red", "blue", "orange", "purple", "green", "brown", "ink")]
MAX_SERIES = len(_COLORS)

_WIDTH, _PLOT_HEIGHT, _MARGIN, _ROW = 640, 250, 20, 20
_FONT = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
_FONT_SIZE = 12
_LETTER = 0.62  # a generous mean width of a letter, in font sizes; the viewer chooses the font


class _Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]

    def place(self, value: Any, start: float, end: float) -> Any:
        return start + (value - self.low) / (self.high - self.low) * (end - start)


def chart(series: list[Series], title: str, xlabel: str, ylabel: str) -> str:
    x = _axis(np.concatenate([each.extent for each in series]), padding=0)
    y = _axis(np.concatenate([each.quartiles[~np.isnan(each.quartiles)] for each in series]), padding=0.05)
    heading, top = _heading(series, title)
    left = _MARGIN + 22 * bool(ylabel) + max(_width(label) for label in y.ticks.values()) + 8
    right, bottom = _WIDTH - _MARGIN - 12, top + _PLOT_HEIGHT
    height = bottom + 34 + 20 * bool(xlabel)

    parts = [f'<rect width="{_WIDTH}" height="{height}" rx="10" fill="{PALETTE["paper"]}"/>', *heading]
    for value, label in y.ticks.items():
        level = y.place(value, bottom, top)
        parts.append(f'<path d="M{left:.1f} {level:.1f}H{right}" stroke="{PALETTE["sand"]}"/>')
        parts.append(_text(label, left - 8, level + 4, "end"))
    for value, label in x.ticks.items():
        across = x.place(value, left, right)
        parts.append(f'<path d="M{across:.1f} {bottom}v5" stroke="{PALETTE["gray"]}"/>')
        parts.append(_text(label, across, bottom + 19, "middle"))
    parts.append(f'<path d="M{left:.1f} {bottom}H{right}" stroke="{PALETTE["gray"]}"/>')
    parts.append(_text(_fitted(xlabel, right - left), (left + right) / 2, bottom + 40, "middle"))
    turned = _text(_fitted(ylabel, _PLOT_HEIGHT), -(top + bottom) / 2, _MARGIN + 8, "middle")
    parts.append(f'<g transform="rotate(-90)">{turned}</g>')

    drawn = [
        (x.place(each.steps[at], left, right), y.place(each.quartiles[:, at], bottom, top), each.seeds, color)
        for each, color in zip(series, _COLORS, strict=False)
        for at in _unbroken(each)
    ]
    parts += [_band(xs, ys[0], ys[2], color) for xs, ys, seeds, color in drawn if seeds > 1]
    parts += [_line(xs, ys[1], color) for xs, ys, _, color in drawn]
    if not drawn:
        parts.append(_text("No values to show", (left + right) / 2, (top + bottom) / 2 - 8, "middle"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="{_FONT}" font-size="{_FONT_SIZE}">'
    )
    name = f"<title>{_escaped(title or 'Learning curve')}</title>"
    return "\n".join([opening, name, *filter(None, parts), "</svg>\n"])


def _heading(series: list[Series], title: str) -> tuple[list[str], int]:
    """The title, what a band means and the legend; then the top of the plot below them."""
    parts, level, room = [], _MARGIN, _WIDTH - 2 * _MARGIN
    if title:
        style = f' font-size="16" font-weight="600" fill="{PALETTE["ink"]}"'
        parts.append(_text(_fitted(title, room * _FONT_SIZE / 17), _MARGIN, level + 12, style=style))
        level += _ROW + 2
    seeds = sorted({each.seeds for each in series})
    if seeds[-1] > 1:
        count = f"{seeds[0]:,} to {seeds[-1]:,}" if len(seeds) > 1 else f"{seeds[0]:,}"
        parts.append(_text(f"Median and quartiles of {count} seeds", _MARGIN, level + 10))
        level += _ROW
    across = math.inf
    for each, color in zip(series, _COLORS, strict=False):
        if each.label is not None:
            label = _fitted(each.label, room - 22)
            if across + 22 + _width(label) > _WIDTH - _MARGIN:
                across, level = _MARGIN, level + _ROW
            parts.append(f'<rect x="{across:.1f}" y="{level - 16}" width="16" height="4" fill="{color}"/>')
            parts.append(_text(label, across + 22, level - 10))
            across += 22 + _width(label) + 12
    return parts, level + 8


def _unbroken(series: Series) -> list[np.ndarray]:
    """The indices of each stretch of points that no fault parts."""
    known = np.flatnonzero(~np.isnan(series.quartiles[1]))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if known.size else []


def _line(xs: np.ndarray, ys: np.ndarray, color: str) -> str:
    if len(xs) == 1:
        return f'<circle cx="{xs[0]:.1f}" cy="{ys[0]:.1f}" r="4" fill="{color}"/>'
    style = f'fill="none" stroke="{color}" stroke-width="2" stroke-linejoin="round" stroke-linecap="round"'
    return f'<polyline points="{_points(xs, ys)}" {style}/>'


def _band(xs: np.ndarray, lower: np.ndarray, upper: np.ndarray, color: str) -> str:
    if len(xs) == 1:
        xs, lower, upper = xs + np.array([-6, 6]), lower.repeat(2), upper.repeat(2)
    outline = f"{_points(xs, lower)} {_points(xs[::-1], upper[::-1])}"
    return f'<polygon points="{outline}" fill="{color}" fill-opacity="0.2"/>'


def _points(xs: np.ndarray, ys: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))


def _axis(values: np.ndarray, padding: float) -> _Axis:
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    size = max(abs(low), abs(high))
    if high - low <= max(1e-9 * size, 1e-300):  # constant, or as good as
        room = size / 10 if size > 1e-300 else 1
    else:
        room = (high - low) * padding
        if not padding and 0 < low <= (high - low) / 10:
            low = 0  # steps that start near zero read better from zero
    low, high = low - room, high + room
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    spacing = next(step * power for step in (1, 2, 5, 10) if step * power >= (high - low) / 7.001)
    counts = range(math.ceil(low / spacing - 1e-6), math.floor(high / spacing + 1e-6) + 1)
    ticks = [count * spacing for count in counts]
    return _Axis(low, high, dict(zip(ticks, _labels(ticks, spacing), strict=True)))


def _labels(ticks: list[float], spacing: float) -> Iterator[str]:
    largest = max(map(abs, ticks))
    units = ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))
    unit, suffix = next((unit, suffix) for least, unit, suffix in units if largest >= least)
    decimals = max(0, -math.floor(math.log10(spacing / unit) + 1e-6))
    for tick in ticks:
        if tick == 0:
            yield "0"
        elif 1e-4 <= largest < 1e12:
            yield f"{tick / unit:.{decimals}f}{suffix}"
        else:
            yield f"{tick:.12g}"


def _text(text: str, x: float, y: float, anchor: str = "start", style: str = "") -> str:
    style = style or f' fill="{PALETTE["slate"]}"'
    return text and f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{style}>{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    # XML cannot hold most control characters even as references, so they are spelled out.
    return html.escape("".join(map(_spelled, text)))


def _spelled(letter: str) -> str:
    is_barred = unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff"
    return ascii(letter)[1:-1] if is_barred else letter


def _width(text: str) -> float:
    wide = (unicodedata.east_asian_width(letter) in "WF" for letter in "".join(map(_spelled, text)))
    return _FONT_SIZE * sum(1 if is_wide else _LETTER for is_wide in wide)


def _fitted(text: str, room: float) -> str:
    kept = text[: int(room / _FONT_SIZE / _LETTER)]
    while _width(kept) > room:
        kept = kept[:-1]
    return text if kept == text else kept[:-1] + "…"
