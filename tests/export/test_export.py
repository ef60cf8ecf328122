import ctypes
import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from gymnasium import spaces
from hypothesis import example, given, settings
from hypothesis import strategies as st

import policysearch as ps
from policysearch._spaces import unflatten
from policysearch.cli import main
from support import Rescaled, Subject, box, randomized

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion"]
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
RUNTIME = Path(__file__).parents[2] / "build" / "onnxruntime" / "bin" / "python"
NESTED = spaces.Dict(
    {
        "arm": spaces.Tuple([box(2), spaces.Discrete(3, start=-1)]),
        "*/ lamps": spaces.MultiBinary(2),
    }
)
UNEVEN = spaces.Box(np.array([2, -1e-3, -1e6]), np.array([10.1, 1e-3, 1e6]), dtype=float)


def made(observations, actions, kind, **options):
    return randomized(ps.Policy(observations, actions, kind, **options))


def learned(algorithm, env, scale=None, **options):
    agent = algorithm(env, **options)
    agent.learn(iterations=1)
    return agent.policy if scale is None else randomized(agent.policy, scale=scale)


def from_algorithm(name):
    algorithm = Subject(name)
    return learned(algorithm, algorithm.task, 0.1)


def bounded(kind):
    options = {"policy": kind, "hidden": (9,), "horizon": 4, "evaluations": 2, "restarts": 0}
    return learned(ps.PILCO, "policysearch/CartPoleSwingUp-v0", 0.5, **options)


def planned():
    task = "policysearch/Unicycle-v0"
    cost = ps.control.Quadratic(10, 1)
    return ps.control.ddp(task, cost, [1, -1, 0.5], horizon=20).to_policy()


POLICIES = {
    "linear": lambda: made(box(5), UNEVEN, "linear"),
    "unbounded": lambda: made(box(3), box(2, -np.inf, np.inf), "mlp", activation="relu"),
    "trained": lambda: learned(ps.PPO, "Pendulum-v1", 0.3),
    "offset": lambda: learned(ps.PPO, Rescaled(ps.make("Pendulum-v1"), shift=1e6), 0.3, epochs=1),
    "squashed": lambda: learned(ps.SAC, "Pendulum-v1", 0.2, iteration_steps=99, warmup_steps=90),
    "rbf": lambda: made(box(3, -2, 5), box(2), "rbf", basis=4),
    "rbf-nested": lambda: made(NESTED["arm"], box(1), "rbf", basis=2),
    "tiles": lambda: made(box(3, -2, 5), box(2), "tiles", basis=5, tilings=6),
    "tiles-nested": lambda: made(NESTED, spaces.Discrete(4), "tiles"),
    "table": lambda: made(spaces.Discrete(48, start=2), spaces.Discrete(4, start=-1), "tiles"),
    "greedy": lambda: learned(ps.QLearning, "MountainCar-v0", 1),
    "choices": lambda: made(NESTED, spaces.MultiDiscrete([3, 2], start=[1, -5]), "mlp"),
    "integers": lambda: made(box(2), spaces.Box(-7, 9, (2, 2), np.int32), "linear"),
    "dmp": lambda: made(box(2), UNEVEN, "dmp", duration=12),
    "plan": planned,
    **{f"bounded-{kind}": functools.partial(bounded, kind) for kind in ("linear", "rbf", "mlp")},
    **{name: functools.partial(from_algorithm, name) for name in ps.algorithms},
}


@functools.cache
def case(name):
    """A policy, observations from usual to extreme, and its actions for them in one episode."""
    policy = POLICIES[name]()
    space, design = policy._spaces.observation, policy._core.design()
    size, random = len(space.low), np.random.default_rng(0)
    centre, scale = (np.resize(design[key], size) for key in ("centre", "scale"))
    sizes = 10.0 ** np.repeat([0, 0, 0, 1, 3, 6, 12, 30, -30], 30)[:, None]
    if name == "bounded-linear":
        sizes = np.minimum(sizes, 1e6)  # beyond this, even doubles cannot place a sine
    rows = centre + sizes * random.normal(size=(len(sizes), size)) / np.where(scale > 0, scale, 1)
    rows[-2:] = np.finfo(np.float32).max * np.array([[1], [-1]]) * (name != "bounded-linear")
    for column, count in enumerate(ps._spaces.categories_of(space)):
        if count:
            rows[:, column] = space.low[column] + random.integers(count, size=len(rows))
    rows, controller = rows.astype(np.float32), policy.controller()
    actions = [controller(unflatten(space, row[None].astype(float))) for row in rows]
    return policy, rows, np.reshape(actions, (len(rows), *policy.action_space.shape))


def assert_same(policy, actions, expected):
    space = policy._spaces.action
    span = np.subtract(space.high, space.low)
    flat, wanted = actions.reshape(len(actions), -1), expected.reshape(len(actions), -1)
    assert np.all((space.low <= flat) & (flat <= space.high))
    assert np.all(wanted.std(0) > 0)
    assert np.all(abs(flat - wanted) <= 1e-5 * np.where(np.isinf(span), abs(wanted).max(), span))


