"""A learning curve."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from jaxenv._util._files import write_atomically
from jaxenv.recording._chart import MAX_SERIES, chart
from jaxenv.recording._paths import PathLike, as_destination
from jaxenv.recording._series import summarize


@dataclasses.dataclass(frozen=True, repr=False)
class Curve:
    """A chart that shows inline in a notebook. `svg` holds the text of its file."""

    svg: str

    def save(self, path: PathLike) -> None:
        with write_atomically(as_destination(path, ".svg")) as file:
            file.write(self.svg.encode())

    def __repr__(self) -> str:
        return f"<Curve of {len(self.svg.encode()):,} bytes>"

    def _repr_svg_(self) -> str:
        return self.svg


def curve(
    steps: ArrayLike | Mapping[Any, ArrayLike],
    values: ArrayLike | Mapping[Any, ArrayLike],
    path: PathLike | None = None,
    *,
    title: str = "",
    xlabel: str = "Steps",
    ylabel: str = "Return",
) -> Curve:
    """A line chart of `values` against `steps`, as an SVG.

    Each seed counts from its first value to its last.

    Args:
        steps: Ascending, of shape (points,) or that of the values. For a dict of values, one array for all
            or a dict with the same keys.
        values: Of shape (points,), or (seeds, points) for the median and a band between the quartiles. A
            dict of up to 8 such arrays gives labelled lines. NaN or an infinity marks a missing point,
            which is bridged over, unless a learner's NaN marks a fault.
            More than 500 points are averaged in 500 equal spans of steps.
        path: Where to save it too.
    """
    path = None if path is None else as_destination(path, ".svg")
    if isinstance(steps, Mapping) and not (isinstance(values, Mapping) and steps.keys() == values.keys()):
        raise ValueError(f"steps is a dict, so values must be a dict with the same keys: {list(steps)}")
    if not isinstance(values, Mapping):
        series = [summarize(steps, values, None)]
    elif 1 <= len(values) <= MAX_SERIES:
        series = [
            summarize(steps[label] if isinstance(steps, Mapping) else steps, each, str(label))
            for label, each in values.items()
        ]
    else:
        raise ValueError(f"values must hold from 1 to {MAX_SERIES} labelled series, got {len(values)}")
    result = Curve(chart(series, *("" if text is None else str(text) for text in (title, xlabel, ylabel))))
    if path is not None:
        result.save(path)
    return result
