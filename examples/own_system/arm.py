"""A MuJoCo model of your own: an arm with PD joints reaches for a new target each episode."""

from pathlib import Path

import numpy as np
from gymnasium.spaces import Box

import policysearch as ps


def reset(data, noise):
    data.qpos[:] = 0.3 * noise[:2]
    data.mocap_pos[0, ::2] += 0.08 * noise[2:]


def observe(data, observation):
    observation[:2] = data.qpos
    observation[2:4] = data.qvel
    observation[4:] = data.mocap_pos[0, ::2]


def reward(data, action):
    miss = data.site_xpos[0] - data.mocap_pos[0]
    return -np.sqrt(np.sum(miss**2)) - 1e-3 * np.sum(data.qvel**2)


arm = ps.System.from_mujoco(
    Path(__file__).with_name("arm.xml"),
    reward,
    reset=reset,
    observe=observe,
    observation_space=Box(-np.inf, np.inf, (6,), np.float64),
    noise_size=4,
    frame_skip=4,
    max_steps=50,
    pd_gains=(10, 1),
)

if __name__ == "__main__":
    agent = ps.PPO(arm, gamma=0.95, initial_std=0.2)
    print("Before:", before := ps.evaluate(agent.policy, arm))
    agent.learn(steps=400_000)
    print("After: ", after := ps.evaluate(agent.policy, arm))
    assert after.mean > before.mean / 3
    ps.render(agent.policy, arm, "arm.gif")
