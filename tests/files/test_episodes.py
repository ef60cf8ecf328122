import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import policysearch as ps
from policysearch.cli import main

CLEAN = "run,angle,speed,torque\n1,0.5,-1234.5,2\n1,0.25,3,-1\n2,-0.125,1e-3,0\n"
SEMICOLONS = CLEAN.replace(",", ";")
AS_SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped": SEMICOLONS.replace(".", ",").replace("-1234", "−1.234"),
    "quoted groups": CLEAN.replace("-1234.5", '"-1,234.5"'),
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "#  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "numpy's header": "# " + CLEAN.replace(",", ", "),
    "title": "Run of rig 7: angle speed torque log\nDate,2027-01-04\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units": CLEAN.replace("run,angle,speed,torque", "Run,ANGLE (°),Speed [m/s], Torque "),
    "row of units": CLEAN.replace("torque\n", "torque\n-,rad,1/s,N m\n"),
    "restarted": CLEAN.replace("\n2,", "\n# reconnected\nrun,angle,speed,torque\n2,"),
    "an error in another column": "".join(
        f"{a},{b}\n" for a, b in zip(["t", "#N/A", "#DIV/0!", "###"], CLEAN.split(), strict=True)
    ),
    "killed": CLEAN + "2,0.7",
    "merged cells": CLEAN.replace("\n1,0.25", "\n,0.25"),
    "named runs": CLEAN.replace("\n1,", "\nfirst try,").replace("\n2,", '\n"second, better",'),
    "other columns": "".join(
        f"{note},{line}\n" for note, line in zip("tabc", CLEAN.split(), strict=True)
    ),
}


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))
    return ps.read_episodes(
        tmp_path / "log.csv", ["angle", "speed"], "torque", episode="run", **options
    )


def assert_clean(log):
    assert log.observations.tolist() == [[0.5, -1234.5], [0.25, 3], [-0.125, 0.001]]
    assert [each.actions.tolist() for each in log] == [[[2], [-1]], [[0]]]


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_log_as_people_save_it_reads_as_a_clean_one(form, tmp_path):
    assert_clean(read(tmp_path, AS_SAVED[form]))


def test_another_encoding_is_harmless_or_named(tmp_path):
    assert_clean(read(tmp_path, AS_SAVED["units"], "cp1252"))
    with pytest.raises(ValueError, match="Save it as CSV UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is empty"),
        ("run,angle,speed,torque\n", "no rows"),
        (CLEAN.replace("speed", "sped"), "no column 'speed'. Did you mean 'sped'"),
        (CLEAN.replace("torque", "torque,Angle"), "2 columns named 'angle'"),
        (CLEAN.replace("0.25", ""), "Line 3 .* '' for 'angle'"),
        (CLEAN.replace("0.25", "NaN"), "Line 3 .* 'NaN' for 'angle'"),
        (CLEAN.replace("0.25", "#DIV/0!"), "Line 3 .*#DIV/0!"),
        (CLEAN.replace("0.25", "0,25"), "Line 3 .* 5 cells"),
        (CLEAN.replace(",3,-1", ""), "Line 3 .* 2 of the 4"),
        (SEMICOLONS.replace("0.25", "0,25"), "Line 3 .* '0,25'"),
        (CLEAN + "Total,0.625,-1231.5,1\n", "Line 5 .* summary"),
        ("run;angle;speed;torque\n1;1,234;5;6\n", "1,234 may have a decimal mark"),
    ],
)
def test_what_is_wrong_or_in_doubt_is_named(text, complaint, tmp_path):
    with pytest.raises(ValueError, match=complaint):
        read(tmp_path, text)


def test_the_decimal_mark_can_be_given(tmp_path):
    text = "run;angle;speed;torque\n1;1,234;5.000;6\n"
    assert read(tmp_path, text, decimal=",").observations.tolist() == [[1.234, 5000]]
    assert read(tmp_path, text, decimal=".").observations.tolist() == [[1234, 5]]


@given(
    arrays(float, st.tuples(st.integers(1, 5), st.just(3)), elements=st.floats(-1e300, 1e300)),
    st.sampled_from([",.", ";,", ";.", "\t,", " ."]),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, table, marks):
    lines = ["obs[0] obs[1] action", *(" ".join(f"{x:.17e}" for x in row) for row in table)]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("\n".join(lines).translate(str.maketrans(" .", marks)))
    log = ps.read_episodes(path)
    np.testing.assert_array_equal(np.hstack([log.observations, log.actions]), table)


def test_an_npz_is_read_by_name_and_runs_nothing(tmp_path):
    path, clean = tmp_path / "log.NPZ", read(tmp_path, CLEAN)

    def saved(**changes):
        with path.open("wb") as file:
            np.savez(
                file,
                **{"Obs": clean.observations, "actions": [2, -1, 0], "run": list("aab")} | changes,
            )
        return ps.read_episodes(path, episode="run")

    assert_clean(saved())
    for changes, text in [
        ({"actions": [1, 2]}, "'Obs' has 3, 'actions' has 2"),
        ({"actions": [1, np.inf, 2]}, "row 1 is not finite"),
        ({"actions": np.array([{}, 1, 2], object)}, "'actions' in .* must hold finite numbers"),
    ]:
        with pytest.raises(ValueError, match=text):
            saved(**changes)
    path.write_bytes(path.read_bytes()[:100])
    assert not zipfile.is_zipfile(path)
    with pytest.raises(ValueError, match="cut off"):
        ps.read_episodes(path)


def test_the_commands_go_from_a_log_to_a_better_policy(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    task = "policysearch/LinearQuadratic-v0"
    shown = ps.record(lambda x: -0.2 * x, task, 5, noise=0.3)
    rows = np.hstack([shown.actions, shown.observations])
    np.savetxt("pd.csv", rows, delimiter=";", header="u1;u2;x;y")
    fit = ["fit", "pd.csv", "--observations", "x", "y", "--actions", "u*", "--policy", "linear"]
    assert run(*fit, "--env", task)["rms_error"] < 1e-3
    assert main(fit) == main([*fit[:4], *fit[5:], "--env", task, "--out", "other"]) == 2
    cloned = run("evaluate", "pd.safetensors")["mean_return"]
    train = ["train", task, "--algo", "a2c", "--out", "run", "--steps"]
    first = run(*train, "1000", "--start", "pd.safetensors")
    assert first["mean_return"] == pytest.approx(cloned, rel=1e-4)
    Path("pd.safetensors").unlink()
    assert run(*train, "200k", "--resume")["mean_return"] > cloned + 3
