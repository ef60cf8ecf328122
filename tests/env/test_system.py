import functools
import math
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from scipy import stats

import policysearch as ps
from policysearch.cli import main
from support import bits, box

PLANT = Path(__file__).parents[2] / "examples" / "own_system" / "plant.c"
SOUND, RAISES, OVERRUNS, HIDDEN_NAN, NAN_REWARD, BAD_RESET, BAD_SENSOR = range(7)


def wrapped(angle):
    return (angle + math.pi) % (2 * math.pi) - math.pi


def reset(state, parameters, noise):
    if parameters[1] == BAD_RESET:
        raise KeyError("no start")
    state[0], state[1] = 2 * noise[0], 0.5 * noise[1]


def step(state, action, parameters, noise):
    """Gymnasium's pendulum, with a fault to choose."""
    mass, fault, wind = parameters
    cost = wrapped(state[0]) ** 2 + 0.1 * state[1] ** 2 + 0.001 * action[0] ** 2
    push = 15 * math.sin(state[0]) + 3 / mass * action[0] + wind * noise[0]
    state[1] = min(max(state[1] + 0.05 * push, -8), 8)
    state[0] += 0.05 * state[1]
    if fault == RAISES and state[1] > 1:
        raise ValueError("too fast")
    if fault == OVERRUNS:
        state[int(fault)] = 0
    if fault == HIDDEN_NAN:
        state[0] = 1 / (mass - mass)
    return (math.nan if fault == NAN_REWARD else -cost), False


def observe(state, parameters, observation):
    if parameters[1] == BAD_SENSOR:
        observation[3] = 0
    angle = state[0] if math.isfinite(state[0]) else 0
    observation[0], observation[1], observation[2] = math.cos(angle), math.sin(angle), state[1]


@functools.cache
def pendulum():
    return ps.System(
        step,
        reset,
        observe,
        state_size=2,
        noise_size=2,
        observation_space=box(3, -8, 8),
        action_space=box(1, -2, 2),
        max_steps=200,
        parameters={"mass": 1, "fault": SOUND, "wind": 0},
        angles=[0],
    )


@functools.cache
def library(folder, *changes):
    """The example's plant, with some of its text changed."""
    text = PLANT.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path = folder / f"lib{abs(hash(changes))}.so"
    command = ["cc", "-shared", "-fPIC", f"-I{ps.get_include()}", "-xc", "-", "-o", path]
    subprocess.run(command, input=text, text=True, check=True)
    return path


@pytest.fixture
def build(tmp_path_factory):
    return functools.partial(library, tmp_path_factory.getbasetemp())


DISCRETE = (".noise_size = 1,", ".noise_size = 1, .discrete_actions = 1,")


def test_a_system_is_a_gymnasium_environment_that_steps_as_written():
    ours, theirs = ps.make(pendulum()), gymnasium.make("Pendulum-v1")
    with pytest.warns(UserWarning, match="symmetric and normalized"):
        check_env(ours)
    assert ps.check(pendulum()) == []
    ours.reset(seed=0)
    theirs.reset()
    theirs.unwrapped.state = ours.state
    for action in np.random.default_rng(0).uniform(-3, 3, (200, 1)):
        got, wanted = ours.step(action), theirs.step(action)
        np.testing.assert_allclose(np.append(*got[:2]), np.append(*wanted[:2]), atol=1e-6)
        assert got[2:4] == wanted[2:4]
    assert got[3]


