"""`policysearch check`."""

import argparse
import warnings

from .._check import EnvironmentWarning, check
from .common import ENV_HELP, Result, count


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env", metavar="ENV", help=ENV_HELP)
    parser.add_argument("--steps", type=count, default=2000, metavar="N", help="to try (2000)")


def run(arguments: argparse.Namespace) -> Result:
    """Say what is wrong with an environment, and how to mend it."""
    warnings.simplefilter("ignore", EnvironmentWarning)
    doubts = check(arguments.env, steps=arguments.steps)
    return Result({"doubts": doubts}, "\n".join(doubts) or "Nothing is wrong with it.")
