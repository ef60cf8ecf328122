import gymnasium
import numpy as np
import pytest

import policysearch as ps
from policysearch.model import Quadratic, Saturating
from support import MODEL_BASED, Rescaled, Scripted, Subject, bits, box, share_balanced

CART_POLE = "policysearch/CartPoleSwingUp-v0"
A, B = np.array([[1, 0.2], [0, 1]]), np.array([[0], [0.2]])
SPACES = {"observation_space": box(2, -np.inf, np.inf), "action_space": box(1, -2, 2, float)}
REWARD = Saturating([0, 0], [1, 3])
GOOD = -5  # standing still earns -17.3


def cart():
    """It starts at rest, 2 from the goal."""

    def observe(env):
        noise = 0.01 * env.draw()
        return noise + (A @ env.observation + B @ env.action if env.time else [2, 0])

    def reward(env):
        return np.exp(-np.sum(((A @ env.observation + B @ env.action) / [1, 3]) ** 2) / 2) - 1

    return Scripted(*SPACES.values(), 20, observe=observe, reward=reward)


@pytest.mark.parametrize("seed", range(2))
def test_pilco_swings_the_cart_pole_up_in_a_few_trials(seed):
    agent = ps.PILCO(CART_POLE, seed=seed, threads=1)
    agent.learn(callback=lambda agent, _: bool(share_balanced(agent.policy, CART_POLE) < 0.9))
    assert agent.steps <= 175
    assert share_balanced(agent.policy, CART_POLE) >= 0.9


@pytest.mark.parametrize(
    "choice",
    [
        {},
        {"model": "lwbr"},
        {"dynamics": ps.control.Linear(A, B)},
        *({"prediction": name} for name in ("pegasus", "mean", "linearize", "sigma_points")),
        {"optimizer": "adam", "learning_rate": 0.1},
        {"gradient": "finite_differences", "evaluations": 20},
        *(
            {"optimizer": name, "evaluations": 300}
            for name in ("nelder_mead", "simulated_annealing", "finite_differences")
        ),
        {"policy": "rbf", "basis": 8},
        {"policy": "mlp", "hidden": [6]},
    ],
    ids=lambda choice: ",".join(str(x) for x in choice.values() if isinstance(x, str)),
)
def test_each_choice_brings_a_cart_to_its_goal(choice):
    options = {"reward": REWARD, "horizon": 20, "policy": "linear", "restarts": 1} | choice
    agents = [ps.ModelBased(cart(), seed=seed, threads=1, **options) for seed in range(3)]
    for agent in agents:
        agent.learn(iterations=3)
    assert np.median([ps.evaluate(agent.policy, cart(), 5).mean for agent in agents]) > GOOD


def test_it_learns_alike_in_other_units():
    units = {"scale": 1e-2, "shift": 1e4, "action_scale": 1e6, "action_shift": 5e6}
    reward = Saturating([1e4, 1e4], [1e-2, 3e-2])
    agent = ps.PILCO(Rescaled(cart(), **units), reward=reward, horizon=20, basis=8)
    agent.learn(iterations=4)
    assert ps.evaluate(agent.policy, Rescaled(cart(), **units), 5).mean > GOOD


def trial(policy, seed, steps):
    env = cart()
    observations, actions = [env.reset(seed=seed)[0]], []
    for t in range(steps):
        actions.append(policy.sample(observations[-1], seed=100 * seed + t))
        observations.append(env.step(actions[-1])[0])
    return np.array(observations), np.array(actions)


@pytest.mark.parametrize("name", MODEL_BASED)
def test_at_a_rig_the_process_may_end_anywhere(name, tmp_path):
    def reopened(agent):
        agent.save(tmp_path / "rig")
        return ps.load(tmp_path / "rig")

    agent, unbroken = (
        ps.algorithms[name](**SPACES, reward=REWARD, horizon=20, basis=8) for _ in range(2)
    )
    assert agent.update() is None
    with pytest.raises(ValueError, match="no episode yet"):
        agent.predict()
    for number, steps in enumerate([1, 14, 3, 20, 20]):
        episode = trial(agent.policy, number, steps)
        for each in (agent, unbroken):
            each.add_episode(*episode)
        agent = reopened(agent)
        agent.predict()
        assert agent.update() == pytest.approx(unbroken.update(), nan_ok=True)
        agent = reopened(agent)
    assert bits(agent) == bits(unbroken)
    assert ps.evaluate(agent.policy, cart(), 5).mean > GOOD
    assert np.abs(trial(agent.policy, 9, 20)[0] - agent.predict().means).max() < 0.4
    x, u = np.array([1, -0.5]), np.array([0.3])
    np.testing.assert_allclose(agent.fit_model().predict([*x, *u])[0], A @ x + B @ u - x, atol=0.02)
    assert agent.update()["episodes"] == 5  # with nothing new, it climbs on


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda x, u: (x[1:], u), "5 observations and 5 actions"),
        (lambda x, u: (x[:1], u[:0]), "at least one action"),
        (lambda x, u: (np.where(x == x[3, 1], np.nan, x), u), r"In row 3, observation\[1\] is NaN"),
        (lambda x, u: (x, np.vstack([u[:4], [np.inf]])), "In row 4, action is infinite"),
        (lambda x, u: (x * 1e200, u), "below 1e100, but row 0, column 0"),
        (lambda x, u: (x[:, :1], u), "shape"),
    ],
)
def test_a_bad_episode_is_refused_whole(spoil, complaint):
    agent = ps.PILCO(**SPACES, reward=REWARD)
    before = bits(agent)
    with pytest.raises(ValueError, match=complaint):
        agent.add_episode(*spoil(*trial(agent.policy, 0, 5)))
    assert bits(agent) == before


