"""Runs the kernels' tests on the installed package, at each level that this processor has."""

import os
import subprocess
import sys
from pathlib import Path

from policysearch import _cpu

TESTS = Path(__file__).parents[1] / "tests"
KERNELS = ["function", "policy", "estimate", "control", "model", "env/test_native.py"]
KERNELS += ["files/test_saved.py"]  # a file from one level must open on any

levels = _cpu.BUILT_FOR.split(",")
for level in levels[: levels.index(_cpu.BEST_HERE) + 1]:
    print("Testing", level, flush=True)
    command = [sys.executable, "-m", "pytest", "-q", *sys.argv[1:], *(TESTS / k for k in KERNELS)]
    subprocess.run(command, env=os.environ | {"POLICYSEARCH_ISA": level}, check=True)
