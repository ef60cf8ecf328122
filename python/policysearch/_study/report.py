"""What a comparison found."""

import functools
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.figure import Figure

from .. import _html
from .._files import PathLike, write_atomically
from .._plots import draw_bands
from .._tables import Table
from .folder import read_outcome
from .runs import Outcome
from .statistics import FEW_SEEDS, Estimate, chance_of_beating, summarize

type Doubles = NDArray[np.float64]

INDEX = "study.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Layout:
    """All that a study's folder must say for its report to be made again."""

    methods: dict[str, str]  # with their descriptions
    points: dict[str, list[int]]  # for each task
    thresholds: dict[str, float]
    seeds: list[int]
    episodes: int
    stems: dict[str, dict[str, str]]  # by task and method

    def key(self, method: str, task: str, seed: int) -> str:
        return f"{self.stems[task][method]}/seed-{seed}"

    def runs(self) -> Iterator[tuple[str, str, int]]:
        """Seed by seed, so that a study that is cut short has some of everything."""
        return ((m, t, seed) for seed in self.seeds for t in self.points for m in self.methods)

    def save(self, folder: Path) -> None:
        record = {"format_version": _FORMAT_VERSION} | asdict(self)
        write_atomically(folder / INDEX, json.dumps(record, indent=1).encode())


class Curves(Mapping[Any, Doubles]):
    """`[method, task]` is (seeds, points), with NaN for a failed run. So is `[method]` if there is
    one task; with several, the tasks come first."""

    def __init__(self, layout: Layout, outcomes: Mapping[str, Outcome], quantity: str) -> None:
        self._methods, self._tasks = list(layout.methods), list(layout.points)
        self._arrays = {}
        for method, task in itertools.product(self._methods, self._tasks):
            rows = [getattr(outcomes[layout.key(method, task, s)], quantity) for s in layout.seeds]
            blank = [math.nan] * len(layout.points[task])
            self._arrays[method, task] = np.array([row or blank for row in rows])

    def __getitem__(self, key: Any) -> Doubles:
        if key in self._methods:
            arrays = [self._arrays[key, task] for task in self._tasks]
            return arrays[0] if len(arrays) == 1 else np.array(arrays)
        if key not in self._arrays:
            raise KeyError(f"There is no {key!r}. There are {self._methods}, on {self._tasks}.")
        return self._arrays[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._methods)

    def __len__(self) -> int:
        return len(self._methods)


def _interval(row: Mapping[str, Any], digits: str = ".5g") -> str:
    return "-" if math.isnan(row["low"]) else f"{row['low']:{digits}} to {row['high']:{digits}}"


