import numpy as np
import pytest

import policysearch as ps
from policysearch.model import Quadratic, Saturating
from support import box, randomized

CART_POLE, DOUBLE_PENDULUM = "policysearch/CartPoleSwingUp-v0", "policysearch/DoublePendulum-v0"
A, B = np.array([[0.9, 0.2], [-0.1, 0.8]]), np.array([[0], [0.3]])
GAUSSIAN = ["linearize", "sigma_points"]
COMBINATIONS = [("gp", "moments")] + [
    (model, prediction)
    for model in ("gp", "lwbr", "known")
    for prediction in ("pegasus", "mean", *GAUSSIAN)
]


def after_trials(task, **options):
    sizes = {"max_steps": 15, "horizon": 6, "episodes_per_update": 3}
    agent = ps.ModelBased(task, evaluations=1, restarts=0, **sizes, **options)
    agent.learn(iterations=1)
    return agent


def assert_gradient_is_central_differences(agent):
    point = np.random.default_rng(0).normal(0, 0.3, agent.policy.parameters.size)
    value, gradient = agent.predicted_return(True, parameters=point)
    assert value == pytest.approx(agent.predicted_return(parameters=point), abs=1e-9)
    differences = [
        agent.predicted_return(parameters=point + step)
        - agent.predicted_return(parameters=point - step)
        for step in 2e-5 * np.eye(point.size)
    ]
    largest = np.abs(gradient).max()
    assert largest > 1e-5
    np.testing.assert_allclose(gradient, np.array(differences) / 4e-5, atol=1e-4 * largest)


@pytest.mark.parametrize("policy", ["linear", "rbf", "mlp"])
@pytest.mark.parametrize(("model", "prediction"), COMBINATIONS)
def test_every_gradient_agrees_with_central_differences(model, prediction, policy):
    options = {"policy": policy, "basis": 5, "hidden": (4, 3), "gamma": 0.9, "particles": 19}
    reward = Saturating([0, 0, 1, 0], [2, 3, 9, np.inf], action_weights=[0.1, 0.2])
    assert_gradient_is_central_differences(
        after_trials(DOUBLE_PENDULUM, model=model, prediction=prediction, reward=reward, **options)
    )


@pytest.mark.parametrize("prediction", ["pegasus", "moments"])
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("Pendulum-v1", {}),  # a hidden state, and a reward that is code
        ("Pendulum-v1", {"reward": Quadratic([1, 0, 0], [1, 2, 0.1], action_weights=0.3)}),
        ("Pendulum-v1", {"policy": "mlp", "activation": "relu", "hidden": [5]}),
        (DOUBLE_PENDULUM, {"inducing": 20}),
        (DOUBLE_PENDULUM, {"gradient": "finite_differences"}),
    ],
)
def test_and_so_it_does_with_any_kind_of_reward(task, options, prediction):
    assert_gradient_is_central_differences(
        after_trials(task, prediction=prediction, basis=3, **options)
    )


def linear_agent(prediction, reward, gain=(-0.02, -0.05), **options):
    """Its actions stay far within their bounds, so all is linear."""
    spaces = {"observation_space": box(2, -np.inf, np.inf), "action_space": box(1, -20, 20)}
    start = ps.Policy(*spaces.values(), "linear", normalize=False).with_parameters([*gain, 0])
    agent = ps.ModelBased(
        **spaces, policy=start, prediction=prediction, reward=reward, horizon=10, **options
    )
    return agent, A + 20 * B * gain


@pytest.mark.parametrize(("model", "prediction"), COMBINATIONS)
def test_on_a_linear_system_every_prediction_is_the_closed_form(model, prediction):
    known = {"dynamics": ps.control.Linear(A, B)} if model == "known" else {"model": model}
    agent, closed = linear_agent(prediction, Quadratic([0, 0]), particles=4000, **known)
    random = np.random.default_rng(0)
    for _ in range(60):
        x, u = random.uniform(-3, 3, 2), random.uniform(-3, 3, 1)
        agent.add_episode([x, A @ x + B @ u], [u])
    mean, covariance = np.array([1, -0.5]), np.array([[0.09, 0.02], [0.02, 0.04]])
    found = agent.predict(mean, covariance)
    assert found.means.shape == found.stds.shape == (11, 2)
    for t in range(11):
        np.testing.assert_allclose(found.means[t], mean, atol=0.01)
        np.testing.assert_allclose(found.covariances[t], covariance, atol=0.005)
        mean, covariance = closed @ mean, closed @ covariance @ closed.T


