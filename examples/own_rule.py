"""A rule of your own in Python, natural actor-critic on the building blocks, run beside PPO."""

import argparse

import numpy as np

import policysearch as ps


class NaturalActorCritic(ps.Learner):
    def __init__(self, env, *, seed=0, threads=None, kl=0.02):
        super().__init__(env, seed=seed, threads=threads)
        self.kl = kl
        self.policy = ps.Policy(self.observation_space, self.action_space, "linear", seed=seed)
        self.critic = ps.Critic(self.observation_space, hidden=(32,), seed=seed)

    def iterate(self):
        batch = self.collect(rollout_steps=128, num_envs=16)
        seen, shape = batch.observations, batch.rewards.shape
        values = self.critic(seen).reshape(shape)
        onward = self.critic(batch.next_observations).reshape(shape)
        advantages = ps.estimate.advantages(
            batch.rewards, values, onward, batch.terminated, batch.truncated
        )
        self.critic.fit(seen, (values + advantages).ravel(), epochs=3)

        weights = (advantages - advantages.mean()).ravel()
        gradient = ps.estimate.gradient(self.policy, seen, batch.actions, weights)
        fisher = ps.estimate.fisher(self.policy, seen) + 1e-5 * np.eye(len(gradient))
        direction = np.linalg.solve(fisher, gradient)
        step = np.sqrt(2 * self.kl / (gradient @ direction + 1e-12)) * direction
        self.policy = self.policy.with_parameters(self.policy.parameters + step)
        return {"value": values.mean()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    methods = {"mine": NaturalActorCritic, "ppo": ps.PPO}
    report = ps.compare(methods, "CartPole-v1", seeds=parser.parse_args().seeds, steps=81_920)
    print(report)
    report.plot("own_rule.png")
