"""Observation and action spaces, for every algorithm."""

import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import GUIDED, MODEL_BASED, SEARCHES, Scripted, Subject, bits, box, randomized

ACTION_SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 4], start=[5, -2]),
    spaces.MultiDiscrete([[2, 3], [4, 1]], dtype=np.int32),
    spaces.MultiBinary(3),
    spaces.MultiBinary((2, 2)),
    box(2, 0.1, 0.3, np.float64),
    box(2, 0.1, 0.3, np.float16),
    box(2, -3, 4, np.int32),
    box(1, 0, 255, np.uint8),
    box(1, 0, 1, bool),
    box(1, np.iinfo(np.int64).min, np.iinfo(np.int64).max, np.int64),
    spaces.Box(-1, 1, (2, 3)),
    spaces.Box(-1, 1, ()),
    box(2, -np.inf, np.inf),
    box(2, 0, np.inf),
    box(2, -np.finfo("f4").max, np.finfo("f4").max),
    box(2, -np.finfo("f8").max, np.finfo("f8").max, np.float64),
    spaces.Box(np.float32([1, -1]), np.float32([1, 1])),
]


@pytest.mark.parametrize("space", ACTION_SPACES, ids=str)
def test_every_action_is_in_its_space(algorithm, space):
    env = Scripted(action_space=space, reward=lambda env: np.sum(env.action, dtype=float))
    if not algorithm.suits(space):
        with pytest.raises(ValueError, match=r"needs .*[Uu]se .*PPO"):
            algorithm(env)
        return
    agent = algorithm(env, **algorithm.known({"rollout_steps": 50}))
    agent.learn(iterations=2)  # the environment checks each action
    assert agent.action_space == space
    wild = randomized(agent.policy, scale=3)
    for observation in np.random.default_rng(0).normal(0, 5, (20, 2)):
        assert space.contains(wild(observation))
        assert space.contains(wild.sample(observation))


def test_labels_that_start_below_zero(algorithm):
    labels = spaces.Discrete(3, start=-1)
    actions = labels if algorithm.suits(labels) else box(1)
    env = Scripted(
        labels,
        actions,
        length=1,
        terminated=lambda env: True,
        reward=lambda env: -np.sum(abs(env.action + env.observation)),
    )
    if algorithm.name in GUIDED + MODEL_BASED:
        with pytest.raises(ValueError, match=r"needs continuous observations.*Use PPO"):
            algorithm(env)
        return
    agent = algorithm.cls(env, hidden=(32, 32))
    agent.learn(2_500 if algorithm.needs_bounds else 20_000)
    assert agent.policy([-1, 0, 1]).ravel().round().tolist() == [1, 0, -1]


def test_each_refuses_the_actions_that_its_method_cannot_take():
    def refusing(actions):
        return {name for name in ps.algorithms if not Subject(name).suits(actions)}

    of_values, bounded = {"montecarlocontrol", "sarsa", "qlearning"}, {"ddpg", "td3", "sac"}
    bounded |= set(MODEL_BASED)
    for space in ACTION_SPACES:
        if isinstance(space, spaces.Box):
            is_bounded = np.abs(space.high.astype(float)).max() < 1e18
            assert refusing(space) == of_values | (set() if is_bounded else bounded)
        else:
            continuous = bounded | {"copdac", *GUIDED}
            is_one_choice = isinstance(space, spaces.Discrete)
            assert refusing(space) == continuous | (set() if is_one_choice else of_values)


def test_the_order_of_keys_does_not_matter(algorithm):
    def learned(order):
        def observe(env):
            first, second = env.np_random.uniform(-1, 1, (2, 1)).astype(np.float32)
            return {key: {"a": first, "b": (second,)}[key] for key in order}

        parts = {"a": box(1), "b": spaces.Tuple([box(1)])}
        env = algorithm.scripted(
            observation_space=spaces.Dict([(key, parts[key]) for key in order]),
            observe=observe,
            reward=lambda env: float(env.observation["a"][0] * np.sum(env.action)),
        )
        agent = algorithm(env, **algorithm.known({"rollout_steps": 50}))
        agent.learn(iterations=2)
        return bits(agent)

    assert learned("ab") == learned("ba")


def test_units_do_not_matter(step_algorithm):
    """The first observation says where to aim, and the second is constant."""
    low, high = np.array([2, -1e-3, -1e6]), np.array([10, 1e-3, 1e6])
    continuous = step_algorithm.suits(box(1))
    actions = spaces.Box(low, high, dtype=float) if continuous else spaces.Discrete(5, start=-2)

    def errors(choose, aims, scale, shift):
        chosen = choose(np.column_stack([aims * scale + shift, np.full(len(aims), 5)]))
        unit = (2 * chosen - low - high) / (high - low) if continuous else chosen[:, None] / 2
        return np.mean((unit - aims[:, None] * 0.8) ** 2, axis=1)

    for scale, shift, pay in [(1, 1e6, 1e-6), (1e-5, 0, 1e9)]:
        options = {"updates_per_step": 1 / 16} if step_algorithm.needs_bounds else {}
        agent = step_algorithm.cls(
            observation_space=box(2, -np.inf, np.inf, float),
            action_space=actions,
            num_envs=16,
            hidden=(32, 32),
            **options,
        )
        random = np.random.default_rng(0)
        for _ in range(5000 if step_algorithm.name in ("npg", "trpo") else 2000):
            rewards = -pay * errors(agent.act, random.uniform(-1, 1, 16), scale, shift)
            agent.observe(rewards, np.full((16, 2), shift), True, False)
        assert (
            errors(agent.policy, np.linspace(-1, 1, 50), scale, shift).mean() < 0.05
        )  # doing nothing gives 0.22


@pytest.mark.parametrize("name", SEARCHES)
def test_units_do_not_matter_to_a_search(name):
    """Each step shows where to aim, in a float64 far from zero."""
    low, high = np.array([2, -1e-3]), np.array([10, 1e-3])

    def make():
        return Scripted(
            box(2, -np.inf, np.inf, float),
            spaces.Box(low, high, dtype=float),
            observe=lambda env: np.array([1e6 + env.np_random.uniform(-1, 1), 5]),
            reward=lambda env: (
                -1e-6
                * np.mean(
                    (
                        (2 * env.action - low - high) / (high - low)
                        - 0.8 * (env.observation[0] - 1e6)
                    )
                    ** 2
                )
            ),
        )

    agent = ps.algorithms[name](make, episodes_per_candidate=2)
    agent.learn(12_000)
    assert ps.evaluate(agent.policy, make).mean / 5e-6 > -0.05  # doing nothing gives -0.21
