"""The results page, its picture and the presets."""

import math

import numpy as np
from plan import FAMILIES, TASKS

import policysearch as ps
from policysearch._config import to_toml
from policysearch._plots import finished, new_figure

INTRODUCTION = """\
# Results

`python bench/results` makes this page and the [presets](#presets) in about an hour on two cores.
It runs every algorithm on every [built-in task](environments.md#built-in-tasks) that it suits,
through [`ps.compare`](experiments.md). A figure is the interquartile mean over seeds of the final
policy's return on 100 episodes, with its 95% interval. With 5 seeds, intervals run narrow.

![How near each algorithm comes to the best return on each task](images/results.png)

- Options are the defaults, and most budgets are a fraction of the default one. So a poor figure
  means that the pair needs tuning or more steps. A learning rate that decays does so over the
  budget. `ModelBased` has `prediction="sigma_points"`, since with its defaults it is `PILCO`.
- Budgets differ by family, from hundreds of steps to millions. Read the steps beside a return.
- A pair is left out if the algorithm refuses the task. The model-based methods keep to the smooth
  tasks with at most four states and no termination. The corridor is scored on sampled actions, and
  has only the methods that learn a policy that samples.
- A run that fails counts as the worst score in its family on that task.
"""

PRESETS = """\
## Presets

`ps.tune` gave PPO and CMA-ES 16 trials on each control task. The best options then met the defaults
on 10 fresh seeds and 20 fresh episodes. They became a preset if the interval of their chance of
winning lies above one half, and they gain over 1%. Use one as `preset="{example}"`.
"""


def short(task):
    """Two tasks are called MountainCar."""
    name = task.removeprefix("policysearch/").rpartition("-")[0]
    return "MountainCarMinimumTime" if task == "policysearch/MountainCar-v0" else name


def preset_name(task):
    return f"tuned-{short(task).lower()}"


def is_better(tuning):
    tuned, untuned = (tuning.report.iqm(name).value for name in ("tuned", "untuned"))
    is_sure = tuning.report.probability("tuned", "untuned").low > 0.5
    return is_sure and tuned - untuned > 0.01 * abs(untuned)


def number(value):
    text = f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value + 0:.4g}"
    return text.replace("-", "−")


def estimate(value, low, high):
    if math.isnan(value):
        return "failed"
    ends = number(low), number(high)
    return number(value) + ("" if ends[0] == ends[1] else f" ({ends[0]} to {ends[1]})")


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def task_section(task, rows):
    def cells(row):
        seeds = f"{row['runs']}" + (f", {row['failed']} failed" if row["failed"] else "")
        score = estimate(row["iqm"], row["low"], row["high"])
        return row["method"], f"{row['steps']:,}", seeds, score

    ranked = sorted(rows, key=lambda row: np.nan_to_num(-row["iqm"], nan=math.inf))
    return f"## {task}\n\n" + table(("Algorithm", "Steps", "Seeds", "Return"), map(cells, ranked))


def preset_section(tuned):
    def cells(task, algorithm, steps, tuning):
        scores = (estimate(*tuning.report.iqm(name)) for name in ("untuned", "tuned"))
        return f"`{preset_name(task)}`", algorithm, f"{steps:,}", *scores

    rows = sorted(cells(*each) for each in tuned if is_better(each[-1]))
    header = "Preset", "Algorithm", "Steps", "Defaults", "Preset's options"
    return PRESETS.format(example=rows[0][0].strip("`")) + "\n" + table(header, rows)


def untrained_return(task):
    """Of a policy that samples, as a learner's does at first."""
    env = ps.make(task)
    policy = ps.Policy(env.observation_space, env.action_space)
    return ps.evaluate(policy, task, deterministic=False, max_steps=1000).mean


def draw(rows, path):
    names = [ps.algorithms[name].__name__ for family in FAMILIES for name in family.algorithms]
    shares = np.full((len(names), len(TASKS)), np.nan)
    for column, task in enumerate(TASKS):
        scores = {row["method"]: row["iqm"] for row in rows if row["task"] == task}
        least, best = untrained_return(task), np.nanmax(list(scores.values()))
        for name, score in scores.items():
            shares[names.index(name), column] = np.nan_to_num((score - least) / (best - least))
    figure = new_figure(7.5, 9.5)
    axes = figure.add_subplot()
    image = axes.imshow(shares.clip(0, 1), cmap="viridis", aspect="auto", vmin=0, vmax=1)
    axes.set_xticks(
        range(len(TASKS)), map(short, TASKS), rotation=55, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(names)), names)
    for edge in np.cumsum([len(family.algorithms) for family in FAMILIES[:-1]]):
        axes.axhline(edge - 0.5, color="white", linewidth=3)
    axes.spines[:].set_visible(False)
    label = "From an untrained policy (0) to the best on the task (1). Blank: not suited."
    figure.colorbar(image, label=label, shrink=0.75)
    finished(figure, path)


def write_page(rows, tuned, docs):
    draw(rows, docs / "images" / "results.png")
    sections = (task_section(task, [r for r in rows if r["task"] == task]) for task in TASKS)
    (docs / "results.md").write_text("\n".join([INTRODUCTION, preset_section(tuned), *sections]))


def write_presets(tuned, folder):
    for stale in folder.glob("tuned-*.toml"):
        stale.unlink()
    files = {}
    for task, algorithm, steps, tuning in tuned:
        if is_better(tuning):
            file = files.setdefault(preset_name(task), {"env": task})
            file[algorithm.lower()] = {"steps": steps} | tuning.options
    for name, file in files.items():
        (folder / f"{name}.toml").write_text(f"# Made by bench/results.\n{to_toml(file)}")
