import traceback

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

import policysearch as ps
from support import (
    BOUNDED_ONLY,
    GUIDED,
    MODEL_BASED,
    SEARCHES,
    Scripted,
    bits,
    box,
    randomized,
    uneven,
)


def vector(mode, wrapped, kind=SyncVectorEnv, actions=None):
    envs = kind([lambda: uneven(actions)] * 3, autoreset_mode=mode)
    return VectorWrapper(envs) if wrapped else envs


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_autoreset_mode_gives_the_same_transitions(mode, wrapped):
    policy = randomized(ps.Policy(box(2), box(1)))
    batch = ps.Collector(vector(mode, wrapped)).collect(policy, 40)
    expected = ps.Collector(vector(AutoresetMode.SAME_STEP, False)).collect(policy, 40)
    for name, values in vars(expected).items():
        np.testing.assert_array_equal(getattr(batch, name), values, name)
    assert batch.terminated.any()
    assert batch.truncated.any()
    follows = (batch.next_observations[:-3] == batch.observations[3:]).all(axis=1)
    np.testing.assert_array_equal(follows, ~batch.done[:-1].ravel())


def test_every_autoreset_mode_learns_the_same_bits(algorithm):
    kinds = [(mode, SyncVectorEnv) for mode in AutoresetMode]
    kinds.append((AutoresetMode.NEXT_STEP, AsyncVectorEnv))
    options = {"rollout_steps": 50} if "rollout_steps" in algorithm.options else {}
    agents = [
        algorithm(vector(mode, False, kind, algorithm.actions), **options) for mode, kind in kinds
    ]
    for agent in agents:
        agent.learn(iterations=1)
    assert len({agent.policy.parameters.tobytes() for agent in agents}) == 1


def test_filler_steps_are_not_counted_or_learned_from():
    class LoudFiller(VectorWrapper):
        ended = np.zeros(3, bool)

        def step(self, actions):
            observations, rewards, terminated, truncated, info = self.env.step(actions)
            rewards[self.ended] = np.nan
            self.ended = terminated | truncated
            return observations, rewards, terminated, truncated, info

    envs = LoudFiller(vector(AutoresetMode.NEXT_STEP, False))
    agent = ps.PPO(envs, rollout_steps=50)
    agent.learn(iterations=3)
    assert agent.steps == sum(env.total for env in envs.unwrapped.envs)
    assert agent._core.state().tensors["policy.normalizer.count"] == agent.steps


@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make_vec("CartPole-v1", 8), lambda: ps.make_vec("CartPole-v1", 8)]
)
def test_vector_environments_that_are_not_lists_learn(make):
    agent = ps.PPO(make())
    agent.learn(40_000)
    assert ps.evaluate(agent.policy, make(), 20).mean > 300


def test_a_reused_array_is_like_fresh_ones(algorithm):
    shared = np.zeros(2, np.float32)

    def in_place(env):
        shared[:] = env.draw()
        return shared

    agents = [
        algorithm(algorithm.scripted(reward=lambda env: np.sum(env.action), **script))
        for script in ({}, {"observe": in_place})
    ]
    for agent in agents:
        agent.learn(iterations=2)
    assert bits(agents[0]) == bits(agents[1])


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
    agent = algorithm(
        env, **({"rollout_steps": 50} if "rollout_steps" in algorithm.options else {})
    )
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
    agent.learn(2_500 if algorithm.name in BOUNDED_ONLY else 20_000)
    assert agent.policy([-1, 0, 1]).ravel().round().tolist() == [1, 0, -1]


def nested(order):
    parts = {
        "joint": box(2),
        "mode": spaces.Tuple([spaces.Discrete(3, start=2), spaces.Dict(on=spaces.MultiBinary(2))]),
        "grid": spaces.MultiDiscrete([[2, 3], [2, 2]]),
    }
    return spaces.Dict([(key, parts[key]) for key in order])


@pytest.mark.parametrize("algorithm", [ps.PPO, ps.ReplayActorCritic, ps.QLearning])
def test_nested_observations_in_any_order_of_keys(algorithm):
    space = nested(["joint", "mode", "grid"])
    space.seed(0)
    drawn = [space.sample() for _ in range(50)]
    script = {
        "terminated": lambda env: True,
        "observe": lambda env: drawn[env.np_random.integers(50)],
        "reward": lambda env: env.action == env.observation["mode"][0] % 2,
    }
    agent = algorithm(Scripted(space, spaces.Discrete(2), **script))
    agent.learn(12_000)
    other = Scripted(nested(["grid", "mode", "joint"]), spaces.Discrete(2), **script)
    assert ps.evaluate(agent.policy, other, 50).mean == 1
    observation = space.sample()
    assert agent.policy(observation) == agent.policy(dict(reversed(observation.items())))
    assert agent.observation_space == nested(["grid", "joint", "mode"])


