"""Options, for every algorithm."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import policysearch as ps
from support import Subject, bits, box


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hiden": [9]}, "Did you mean 'hidden'"),
        ({"tilings": 2000}, "tilings must be a whole number from 1 to 1024, but is 2000"),
        ({"gamma": 1.5}, "gamma must be a number from 0 to 1, but is 1.5"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"gamma": "high"}, "but is 'high'"),
        ({"num_envs": 2.5}, "whole number"),
        ({"num_envs": True}, "whole number"),
        ({"num_envs": 10**30}, "whole number"),
        ({"hidden": (64, 0)}, "hidden must be a list"),
        ({"hidden": 64}, "hidden must be a list"),
        ({"policy": "cnn"}, "one of linear, rbf, (tiles, )?mlp"),
        ({"normalize": object()}, "cannot be"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"preset": "pendullum"}, "Did you mean 'pendulum'"),
        ({"observation_space": box(1)}, "either an environment"),
        ({"policy": ps.Policy(box(1), box(1))}, "starting policy"),
    ],
)
def test_a_bad_option_is_explained(algorithm, options, message):
    for name in options.keys() & {"gamma", "tilings"} - algorithm.options:
        message = f"has no option '{name}'"
    with pytest.raises((ValueError, TypeError), match=message):
        algorithm(algorithm.task, **options)


def small_values(option):
    name, kind, _, _, choices, _ = option
    by_kind = {
        "bool": st.booleans(),
        "choice": st.sampled_from(choices or [None]),
        "sizes": st.lists(st.integers(1, 20), max_size=3),
        "int": st.integers(1, 5),
        "float": st.sampled_from([1e-6, 0.01, 1.0]),
    }
    narrower = {
        "population": st.integers(2, 9),
        "population_growth": st.just(1.5),
        "context_size": st.just(0),
        "max_std": st.sampled_from([1.0, 3.0]),
        "angles": st.lists(st.integers(0, 2), unique=True),
    }
    return name, narrower.get(name, by_kind[kind])


@pytest.mark.parametrize("algorithm", list(map(Subject, ps.algorithms)), ids=list(ps.algorithms))
@settings(max_examples=10)
@given(data=st.data())
def test_any_options_learn_and_resume(algorithm, data, tmp_path_factory):
    strategies = dict(map(small_values, algorithm.cls._algorithm.describe_options()))
    options = data.draw(st.fixed_dictionaries({}, optional=strategies))
    try:
        agent = algorithm(algorithm.task, **options)
    except ValueError as error:
        assume("is limited to" not in str(error))  # a stated limit of size
        assume("has no exact moments" not in str(error))
        raise
    path = tmp_path_factory.mktemp("any") / "run.safetensors"
    try:
        agent.learn(iterations=1, checkpoint=path)
        agent.learn(iterations=1)
    except ps.NumericalError:
        assert (
            max(agent.options.get(x) or 0 for x in ("learning_rate", "critic_learning_rate")) == 1
            or agent.options.get("optimizer") == "sgd"
        )
    else:
        resumed = ps.load(path)
        resumed.learn(iterations=1)
        assert bits(resumed) == bits(agent)
    assert np.isfinite(agent.policy.parameters).all()
