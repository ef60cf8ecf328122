"""Contextual REPS improves a rough demonstration until the arm reaches any target. Writes arm.png.

The context is the target, which is the end of the first observation. The search is over the weights
and the goal of a movement primitive for the joint angles.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

import policysearch as ps

TASK, STEP, POPULATION = "policysearch/PlanarArmTarget-v0", 0.02, 400
TIMES = STEP * np.arange(101)


def demonstrate():
    """A plain sweep to the left, which misses the via-points and goes through the obstacle."""
    smooth = (1 - np.cos(np.pi * TIMES / TIMES[-1])) / 2
    angles = np.array([-0.4, 0.4, 0.4]) + np.outer(smooth, [2.2, 0.2, 0.2])
    return ps.DMP.from_demonstration(TIMES, angles, basis=5)


def attempt(envs, primitive, choose):
    """An episode in each environment. Returns the targets, the returns and the joints' places."""
    targets = envs.reset()[0][:, -2:]
    plans = [primitive.with_parameters(row).trajectory().positions for row in choose(targets)]
    steps = [envs.step(actions) for actions in np.stack(plans, axis=1)[1:]]
    headings = np.cumsum([step[0][:, :3] for step in steps], axis=-1)
    joints = np.cumsum(np.exp(1j * headings), axis=-1) / 3
    return targets, sum(step[1] for step in steps), joints


def draw(axes, title, targets, returns, joints):
    axes.add_patch(Circle((0.58, 0.68), 0.15, color="0.8"))
    axes.plot([0.8, 0.2], [0.35, 0.85], "ko", fillstyle="none", markersize=9, label="Via-points")
    for index in range(5):
        axes.plot(joints[:, index, -1].real, joints[:, index, -1].imag, f"C{index}", linewidth=1)
        arm = np.r_[0, joints[-1, index]]
        axes.plot(arm.real, arm.imag, f"C{index}.-", alpha=0.4)
        axes.plot(*targets[index], f"C{index}*", markersize=10)
    miss = np.abs(joints[-1, :, -1] - targets @ [1, 1j]).mean()
    axes.set(title=f"{title}\nreturn {returns.mean():.1f}, mean miss {miss:.3f}", aspect="equal")
    print(f"{title}: return {returns.mean():.2f}, mean miss {miss:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=120)
    generations = parser.parse_args().generations

    primitive, envs = demonstrate(), ps.make_vec(TASK, POPULATION)
    search = ps.REPS(mean=primitive.parameters, std=0.4, context_size=2)
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    before, after = figure.subplots(1, 2, sharex=True, sharey=True)
    envs.reset(seed=0)
    draw(before, "The demonstration", *attempt(envs, primitive, search.mean_at))
    for _ in range(generations):
        search.tell(attempt(envs, primitive, search.ask)[1])
    draw(after, "After the search, on new targets", *attempt(envs, primitive, search.mean_at))
    before.legend(frameon=False, loc="lower left")
    figure.savefig("arm.png", dpi=100)


if __name__ == "__main__":
    main()
