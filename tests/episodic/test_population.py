"""The population evaluator, against plain loops over one candidate and one episode at a time."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

import policysearch as ps
from policysearch._native import TASKS
from support import SEARCHES, Inline, Scripted, bits, box

LQR = "policysearch/LinearQuadratic-v0"


def plain_return(policy, env, gamma, max_steps):
    (observation, _), controller, total = env.reset(seed=0), policy.controller(), 0
    for step in range(max_steps):
        observation, reward, terminated, truncated, _ = env.step(controller(observation))
        total += gamma**step * reward
        if terminated or truncated:
            break
    return total


@pytest.mark.parametrize("native", [True, False], ids=["lanes", "python"])
@pytest.mark.parametrize("kind", ["linear", "rbf", "tiles", "mlp", "dmp"])
def test_a_generation_equals_telling_its_returns(kind, native):
    """Every episode of this task starts alike."""
    options = {"policy": kind, "hidden": (13, 5), "basis": 3, "population": 75, "std": 0.05}
    options |= {"gamma": 0.9, "max_steps": 12, "normalize": False, "mean": 0.01, "duration": 8}
    agent, told = (
        ps.PGPE(LQR if native else lambda: ps.make(LQR), num_envs=70, **options) for _ in "12"
    )
    history = agent.learn(iterations=1)
    policies = [told.policy.with_parameters(candidate) for candidate in told.ask()]
    told.tell([plain_return(policy, ps.make(LQR), 0.9, 12) for policy in policies])
    np.testing.assert_allclose(agent.mean, told.mean, atol=2e-5)
    assert np.ptp(agent.mean) > 0.005
    assert history["steps"] == 75 * 12
    raw = np.mean([plain_return(policy, ps.make(LQR), 1, 12) for policy in policies])
    assert history["return"] == pytest.approx(raw, rel=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_every_native_task_scores_in_lanes_as_it_does_in_evaluation(task):
    env = ps.make(task)
    start = ps.Policy(env.observation_space, env.action_space, "linear")
    start = start.with_parameters(np.random.default_rng(1).normal(0, 0.03, start.parameters.size))
    agent = ps.SimulatedAnnealing(task, policy=start, episodes_per_candidate=3000, max_steps=60)
    found, expected = (
        agent.learn(iterations=1)["best_return"],
        ps.evaluate(start, task, 3000, max_steps=60),
    )
    assert found == pytest.approx(expected.mean, rel=1e-4, abs=6 * expected.std / 3000**0.5)


def test_refilling_lanes_gives_the_same_bits_on_any_number_of_threads():
    agents = [
        ps.ARS("CartPole-v1", population=301, episodes_per_candidate=3, threads=threads)
        for threads in (1, 2, 7)
    ]
    for agent in agents:
        agent.learn(iterations=5)
    assert len({bits(agent) for agent in agents}) == 1


@pytest.mark.parametrize(
    "env",
    [
        "Pendulum-v1",
        lambda: gymnasium.make("Pendulum-v1"),
        lambda: SyncVectorEnv([lambda: ps.make("Pendulum-v1")] * 3),
    ],
    ids=["lanes", "python", "vector"],
)
def test_candidates_share_their_scenarios_and_generations_do_not(env):
    agent = ps.RWR(env, std=1e-20, population=5, episodes_per_candidate=2, normalize=False)
    history = agent.learn(iterations=2)
    assert history["best_return"][0] == pytest.approx(history["return"][0], rel=1e-12)
    assert history["best_return"][1] != history["best_return"][0]


def test_an_unstable_candidate_counts_as_the_worst():
    agent = ps.CMAES(LQR, std=3, normalize=False)
    agent.learn(iterations=150)
    assert ps.evaluate(agent.policy, LQR, 1).mean > -140  # the best is -133.9


def test_an_episode_that_never_ends_is_cut_with_a_warning():
    with pytest.warns(RuntimeWarning, match="did not end"):
        history = ps.CMAES("policysearch/ShortCorridor-v0", population=2).learn(iterations=1)
    assert history["steps"] == 200_000


def test_cmaes_keeps_a_clipped_policys_weights_from_growing_without_end():
    task, scores = "policysearch/Unicycle-v0", []
    for seed in range(3):
        agent = ps.CMAES(task, seed=seed)
        agent.learn()
        assert agent.std.max() <= 1.1 * agent.options["std"]
        scores.append(ps.evaluate(agent.policy, task).mean)
    assert np.median(scores) > -2500  # the best linear policy has about -1750
    assert ps.CMAES(task, std=0.01).options["max_std"] is None


@pytest.mark.parametrize("episodes", [1, 21])
@pytest.mark.parametrize("kind", ["mlp", "rbf", "tiles", "dmp"])
@pytest.mark.parametrize("env", ["Pendulum-v1", lambda: ps.make("Pendulum-v1")])
def test_a_lone_candidate_scores_the_bits_that_it_does_in_a_crowd(kind, env, episodes):
    options = {"policy": kind, "hidden": (13, 9), "population": 8, "max_steps": 30, "duration": 30}
    options |= {"episodes_per_candidate": episodes} | ({"basis": 70} if kind == "dmp" else {})
    crowd, alone = (ps.PGPE(env, executor=each, **options) for each in (None, Inline()))
    np.testing.assert_array_equal(*(x.learn(iterations=3)["return"] for x in (crowd, alone)))
    assert crowd.mean.size > 64


def test_ars_keeps_standardising_all_observations():
    env = Scripted(box(1, -np.inf, np.inf, float), observe=lambda env: np.array([env.total]))
    for algorithm, grows in ((ps.ARS, True), (ps.PGPE, False)):
        agent = algorithm(env)
        agent.learn(iterations=3)
        assert (agent._core.state().tensors["policy.normalizer.count"] == agent.steps) == grows
    agent = ps.ARS("Pendulum-v1", std=1e-20)
    agent.learn(iterations=300)
    seen = ps.Collector("Pendulum-v1", 300).collect(
        agent.policy.with_parameters([0, 0, 0, 0, -30]), 200
    )
    np.testing.assert_allclose(
        1 / agent._core.state().tensors["policy.normalizer.scale"],
        seen.observations.std(axis=0),
        rtol=0.15,
    )


@pytest.mark.parametrize("name", SEARCHES)
def test_cartpole_is_solved_by_default(name):
    scores = []
    for seed in range(5):
        agent = ps.algorithms[name]("CartPole-v1", seed=seed, threads=1)
        agent.learn(3_000_000)
        scores.append(ps.evaluate(agent.policy, "CartPole-v1").mean)
    assert np.median(scores) >= 475
