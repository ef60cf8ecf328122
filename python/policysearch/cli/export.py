"""`policysearch export`."""

import argparse
from pathlib import Path

from .._loading import load_policy
from .common import Result, declare_saved, saved_file


def declare(parser: argparse.ArgumentParser) -> None:
    declare_saved(parser)
    add = parser.add_argument
    add("file", type=Path, nargs="?", metavar="FILE", help="a .h or an .onnx (policy.h beside it)")
    add("--out", type=Path, metavar="FILE", help="the same, as a flag")
    add("--name", default="policy", help="begins the header's identifiers (policy)")
    add("--note", default="", metavar="TEXT", help="goes into its first comment")


def run(arguments: argparse.Namespace) -> Result:
    """Write a saved policy as a C99 header or an ONNX model."""
    path = saved_file(arguments.path)
    out = arguments.out or arguments.file or path.with_name("policy.h")
    load_policy(path).export(out, name=arguments.name, note=arguments.note)
    return Result({"out": str(out)}, f"Wrote {out}")