@pytest.mark.parametrize("optimizer", ["lbfgs", "adam", "nelder_mead", "finite_differences"])
@pytest.mark.parametrize(
    ("fault", "error"), [(lambda: np.nan, ps.NumericalError), (lambda: 1 // 0, ZeroDivisionError)]
)
def test_a_failed_update_keeps_the_policy_and_every_episode(optimizer, fault, error, tmp_path):
    offsets = [lambda: 0]
    options = {"horizon": 3, "evaluations": 3, "policy": "linear", "optimizer": optimizer}
    agent = ps.ModelBased(
        **SPACES, reward=REWARD, dynamics=lambda x, u: A @ x + B @ u + offsets[-1](), **options
    )
    agent.add_episode(*trial(agent.policy, 0, 5))
    agent.update()
    agent.add_episode(*trial(agent.policy, 1, 5))
    before = bits(agent)
    offsets.append(fault)
    with pytest.raises(error):
        agent.update()
    assert bits(agent) == before
    agent.save(tmp_path / "rig")
    with pytest.raises(ValueError, match="Give dynamics="):
        ps.load(tmp_path / "rig").update()
    assert ps.load(tmp_path / "rig", dynamics=ps.control.Linear(A, B)).update()["steps"] == 10


def test_a_reward_given_with_a_checkpoint_takes_the_saved_ones_place(tmp_path):
    agent = Subject("pilco")(cart())
    agent.learn(iterations=2, checkpoint=tmp_path / "run")
    assert ps.load(tmp_path / "run").predicted_return() == agent.predicted_return() > -8
    assert ps.load(tmp_path / "run", reward=Quadratic([100, 0])).predicted_return() < -1e4


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(ps.PPO, {}), (ps.TRPO, {}), (ps.PGPE, {"std": 0.01, "population": 4})],
)
def test_other_learners_go_on_from_its_policy(algorithm, options):
    agent = ps.PILCO(cart(), reward=REWARD, horizon=20, basis=8)
    agent.learn(iterations=3)
    other = algorithm(cart, policy=agent.policy, **options)
    other.learn(iterations=1)
    assert not np.array_equal(other.policy.parameters, agent.policy.parameters)
    assert ps.evaluate(other.policy, cart(), 5).mean > ps.evaluate(agent.policy, cart(), 5).mean - 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"model": "lwbr", "prediction": "moments"}, "'moments' needs model='gp': model='lwbr'"),
        ({"model": "known"}, "model='known' needs the dynamics"),
        ({"model": "gp", "dynamics": ps.control.Linear(A, B)}, "takes no dynamics"),
        ({"dynamics": ps.control.Linear(1, 1)}, "must be for 2 states"),
        ({"inducing": 2001}, "limited to 2,000 points"),
        ({"reward": None}, "needs a reward.*Give reward="),
        ({"reward": lambda x, u: 0}, "reward must be a ps.model.Saturating"),
        ({"reward": Saturating([0], 1)}, "goal must be an observation of 2"),
        ({"reward": Saturating([0, 0], [1, 2, 3])}, "one width or 2"),
        ({"reward": Saturating([0], 1, [[1, 2, 3]])}, "projection has 3 columns"),
        ({"angles": [2]}, "from 0 to 1"),
        ({"policy": ps.Policy(*SPACES.values(), "tiles")}, "cannot start from a policy on a grid"),
    ],
)
def test_what_does_not_go_together_is_refused_by_name(options, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        ps.ModelBased(**SPACES, **{"reward": REWARD} | options)


def test_a_black_box_needs_a_reward_and_pilco_learns_its_model():
    with pytest.raises(ValueError, match="Give reward="):
        ps.PILCO(gymnasium.make("Pendulum-v1"))
    with pytest.raises(ValueError, match="Use ModelBased"):
        ps.PILCO(**SPACES, reward=REWARD, dynamics=ps.control.Linear(A, B))
