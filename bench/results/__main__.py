"""Runs every algorithm on every built-in task that it suits, and tunes the two main ones.

It writes docs/results.md with its picture, and the presets named tuned-*. Finished runs are kept
in --out, so the same command resumes.
"""

import argparse
import sys
import warnings
from pathlib import Path

from page import write_page, write_presets
from plan import CONTROL, CORRIDOR, FAMILIES, TASKS, TUNED

import policysearch as ps

ROOT = Path(__file__).parents[2]


def comparisons(out):
    for family in FAMILIES:
        for task in TASKS:
            if task in family.steps and (methods := family.methods(task)):
                print(f"{family.name} on {task}", file=sys.stderr)
                report = ps.compare(
                    methods,
                    task,
                    seeds=family.seeds,
                    steps=family.steps[task],
                    evaluations=1,
                    episodes=100,
                    out=out / family.name / task,
                    # No deterministic policy leaves the corridor.
                    **({"deterministic": False, "max_steps": 1000} if task == CORRIDOR else {}),
                )
                yield from (row | {"steps": family.steps[task]} for row in report.table())


def tunings(out):
    for family, algorithm, ranges in TUNED:
        for task in CONTROL:
            print(f"tuning {algorithm} on {task}", file=sys.stderr)
            steps, folder = family.steps[task], out / f"tuned-{algorithm}" / task
            tuning = ps.tune(
                algorithm, task, trials=16, seeds=2, steps=steps, ranges=ranges, out=folder
            )
            yield task, algorithm, steps, tuning


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "results")
    out = parser.parse_args().out
    warnings.simplefilter("ignore", RuntimeWarning)  # the page counts the runs that fail
    rows, tuned = list(comparisons(out)), list(tunings(out))
    write_presets(tuned, ROOT / "python" / "policysearch" / "presets")
    write_page(rows, tuned, ROOT / "docs")


if __name__ == "__main__":
    main()
