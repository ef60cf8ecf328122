"""Workloads on users' own systems, and what they are measured against."""

import functools
import math
import time

import gymnasium
import numpy as np

import policysearch as ps


def pendulum():
    """Pendulum-v1, as a user would write it."""

    def reset(state, parameters, noise):
        state[0] = math.pi * math.erf(noise[0] / math.sqrt(2))
        state[1] = math.erf(noise[1] / math.sqrt(2))

    def step(state, action, parameters, noise):
        angle = (state[0] + math.pi) % (2 * math.pi) - math.pi
        cost = angle**2 + 0.1 * state[1] ** 2 + 0.001 * action[0] ** 2
        state[1] = min(max(state[1] + 0.05 * (15 * math.sin(angle) + 3 * action[0]), -8), 8)
        state[0] += 0.05 * state[1]
        return -cost, False

    def observe(state, parameters, observation):
        observation[0], observation[1] = math.cos(state[0]), math.sin(state[0])
        observation[2] = state[1]

    twin = ps.make("Pendulum-v1")
    spaces = {"observation_space": twin.observation_space, "action_space": twin.action_space}
    return ps.System(step, reset, observe, state_size=2, noise_size=2, max_steps=200, **spaces)


@functools.cache
def wide(size, discrete):
    """Many observations, for as little work as they can take."""

    def reset(state, parameters, noise):
        state[0] = noise[0]

    def step(state, action, parameters, noise):
        state[0] = 0.9 * state[0] + 0.1 * action[0]
        return -(state[0] ** 2), False

    def observe(state, parameters, observation):
        for index in range(size):
            observation[index] = state[0] * index

    spaces = {
        "observation_space": gymnasium.spaces.Box(-np.inf, np.inf, (size,)),
        "action_space": gymnasium.spaces.Discrete(2)
        if discrete
        else gymnasium.spaces.Box(-1, 1, (1,)),
    }
    return ps.System(step, reset, observe, state_size=1, noise_size=1, max_steps=200, **spaces)


def bare_mujoco(env_id, seed, seconds):
    """MuJoCo's own rollouts on two threads, replaying stretches of a young policy's episodes."""
    import mujoco.rollout

    length, agent, envs = 16, ps.PPO(env_id, seed=seed), ps.make_vec(env_id, 256)
    agent.learn(iterations=6, progress=False)
    policy, observations = agent.policy, envs.reset(seed=seed)[0]
    actions, ended = [], []
    for step in range(60 + length):
        if step == 60:
            states = envs.state
        actions.append(policy.sample(observations, seed=step))
        observations, _, terminated, *_ = envs.step(actions[-1])
        ended.append(terminated)
    whole = ~np.any(ended[-length - 1 :], axis=0)
    task = gymnasium.make(env_id).unwrapped
    starts = np.pad(states[whole], [(0, 0), (1, 0)])  # time comes first
    controls = np.repeat(np.stack(actions[-length:], 1)[whole], task.frame_skip, 1).astype(float)
    data = [mujoco.MjData(task.model) for _ in range(2)]
    with mujoco.rollout.Rollout(nthread=2) as pool:
        steps, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            pool.rollout(task.model, data, starts, controls)
            steps += length * len(starts)
    return {"rate": steps / elapsed, "unit": "steps/s"}
