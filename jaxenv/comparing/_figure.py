"""A comparison as a matplotlib figure. Importing this imports matplotlib."""

import itertools
import textwrap
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from jaxenv.comparing._statistics import Interval
from jaxenv.recording._chart import COLORS, STYLE, shown

_LABEL_WIDTH = 24
_DASHES = "-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1))
_ON_PAPER: dict[Any, Any] = {
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "grid.color": "0.9",
    "font.size": 9,
}


def figure(
    finals: dict[str, Interval],
    curves: dict[str, tuple[np.ndarray, np.ndarray]],
    by_steps: bool,
    labels: tuple[str, str, str],
) -> Figure:
    """Any learning curves, each its places and its (3, points) intervals, beside the final scores."""
    title, what, caption = labels
    names = [textwrap.fill(shown(method), _LABEL_WIDTH) for method in finals]
    lines_of_text = len(names) * max(name.count("\n") + 1 for name in names)
    # The dashes tell the lines apart in grey too.
    looks: list[Any] = list(zip(finals, itertools.cycle(COLORS), itertools.cycle(_DASHES)))
    with mpl.rc_context(STYLE | _ON_PAPER):
        height = max(2.8, 1 + lines_of_text / 6) + (len(names) > 3) * lines_of_text / 18
        result = Figure(figsize=(7 if curves else 5, height), layout="constrained")
        *left, right = result.subplots(1, 2, width_ratios=(3, 2)) if curves else [result.subplots()]
        right.use_sticky_edges = False
        for row, (method, color, _) in enumerate(looks):
            iqm, low, high = finals[method]
            if not np.isnan(low):
                right.barh(row, high - low, 0.5, low, color=color, alpha=0.35, linewidth=0)
            right.vlines(iqm, row - 0.25, row + 0.25, color, linewidth=2)
        right.set_yticks(range(len(names)), names)
        right.set(xlabel=f"Final {what.lower()}" if curves else what, ylim=(len(names) - 0.5, -0.5))
        right.grid(False, axis="y")
        right.grid(True, axis="x")
        for axes in left:
            for method, color, dashes in looks:
                places, (line, *band) = curves[method]
                axes.plot(places, line, color=color, linestyle=dashes, linewidth=1.5)
                axes.fill_between(places, *band, color=color, alpha=0.2, linewidth=0)
            axes.set(xlabel="Steps" if by_steps else "Share of training", ylabel=what)
            axes.xaxis.set_major_formatter(EngFormatter(sep="") if by_steps else PercentFormatter(1))
            result.legend(list(axes.lines), names, loc="outside upper center", ncols=3)
        result.axes[0].set_title(shown(title), fontsize="medium")
        result.supxlabel(caption, fontsize="small")
    return result
