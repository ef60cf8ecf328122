"""The `policysearch` command."""

import argparse
import json
import math
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import gymnasium

from .._arguments import suggestion
from .._core import MemoryLimitError, NumericalError, __version__
from . import check, describe, evaluate, export, fit, plot, render, report, studies, train
from .common import RunFailedError

_BAD_INPUT = (ValueError, TypeError, OSError, ImportError, gymnasium.error.Error)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See `{self.prog} --help`.")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="policysearch", description="Policy search for control, on ordinary CPUs."
    )
    parser.add_argument("--version", action="version", version=f"policysearch {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, declare, run in (
        ("train", train.declare, train.run),
        ("evaluate", evaluate.declare, evaluate.run),
        ("plot", plot.declare, plot.run),
        ("compare", studies.declare_compare, studies.run_compare),
        ("tune", studies.declare_tune, studies.run_tune),
        ("report", report.declare, report.run),
        ("render", render.declare, render.run),
        ("export", export.declare, export.run),
        ("fit", fit.declare, fit.run),
        ("check", check.declare, check.run),
        ("list", describe.declare_list, describe.run_list),
        ("info", describe.declare_info, describe.run_info),
    ):
        command = commands.add_parser(
            name, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        declare(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(run=run, parser=command)
    first = arguments[0] if arguments else "--help"
    if not first.startswith("-") and first not in commands.choices:
        raise ValueError(
            f"There is no command '{first}'.{suggestion(first, commands.choices)} "
            f"The commands are {', '.join(commands.choices)}."
        )
    parsed, extra = parser.parse_known_args(arguments or [first])
    if extra:
        flag = next((word for word in extra if word.startswith("--")), extra[0]).split("=")[0]
        known = [name for name in parsed.parser._option_string_actions if "_" not in name]
        raise ValueError(
            f"There is no option '{flag}'.{suggestion(flag, known)} "
            f"See `{parsed.parser.prog} --help`."
        )
    return parsed


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {name: _finite(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _say(kind: str, message: object) -> None:
    print(f"policysearch: {kind}: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 when done, 1 for a failure while running, 2 for bad input, 130 if interrupted."""
    # A scheduler's request to stop gets the same orderly end as Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            parsed = _parse(sys.argv[1:] if arguments is None else arguments)
            result = parsed.run(parsed)
        print(json.dumps(_finite(result.values)) if parsed.json else result.text, flush=True)
    except KeyboardInterrupt as interrupt:
        _say("interrupted", interrupt.args[0] if interrupt.args else "nothing was changed.")
        return 130
    except RunFailedError as failure:
        if not isinstance(failure.__cause__, NumericalError | MemoryLimitError | OSError | None):
            traceback.print_exception(failure.__cause__)
        _say("failed", failure)
        return 1
    except BrokenPipeError:
        return 0  # whoever reads the output has seen enough
    except _BAD_INPUT as error:
        _say("error", error)
        return 2
    finally:
        signal.signal(signal.SIGTERM, previous)
    return int(result.has_failures)