def test_noise_is_normal_and_parameters_are_uniform_and_last_an_episode():
    def show(state, action, parameters, noise):
        state[:3], state[3:] = noise, parameters
        return 0.0

    def begin(state, parameters, noise):
        state[:3], state[3:] = noise, parameters

    ranges = {"mass": (2, 3), "gravity": 9.81}
    system = ps.System(
        show, begin, state_size=5, noise_size=3, action_space=box(1), max_steps=2, parameters=ranges
    )
    envs = ps.make_vec(system, 3001)
    seen = [envs.reset(seed=0)[0], *(envs.step(np.zeros((3001, 1)))[0] for _ in range(3))]
    noise, masses = np.hstack([rows[:, :3] for rows in seen]), np.array(seen)[..., 3]
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.001
    assert stats.kstest(masses[0], "uniform", (2, 1)).pvalue > 0.001
    assert np.all(masses[:3] == masses[0])
    assert np.all(np.array(seen)[..., 4] == 9.81)
    independent = np.corrcoef([*noise.T, masses[0], masses[3]])
    assert abs(independent - np.eye(14)).max() < 0.07

    heavy = system.with_parameters(mass=7)
    assert ps.make(heavy).reset()[0][3] == 7
    assert (heavy.parameters, system.parameters) == ({"mass": 7, "gravity": 9.81}, ranges)
    with pytest.raises(ValueError, match="Did you mean 'mass'"):
        system.with_parameters(mas=1)
    for value in ((3, 2), math.nan, "heavy", (1, 2, 3)):
        with pytest.raises(ValueError, match="'mass'"):
            system.with_parameters(mass=value)


def test_every_algorithm_repeats_on_any_threads_and_resumes(algorithm, build, tmp_path):
    system = ps.System.from_library(build(*[DISCRETE] * (not algorithm.suits(box(1)))))
    options = {"num_envs": 35} if algorithm.name in ("ppo", "pgpe") else {}
    whole, broken = (algorithm(system, threads=threads, **options) for threads in (1, 7))
    whole.learn(iterations=2)
    broken.learn(iterations=1)
    broken.save(tmp_path / "agent")
    resumed = ps.load(tmp_path / "agent", system, threads=2)
    resumed.learn(iterations=1)
    assert bits(resumed) == bits(whole)


@pytest.mark.parametrize(("algorithm", "steps"), [(ps.PPO, 300_000), (ps.GPS, 5000)])
def test_it_is_learned_through_changing_masses(algorithm, steps):
    system = pendulum().with_parameters(mass=(0.9, 1.1), wind=0.5)
    scores = []
    for seed in range(3):
        agent = algorithm(system, seed=seed)
        agent.learn(steps)
        scores.append(ps.evaluate(agent.policy, system).mean)
    assert np.median(scores) > -230


def test_planning_has_no_noise_and_takes_the_middle_of_each_range():
    system = pendulum().with_parameters(mass=(0.5, 1.5), wind=3)
    plans = [
        ps.control.ddp(task, ps.control.reward_cost(task), [0.25, 0], horizon=10, limits=(-2, 2))
        for task in (system, "Pendulum-v1")
    ]
    assert plans[0].converged
    assert plans[0].cost == pytest.approx(plans[1].cost, rel=1e-8)
    np.testing.assert_allclose(plans[0].controls, plans[1].controls, atol=1e-3)


@pytest.mark.parametrize(
    ("fault", "kind", "text"),
    [
        (RAISES, ValueError, "too fast"),
        (OVERRUNS, IndexError, "index 2 is out of bounds"),
        (HIDDEN_NAN, ps.NumericalError, r"state\[0\] is infinite.* environment \d+, at step 1 "),
        (NAN_REWARD, ps.NumericalError, r"reward is NaN in environment \d+, at step 1 "),
        (BAD_RESET, KeyError, "no start"),
        (BAD_SENSOR, IndexError, "index 3 is out of bounds"),
    ],
)
@pytest.mark.parametrize("cls", [ps.PPO, ps.SAC, ps.CMAES])
def test_a_fault_is_named_and_the_agent_survives(cls, fault, kind, text, tmp_path, capfd):
    agent = cls(pendulum().with_parameters(fault=fault))
    before = agent.policy.parameters
    with pytest.raises(kind, match=text) as caught:
        agent.learn(iterations=1)
    assert kind is ps.NumericalError or caught.traceback[-1].path == Path(__file__)
    np.testing.assert_array_equal(agent.policy.parameters, before)
    agent.save(tmp_path / "agent")
    assert ps.load(tmp_path / "agent", pendulum()).learn(iterations=1)["steps"][0] > 0
    assert capfd.readouterr() == ("", "")


