"""From a PID controller and its log to a better policy, on a plant in C: see plant.c."""

import numpy as np

import policysearch as ps

plant = ps.System.from_library("libplant.so")


def pd(observation):
    position, velocity = observation
    return [2 * (1 - position) - 1.5 * velocity]


shown = ps.record(pd, plant, episodes=30, noise=0.2)
rows = np.column_stack([shown.episode, shown.observations, shown.actions])
np.savetxt("log.csv", rows, delimiter=",", header="Run, Position [m], Speed [m/s], Force [N]")

log = ps.read_episodes("log.csv", ["position", "speed"], ["force"], episode="run")
blank = ps.Policy(plant.observation_space, plant.action_space)
clone = blank.fit(log.observations, log.actions)
agent = ps.PPO(plant, policy=clone, gamma=0.95)
agent.learn(steps=300_000)

scores = [ps.evaluate(policy, plant).mean for policy in (blank, clone, agent.policy)]
print("Blank {:.1f}, clone {:.1f}, after PPO {:.1f}".format(*scores))
assert scores == sorted(scores)
