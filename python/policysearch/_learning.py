"""What all that learns shares: budgets, progress, callbacks, logs and checkpoints."""

import math
import time
from array import array
from collections.abc import Callable
from typing import Any, SupportsIndex

from . import _core
from ._arguments import whole
from ._evaluation import warn_of_cap
from ._files import PathLike
from ._history import History
from ._loggers import Logbook, Logs
from ._progress import progress_bar

type Callback = Callable[[Any, dict[str, float]], object]

_REPORT_SECONDS = 0.2


def _duration(name: str, seconds: float | None) -> float:
    if seconds is not None and not seconds >= 0:
        raise ValueError(f"{name} must be at least 0, but is {seconds}.")
    return math.inf if seconds is None else seconds


class Learning:
    _default_steps: int

    @property
    def steps(self) -> int:
        raise NotImplementedError

    @property
    def _names(self) -> list[str]:
        """Of the metrics. They begin with steps, episodes and return."""
        raise NotImplementedError

    @property
    def _env_id(self) -> str | None:
        return None

    @property
    def _capped_episodes(self) -> int:
        return 0

    def _snapshot(self) -> _core.Policy:
        raise NotImplementedError

    def _iterate(self, record: Callable[[list[float]], object]) -> None:
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        raise NotImplementedError

    def learn(
        self,
        steps: SupportsIndex | float | None = None,
        *,
        iterations: SupportsIndex | None = None,
        seconds: float | None = None,
        until: float | None = None,
        callback: Callback | None = None,
        progress: bool | None = None,
        log: Logs | None = None,
        checkpoint: PathLike | None = None,
        checkpoint_seconds: float = 30,
    ) -> History:
        """Goes on learning, in whole iterations, and returns the metrics of this call.

        Args:
            steps: Stop after this many more environment steps. With no limit of any kind, it is the
                preset's or the algorithm's default budget.
            iterations: Stop after this many iterations.
            seconds: Stop after this long.
            until: Stop when the mean return of the latest 100 training episodes reaches this.
            callback: Called as callback(agent, metrics) after each iteration. False stops learning.
            progress: False hides the progress bar. It never shows without a terminal.
            log: Where each iteration's metrics go: a CSV file, a Logger, or a list of those.
            checkpoint: A file to save to now and then, and at the end, whatever ends learning.
            checkpoint_seconds: The time between those saves.
        """
        if steps is None and iterations is None and seconds is None and until is None:
            steps = self._default_steps
        limits = (
            math.inf if steps is None else whole("steps", steps, 0),
            math.inf if iterations is None else whole("iterations", iterations, 0),
            _duration("seconds", seconds),
        )
        if until is not None and math.isnan(until):
            raise ValueError("until must be a return to reach, but is NaN.")
        if callback is not None and not callable(callback):
            raise TypeError(
                f"callback must be a function of (agent, metrics), but is {callback!r}."
            )
        save_every = _duration("checkpoint_seconds", checkpoint_seconds)
        logbook = Logbook(log)
        values = array("d")
        first_step, first_capped = self.steps, self._capped_episodes

        def write(*, save: bool) -> None:
            try:  # the log first, so that it is never behind the checkpoint
                logbook.catch_up(self._names, values)
            finally:
                if save and checkpoint is not None:
                    self.save(checkpoint)

        write(save=True)  # a path that cannot be written fails before learning does
        title = f"{type(self).__name__} {self._env_id or ''}"
        started = reported = saved = time.monotonic()
        count, stop = 0, min(limits) == 0
        try:
            with progress_bar(title, progress) as report:
                while not stop:
                    before = len(values)
                    self._iterate(values.extend)
                    row = values[before:]
                    total_steps, mean_return = int(row[0]), row[2]
                    count, now = count + 1, time.monotonic()
                    share = max(
                        (total_steps - first_step) / limits[0],
                        count / limits[1],
                        (now - started) / limits[2],
                    )
                    stop = share >= 1 or (until is not None and mean_return >= until)
                    if callback is not None:
                        stop |= callback(self, dict(zip(self._names, row, strict=True))) is False
                    save = now - saved >= save_every and not stop
                    if stop or save or now - reported >= _REPORT_SECONDS:
                        report(min(share, 1) if share > 0 else None, total_steps, mean_return)
                        write(save=save)
                        reported = time.monotonic()
                        saved = reported if save else saved
        finally:
            write(save=True)
        warn_of_cap(self._capped_episodes - first_capped)
        return History(self._names, values)
