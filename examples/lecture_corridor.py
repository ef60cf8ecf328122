"""The short corridor (Sutton and Barto 2018, chapter 13): exact values, and REINFORCE at work.

Writes corridor.png. The learning curves are means over many seeds, of one update for each episode.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import policysearch as ps

TASK = "policysearch/ShortCorridor-v0"
EPISODES = 1000
BEST = 2 - np.sqrt(2)


def exact_value(right):
    """The three cells are distinct states here, but the policy treats them alike."""
    transitions = np.zeros((3, 2, 3))
    for cell, action, following in [(0, 0, 0), (0, 1, 1), (1, 0, 2), (1, 1, 0), (2, 0, 1)]:
        transitions[cell, action, following] = 1
    mdp = ps.tabular.MDP(transitions, -np.ones((3, 2)), start=[1, 0, 0])
    return mdp.values([[1 - right, right]] * 3, gamma=1)[0]


def learning_curve(seeds, **options):
    """The mean return of each episode, from a table that goes right one time in twenty."""
    env = ps.make(TASK)
    table = ps.Policy(env.observation_space, env.action_space, "tiles")
    options |= {"policy": table.with_parameters(np.log([0.95, 0.05])), "gamma": 1, "threads": 1}
    options |= {"optimizer": "sgd", "episodes_per_update": 1, "decay_steps": 0, "max_steps": 1000}
    steps = [
        ps.REINFORCE(TASK, seed=seed, **options).learn(iterations=EPISODES, progress=False)["steps"]
        for seed in range(seeds)
    ]
    return -np.diff(steps, prepend=0).mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = parser.parse_args().seeds

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    value, rates, baselines = figure.subplots(1, 3, sharey=True)
    chances = np.linspace(0.03, 0.98, 200)
    value.plot(chances, [exact_value(right) for right in chances])
    for right, side in ((0.05, "left"), (BEST, "center"), (0.95, "right")):
        point = right, exact_value(right)
        value.plot(*point, "ko", markersize=4)
        label = f"  {point[1]:.2f} at {right:.3g}  "
        value.annotate(label, point, (0, 5), textcoords="offset points", ha=side)
    value.set(title="Exact value of the start", xlabel="Probability of going right")
    value.set(ylabel="Return", ylim=(-100, 0))

    def draw(axes, label, **options):
        curve = learning_curve(seeds, **options)
        axes.plot(curve, linewidth=0.7, label=label)
        early, late = curve[100:200].mean(), curve[-100:].mean()
        print(f"{label}: {early:.1f} in episodes 100 to 200, {late:.1f} in the last 100")

    for power in (-12, -13, -14):
        draw(rates, f"step size 2^{power}", baseline="none", learning_rate=2.0**power)
    draw(baselines, "learned baseline, 2^-9", learning_rate=2**-9, critic_learning_rate=2**-2)
    draw(baselines, "no baseline, 2^-13", baseline="none", learning_rate=2**-13)
    for axes, title in (
        (rates, "REINFORCE at three step sizes"),
        (baselines, "With and without a baseline"),
    ):
        axes.axhline(exact_value(BEST), color="grey", linestyle="--", linewidth=0.8)
        axes.set(title=title, xlabel=f"Episode (mean of {seeds} seeds)")
        axes.legend(loc="lower right", frameon=False)
    figure.savefig("corridor.png", dpi=100)


if __name__ == "__main__":
    main()