@pytest.mark.parametrize("prediction", ["mean", *GAUSSIAN])
@pytest.mark.parametrize(
    ("reward", "oracle"),
    [
        (Saturating([1, 0], 0.5), lambda x, u: np.exp(-2 * ((x - [1, 0]) ** 2).sum(1)) - 1),
        (
            Saturating([0.4], 0.3, [[1, -2]], action_weights=0.2),
            lambda x, u: np.exp(-((x @ [1, -2] - 0.4) ** 2) / 0.18) - 1 - 0.1 * u**2,
        ),
        (
            Quadratic([1, 2], [3, 0.5], action_weights=4),
            lambda x, u: -((x - [1, 2]) ** 2) @ [1.5, 0.25] - 2 * u**2,
        ),
    ],
)
def test_the_predicted_return_is_that_of_monte_carlo(prediction, reward, oracle):
    dynamics = ps.control.Linear(A, B) if prediction == "mean" else lambda x, u: A @ x + B @ u
    agent, closed = linear_agent(prediction, reward, gamma=0.9, dynamics=dynamics, particles=20_000)
    agent.add_episode([[1, 1], [4, -5], [0, 0]], [[0], [0]])
    start, random = agent.predict(), np.random.default_rng(0)
    x, total = random.multivariate_normal(start.means[0], start.covariances[0], 100_000), 0
    for t in range(10):
        u, x = x @ [-0.4, -1], x @ closed.T
        total += 0.9**t * oracle(x, u).mean()
    assert agent.predicted_return() == pytest.approx(total, rel=0.003)


@pytest.mark.parametrize("kind", ["linear", "rbf", "mlp", "the user's"])
@pytest.mark.parametrize("task", [CART_POLE, "Pendulum-v1"])
def test_the_policy_that_is_predicted_is_the_one_that_acts(task, kind):
    env, dynamics = ps.make(task), ps.control.dynamics(task)
    policy = ps.Policy(env.observation_space, env.action_space, hidden=[7])
    if kind != "the user's":
        policy = after_trials(task, policy=kind).policy
    agent = after_trials(task, policy=randomized(policy, scale=0.5), model="known")
    for x in np.random.default_rng(0).normal(size=(30, dynamics.states)):
        following = agent.predict(x, np.zeros((x.size, x.size))).means[1]
        seen = x if task == CART_POLE else [np.cos(x[0]), np.sin(x[0]), x[1]]
        np.testing.assert_allclose(following, dynamics(x, agent.policy(seen)), atol=1e-3)


def test_a_tasks_own_reward_is_a_projection_of_sines_and_cosines():
    tip = [[1, 0, 0, 0, 0.5, 0], [0, 0, 0, 0, 0, 0.5]]
    rewards = None, Saturating([0, 0, 2 * np.pi, 0], 0.25, tip), Saturating([0, 0.5], 0.25, tip)
    own, *given = (after_trials(CART_POLE, reward=each).predicted_return() for each in rewards)
    np.testing.assert_allclose(given, own, rtol=1e-9)


def test_an_angle_that_a_sensor_wraps_gives_the_same_model():
    pushes, predictions = np.random.default_rng(0).uniform(-1, 1, (2, 40, 1)), []
    spaces = {"observation_space": box(1, -np.inf, np.inf), "action_space": box(1)}
    for seen in (lambda x: x, lambda x: np.mod(x + np.pi, 2 * np.pi) - np.pi):
        agent = ps.PILCO(**spaces, angles=[0], reward=Saturating([0], 1), horizon=5)
        for first, actions in zip((3.1, 3.2), pushes, strict=True):
            agent.add_episode(seen(np.cumsum([[first], *(0.4 + 0.2 * actions)], 0)), actions)
        predictions.append(agent.predict().means)
    np.testing.assert_allclose(*predictions, atol=1e-3)
    np.testing.assert_allclose(predictions[0][:, 0], 3.15 + 0.4 * np.arange(6), atol=0.05)
