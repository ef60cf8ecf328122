import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import policysearch as ps
from support import Scripted, box, randomized

CORRIDOR = "policysearch/ShortCorridor-v0"


def short_or_long():
    """Half of its episodes last one step, and half last 41."""
    return Scripted(
        spaces.Discrete(2),
        length=41,
        observe=lambda env: env.observation if env.time else int(env.np_random.integers(2)),
        terminated=lambda env: env.observation == 0,
    )


@pytest.mark.parametrize("mode", AutoresetMode)
def test_short_episodes_are_not_favoured(mode):
    envs = SyncVectorEnv([short_or_long] * 150, autoreset_mode=mode)
    result = ps.evaluate(ps.Policy(spaces.Discrete(2), box(1)), envs, 400)
    assert result.returns.shape == (400,)
    np.testing.assert_array_equal(result.returns, result.lengths)
    np.testing.assert_array_equal(result.terminated, result.lengths == 1)
    assert result.mean == pytest.approx(21, abs=4)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("make", [str, lambda task: lambda: ps.make(task)])
def test_an_episode_depends_only_on_the_seed_and_its_number(make, deterministic):
    policy = randomized(ps.PPO("Pendulum-v1").policy)

    def returns(episodes, **arguments):
        return ps.evaluate(
            policy, make("Pendulum-v1"), episodes, deterministic=deterministic, **arguments
        ).returns

    np.testing.assert_array_equal(returns(70, threads=7)[:5], returns(5, threads=1))
    assert not set(returns(5, seed=1)) & set(returns(70))


def test_an_endless_episode_stops_at_the_cap_and_says_so():
    policy = ps.Policy(spaces.Discrete(1), spaces.Discrete(2), "linear").with_parameters(
        [0, 0, 50, 0]
    )
    with pytest.warns(RuntimeWarning, match="3 episode.*100,000 steps"):
        result = ps.evaluate(policy, CORRIDOR, 3)
    assert result.lengths.tolist() == [100_000] * 3
    assert not result.terminated.any()
    assert ps.evaluate(policy, CORRIDOR, 3, max_steps=12).mean == -12
    with pytest.warns(RuntimeWarning, match="100,000 steps"):
        assert (
            ps.REINFORCE(CORRIDOR, policy=policy, episodes_per_update=1).learn(iterations=1)[
                "return"
            ]
            == -1e5
        )
    assert ps.REINFORCE(CORRIDOR, policy=policy, max_steps=9).learn(iterations=1)["return"] == -9


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("CartPole-v1", "observation space of the policy has 3 values"),
        (Scripted(box(3), box(1, -5, 5)), r"action space of the policy has 1 value in \[-2, 2\]"),
        (Scripted(spaces.Dict(angle=box(3)), box(1, -2, 2)), "keys"),
    ],
)
def test_a_policy_on_the_wrong_environment_is_refused(env, message):
    with pytest.raises(ValueError, match=message):
        ps.evaluate(ps.PPO("Pendulum-v1").policy, env)


def test_a_collector_runs_on_between_calls():
    policy = ps.PPO("Pendulum-v1").policy
    whole = ps.Collector("Pendulum-v1", 35, threads=1).collect(policy, 250)
    collector = ps.Collector("Pendulum-v1", 35, threads=2)
    parts = [collector.collect(policy, steps) for steps in (100, 150)]
    for name, values in vars(whole).items():
        np.testing.assert_array_equal(np.concatenate([getattr(x, name) for x in parts]), values)
    assert np.flatnonzero(whole.truncated.all(axis=1)).tolist() == [199]
    assert np.abs(whole.actions).max() > 2  # before clipping
