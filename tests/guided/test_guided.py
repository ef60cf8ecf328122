import gymnasium
import numpy as np
import pytest

import policysearch as ps
from policysearch.control import Cost, Linear, Quadratic
from support import GUIDED, Scripted, Subject, bits, box

QUADROTOR = "policysearch/Quadrotor-v0"
A, B = np.array([[1, 0.2], [0, 1]]), np.array([[0], [0.2]])
COST = Quadratic([1, 0.1], 0.1)
pytestmark = pytest.mark.parametrize("name", GUIDED)


def integrator():
    def observe(env):
        return A @ env.observation + B @ env.action if env.time else env.draw().astype(float)

    return Scripted(
        None,
        box(1, -20, 20),
        20,
        observe=observe,
        reward=lambda env: -COST(env.observation, env.action),
    )


def test_pendulum_is_solved_by_default(name):
    agents = [ps.algorithms[name]("Pendulum-v1", seed=seed, threads=1) for seed in range(3)]
    for agent in agents:
        history = agent.learn(16_000 if name == "gps" else 45_000)
    assert np.median([ps.evaluate(agent.policy, "Pendulum-v1").mean for agent in agents]) > -200
    assert np.all(np.diff(history["model_steps"]) > 0)
    assert name == "gps" or 0.1 < history["kl"].mean() <= history["kl"].max() <= 0.25


def test_the_quadrotor_is_flown_from_new_starts_with_new_masses(name):
    agent = ps.algorithms[name](QUADROTOR, threads=1)
    agent.learn(8000 if name == "gps" else 16_000)
    assert np.median(ps.evaluate(agent.policy, QUADROTOR).returns) > -30


def test_with_a_cost_and_no_model_it_nears_the_optimal_controller(name):
    undiscounted = {"gamma": 1} if name == "mdgps" else {}
    agent = ps.algorithms[name](
        integrator(),
        cost=COST,
        policy="linear",
        initial_std=0.05,
        learning_rate=0.01,
        **undiscounted,
    )
    agent.learn(iterations=25)
    gain = ps.control.lqr(A, B, [1, 0.1], 0.1).gain
    np.testing.assert_allclose((agent.policy(np.eye(2)) - agent.policy([0, 0])).T, -gain, rtol=0.15)


def test_your_own_loop_learns_and_resumes_between_episodes(name, tmp_path):
    env = integrator()
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    agent = ps.algorithms[name](**spaces, cost=COST, initial_std=0.05, supervised_steps=100)
    assert agent.update() is None
    for episode in range(80):
        policy, observations, actions = agent.policy, [env.reset(seed=episode)[0]], []
        for t in range(20):
            actions.append(policy.sample(observations[-1], seed=20 * episode + t))
            observations.append(env.step(actions[-1])[0])
        agent.add_episode(observations, actions)
        if episode % 8 == 7:
            agent.save(tmp_path / "run")
            agent = ps.load(tmp_path / "run")
            assert agent.update()["steps"] == 20 * (episode + 1)
    best = np.trace(ps.control.lqr(A, B, [1, 0.1], 0.1).cost_to_go) / 6
    assert -ps.evaluate(agent.policy, env, 200).mean < 1.3 * best
    with pytest.raises(ValueError, match="Include the observation after the last action"):
        agent.add_episode(observations[1:], actions)


def test_without_any_cost_it_refuses(name):
    with pytest.raises(ValueError, match=r"needs a cost.*Give cost="):
        ps.algorithms[name](gymnasium.make("Pendulum-v1"))
    with pytest.raises(ValueError, match=r"Q must have shape \(2, 2\)"):
        ps.algorithms[name]("Pendulum-v1", cost=Quadratic(np.eye(5), 1))


@pytest.mark.parametrize("goal", [[0, 0], [1, 0, 0]])
def test_a_quadratic_may_be_on_the_state_or_the_observation_and_is_saved(name, goal, tmp_path):
    agent = Subject(name)("Pendulum-v1", cost=Quadratic(1, 1, goal=goal))
    agent.learn(iterations=1, checkpoint=tmp_path / "run")
    resumed = ps.load(tmp_path / "run")
    for each in (agent, resumed):
        each.learn(iterations=1)
    assert bits(resumed) == bits(agent)


def test_functions_must_be_given_again(name, tmp_path):
    parts = {"cost": Cost(lambda x, u: x @ x + u @ u)}
    if name == "gps":
        parts["dynamics"] = Linear(A, B)
    Subject(name)(integrator(), **parts).learn(iterations=1, checkpoint=tmp_path / "run")
    for missing in parts:
        others = {key: part for key, part in parts.items() if key != missing}
        agent = ps.load(tmp_path / "run", integrator(), **others)
        with pytest.raises(ValueError, match=f"Give {missing}="):
            agent.learn()
    assert ps.load(tmp_path / "run", integrator(), **parts).learn(iterations=1)["steps"] == 120


@pytest.mark.parametrize(
    ("cost", "error"),
    [(lambda x, u: np.nan, ps.NumericalError), (lambda x, u: 1 // 0, ZeroDivisionError)],
)
def test_a_failing_cost_changes_nothing(name, cost, error):
    agent = Subject(name)(integrator(), cost=cost)
    before = agent.policy.parameters
    with pytest.raises(error):
        agent.learn()
    np.testing.assert_array_equal(agent.policy.parameters, before)
