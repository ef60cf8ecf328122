import re
import subprocess
import sys
from pathlib import Path

import pytest

from policysearch._cpu_check import choose_level

ROOT = Path(__file__).parents[2]
CORE = ROOT / "cpp" / "policysearch"
LAYERS = [
    "base",
    "optimize",
    "systems",
    "env",
    "stages",
    "function",
    "policy",
    "experience",
    "estimate",
    "learner",
    "tabular",
    "gradient",
    "episodic",
    "model",
    "control",
    "guided",
    "model_based",
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def includes(path):
    return re.findall(r'#include ["<](.+)[">]', path.read_text())


def test_a_folder_includes_only_those_below_it():
    assert {path.name for path in CORE.iterdir() if path.is_dir()} == set(LAYERS)
    for path in CORE.glob("*/*"):
        allowed = LAYERS[: LAYERS.index(path.parent.name) + 1]
        for name in includes(path):
            assert not name.startswith(("pybind11", "bindings", "Python", "iostream")), path
            assert not name.startswith("policysearch/") or name.split("/")[1] in allowed, path


def test_eigen_stays_out_of_public_headers():
    private = {path.name for path in CORE.rglob("*.hpp") if "Private" in path.read_text()[:400]}
    for path in CORE.rglob("*.hpp"):
        inner = [name for name in includes(path) if "Eigen" in name or Path(name).name in private]
        assert path.name in private or not inner, path


def test_generated_files_are_current():
    done = subprocess.run(
        [sys.executable, ROOT / "tools" / "generate.py", "--check"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_lesser_processor_is_told_how_to_rebuild():
    assert choose_level(["avx2"], "avx512") == "avx2"
    with pytest.raises(ImportError, match="POLICYSEARCH_ISA=avx2 pip install"):
        choose_level(["avx512"], "avx2")


def test_a_release_wheel_picks_the_best_level_unless_one_is_forced():
    levels = ["baseline", "avx2", "avx512"]
    assert [choose_level(levels, best) for best in levels] == levels
    assert choose_level(levels, "avx512", "baseline") == "baseline"
    for forced in ("avx512", "sse"):
        with pytest.raises(ImportError, match="only baseline, avx2 on this processor"):
            choose_level(levels, "avx2", forced)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.docs
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_on_a_page_run_and_its_links_lead_somewhere(page, tmp_path):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for text in blocks(page, "toml"):
        (tmp_path / text.split()[1]).write_text(text)  # its first line is a comment with its name
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [
        f'"{sys.executable}" -m {line}' for line in lines if line.startswith("policysearch ")
    ]
    for command in (
        ["sh", "-ec", "\n".join(commands)],
        [sys.executable, "-c", "\n".join(blocks(page, "python"))],
    ):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.docs
@pytest.mark.parametrize(
    ("example", "arguments"),
    [
        ("lecture_corridor", "--seeds 2"),
        ("quadratic_bandit", "--seeds 1 --steps 300"),
        ("search_landscape", ""),
        ("two_modes", ""),
        ("own_rule", "--seeds 2"),
        ("swing_up_plan", ""),
        ("quadrotor_mpc", ""),
        ("guided_search", "--seeds 1 --share 0.02"),
        ("gaussian_approximations", ""),
        ("pilco_trials", "--trials 2"),
        ("contextual_arm", "--generations 2"),
    ],
)
def test_an_example_draws_its_picture(example, arguments, tmp_path):
    command = [sys.executable, ROOT / "examples" / f"{example}.py", *arguments.split()]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert list(tmp_path.glob("*.png"))
