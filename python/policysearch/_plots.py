"""Pictures. Matplotlib is imported on use, and no window or global state is touched."""

import io
from pathlib import Path

import numpy as np
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import EngFormatter

from ._files import PathLike, write_atomically
from ._history import History


def plot_curves(histories: dict[str, History], path: PathLike, title: str = "") -> None:
    """Draws the return against steps, one line for each name."""
    figure = Figure(figsize=(7, 4), dpi=130)
    figure.subplots_adjust(left=0.125, right=0.97, bottom=0.13, top=0.91)
    axes = figure.add_subplot()
    lines = []
    for history in histories.values():
        returns = history["return"]
        marker = "o" if np.isfinite(returns).sum() < 10 else ""
        lines += axes.plot(history["steps"], returns, marker=marker, linewidth=1.6)
    if not any(np.isfinite(history["return"]).any() for history in histories.values()):
        axes.text(0.5, 0.5, "No episode has ended yet", ha="center", transform=axes.transAxes)
    if len(histories) > 1:
        for label in axes.legend(lines, histories, frameon=False).get_texts():
            label.set_parse_math(False)
    axes.set_title(title, loc="left", parse_math=False)
    axes.set(xlabel="Environment steps", ylabel="Return (latest 100 training episodes)", xlim=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower() or "png")
    write_atomically(path, picture.getvalue())