class Report:
    """The scores of every run of a comparison, and their statistics."""

    def __init__(self, layout: Layout, outcomes: Mapping[str, Outcome]) -> None:
        self._layout = layout
        self.methods, self.tasks, self.seeds = (
            list(layout.methods),
            list(layout.points),
            layout.seeds,
        )
        self.returns = Curves(layout, outcomes, "returns")
        self.seconds = Curves(layout, outcomes, "seconds")
        runs = {run: outcomes[layout.key(*run)] for run in layout.runs()}
        self.failures = {run: outcome.error for run, outcome in runs.items() if outcome.error}
        """The error of each (method, task, seed) that did not finish."""
        self._warnings = sorted({(m, t, w) for (m, t, _), o in runs.items() for w in o.warnings})

    @classmethod
    def load(cls, folder: PathLike) -> Report:
        """From a study's folder, finished or not."""
        path = Path(folder, INDEX)
        try:
            record = json.loads(path.read_text(encoding="utf-8"))
            if record.pop("format_version") > _FORMAT_VERSION:
                raise ValueError("it is from a newer release")
            layout = Layout(**record)
            keys = [layout.key(*run) for run in layout.runs()]
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(
                f"Cannot read {path} ({error}). Give a folder that this release's `compare` wrote."
            ) from None
        missing = Outcome(error="It has not been run yet. Resume the study.")
        return cls(layout, {key: read_outcome(Path(folder), key) or missing for key in keys})

    @property
    def steps(self) -> NDArray[np.int64]:
        """Where the runs were scored. With several tasks, there is a row for each."""
        rows = np.array(list(self._layout.points.values()))
        return rows[0] if len(rows) == 1 else rows

    def _scores(self, method: str, task: str) -> Doubles:
        """A failed run counts as the worst score that any run had on the task."""
        everything = np.array([self.returns[each, task] for each in self.methods])
        returns = self.returns[method, task]
        return np.where(np.isnan(returns), np.fmin.reduce(everything, axis=None), returns)

    def _only_task(self, task: str | None) -> str:
        if task is None and len(self.tasks) > 1:
            raise TypeError(f"Give one of the tasks: {self.tasks}.")
        return self.tasks[0] if task is None else task

    def iqm(self, method: str, task: str | None = None) -> Estimate:
        """The interquartile mean of the final returns, with its interval."""
        return summarize(self._scores(method, self._only_task(task))[:, -1])

    def probability(self, method: str, other: str, task: str | None = None) -> Estimate:
        """That a run of `method` ends above a run of `other`: on one task, or over all."""
        tasks = self.tasks if task is None else [task]
        finals = (np.transpose([self._scores(m, t)[:, -1] for t in tasks]) for m in (method, other))
        return chance_of_beating(*finals)

    def _summary(self, method: str, task: str) -> dict[str, Any]:
        returns, seconds = self.returns[method, task], self.seconds[method, task]
        finished = ~np.isnan(returns[:, -1])
        estimate = self.iqm(method, task) if finished.any() else Estimate(*[math.nan] * 3)
        threshold = self._layout.thresholds.get(task, math.nan)
        above = returns >= threshold
        first, reached = above.argmax(1), above.any(1)

        def median(values: Doubles) -> float:
            """One that never got there counts as slower than any that did."""
            return float(np.median(np.where(reached, values, math.inf)))

        return {
            "task": task,
            "method": method,
            **dict(zip(("iqm", "low", "high"), map(float, estimate), strict=True)),
            "runs": len(returns),
            "failed": int(np.sum(~finished)),
            "seconds": float(np.median(seconds[finished, -1])) if finished.any() else math.nan,
            "threshold": threshold,
            "reached": int(reached.sum()),
            "steps_to_threshold": median(np.take(self._layout.points[task], first)),
            "seconds_to_threshold": median(seconds[np.arange(len(first)), first]),
        }

    @functools.cached_property
    def _rows(self) -> list[dict[str, Any]]:
        return [self._summary(method, task) for task in self.tasks for method in self.methods]

    def table(self) -> Table:
        """A row for each method on each task. It prints as text, with the notes under it."""

        def cells(row: Mapping[str, Any]) -> dict[str, str]:
            failed = f", {row['failed']} failed" if row["failed"] else ""
            shown = {"Task": row["task"], "Method": row["method"], "Runs": f"{row['runs']}{failed}"}
            shown["IQM"] = "failed" if math.isnan(row["iqm"]) else f"{row['iqm']:.5g}"
            shown |= {"95% interval": _interval(row), "Seconds": f"{row['seconds']:.3g}"}
            reach = f"{row['steps_to_threshold']:,.0f} steps, {row['seconds_to_threshold']:.3g} s"
            goal = f"{row['reached']} reach {row['threshold']:g}"
            goal += f" in {reach}" if math.isfinite(row["steps_to_threshold"]) else ""
            shown["Threshold"] = "-" if math.isnan(row["threshold"]) else goal
            return shown

        hidden = () if self._layout.thresholds else ("Threshold",)
        return Table(self._rows, map(cells, self._rows), self.notes, hidden)

    def probabilities(self) -> Table:
        """For each pair, the likelier winner first, over all tasks."""
        rows, shown = [], []
        for pair in itertools.combinations(self.methods, 2):
            value, low, high = map(float, self.probability(*pair))
            if value < 0.5:
                pair, value, low, high = pair[::-1], 1 - value, 1 - high, 1 - low
            rows.append({"method": pair[0], "other": pair[1], "probability": value})
            rows[-1] |= {"low": low, "high": high}
            shown.append({"A run of": pair[0], "beats a run of": pair[1]})
            shown[-1] |= {
                "with probability": f"{value:.2f}",
                "95% interval": _interval(rows[-1], ".2f"),
            }
        return Table(rows, shown)

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures must know."""
        notes = []
        if len(self.seeds) < FEW_SEEDS:
            notes.append(
                f"With only {len(self.seeds)} seed(s), bootstrap intervals run narrow: they hold "
                "the truth less often than 95% of the time. Use 20 seeds before you trust a gap."
            )
        causes: dict[tuple[str, str, str], list[str]] = {}
        for (method, task, seed), error in self.failures.items():
            causes.setdefault((method, task, error.partition("\n")[0]), []).append(str(seed))
        notes += [f"{m} failed on {t}, seed {', '.join(s)}: {e}" for (m, t, e), s in causes.items()]
        if causes:
            notes.append("A failed run counts as the worst score that any run had on its task.")
        return notes + [f"{method} on {task}: {text}" for method, task, text in self._warnings]

    def plot(self, path: PathLike | None = None) -> Figure:
        """The interquartile mean with its interval, against steps and against seconds."""

        def curve(method: str, task: str) -> tuple[Any, ...]:
            seconds = self.seconds[method, task]
            times = np.median(seconds[~np.isnan(seconds[:, 0])], axis=0)
            return self._layout.points[task], times, *summarize(self._scores(method, task))

        panels: dict[str, dict[str, Any]] = {task: {} for task in self.tasks}
        for row in self._rows:
            drawn = row["failed"] < row["runs"]
            label = row["method"] + (f" ({row['failed']} failed)" if row["failed"] else "")
            panels[row["task"]][label] = curve(row["method"], row["task"]) if drawn else None
        return draw_bands(panels, self._layout.thresholds, path)

    def _repr_html_(self) -> str:
        about = (
            f"Each method ran with {len(self.seeds)} seed(s), and was scored on the same "
            f"{self._layout.episodes} episodes. IQM is the mean of the middle half of the final "
            "returns. Steps and seconds are medians, and seconds count learning alone."
        )
        parts = [_html.paragraph(about), self.table()._repr_html_()]
        parts.append(_html.picture(self.plot(), "Learning curves against steps and seconds"))
        parts += [self.probabilities()._repr_html_()] if len(self.methods) > 1 else []
        parts.append(_html.folded("Settings", _html.facts(self._layout.methods)))
        for (method, task, seed), error in itertools.islice(self.failures.items(), 20):
            trace = "".join(map(_html.paragraph, error.splitlines()))
            parts.append(_html.folded(f"The error of {method} on {task}, seed {seed}", trace))
        return "".join(parts)

    def save(self, path: PathLike) -> None:
        """Writes a self-contained page (.html), the table (.csv), or the curves as a picture."""
        suffix = Path(path).suffix.lower()
        if suffix in (".html", ".htm"):
            title = f"{', '.join(self.methods)} on {', '.join(self.tasks)}"
            write_atomically(path, _html.page(title[:200], self._repr_html_()))
        elif suffix == ".csv":
            write_atomically(path, self.table().to_csv().encode(errors="backslashreplace"))
        else:
            self.plot(path)

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, map(str, (self.table(), self.probabilities()))))
