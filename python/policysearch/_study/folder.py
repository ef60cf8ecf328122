"""A study's runs, kept in a folder if it has one. Each finished run is a file, whole or absent."""

import dataclasses
import functools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from .. import _core
from .._executors import Dispatcher
from .._files import PathLike, write_atomically
from .._progress import counting
from .fingerprints import fingerprint
from .runs import Outcome, Run


def slug(name: str) -> str:
    """Safe as part of a file's name on any system. The fingerprint after it keeps it distinct."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40].lower() or "run"


def file_stem(method: str, task: str, run: Run) -> str:
    """All seeds of a method on a task share this folder."""
    code = fingerprint([_core.__version__, run.method, run.env, run.points, run.scoring])
    return f"runs/{slug(method)}_{slug(task)}_{code}"


def read_outcome(folder: Path, key: str) -> Outcome | None:
    try:
        return Outcome(**json.loads((folder / f"{key}.json").read_text(encoding="utf-8")))
    except FileNotFoundError, ValueError, TypeError:
        return None  # a damaged one is run again


class Workshop:
    def __init__(self, out: PathLike | None, dispatcher: Dispatcher, progress: bool | None) -> None:
        self.folder = None if out is None else Path(out)
        self._dispatcher = dispatcher
        self._progress = progress

    def outcomes(self, runs: Mapping[str, Run], title: str) -> dict[str, Outcome]:
        """Runs whatever has not finished before. One that failed gets another try."""
        saved = {key: read_outcome(self.folder, key) if self.folder else None for key in runs}
        done = {key: outcome for key, outcome in saved.items() if outcome and not outcome.error}
        with counting(title, len(runs), self._progress) as report:
            report(len(done))
            for key, outcome in self._perform({k: run for k, run in runs.items() if k not in done}):
                done[key] = self._keep(key, outcome)
                report(len(done))
        return {key: done[key] for key in runs}

    def _perform(self, runs: dict[str, Run]) -> Iterator[tuple[str, Outcome]]:
        # Runs side by side waste nothing on meeting, so they share cores only if there are spare.
        spare = self._dispatcher.processes // max(len(runs), 1) if self._dispatcher.is_local else 1
        calls = {key: functools.partial(run.perform, max(spare, 1)) for key, run in runs.items()}
        for key, result in self._dispatcher.run(calls):
            yield key, result if isinstance(result, Outcome) else Outcome.failure(result)

    def _keep(self, key: str, outcome: Outcome) -> Outcome:
        record = dataclasses.asdict(outcome)
        policy = record.pop("policy")
        if self.folder is not None:
            if policy:
                write_atomically(self.folder / f"{key}.safetensors", policy)
            write_atomically(self.folder / f"{key}.json", json.dumps(record).encode())
        return Outcome(**record)
