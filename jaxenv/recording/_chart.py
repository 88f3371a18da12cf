"""Lines and their bands as a matplotlib figure. Importing this imports matplotlib."""

import io
import unicodedata
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from jaxenv.draw._colors import PALETTE
from jaxenv.recording._series import Series

COLORS = [PALETTE[name] for name in ("teal", "red", "blue", "orange", "purple", "green", "brown", "ink")]
_LONGEST_TEXT = 60

# A background of its own reads on dark and light pages. A user's text is never read as TeX.
STYLE: dict[Any, Any] = {
    "figure.facecolor": PALETTE["paper"],
    "axes.facecolor": PALETTE["paper"],
    "axes.edgecolor": PALETTE["gray"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": PALETTE["sand"],
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.15,
    "legend.frameon": False,
    "text.parse_math": False,
    "text.usetex": False,
}
# Text stays text, and the same figure gives the same file.
_SAVING: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "jaxenv", "pdf.fonttype": 42}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def chart(series: list[Series], title: str, xlabel: str, ylabel: str) -> Figure:
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(6.4, 4.2), layout="constrained")
        axes = figure.subplots()
        axes.set(title=shown(title), xlabel=shown(xlabel), ylabel=shown(ylabel))
        labels = [shown(each.label or "") for each in series]
        for each, label, color in zip(series, labels, COLORS, strict=False):
            lower, median, upper = each.quartiles
            known = np.pad(~np.isnan(median), 1)
            alone = known[1:-1] & ~known[:-2] & ~known[2:]
            marks: dict[str, Any] = {"marker": "o", "markevery": alone} if alone.any() else {}
            axes.plot(each.steps, median, color=color, label=label, linewidth=2, **marks)
            if each.seeds > 1:
                axes.fill_between(each.steps, lower, upper, color=color, alpha=0.2, linewidth=0)
                axes.vlines(each.steps[alone], lower[alone], upper[alone], color, alpha=0.2, linewidth=12)
            axes.update_datalim([(step, 0) for step in each.extent], updatey=False)
        axes.locator_params(steps=[1, 2, 5, 10])
        axes.autoscale_view()
        first, last = axes.get_xlim()
        if 1e4 <= last < 1e12 and last - first > last / 100:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))

        if seeds := sorted({each.seeds for each in series if each.seeds > 1}):
            count = f"{seeds[0]:,} to {seeds[-1]:,}" if len(seeds) > 1 else f"{seeds[0]:,}"
            figure.supxlabel(f"Median and quartiles of {count} seeds", fontsize="small")
        if series[0].label is not None:
            columns = max(1, min(len(series), _LONGEST_TEXT // (max(map(len, labels)) + 6)))
            axes.legend(
                list(axes.lines), labels, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns
            )
        if not any(each.steps.size for each in series):
            axes.text(0.5, 0.5, "No values to show", ha="center", transform=axes.transAxes)
    return figure


def encoded(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    with mpl.rc_context(_SAVING), warnings.catch_warnings():
        if format == "svg":  # whose viewer chooses the font
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=format, dpi=200, metadata=_NO_DATE.get(format))
    return file.getvalue()


def shown(text: str) -> str:
    """Cut to fit, with the characters that XML cannot hold spelled out."""
    text = "".join(map(_spelled, text[: _LONGEST_TEXT + 1]))
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _spelled(letter: str) -> str:
    is_barred = unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff"
    return ascii(letter)[1:-1] if is_barred else letter
