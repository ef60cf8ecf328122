"""PILCO at a simulated rig: what it predicts before each trial, and what then happens."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import policysearch as ps

STEP, STEPS, ANGLE = 0.1, 25, 2
# The pole's tip, from the four observations and then the angle's sine and cosine.
TIP = [[1, 0, 0, 0, 0.5, 0], [0, 0, 0, 0, 0, 0.5]]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=7)
trials = parser.parse_args().trials

rig = ps.make("policysearch/CartPoleSwingUp-v0")
agent = ps.PILCO(
    observation_space=rig.observation_space,
    action_space=rig.action_space,
    angles=(ANGLE,),
    reward=ps.model.Saturating([0, 0, 0, 0], 0.25, TIP),
)


def run_trial(policy, number):
    observations, actions = [rig.reset(seed=number)[0]], []
    for t in range(STEPS):
        seen = observations[-1]
        actions.append(policy(seen) if number else policy.sample(seen, seed=t))
        observations.append(rig.step(actions[-1])[0])
    return np.array(observations), actions


figure, grid = plt.subplots(2, 3, figsize=(10, 5.5), sharex=True, layout="constrained")
agent.add_episode(*run_trial(agent.policy, 0))  # at random
for number, axes in zip(range(1, trials), grid.flat, strict=False):
    agent.update()
    prediction = agent.predict()
    observations, actions = run_trial(agent.policy, number)
    times = STEP * np.arange(STEPS + 1)
    mean, spread = (
        part[: STEPS + 1, ANGLE] / np.pi for part in (prediction.means, prediction.stds)
    )
    axes.fill_between(
        times, mean - 2 * spread, mean + 2 * spread, alpha=0.3, label="Predicted, ± 2σ"
    )
    axes.plot(times, observations[:, ANGLE] / np.pi, "k", label="Real")
    axes.set_title(f"After {STEP * agent.steps:g} s of experience", loc="left", fontsize=10)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    agent.add_episode(observations, actions)
grid[0, 0].legend(frameon=False)
figure.supxlabel("Time (s)", fontsize=10)
figure.supylabel("The pole's angle / π (even numbers are upright)", fontsize=10)
figure.savefig("pilco_trials.png", dpi=110)
