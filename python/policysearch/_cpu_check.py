"""Refuses to load a core that was compiled for a better processor than this one."""

from . import _cpu

_LEVELS = ("baseline", "avx2", "avx512")


def require_level(built_for: str, best_here: str) -> None:
    if _LEVELS.index(built_for) > _LEVELS.index(best_here):
        raise ImportError(
            f"This copy of policysearch was built for {built_for}, but this processor has only "
            f"{best_here}. Rebuild it from its source folder: "
            f"POLICYSEARCH_ISA={best_here} pip install --force-reinstall --no-cache-dir ."
        )


require_level(_cpu.BUILT_FOR, _cpu.BEST_HERE)
