"""`policysearch plot`."""

import argparse
from pathlib import Path

from .._history import History
from .._plots import plot_curves
from .common import Result, RunFolder


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="run folders, their files, or CSV logs")
    add("--out", type=Path, metavar="FILE", help="a PNG, SVG or PDF (curve.png beside one run)")


def _log_of(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"There is no {path}. Give a run folder or a CSV log.")
    if path.is_file() and path.suffix.lower() != ".safetensors":
        return path
    log = RunFolder(path if path.is_dir() else path.parent).metrics
    if not log.is_file():
        raise ValueError(
            f"There is no {log}, so {path} has no curve. Give a folder that `train` wrote."
        )
    return log


def run(arguments: argparse.Namespace) -> Result:
    """Draw the learning curves of runs."""
    logs = [_log_of(path) for path in arguments.paths]
    in_runs = {log: log == RunFolder(log.parent).metrics for log in logs}
    histories = {str(log.parent if in_runs[log] else log): History.read_csv(log) for log in logs}
    if arguments.out is not None:
        out = arguments.out
    elif len(histories) > 1:
        out = Path("curves.png")
    else:
        out = RunFolder(logs[0].parent).curve if in_runs[logs[0]] else logs[0].with_suffix(".png")
    plot_curves(histories, out, next(iter(histories)) if len(histories) == 1 else "")
    rows = sum(len(history["steps"]) for history in histories.values())
    return Result({"out": str(out), "iterations": rows}, str(out))