def compiled(policy, folder, compiler=("cc", "-shared", "-fPIC"), **options):
    policy.export(folder / "policy.h", **options)
    name = options.get("name", "policy")
    clock = f"{name}_state state; {name}_reset(&state);" if policy._core.has_clock else ""
    (folder / "use.c").write_text(f"""#include "policy.h"
        #include "policy.h"
        int check(void) {{ return {name}_self_test(); }}
        void run(const float* seen, float* actions, int count) {{
          {clock}
          for (int i = 0; i < count; ++i)
            {name}_act({"&state," if clock else ""} seen + i * {name.upper()}_OBSERVATION_SIZE,
                       actions + i * {name.upper()}_ACTION_SIZE);
        }}\n""")
    command = [*compiler, *STRICT, "-Werror", "-O2", "use.c", "-o", "use.so", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    return str(folder / "use.so")


def run_in_c(library, rows, like):
    actions = np.zeros(like.shape, np.float32)
    library.run(*(ctypes.c_void_p(array.ctypes.data) for array in (rows, actions)), len(rows))
    return actions


@pytest.fixture(scope="module")
def onnxruntime():
    assert RUNTIME.exists(), "`make test` installs onnxruntime there"
    command = [RUNTIME, Path(__file__).with_name("run_onnx.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:

        def run(path, **inputs):
            np.savez(path.with_suffix(".npz"), **inputs)
            runner.stdin.write(f"{path}\n".encode())
            runner.stdin.flush()
            assert runner.stdout.readline() == b"done\n"
            with np.load(path.with_suffix(".npz")) as outputs:
                return list(outputs.values())

        yield run


@pytest.mark.parametrize("name", POLICIES)
def test_c_and_onnx_give_the_actions_of_python(name, onnxruntime, tmp_path):
    policy, rows, expected = case(name)
    library = ctypes.CDLL(compiled(policy, tmp_path))
    assert library.check() == 0
    assert_same(policy, run_in_c(library, rows, expected), expected)
    blind = run_in_c(library, np.full_like(rows, np.nan), expected).reshape(len(rows), -1)
    assert np.all((policy._spaces.action.low <= blind) & (blind <= policy._spaces.action.high))

    policy.export(path := tmp_path / "policy.onnx")
    onnx.checker.check_model(path, full_check=True)
    clock = {"step": np.arange(len(rows))} if policy._core.has_clock else {}
    actions, *later = onnxruntime(path, observation=rows, **clock)
    assert actions.shape == expected.shape
    assert (actions.dtype.kind == "f") == (expected.dtype.kind == "f")
    assert_same(policy, actions, expected)
    np.testing.assert_equal(later, [steps + 1 for steps in clock.values()])


def test_the_self_test_notices_a_changed_weight(tmp_path):
    policy = case("linear")[0]
    compiled(policy, tmp_path)
    text = (tmp_path / "policy.h").read_text()
    weight = f"{np.float32(policy.parameters[0])!s}f"
    assert text.count(weight) == 1
    (tmp_path / "policy.h").write_text(text.replace(weight, "0.7f"))
    subprocess.run(["cc", "-shared", "-fPIC", "use.c", "-o", "bad.so"], cwd=tmp_path, check=True)
    assert ctypes.CDLL(str(tmp_path / "bad.so")).check() > 0


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs gcc-arm-none-eabi")
@pytest.mark.parametrize("name", ["trained", "tiles", "plan"])
def test_the_header_builds_for_a_cortex_m4_with_no_heap(name, tmp_path):
    policy = case(name)[0]
    built = compiled(policy, tmp_path, ["arm-none-eabi-gcc", *CORTEX_M4, "-c"])
    needs = subprocess.check_output(["arm-none-eabi-nm", "-uj", built], text=True).split()
    soft_doubles = {need for need in needs if need.startswith("__aeabi_") and name == "plan"}
    assert set(needs) - soft_doubles <= {"tanhf", "floorf", "memset", "memcpy"}
    sizes = subprocess.check_output(["arm-none-eabi-size", built], text=True).splitlines()[1]
    flash, data, bss = map(int, sizes.split()[:3])
    assert data == bss == 0
    assert flash < 4 * policy.parameters.size + 3000


@settings(max_examples=12)
@given(st.lists(st.sampled_from(["*", "/", "\\", "\n", "\r", "?", "#error", "\0", "é", " "])))
@example(["*/ #error"])
@example(["*\\\n/\n#error\n", "*??/\n/\n#error\n", "/*", "\ud800", "**//"])
def test_a_note_stays_in_its_comment(tmp_path_factory, pieces):
    policy, folder = case("table")[0], tmp_path_factory.mktemp("note")
    compiled(policy, folder, ["cc", "-fsyntax-only"], note="".join(pieces), name="Arm_2")
    text = (folder / "policy.h").read_text()
    assert text[text.index("*/") :].startswith("*/\n#ifndef POLICYSEARCH_EXPORT_Arm_2_H")
    policy.export(folder / "policy.onnx", note="".join(pieces))


@pytest.mark.parametrize("name", ["", "2fast", "a b", "x(void);int y", "_x", "é", "x\n", None])
def test_a_name_must_be_an_identifier(name, tmp_path):
    with pytest.raises(ValueError, match="C identifier"):
        case("table")[0].export(tmp_path / "policy.h", name=name)
    assert not list(tmp_path.iterdir())


def test_an_unknown_format_and_a_missing_package_are_named(tmp_path, monkeypatch):
    policy = case("table")[0]
    with pytest.raises(ValueError, match=r"End it in \.h"):
        policy.export(tmp_path / "policy.pt")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        policy.export(tmp_path / "policy.onnx")


def test_the_command_exports_a_run_folder(tmp_path, capsys):
    case("trained")[0].save(tmp_path / "policy.safetensors")
    assert main(["export", str(tmp_path), "--name", "swing", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"out": str(tmp_path / "policy.h")}
    assert "void swing_act(const float* observation" in (tmp_path / "policy.h").read_text()
    assert main(["export", str(tmp_path), str(tmp_path / "p.onnx")]) == 0
    assert onnx.load(tmp_path / "p.onnx").graph.output[0].name == "action"
    assert main(["export", str(tmp_path), "--name", "a;b"]) == 2