def test_nested_observations_in_batches():
    space = nested(["joint", "mode", "grid"])
    policy = randomized(ps.Policy(space, box(1)))
    for mode in AutoresetMode:
        envs = SyncVectorEnv([lambda: Scripted(nested(space.keys()))] * 2, autoreset_mode=mode)
        batch = ps.Collector(envs).collect(policy, 12)
        assert gymnasium.vector.utils.batch_space(space, 24).contains(batch.next_observations)
        log_probs = policy.log_prob(batch.observations, batch.actions)
        np.testing.assert_allclose(log_probs, batch.log_probs.ravel(), atol=1e-4)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"reward": lambda env: np.nan if env.total == 703 else 1.0}, "reward is NaN"),
        ({"reward": lambda env: -np.inf if env.total == 703 else 1.0}, "reward is infinite"),
        (
            {"observe": lambda env: np.array([0, np.nan if env.total == 703 and env.time else 1])},
            r"observation\[1\] is NaN",
        ),
    ],
)
def test_nan_from_the_environment_is_named_and_never_learned_from(
    algorithm, script, message, tmp_path
):
    one_at_a_time = algorithm.name in ("neldermead", "simulatedannealing")
    scripts = iter([script, {}, {}] if one_at_a_time else [{}, script, {}])

    def make():
        env = algorithm.scripted(**next(scripts))
        env.total = 690 if algorithm.name in MODEL_BASED else 0  # their budget is a few trials
        return env

    trials = {"episodes_per_update": 3} if algorithm.name in MODEL_BASED else {}
    agent = algorithm(make, num_envs=3, normalize=algorithm.name not in SEARCHES, **trials)
    place = f"in environment {0 if one_at_a_time else 1}, at step 3"
    with pytest.raises(ps.NumericalError, match=f"{message} {place}"):
        agent.learn()
    assert all(np.isfinite(array).all() for array in agent._core.state().tensors.values())
    agent.save(tmp_path / "run.safetensors")
    assert ps.load(tmp_path / "run.safetensors").steps == agent.steps
    assert np.isfinite(agent.learn(iterations=2)["return"]).all()


def test_the_users_exception_comes_back_with_its_traceback(algorithm):
    def faulty_sensor(env):
        return 1 / (env.total - 9)

    agent = algorithm(algorithm.scripted(reward=faulty_sensor))
    with pytest.raises(ZeroDivisionError) as caught:
        agent.learn(iterations=20)
    assert traceback.extract_tb(caught.tb)[-1].name == "faulty_sensor"
    assert len(agent.learn(iterations=1)["steps"]) == 1


def test_an_environment_that_calls_its_agent_is_refused():
    agent = ps.PPO(Scripted(reward=lambda env: agent.steps))
    with pytest.raises(RuntimeError, match="inside its own work"):
        agent.learn(iterations=1)


def test_evaluating_on_the_training_environment_starts_new_episodes():
    env = Scripted(length=7)
    agent = ps.PPO(env, rollout_steps=10)
    history = agent.learn(iterations=9, callback=lambda agent, _: ps.evaluate(agent.policy, env, 1))
    assert set(history["return"]) == {7}
    assert len(set(env.seeds)) == 10


def test_neighbouring_seeds_share_no_stream():
    def starts(env, seed):
        policy = ps.Policy(box(3, -8, 8), box(1, -2, 2))
        return {tuple(x) for x in ps.Collector(env, 8, seed=seed).collect(policy, 1).observations}

    for env in ("Pendulum-v1", lambda: gymnasium.make("Pendulum-v1")):
        assert len(starts(env, 0) | starts(env, 1) | starts(env, np.int64(0))) == 16


class OldApi(Scripted):
    def step(self, action):
        return super().step(action)[:4]


@pytest.mark.parametrize(
    ("env", "error", "message"),
    [
        ("Pendulm-v1", ValueError, "Did you mean 'Pendulum-v1'"),
        (3, TypeError, "env must be"),
        (lambda: None, TypeError, "made None"),
        (lambda same=Scripted(): same, ValueError, "same environment twice"),  # noqa: B008
        (Scripted(spaces.Text(5)), TypeError, "not a supported space"),
        (Scripted(None, spaces.Dict(a=box(1))), TypeError, "not a supported action space"),
        (Scripted(spaces.Discrete(10**9)), ValueError, "limit"),
        (Scripted(observe=lambda env: np.zeros(3)), ValueError, r"shape \(3,\).*shape \(2,\)"),
        (Scripted(spaces.Discrete(2), observe=lambda env: 2), ps.NumericalError, "from 0 to 1"),
        (Scripted(reward=lambda env: [1, 2]), ValueError, "one number"),
        (Scripted(reward=lambda env: None), ValueError, "reward must be a number"),
        (OldApi(), ValueError, "terminated, truncated"),
    ],
)
def test_a_bad_environment_is_explained(env, error, message):
    with pytest.raises(error, match=message):
        ps.PPO(env).learn(iterations=1)


def test_an_environment_object_brings_its_own_number():
    assert ps.PPO(Scripted()).options["num_envs"] == 1
    assert ps.PPO(Scripted()).options["rollout_steps"] == 4096
    assert ps.PPO(Scripted(), preset="pendulum").options["num_envs"] == 1
    with pytest.raises(ps.OptionError, match="holds 1"):
        ps.PPO(Scripted(), num_envs=4)
