"""Returns over several seeds. bench/scores.py has the longer runs."""

import gymnasium
import numpy as np
import pytest

import policysearch as ps


def scores(algorithm, task, steps, seeds=3, **options):
    results = []
    for seed in range(seeds):
        agent = algorithm(task, seed=seed, threads=1, **options)
        agent.learn(steps)
        results.append(ps.evaluate(agent.policy, task).mean)
    return results


@pytest.mark.parametrize(
    ("task", "goal"), [("Pendulum-v1", -200), ("CartPole-v1", 475), ("Acrobot-v1", -100)]
)
def test_ppo_solves_the_classic_tasks_by_default(task, goal):
    for seed in range(2):
        agent = ps.PPO(task, seed=seed, threads=1)
        agent.learn(250_000)
        assert ps.evaluate(agent.policy, gymnasium.make(task), 30).mean >= goal


@pytest.mark.parametrize(
    ("task", "preset", "goal"),
    [("Pendulum-v1", "pendulum", -200), ("CartPole-v1", "cartpole", 475)],
)
def test_presets_solve_their_tasks(task, preset, goal):
    assert min(scores(ps.PPO, task, None, 5, preset=preset)) >= goal


@pytest.mark.parametrize(
    ("algorithm", "steps"),
    [
        (ps.REINFORCE, 1e6),
        (ps.A2C, 1e6),
        (ps.ENAC, 1e6),
        (ps.ActorCritic, 4e5),
        (ps.ReplayActorCritic, 3e5),
        (ps.NPG, 1e5),
    ],
)
def test_cartpole_is_solved_by_default(algorithm, steps):
    assert np.median(scores(algorithm, "CartPole-v1", steps)) >= 475


@pytest.mark.parametrize(
    ("algorithm", "steps"), [(ps.TRPO, 15e4), (ps.DDPG, 9000), (ps.TD3, 9000), (ps.SAC, 7000)]
)
def test_pendulum_is_solved_by_default(algorithm, steps):
    assert np.median(scores(algorithm, "Pendulum-v1", steps)) >= -200


@pytest.mark.parametrize("algorithm", [ps.COPDAC, ps.PPO])
def test_presets_solve_both_continuous_mountain_cars(algorithm):
    assert (
        np.median(
            scores(algorithm, "MountainCarContinuous-v0", None, preset="mountaincar-continuous")
        )
        >= 90
    )
    env = ps.make("policysearch/MountainCar-v0")
    agent = algorithm(env.spec.id, preset="mountaincar-minimum-time")
    agent.learn()
    for start, by_the_rule in ((-0.6, 139), (-0.5, 128), (-0.4, 120)):  # pushing the way it moves
        env.reset()
        env.state = observation = [start, 0]
        for _ in range(by_the_rule):
            observation, _, arrived, *_ = env.step(agent.policy(observation))
            if arrived:
                break
        assert arrived


def test_copdac_finds_the_bandits_optimum():
    for seed in range(3):
        agent = ps.COPDAC("policysearch/QuadraticBandit-v0", seed=seed)
        agent.learn(300_000)
        np.testing.assert_allclose(agent.policy([0]), 4, atol=1)
        assert ps.evaluate(agent.policy, agent.policy.env_id, 1).mean > -0.5  # from -88


@pytest.mark.parametrize(("kind", "rate"), [("linear", 0.01), ("rbf", 0.03), ("tiles", 0.03)])
def test_every_kind_of_policy_learns(kind, rate):
    options = {"policy": kind, "learning_rate": rate, "critic_learning_rate": rate}
    assert np.median(scores(ps.PPO, "CartPole-v1", 150_000, **options)) >= 400


def test_reinforce_finds_the_corridors_best_mixture():
    for seed in range(3):
        agent = ps.REINFORCE("policysearch/ShortCorridor-v0", seed=seed, gamma=1)
        agent.learn(1_000_000)
        p = agent.policy.probabilities(0)[1]
        assert -2 * (2 - p) / (p * (1 - p)) > -11.8
