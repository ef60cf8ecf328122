"""Whole model-based runs with default options: how many seeds succeed, and how long a run takes."""

import argparse
import statistics
import sys
import time
from pathlib import Path

import gymnasium

import policysearch as ps

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import share_balanced

CART_POLE, DOUBLE_PENDULUM = "policysearch/CartPoleSwingUp-v0", "policysearch/DoublePendulum-v0"
UPRIGHT = ps.model.Quadratic([1, 0, 0], [2, 2, 0.1])
# The task, the steps, the seeds and the options.
RUNS = {
    "cart-pole": (CART_POLE, 175, 20, {}),
    "double-pendulum": (DOUBLE_PENDULUM, 228, 6, {}),
    "pendulum": ("Pendulum-v1", 700, 5, {"reward": UPRIGHT}),
    **{
        name: (CART_POLE, 175, 10, {"prediction": name})
        for name in ("sigma_points", "linearize", "pegasus", "mean")
    },
    "lwbr": (CART_POLE, 175, 10, {"model": "lwbr"}),
}


def run(task, steps, seed, options):
    """A task that is given a reward is a black box, and is scored by Gymnasium's own."""
    black_box = "reward" in options
    start = time.perf_counter()
    algorithm = ps.ModelBased if options.keys() - {"reward"} else ps.PILCO
    agent = algorithm(gymnasium.make(task) if black_box else task, seed=seed, **options)
    agent.learn(steps, progress=False)
    seconds = time.perf_counter() - start
    if black_box:
        score = ps.evaluate(agent.policy, gymnasium.make(task)).mean
        return score >= -200, score, seconds
    share = share_balanced(agent.policy, task)
    return share >= 0.9, share, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", choices=RUNS)
    print("| Run | Steps | Seeds that succeed | Median score | Worst | Seconds |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in parser.parse_args().runs or RUNS:
        task, steps, seeds, options = RUNS[name]
        results = [run(task, steps, seed, options) for seed in range(seeds)]
        solved, scores, seconds = zip(*results, strict=True)
        figures = statistics.median(scores), min(scores), statistics.median(seconds)
        cells = " | ".join(f"{figure:.3g}" for figure in figures)
        print(f"| {name} | {steps} | {sum(solved)} of {seeds} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
