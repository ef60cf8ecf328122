"""Chooses the core for this processor, before any is loaded. Each is _core in its own folder."""

import os
import sys
from pathlib import Path

from . import _cpu

_LEVELS = ("baseline", "avx2", "avx512")
NATIVE_FOLDER = Path(_cpu.__file__).parent


def choose_level(built_for: list[str], best_here: str, forced: str = "") -> str:
    usable = [level for level in built_for if level in _LEVELS[: _LEVELS.index(best_here) + 1]]
    if not usable:
        raise ImportError(
            f"This copy of policysearch was built for {built_for[0]}, but this processor has only "
            f"{best_here}. Rebuild it from its source folder: "
            f"POLICYSEARCH_ISA={best_here} pip install --force-reinstall --no-cache-dir ."
        )
    if forced in ("", "host", "all"):  # the same variable steers a build
        return usable[-1]
    if forced not in usable:
        raise ImportError(
            f"POLICYSEARCH_ISA is '{forced}', but this copy of policysearch can run only "
            f"{', '.join(usable)} on this processor. Unset it, or give one of those."
        )
    return forced


_level = choose_level(_cpu.BUILT_FOR.split(","), _cpu.BEST_HERE, os.getenv("POLICYSEARCH_ISA", ""))
sys.modules["policysearch"].__path__.append(str(NATIVE_FOLDER / "_levels" / _level))
