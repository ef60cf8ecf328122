"""Adds to tests/files/saved a file of each kind that it lacks. It never replaces one."""

import json
import sys
from pathlib import Path

import policysearch as ps
from policysearch.cli import main

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
from samples import KINDS, behaviour  # noqa: E402

FOLDER = TESTS / "files" / "saved"
INDEX = FOLDER / "expected.json"

expected = json.loads(INDEX.read_text()) if INDEX.exists() else {}
for make, name in KINDS:
    if (file := f"{make.__name__}-{name}.safetensors") not in expected:
        saved, task = make(name)
        saved.save(FOLDER / file)
        expected[file] = {"task": task, "behaviour": behaviour(saved, task)}
lines = (f"{json.dumps(file)}: {json.dumps(entry)}" for file, entry in expected.items())
INDEX.write_text("{\n" + ",\n".join(lines) + "\n}\n")

if not (FOLDER / "run").exists():
    main(["train", "Pendulum-v1", "--algo", "ars", "--steps", "20k", "--out", str(FOLDER / "run")])
    (FOLDER / "run" / "curve.png").unlink()
if not (FOLDER / "study").exists():
    ps.compare("ars", "Pendulum-v1", seeds=2, steps=20_000, evaluations=2, out=FOLDER / "study")
    (FOLDER / "study" / "report.html").unlink()
