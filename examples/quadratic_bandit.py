"""Stochastic against deterministic actor-critic on quadratic bandits (Silver et al. 2014).

Writes bandit.png. Each method gets the best of the same settings, and is scored by the cost of
its mean action, as the median over seeds.
"""

import argparse
import itertools

import numpy as np
from matplotlib.figure import Figure

import policysearch as ps

TASKS = {10: "QuadraticBandit-v0", 25: "QuadraticBandit25-v0", 50: "QuadraticBandit50-v0"}
METHODS = {"Stochastic (ActorCritic)": ps.ActorCritic, "Deterministic (COPDAC)": ps.COPDAC}
OPTIONS = {"policy": "linear", "critic": "linear", "num_envs": 1, "warmup_steps": 100}
GRID = {
    "learning_rate": (3e-4, 1e-3, 3e-3),
    "critic_learning_rate": (0.01, 0.03, 0.1),
    "initial_std": (0.005, 0.02, 0.1),
}


def costs(algorithm, task, checks, **options):
    agent, results = algorithm(task, iteration_steps=100, **OPTIONS, **options), []
    for steps in checks:
        agent.learn(max(steps - agent.steps, 0), progress=False)
        results.append(-ps.evaluate(agent.policy, task, 1).mean)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=10_000)
    args = parser.parse_args()
    checks = np.unique(np.geomspace(100, args.steps, 25).round(-2).astype(int))

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for axes, (size, name) in zip(figure.subplots(1, 3, sharey=True), TASKS.items(), strict=True):
        for label, algorithm in METHODS.items():
            curves = []
            for setting in itertools.product(*GRID.values()):
                options = dict(zip(GRID, setting, strict=True), decay_steps=args.steps)
                runs = [
                    costs(algorithm, f"policysearch/{name}", checks, seed=seed, **options)
                    for seed in range(args.seeds)
                ]
                curves.append(np.median(runs, axis=0))
            best = min(curves, key=lambda curve: curve[-1])
            axes.loglog(checks, best, label=label)
            print(f"{size} actions, {label}: {best[-1]:.2g}")
        axes.set(title=f"{size} actions", xlabel="Steps")
    figure.axes[0].set_ylabel("Cost of the mean action")
    figure.axes[0].legend(frameon=False)
    figure.savefig("bandit.png", dpi=100)


if __name__ == "__main__":
    main()
