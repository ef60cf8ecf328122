"""The progress bar."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator

lazy from rich import progress
lazy from rich.console import Console

type Report = Callable[[float | None, int, float], None]


@contextlib.contextmanager
def progress_bar(title: str, wanted: bool | None) -> Iterator[Report]:
    """Yields a function of the share done, the steps and the return. It needs a terminal."""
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

    def report(share: float | None, steps: int, mean_return: float) -> None:
        status = f"{steps:,} steps" + (
            "" if math.isnan(mean_return) else f", return {mean_return:.5g}"
        )
        total = None if share is None else 1
        bar.update(task, total=total, completed=share or 0, status=status, refresh=True)

    with bar:
        yield report
