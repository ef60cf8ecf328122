"""Guided and unguided learning on the quadrotor, against environment steps. Writes guided.png."""

import argparse

import numpy as np
from matplotlib.figure import Figure

import policysearch as ps

TASK = "policysearch/Quadrotor-v0"
BUDGETS = {ps.GPS: 30_000, ps.MDGPS: 30_000, ps.PPO: 6_000_000}


def curve(algorithm, budget, seed):
    """The cost of the policy on new starts and masses, at steps that grow geometrically."""
    agent, points = algorithm(TASK, seed=seed), []
    while agent.steps < budget:
        history = agent.learn(max(1, agent.steps // 4), progress=False)
        points.append((agent.steps, -ps.evaluate(agent.policy, TASK).mean))
    model_steps = history.get("model_steps", [0])[-1]
    print(f"{agent}: cost {points[-1][1]:.1f}, with {model_steps:,.0f} steps in a model")
    return points


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--share", type=float, default=1, help="of the usual budgets")
    args = parser.parse_args()
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for algorithm, budget in BUDGETS.items():
        curves = np.array(
            [curve(algorithm, args.share * budget, seed) for seed in range(args.seeds)]
        )
        steps, costs = curves[0, :, 0], curves[:, :, 1]
        axes.loglog(steps, np.median(costs, axis=0), label=algorithm.__name__)
        axes.fill_between(steps, costs.min(axis=0), costs.max(axis=0), alpha=0.2)
    axes.set(xlabel="Environment steps", ylabel="Mean cost of an episode")
    axes.legend(frameon=False, title=f"Median and range of {args.seeds} seeds")
    figure.savefig("guided.png", dpi=100)


if __name__ == "__main__":
    main()
