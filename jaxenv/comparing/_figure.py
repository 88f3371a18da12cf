"""A comparison as a matplotlib figure. Importing this imports matplotlib."""

import itertools
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from jaxenv.comparing._statistics import Interval
from jaxenv.recording._chart import COLORS, STYLE, shown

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
    labels: tuple[str, str],
) -> Figure:
    """Any learning curves, each its places and its (3, points) intervals, beside the final scores."""
    what, caption = labels
    looks: Any = itertools.cycle(itertools.product(("-", "--", ":"), COLORS))
    with mpl.rc_context(STYLE | _ON_PAPER):
        result = Figure(figsize=(7 if curves else 4.5, max(2.8, 1 + len(finals) / 4)), layout="constrained")
        *left, right = result.subplots(1, 2, width_ratios=(3, 2)) if curves else [result.subplots()]
        for row, ((method, (iqm, low, high)), (dashes, color)) in enumerate(
            zip(finals.items(), looks, strict=False)
        ):
            if not np.isnan(low):
                right.barh(row, high - low, 0.5, low, color=color, alpha=0.35, linewidth=0)
            right.vlines(iqm, row - 0.25, row + 0.25, color, dashes, linewidth=2)
            for axes in left:
                places, (line, *band) = curves[method]
                axes.plot(places, line, dashes, color=color, linewidth=1.5)
                axes.fill_between(places, *band, color=color, alpha=0.2, linewidth=0)
        for axes in left:
            axes.set(xlabel="Steps" if by_steps else "Share of training", ylabel=what)
            axes.xaxis.set_major_formatter(EngFormatter(sep="") if by_steps else PercentFormatter(1))
        right.set_yticks(range(len(finals)), list(map(shown, finals)))
        right.set(xlabel=f"Final {what[0].lower()}{what[1:]}", ylim=(len(finals) - 0.5, -0.5))
        right.use_sticky_edges = False
        right.grid(False, axis="y")
        right.grid(True, axis="x")
        result.supxlabel(caption, fontsize="small")
    return result
