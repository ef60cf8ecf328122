"""Learning curves. Matplotlib is imported on use, and no window or global state is touched."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import EngFormatter

from ._files import PathLike, write_atomically
lazy from ._history import History
lazy from ._tables import printable

_DASHES = ("-", "--", ":", "-.")  # for when the ten colours run out


def new_figure(width: float, height: float, layout: str | None = "constrained") -> Figure:
    figure = Figure(figsize=(width, height), dpi=130, layout=layout)  # type: ignore[arg-type]
    # So that a notebook shows it, whether or not pyplot has been used.
    figure._repr_png_ = lambda: encoded(figure, "png")  # type: ignore[attr-defined]
    return figure


def encoded(figure: Figure, kind: str) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure.savefig(picture, format=kind)
    return picture.getvalue()


def finished(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        write_atomically(path, encoded(figure, Path(path).suffix[1:].lower() or "png"))
    return figure


def tidy(axes: Axes, title: str = "") -> Axes:
    axes.set_title(printable(title), loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _over_steps(axes: Axes) -> None:
    axes.set(xlabel="Environment steps", xlim=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _legend(axes: Axes, lines: list[Any], names: Mapping[str, object], **place: Any) -> None:
    labels = [printable(name)[:60] for name in names]
    for label in axes.legend(lines, labels, frameon=False, **place).get_texts():
        label.set_parse_math(False)


def _draw_metric(axes: Axes, history: History, name: str) -> list[Any]:
    marker = "o" if np.isfinite(history[name]).sum() < 10 else ""
    return axes.plot(history["steps"], history[name], marker=marker, linewidth=1.6)


def plot_curves(histories: dict[str, History], path: PathLike, title: str = "") -> None:
    """Draws the return against steps, one line for each name."""
    figure = new_figure(7, 4, None)  # finding a layout would double the time
    figure.subplots_adjust(left=0.125, right=0.97, bottom=0.13, top=0.91)
    axes = tidy(figure.add_subplot(), title)
    lines = [_draw_metric(axes, history, "return")[0] for history in histories.values()]
    if not any(np.isfinite(history["return"]).any() for history in histories.values()):
        axes.text(0.5, 0.5, "No episode has ended yet", ha="center", transform=axes.transAxes)
    if len(histories) > 1:
        _legend(axes, lines, histories)
    axes.set_ylabel("Return (latest 100 training episodes)")
    _over_steps(axes)
    finished(figure, path)


def plot_metrics(history: History) -> Figure:
    """A panel for each metric."""
    names = [name for name in history if name not in ("steps", "episodes", "seconds")]
    down = -(-len(names) // 3)
    figure = new_figure(10.4, 2.4 * down)
    for place, name in enumerate(names, 1):
        _draw_metric(axes := tidy(figure.add_subplot(down, 3, place), name), history, name)
        _over_steps(axes)
    return figure


def draw_bands(
    tasks: Mapping[str, Mapping[str, Any]], thresholds: Mapping[str, float], path: PathLike | None
) -> Figure:
    """For each task and name, None or the steps, seconds, middle, low and high of a curve."""
    figure = new_figure(10.4, 3.4 * len(tasks))
    rows = figure.subplots(len(tasks), 2, squeeze=False, sharey="row")
    for (by_steps, by_seconds), (task, curves) in zip(rows, tasks.items(), strict=True):
        lines = []
        for index, curve in enumerate(curves.values()):
            steps, seconds, middle, low, high = curve or [[]] * 5
            style = {"color": f"C{index}", "marker": "o" if len(middle) < 3 else ""}
            for axes, x in ((by_steps, steps), (by_seconds, seconds)):
                (line,) = axes.plot(x, middle, linestyle=_DASHES[index // 10 % 4], **style)
                axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
            lines.append(line)
        for axes in (tidy(by_steps, task), tidy(by_seconds)):
            if task in thresholds:
                axes.axhline(thresholds[task], color="0.5", linewidth=0.8, linestyle=":")
        by_steps.set_ylabel("Return: IQM and 95% interval")
        _over_steps(by_steps)
        spent = [curve[1][-1] for curve in curves.values() if curve and curve[1][-1] > 0]
        is_lopsided = spent and max(spent) > 20 * min(spent)
        by_seconds.set_xlabel("Seconds of learning")
        by_seconds.set_xscale("log", nonpositive="mask") if is_lopsided else by_seconds.set_xlim(0)
        _legend(
            by_seconds,
            lines,
            curves,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=-(-len(lines) // 13),
        )
    return finished(figure, path)
