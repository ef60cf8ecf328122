import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper

import policysearch as ps
from support import (
    Scripted,
    box,
    nested,
    randomized,
    vector,
)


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
