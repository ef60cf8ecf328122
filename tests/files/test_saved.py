"""Files from earlier releases, which tools/keep_files.py wrote. They must never be made again."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import policysearch as ps
from policysearch.cli import main
from samples import KINDS, behaviour
from support import tensors

FOLDER = Path(__file__).with_name("saved")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def test_each_kind_of_file_is_kept():
    assert {f"{make.__name__}-{name}.safetensors" for make, name in KINDS} <= EXPECTED.keys()


@pytest.mark.parametrize("file", EXPECTED)
def test_a_kept_file_opens_whole_and_goes_on(file, tmp_path):
    loaded, task = ps.load(FOLDER / file), EXPECTED[file]["task"]
    np.testing.assert_allclose(behaviour(loaded, task), EXPECTED[file]["behaviour"], atol=1e-5)
    loaded.save(tmp_path / file)
    np.testing.assert_equal(tensors(tmp_path / file), tensors(FOLDER / file))
    if task is None:
        assert loaded.tell(loaded.ask().sum(1))
    elif isinstance(loaded, ps.Agent):
        before = loaded.steps
        assert loaded.learn(iterations=1)["steps"][0] > before > 0


def test_a_kept_run_resumes(tmp_path):
    run = shutil.copytree(FOLDER / "run", tmp_path / "run")
    before = ps.History.read_csv(run / "metrics.csv")["return"]
    assert main(["train", "--out", str(run), "--resume", "--steps", "40k"]) == 0
    after = ps.History.read_csv(run / "metrics.csv")["return"]
    assert len(after) > len(before)
    np.testing.assert_array_equal(after[: len(before)], before)


def test_a_kept_study_gives_its_report():
    with (FOLDER / "study" / "summary.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert ps.Report.load(FOLDER / "study").iqm("ars").value == pytest.approx(float(row["iqm"]))
