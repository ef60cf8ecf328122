"""The progress bar."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator

lazy from rich import progress
lazy from rich.console import Console

type Report = Callable[[float | None, int, float], None]


@contextlib.contextmanager
def _bar(title: str, wanted: bool | None) -> Iterator[Callable[[float | None, str], None]]:
    """Yields a function of the share done and some words. It needs a terminal."""
    if wanted is False or sys.stderr is None or not sys.stderr.isatty():
        yield lambda *_: None
        return
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[status]}"),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        console=Console(stderr=True),
        auto_refresh=False,  # a drawing thread would compete with the workers
    )
    task = bar.add_task(title, total=None, status="")

    def show(share: float | None, status: str) -> None:
        total = None if share is None else 1
        bar.update(task, total=total, completed=share or 0, status=status, refresh=True)

    with bar:
        yield show


@contextlib.contextmanager
def progress_bar(title: str, wanted: bool | None) -> Iterator[Report]:
    """Yields a function of the share done, the steps and the return."""

    def report(share: float | None, steps: int, mean_return: float) -> None:
        earned = "" if math.isnan(mean_return) else f", return {mean_return:.5g}"
        show(share, f"{steps:,} steps{earned}")

    with _bar(title, wanted) as show:
        yield report


@contextlib.contextmanager
def counting(title: str, total: int, wanted: bool | None) -> Iterator[Callable[[int], None]]:
    """Yields a function of the number of runs that are done."""
    with _bar(title, wanted) as show:
        yield lambda done: show(done / max(total, 1), f"{done} of {total} runs")
