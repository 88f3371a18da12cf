"""A learning curve."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from jaxenv._util._files import write_atomically
from jaxenv.recording._paths import PathLike, as_destination
from jaxenv.recording._series import summarize

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_SERIES = 8
_FORMATS = ".svg", ".png", ".pdf"


@dataclasses.dataclass(frozen=True, repr=False)
class Curve:
    """A chart that shows inline in a notebook. `figure` is its matplotlib figure, to restyle at will."""

    figure: "Figure"

    @property
    def svg(self) -> str:
        """The text of its SVG file."""
        return self._encoded("svg").decode()

    def save(self, path: PathLike) -> None:
        """Writes an SVG, a PNG or a PDF, by the path's suffix."""
        path = as_destination(path, *_FORMATS)
        with write_atomically(path) as file:
            file.write(self._encoded(path.suffix[1:].lower() or "svg"))

    def _encoded(self, format: str) -> bytes:
        from jaxenv.recording._chart import encoded

        return encoded(self.figure, format)

    def __repr__(self) -> str:
        return "<Curve>"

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
    """A line chart of `values` against `steps`.

    Each seed counts from its first value to its last.

    Args:
        steps: Ascending, of shape (points,) or that of the values. For a dict of values, one array for all
            or a dict with the same keys.
        values: Of shape (points,), or (seeds, points) for the median and a band between the quartiles. A
            dict of up to 8 such arrays gives labelled lines. NaN or an infinity marks a missing point,
            which is bridged over, unless a learner's NaN marks a fault.
            More than 500 points are averaged in 500 equal spans of steps.
        path: Where to save it too, as an SVG, a PNG or a PDF.
    """
    from jaxenv.recording._chart import chart

    path = None if path is None else as_destination(path, *_FORMATS)
    if isinstance(steps, Mapping) and not (isinstance(values, Mapping) and steps.keys() == values.keys()):
        raise ValueError(f"steps is a dict, so values must be a dict with the same keys: {list(steps)}")
    if not isinstance(values, Mapping):
        series = [summarize(steps, values, None)]
    elif 1 <= len(values) <= _MAX_SERIES:
        series = [
            summarize(steps[label] if isinstance(steps, Mapping) else steps, each, str(label))
            for label, each in values.items()
        ]
    else:
        raise ValueError(f"values must hold from 1 to {_MAX_SERIES} labelled series, got {len(values)}")
    result = Curve(chart(series, *("" if text is None else str(text) for text in (title, xlabel, ylabel))))
    if path is not None:
        result.save(path)
    return result
