"""Evaluations that CMA-ES needs to reach a cost of 1e-8, beside pycma's: medians over seeds."""

import argparse
import statistics

import cma
import numpy as np

import policysearch as ps

PROBLEMS = {
    "sphere": (1, lambda x: np.sum(x**2, axis=1)),
    "ellipsoid": (1, lambda x: x**2 @ np.logspace(0, 6, x.shape[1])),
    "Rosenbrock": (
        0,
        lambda x: np.sum(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2, axis=1),
    ),
}


def ours(start, seed):
    search = ps.CMAES(mean=start, std=0.5, seed=seed)
    return search.ask, lambda _, costs: search.tell(-costs)


def pycma(start, seed):
    search = cma.CMAEvolutionStrategy(start, 0.5, {"seed": seed + 1, "verbose": -9})
    return search.ask, search.tell


def evaluations(ask, tell, cost):
    """A run that is caught in a local minimum counts as 60,000."""
    count = 0
    while count < 60_000:
        candidates = ask()
        costs = cost(np.asarray(candidates))
        count += len(costs)
        if costs.min() < 1e-8:
            break
        tell(candidates, costs)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=11)
    seeds = range(parser.parse_args().seeds)
    print("| Problem | policysearch | pycma | Ratio |\n| --- | --- | --- | --- |")
    for size in (5, 20):
        for name, (start, cost) in PROBLEMS.items():
            own, peer = (
                statistics.median(
                    evaluations(*make(np.full(size, start, float), seed), cost) for seed in seeds
                )
                for make in (ours, pycma)
            )
            print(
                f"| {name}, {size} dimensions | {own:,} | {peer:,} | {own / peer:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
