"""Runs workloads beside their peers, and prints the ratios as a Markdown table.

Each peer is installed by uv in an environment of its own. A peer is timed on one core and on two,
and keeps its best rate; we are timed on two. Times to solve are medians over five seeds.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import limits
from policysearch._core import has_bfloat16
from workloads import WORKLOADS

HERE = Path(__file__).parent
SEEDS = range(5)
RIVALS = ("rltools", "rejax")  # which is faster depends on the processor


@dataclass(frozen=True)
class Row:
    """Peers are runners, the fastest first; `against` is a workload of our own instead."""

    target: float | None = None
    peers: tuple[str, ...] = ()
    against: str | None = None


ROWS = (
    {
        "step-cartpole": Row(5, ("rejax", "envs")),
        "step-pendulum": Row(5, ("rejax", "envs")),
        "step-acrobot": Row(5, ("rejax", "envs")),
        "ppo-wide-pendulum": Row(2, ("rltools", "rejax", "sb3")),
        "ppo-wide-cartpole": Row(4, ("rejax", "sb3")),
        "ppo-narrow": Row(2, ("rltools", "rejax", "sb3")),
        "solve-pendulum-ppo": Row(2, ("rltools",)),
        "solve-cartpole": Row(4, ("rejax",)),
        "ppo-odd-48-84": Row(0.7, against="ppo-wide-pendulum"),
        "ppo-odd-100-40": Row(0.7, against="ppo-wide-pendulum"),
        "ppo-odd-67-61": Row(0.7, against="ppo-wide-pendulum"),
        "ppo-python-cartpole": Row(0.7, against="bare-cartpole"),
        "ppo-python-pendulum": Row(0.7, against="bare-pendulum"),
        "sac-small": Row(2, ("rltools", "rejax", "sb3")),
        "td3-small": Row(2, ("rltools", "rejax", "sb3")),
        "sac-large": Row(1.5, ("rejax", "rltools", "sb3")),
        "td3-large": Row(1.5, ("rejax", "rltools", "sb3")),
        "trpo": Row(40, ("sb3",)),
        "reinforce-lqr": Row(300, ("mushroom",)),
        "enac-lqr": Row(300, ("mushroom",)),
        "fisher": Row(1, against="numpy-fisher"),
        "es-linear": Row(15, ("evosax",)),
        "es-mlp": Row(4, ("evosax",)),
        "cma-20": Row(2, ("cma",)),
        "cma-100": Row(2, ("cma",)),
        "cma-500": Row(2, ("cma",)),
        "reps-lqr": Row(300, ("mushroom",)),
        "gp-300": Row(1, ("gp",)),
        "gp-1000": Row(1, ("gp",)),
        "pilco-rollout": Row(3, ("jax",)),
        "system-ppo": Row(0.7, against="ppo-pendulum"),
        "system-ppo-wide": Row(0.7, against="ppo-wide-pendulum"),
        "mujoco-hopper": Row(0.8, against="bare-hopper"),
        "mujoco-cheetah": Row(0.8, against="bare-cheetah"),
    }
    | {name: Row(3, ("crocoddyl",)) for name in WORKLOADS if name.startswith(("ddp", "lqr"))}
    | {name: Row() for name in WORKLOADS if name.startswith("online")}
)
if has_bfloat16():
    ROWS |= {f"{name}-large-bfloat16": Row(2.5, ("rejax",)) for name in ("sac", "td3")}


def run_once(command, cores):
    done = subprocess.run(
        [str(word) for word in command],
        env=limits.FREE_BLAS,
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def measure(command, workload, core_counts, args):
    """The best result. For a time to solve, `rate` is its inverse."""
    results = []
    for cores in core_counts:
        if workload.startswith("solve"):
            runs = [run_once([*command, workload, "--seed", seed], cores) for seed in SEEDS]
            times = [run["train_s"] if run["solved"] else float("inf") for run in runs]
            median = statistics.median_low(times)
            results.append(runs[times.index(median)] | {"rate": 1 / median, "unit": "s"})
        else:
            timed = [*command, workload, "--seconds", args.seconds]
            results += [run_once(timed, cores) for _ in range(args.repeats)]
    return max(results, key=lambda result: result["rate"])


def figure(result):
    if result["unit"] == "s":
        return f"{1 / result['rate']:.3g} s" if result["rate"] else "unsolved"
    return f"{limits.number(result['rate'])} {result['unit']}"


def share_of_limit(own, row, others):
    if row.against and row.against.startswith("bare"):
        share = own["rate"] / others[0]["rate"]
    elif "bytes" in own:
        share = own["rate"] * own["bytes"] / limits.bandwidth()
    else:
        share = own["rate"] * own.get("work", 0) / limits.peak()
    return f"{share:.{0 if share > 0.02 else 1}%}" if share else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="names, or their beginnings (all)")
    parser.add_argument("--seconds", type=float, default=2, help="length of each timing")
    parser.add_argument("--repeats", type=int, default=3, help="timings of each side")
    parser.add_argument("--all-peers", action="store_true", help="also the slower peers")
    args = parser.parse_args()
    names = [name for name in ROWS if name.startswith(tuple(args.workloads or [""]))]
    if not names:
        parser.error(f"the workloads are {', '.join(ROWS)}")

    ours = [sys.executable, HERE / "workloads.py"]
    print(
        "| Workload | policysearch | Compared with | Its figure | Ratio | Target | Of its limit |"
    )
    print("| --- " * 7 + "|")
    for name in names:
        row = ROWS[name]
        own = measure(ours, name, [2], args)
        others = [measure(ours, row.against, [2], args)] if row.against else []
        for peer in (p for p in row.peers if args.all_peers or p in (*RIVALS, row.peers[0])):
            runner = [sys.executable, "-m", "uv", "run", "-q", HERE / "peers" / f"{peer}_runner.py"]
            others.append(measure(runner, name.removesuffix("-bfloat16"), [1, 2], args))
        share = share_of_limit(own, row, others)
        if not others:
            print(f"| `{name}` | {figure(own)} | | | | | {share} |", flush=True)
            continue
        best = max(others, key=lambda result: result["rate"])
        rival = f"`{row.against}`" if row.against else f"{best['peer']} {best['version']}"
        ratio = own["rate"] / best["rate"] if best["rate"] else float("inf")
        times = f"{ratio:.3g}×" if ratio < 100 else f"{ratio:,.0f}×"
        verdict = f"{row.target}×" + ("" if ratio >= row.target else ", missed")
        cells = f"`{name}`", figure(own), rival, figure(best), times, verdict, share
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
