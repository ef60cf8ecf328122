import functools

import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import MODEL_BASED, SEARCHES, bits, box


def swing_up(observation):
    """Pumps energy, and then holds the top by PD control."""
    cosine, sine, speed = observation
    if cosine > 0.85:
        return -10 * np.arctan2(sine, cosine) - 2 * speed
    return 0.5 * (15 - 0.5 * speed**2 - 15 * cosine) * np.sign(speed)


def balance(observation):
    return int(observation @ [0.3, 0.8, 8, 1.5] > 0)


@functools.cache
def clone(task, kind):
    env = ps.make(task)
    shown = ps.record(balance if task == "CartPole-v1" else swing_up, env, 40, noise=0.3)
    blank = ps.Policy(env.observation_space, env.action_space, kind, hidden=(24, 24))
    return blank.fit(shown.observations, shown.actions)


def test_a_linear_fit_finds_a_controllers_gains_whatever_the_units():
    random, gains = np.random.default_rng(0), np.array([[2e-3, 30], [-4e3, 1e6], [0.5, -200]])
    seen = random.normal([1e5, 0, 3], [100, 1e-4, 1], (500, 3))
    limits = np.array([2, 4000])
    actions = ((seen - [1e5, 0, 3]) @ gains).clip(-limits / 2, limits)
    space = spaces.Box(-limits / 2, limits, dtype=float)
    blank = ps.Policy(box(3, -np.inf, np.inf, float), space, "linear")
    assert 0.05 < np.mean(actions == -limits / 2) < 0.5
    assert (abs(blank.fit(seen, actions)(seen) - actions) / limits).max() < 2e-3
    assert abs(blank(seen[0]) - actions[0]).max() > 1


@pytest.mark.parametrize("kind", ["mlp", "rbf", "tiles"])
def test_each_kind_fits_numbers_and_choices(kind):
    seen = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    wave = 3 + np.sin(3 * seen[:, :1]) * seen[:, 1:]
    policy = ps.Policy(box(2), box(1, 1, 5), kind, hidden=(16, 16)).fit(seen, wave, steps=3000)
    assert np.std(policy(seen) - wave) < 0.04
    assert np.std(policy.sample(seen, seed=0) - policy(seen)) == pytest.approx(0.2, rel=0.1)
    labels = np.digitize(wave[:, 0], [2.8, 3.2]) - 1
    chooser = ps.Policy(box(2), spaces.Discrete(3, start=-1), kind, hidden=(16, 16))
    assert np.mean(chooser.fit(seen, labels, steps=3000)(seen) == labels) > 0.95


def test_bad_lessons_are_refused():
    policy = ps.Policy(box(2), box(1))
    for arguments, options, text in [
        ((np.zeros((3, 2)), np.zeros((2, 1))), {}, "3 observations"),
        ((np.zeros((0, 2)), np.zeros((0, 1))), {}, "at least one"),
        ((np.zeros((1, 2)), [[np.nan]]), {}, "action"),
        ((np.zeros((1, 2)), [[0]]), {"std": 0}, "std"),
    ]:
        with pytest.raises(ValueError, match=text):
            policy.fit(*arguments, **options)


def test_a_record_resets_its_controller_and_keeps_the_undisturbed_action():
    class Counter:
        def reset(self):
            self.steps = 0

        def __call__(self, observation):
            self.steps += 1
            return self.steps

    calm, shaken = (ps.record(Counter(), "Pendulum-v1", 2, noise=n, max_steps=3) for n in (0, 1))
    assert [each.actions.tolist() for each in shaken] == [[[1], [2], [2]]] * 2
    assert np.all(calm.observations[1] != shaken.observations[1])


def test_every_learner_goes_on_from_a_clone_without_destroying_it(algorithm):
    discrete = not algorithm.suits(box(1))
    task = "CartPole-v1" if discrete else "Pendulum-v1"
    start = clone(task, "tiles" if discrete else "mlp")
    small = {"hidden": (32, 32), "batch_size": 32} if "tau" in algorithm.options else {}
    agent = algorithm.cls(task, policy=start, **small)
    # It must get past the point where the policy is free to move.
    steps = 1.2 * agent.options.get("ease_steps", 0) or agent._default_steps / 20
    if algorithm.name in MODEL_BASED:
        steps = agent.options["warmup_steps"]
    scores = [ps.evaluate(start, task).mean]
    for share in np.linspace(0.1, 1, 10):
        if agent.steps < share * steps:
            agent.learn(round(share * steps) - agent.steps)
            scores.append(ps.evaluate(agent.policy, task).mean)
    assert scores[0] > (490 if discrete else -180)
    assert min(scores) > (400 if discrete else -300)  # a blank policy scores 10 or -1200
    assert algorithm.name in MODEL_BASED + SEARCHES or np.any(
        agent.policy.parameters != start.parameters
    )


@pytest.mark.parametrize("name", ["a2c", "sac", "sarsa"])
def test_an_eased_start_resumes_to_the_same_bits(name, tmp_path):
    task, kind = ("CartPole-v1", "tiles") if name == "sarsa" else ("Pendulum-v1", "mlp")
    options = {"policy": clone(task, kind), "ease_steps": 3000}
    whole, broken = (ps.algorithms[name](task, **options) for _ in range(2))
    for _ in range(3):
        whole.learn(1000)
        broken.learn(1000)
        broken.save(tmp_path / "agent")
        broken = ps.load(tmp_path / "agent")
    assert bits(broken) == bits(whole)
