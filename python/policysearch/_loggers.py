"""Where the metrics of each iteration go."""

import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ._files import PathLike
from ._history import History
from ._optional import require


@runtime_checkable
class Logger(Protocol):
    """Anything with this method can be given as `log=`. It may have a `flush` method too."""

    def write(self, metrics: Mapping[str, float], /) -> object:
        """Takes the metrics of one iteration, `steps` among them."""


type Logs = PathLike | Logger | Iterable[PathLike | Logger]


class TensorBoard:
    """A logger that writes event files into a folder, with environment steps as their steps."""

    def __init__(self, folder: PathLike) -> None:
        self._library = require("tensorboardX", "A TensorBoard log")
        Path(folder).mkdir(parents=True, exist_ok=True)
        # Files are read in the order of their names, which would otherwise tell only the second.
        self._writer = self._library.event_file_writer.EventsWriter(
            str(Path(folder, "events").resolve()), f".{time.time_ns()}"
        )
        self._has_begun = False

    def write(self, metrics: Mapping[str, float], /) -> None:
        events, step = self._library.proto.event_pb2, int(metrics["steps"])
        stamp = {"step": step, "wall_time": time.time()}
        if not self._has_begun:  # hides what a killed run logged past its checkpoint
            self._has_begun = True
            start = events.SessionLog(status=events.SessionLog.START)
            self._writer.write_event(events.Event(session_log=start, **stamp))
        event = events.Event(**stamp)
        for name, value in metrics.items():
            if name != "steps" and not math.isnan(value):
                event.summary.value.add(tag=name, simple_value=value)
        self._writer.write_event(event)

    def flush(self) -> None:
        self._writer.flush()

    def __del__(self) -> None:
        if hasattr(self, "_writer"):
            self._writer.close()


class _CsvFile:
    def __init__(self, path: PathLike) -> None:
        self._path = Path(path) / "metrics.csv" if Path(path).is_dir() else Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.open("a").close()  # a path that cannot be written fails before learning does
        self._written = 0

    def catch_up(self, names: Sequence[str], values: Sequence[float]) -> None:
        if self._written == len(values):
            return
        with self._path.open("a+", encoding="utf-8", newline="") as file:
            file.seek(0)
            header = file.readline().strip()
            if header and header != History(names, []).to_csv().strip():
                raise ValueError(f"{self._path} holds a log with other columns. Give another file.")
            text = History(names, values[self._written :]).to_csv(header=not header)
            self._written = len(values)  # only now, so that Ctrl-C above loses no rows
            file.write(text)


class _Feed:
    def __init__(self, logger: Logger) -> None:
        self._logger = logger
        self._written = 0

    def catch_up(self, names: Sequence[str], values: Sequence[float]) -> None:
        while self._written < len(values):
            row = dict(zip(names, values[self._written : self._written + len(names)], strict=True))
            self._written += len(names)
            self._logger.write(row)
        getattr(self._logger, "flush", lambda: None)()


class Logbook:
    """Hands the new rows of a growing history to each of some logs."""

    def __init__(self, logs: Logs | None) -> None:
        is_many = isinstance(logs, list | tuple) and not isinstance(logs, Logger)
        given: list[Any] = [] if logs is None else list(logs) if is_many else [logs]  # type: ignore[arg-type]
        if not all(isinstance(log, Logger | str | os.PathLike) for log in given):
            raise TypeError(
                "log must be a path, an object with a method write(metrics), or a list of those, "
                f"but is {logs!r}."
            )
        self._logs = [_Feed(log) if isinstance(log, Logger) else _CsvFile(log) for log in given]

    def catch_up(self, names: Sequence[str], values: Sequence[float]) -> None:
        for log in self._logs:
            log.catch_up(names, values)