def opens_a_file(state, parameters, noise):
    Path("start.txt").read_text()


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"reset": lambda state: None}, r"reset\(state, parameters, noise\), but"),
        ({"reset": lambda state, parameters, noise: noise}, r"state\[:\] = "),
        ({"reset": opens_a_file}, "Numba cannot compile reset"),
        ({"reset": "start"}, "plain function"),
        ({"step": lambda state, action, parameters, noise: (state, 1.0)}, "reward, terminated"),
        ({"observe": observe}, "give observation_space"),
        ({"observation_space": spaces.Tuple([box(2)])}, "one array"),
        ({"state_size": 10**12}, "at most"),
        ({"angles": [2]}, "at most 1"),
    ],
)
def test_a_bad_definition_says_what_to_change(changes, text):
    given = {"step": step, "reset": lambda state, parameters, noise: None, "state_size": 2}
    with pytest.raises((TypeError, ValueError), match=text):
        ps.System(action_space=box(1), **given | changes)


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(ImportError, match="pip install numba"):
        ps.System(step, reset, state_size=2, action_space=box(1))


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ((".version = POLICYSEARCH_SYSTEM_VERSION", ".version = 2"), "version 2 .* version 1"),
        (("policysearch_system(void)", "other(void)"), "does not export policysearch_system"),
        (("return &system", "return 0"), "returned NULL"),
        ((".step = step,", ""), "step is NULL"),
        ((".action_low = low,", ""), "action_low .* NULL"),
        ((".state_size = 2", ".state_size = -2"), "state_size must be"),
        ((".noise_size = 1", ".noise_size = -1"), "noise_size must be"),
        (("0.8, 1.2", "1.2, 0.8"), "'mass' has the range"),
    ],
)
def test_a_bad_library_is_refused_by_name(build, change, text):
    with pytest.raises(ValueError, match=f"{re.escape(str(build(change)))}.*{text}"):
        ps.System.from_library(build(change))


def test_a_library_that_was_rebuilt_is_loaded_anew(build, tmp_path):
    limits = []
    for changes in ([], [(".max_steps = 50", ".max_steps = 7")]):
        (tmp_path / "plant.so").unlink(missing_ok=True)
        build(*changes).copy(tmp_path / "plant.so")
        limits.append(ps.System.from_library(tmp_path / "plant.so").max_steps)
    assert limits == [50, 7]


def test_what_is_no_library_or_fails_later_is_named(build, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        ps.System.from_library(tmp_path / "missing.so")
    with pytest.raises(OSError, match="-shared"):
        ps.System.from_library(PLANT)
    agent = ps.PPO(ps.System.from_library(build(("state[0] += dt", "return 0; state[0] += dt"))))
    with pytest.raises(RuntimeError, match=r"step function failed at the state \["):
        agent.learn(iterations=1)
    agent.save(tmp_path / "agent")


def test_the_commands_take_a_system_in_a_file_but_only_when_told(build, tmp_path, capsys):
    source = f"import policysearch as ps\nplant = ps.System.from_library({str(build())!r})"
    (tmp_path / "own.py").write_text(source)
    task, run = f"{tmp_path}/own.py:plant", str(tmp_path / "run")
    assert main(["check", task]) == 0
    assert main(["train", task, "--steps", "5000", "--out", run]) == 0
    assert main(["evaluate", run, task]) == 0
    assert main(["evaluate", run]) == 2
    assert main(["train", task + "s"]) == 2
    assert re.search("If you trust it.*\n.*It has plant", capsys.readouterr().err)
