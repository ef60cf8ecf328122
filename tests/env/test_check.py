import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import Scripted, box


def sound(**changes):
    return Scripted(**{"reward": lambda env: float(np.sum(env.action))} | changes)


def having(**members):
    env = sound()
    vars(env).update(members)
    return env


@pytest.mark.parametrize("env", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", sound])
def test_a_sound_environment_passes(env):
    assert ps.check(env) == []


@pytest.mark.parametrize(
    ("env", "text"),
    [
        (gymnasium.Env(), r"Set self\.observation_space"),
        (sound(action_space=spaces.Text(3)), "not a supported action space"),
        (having(reset=lambda: None), r"Declare reset\(self, \*, seed"),
        (having(reset=lambda seed: np.zeros(2)), r"reset must return \(observation, info\)"),
        (having(step=lambda action: (np.zeros(2), 0, False, {})), "terminated, truncated, info"),
        (sound(observe=lambda env: np.zeros(3)), r"After reset.*shape \(3,\)"),
        (sound(observe=lambda env: [0, np.nan if env.time == 3 else 0]), r"step 3.*\[1\] is nan"),
        (sound(observation_space=spaces.Discrete(3), observe=lambda env: env.time), "is 3. Widen"),
        (sound(reward=lambda env: None), "reward is None"),
        (sound(reward=lambda env: np.ones(2)), "Return one number"),
        (sound(reward=lambda env: -np.inf), "reward is -inf"),
        (sound(terminated=lambda env: None), "Return bools"),
    ],
)
def test_a_fault_is_an_error_that_says_what_to_change(env, text):
    with pytest.raises(ValueError, match=text):
        ps.check(env)


@pytest.mark.parametrize(
    ("env", "text"),
    [
        (sound(observe=lambda env: np.random.default_rng().random(2)), "self.np_random"),
        (sound(reward=lambda env: env.observation[0]), "Actions change neither"),
        (sound(observe=lambda env: [0, env.time]), r"observation\[1\] reached 2, outside"),
        (sound(action_space=box(1, -np.inf, np.inf)), "no finite bounds"),
        (sound(length=10**9), "TimeLimit"),
        (sound(terminated=lambda env: env.time == 4), "report it as truncated"),
        ("MountainCar-v0", "nothing to learn from yet"),
    ],
)
def test_a_doubt_is_a_warning_that_says_what_to_change(env, text):
    with pytest.warns(ps.EnvironmentWarning, match=text):
        assert len(ps.check(env, steps=300)) == 1
