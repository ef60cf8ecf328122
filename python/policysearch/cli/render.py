"""`policysearch render`."""

import argparse
import os
import sys
from pathlib import Path
lazy from ctypes.util import find_library

from .common import Result, count, declare_task, load_with_task, saved_file
lazy from .._render import render


def declare(parser: argparse.ArgumentParser) -> None:
    declare_task(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="a .gif or an .mp4 (policy.gif beside it)")
    add("--seed", type=int, default=0, metavar="N", help="picks the episode (0)")
    add("--max-steps", type=count, default=1000, metavar="N", help="where to cut it (1000)")
    add("--fps", type=float, metavar="N", help="steps shown in a second (real time, or 30)")


def run(arguments: argparse.Namespace) -> Result:
    """Film one episode of a saved policy."""
    if sys.platform == "linux" and "DISPLAY" not in os.environ and find_library("OSMesa"):
        os.environ.setdefault("MUJOCO_GL", "osmesa")
    policy, env_id = load_with_task(arguments)
    out = arguments.out or saved_file(arguments.path).with_name("policy.gif")
    options = {"seed": arguments.seed, "max_steps": arguments.max_steps, "fps": arguments.fps}
    earned = render(policy, env_id, out, **options)
    return Result({"out": str(out), "return": earned}, f"Return {earned:.5g}\nWrote {out}")
