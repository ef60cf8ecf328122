"""The common interface, for every algorithm."""

import gymnasium
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import policysearch as ps
from support import Scripted, Subject, bits, box

TASK = "Pendulum-v1"


def test_any_number_of_threads_gives_the_same_bits(algorithm):
    agents = [algorithm(algorithm.task, threads=threads, num_envs=70) for threads in (1, 2, 7)]
    histories = [agent.learn(iterations=4) for agent in agents]
    assert len({bits(agent) for agent in agents}) == 1
    for name in histories[0].keys() - {"seconds"}:
        np.testing.assert_array_equal(histories[0][name], histories[2][name])


def test_splitting_by_rows_or_by_network_gives_the_same_bits():
    agents = [ps.PPO("CartPole-v1", threads=threads, batch_size=2048) for threads in (1, 2, 7)]
    for agent in agents:
        agent.learn(iterations=3)
    assert len({bits(agent) for agent in agents}) == 1


def test_two_calls_equal_one_whatever_happens_between(algorithm, tmp_path):
    whole, parts = algorithm(algorithm.task), algorithm(algorithm.task)
    whole.learn(iterations=4)

    def meddle(agent, metrics):
        assert metrics["steps"] == agent.steps
        ps.evaluate(agent.policy, algorithm.task, 3, deterministic=False)
        agent.save(tmp_path / "run.safetensors")

    parts.learn(iterations=1)
    parts.learn(iterations=2, callback=meddle)
    assert len(parts.learn(iterations=0)["return"]) == 0
    parts.learn(steps=1)
    assert bits(parts) == bits(whole)


def test_zero_is_a_seed_like_any_other(algorithm):
    def learned(**seed):
        agent = algorithm(algorithm.task, **seed)
        returns = agent.learn(iterations=2)["return"]
        return agent.policy.parameters.tobytes() + returns.tobytes()

    assert learned() == learned(seed=0) == learned(seed=np.uint8(0)) != learned(seed=1)
    assert learned(seed=2**64 - 1) != learned(seed=2**32 - 1)


def test_the_return_is_the_mean_of_the_latest_hundred_episodes():
    env = Scripted(length=10, reward=lambda env: env.total * (env.time == 10))
    history = ps.PPO(env, rollout_steps=7).learn(2000)
    assert np.isnan(history["return"][0])
    for steps, mean in zip(history["steps"][1:], history["return"][1:], strict=True):
        assert mean == np.arange(10, steps + 1, 10)[-100:].mean()


def test_each_limit_stops_learning():
    agent = ps.A2C("CartPole-v1")
    assert agent.learn(1e3)["steps"].tolist() == [256, 512, 768, 1024]
    assert agent.learn(steps=256, iterations=9)["steps"].tolist() == [1280]
    returns = agent.learn(until=100)["return"]
    assert returns[-1] >= 100 > returns[:-1].max()
    assert len(agent.learn(callback=lambda *_: False)["steps"]) == 1
    assert len(agent.learn(seconds=0.01)["steps"]) >= 1


def test_a_callback_may_learn_or_raise():
    agent = ps.A2C(TASK)
    history = agent.learn(iterations=2, callback=lambda agent, _: agent.learn(iterations=1))
    assert history["steps"].tolist() == [256, 768]
    with pytest.raises(ZeroDivisionError):
        agent.learn(callback=lambda *_: 1 / 0)
    assert agent.steps == 1280


def test_the_log_holds_the_history_and_nothing_is_printed(tmp_path, capfd):
    agent = ps.PPO(TASK)
    first, second = (
        agent.learn(iterations=2, log=tmp_path / "log.csv", progress=True) for _ in "12"
    )
    logged = ps.History.read_csv(tmp_path / "log.csv")
    assert {"kl", "entropy", "clip_fraction", "explained_variance"} < logged.keys()
    for name in logged:
        np.testing.assert_array_equal(logged[name], np.r_[first[name], second[name]])
    assert capfd.readouterr() == ("", "")
    with pytest.raises(ValueError, match="other columns"):
        ps.A2C(TASK).learn(iterations=1, log=tmp_path / "log.csv")


def test_checkpoints_come_periodically(tmp_path):
    path, saved = tmp_path / "run.safetensors", []
    agent = ps.A2C(TASK)
    agent.learn(
        iterations=3,
        checkpoint=path,
        checkpoint_seconds=0,
        callback=lambda *_: saved.append(ps.load(path).steps),
    )
    assert saved == [0, 256, 512]
    assert bits(ps.load(path)) == bits(agent)


def test_a_diverging_update_is_undone():
    agent = ps.PPO(TASK, optimizer="sgd", max_grad_norm=0, critic_learning_rate=1e12)
    before = agent.policy.parameters
    with pytest.raises(ps.NumericalError, match="Lower learning_rate"):
        agent.learn(iterations=1)
    np.testing.assert_array_equal(agent.policy.parameters, before)
    assert agent._core.state().tensors["policy.normalizer.count"] == 0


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


def test_a_rollout_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="Lower rollout_steps or num_envs"):
        ps.PPO(TASK, rollout_steps=10**9, num_envs=1000)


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


def test_a_preset_is_overridden_by_keywords(tmp_path):
    (tmp_path / "mine.toml").write_text(
        "gamma = 0.5\nsteps = 1\n[ppo]\nepochs = 2\nclip_range = 0.1\n"
    )
    agent = ps.PPO(gymnasium.make(TASK), preset=tmp_path / "mine.toml", epochs=3)
    assert [agent.options[name] for name in ("gamma", "epochs", "clip_range")] == [0.5, 3, 0.1]
    assert len(agent.learn()["steps"]) == 1
    with pytest.raises(ValueError, match="none for a2c"):
        ps.A2C(TASK, preset=tmp_path / "mine.toml")
