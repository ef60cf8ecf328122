"""Files that are changed and then sealed again, so that only their contents can give them away."""

import contextlib
import re

import numpy as np
import pytest
from safetensors.numpy import save_file

import policysearch as ps
from policysearch import _core
from samples import KINDS, checkpoint
from support import fuzz_sample

WORDS = ["", "0", "-1", "1", "7", "1e300", "nan", "1000000", "9223372036854775807", "true", "null"]
WORDS += [
    "[]",
    "{}",
    '"x"',
    "linear",
    "rbf",
    "tiles",
    "mlp",
    "dmp",
    "policy",
    "search",
    "SAC",
    "é\0",
]


def changed_tensors(array):
    if array.dtype.kind == "f":
        values = [0, -1, 0.5, 3, 1e9, -1e30, np.finfo(array.dtype).max, np.inf, np.nan]
    else:
        ends = np.iinfo(array.dtype)
        values = [0, 1, 3, 100, ends.max // 8, ends.max] + [-1, ends.min] * (ends.min < 0)
    for value in values:
        yield f"full of {value}", np.full_like(array, value)
        if array.size > 1:
            (last := array.copy()).flat[-1] = value
            yield f"ending in {value}", last
    if array.ndim:
        yield from [("empty", array[:0]), ("shorter", array[:-1]), ("of one row", array[:1])]
        yield "twice as long", np.concatenate([array, array])


def changed_texts(text):
    yield from WORDS
    for part in list(re.finditer(r'"[^"]*"|[\d.]+', text))[: 12 * (text[:1] in "[{")]:
        yield from (text[: part.start()] + word + text[part.end() :] for word in WORDS[1:14])


def forgeries(state):
    """Each has a description, and the tensors and metadata that differ."""
    for name, array in state.tensors.items():
        for how, other in changed_tensors(np.array(array)):
            yield f"{name} {how}", {name: other}, {}
    for name, text in state.metadata.items():
        yield from ((f"{name} = {other!r}", {}, {name: other}) for other in changed_texts(text))


def use(path, task):
    loaded = ps.load(path)
    if isinstance(loaded, ps.Policy):
        ps.evaluate(loaded, task, 2, deterministic=False, threads=1)
        loaded.export(path.with_suffix(".h"))
    elif task is None:
        loaded.tell(loaded.ask().sum(1))
    else:
        ps.evaluate(loaded.policy, task, 2, threads=1)
        loaded.learn(iterations=2)


def write_forged(state, tensors, metadata, path):
    forged = _core.State(state.tensors | tensors, state.metadata | metadata)
    forged.seal()
    save_file(forged.tensors, path, forged.metadata)


def survive(state, forgery, task, path, interrupt_after):
    """It may work or be refused. A forged budget may take long, but must heed Ctrl-C."""
    write_forged(state, *forgery[1:], path)
    with contextlib.suppress(ValueError, ps.NumericalError, RuntimeWarning, KeyboardInterrupt):
        interrupt_after(0.2)
        try:
            use(path, task)
        finally:
            interrupt_after(0)


@pytest.mark.parametrize(("make", "name"), KINDS)
def test_a_forged_file_works_or_is_refused(make, name, tmp_path, interrupt_after, little_memory):
    saved, task = make(name)
    state = saved._core.state()
    state.metadata |= {"env": task} if task else {}
    for forgery in fuzz_sample(forgeries(state), 20):
        print(forgery[0])  # the last line names the one to blame
        survive(state, forgery, task, tmp_path / "forged.safetensors", interrupt_after)


@pytest.mark.parametrize(
    ("name", "entry", "value"),
    [
        ("ppo", "collector.episodes.steps", 2**63 - 1),
        ("pgpe", "search.population", 2**59),
        ("neldermead", "search.move", 100),
        ("power", "search.memory.returns", np.inf),
    ],
)
def test_a_number_that_would_break_a_learner_is_refused(name, entry, value, tmp_path):
    state = checkpoint(name)[0]._core.state()
    write_forged(state, {entry: np.full_like(state.tensors[entry], value)}, {}, tmp_path / "forged")
    with pytest.raises(ValueError, match=f"forged.*'{entry}'"):
        ps.load(tmp_path / "forged")
