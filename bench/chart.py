"""Draws the README's chart from the first table in docs/performance.md."""

import re
from pathlib import Path

from policysearch._plots import finished, new_figure

DOCS = Path(__file__).parents[1] / "docs"
HEADLINES = {
    "step-pendulum": "Stepping Pendulum",
    "ppo-wide-pendulum": "PPO, 64 environments",
    "ppo-narrow": "PPO, one environment",
    "solve-pendulum-ppo": "PPO, time to solve Pendulum",
    "sac-small": "SAC, 64-64",
    "sac-large": "SAC, 256-256",
    "trpo": "TRPO",
    "es-linear": "Evolution strategy, linear",
    "cma-100": "CMA-ES, 100 parameters",
    "ddp-unicycle": "DDP",
    "pilco-rollout": "PILCO's gradient",
}

page = (DOCS / "performance.md").read_text()
figure = new_figure(7.5, 3.9)
axes = figure.add_subplot(xscale="log")
for name, title in reversed(HEADLINES.items()):
    cells = re.search(rf"^\| `{name}` \|(.*)", page, re.MULTILINE)[1].split("|")
    peer, ratio = cells[1].strip().rpartition(" ")[0], cells[3].strip()
    bar = axes.barh(title, float(ratio.strip("×").replace(",", "")) - 1, left=1, color="C0")
    axes.bar_label(bar, [f"{ratio} {peer}"], padding=4)
axes.set(xlim=(1, 400), xlabel="Times as fast as the fastest peer, on two cores")
axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], [f"{tick}×" for tick in ticks])
axes.minorticks_off()
axes.spines[["top", "right"]].set_visible(False)
finished(figure, DOCS / "images" / "speed.png")
