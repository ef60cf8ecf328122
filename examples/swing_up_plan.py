"""Plans a cart-pole's swing-up with a limited force, and tracks it. Writes swing_up.png."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

import policysearch as ps

TASK, HORIZON = "policysearch/CartPoleSwingUp-v0", 25


def tip_gap(x):
    return [x[0] + 0.5 * np.sin(x[2]), 0.5 * np.cos(x[2]) - 0.5]


def main():
    cost = ps.control.Residual(
        lambda x, u: [*tip_gap(x), 0.3 * x[0], 0.05 * u[0]],
        lambda x: 3 * np.r_[tip_gap(x), x[0], x[1], x[3]],
    )
    hanging = [0, 0, np.pi, 0]
    plan = ps.control.ddp(TASK, cost, hanging, limits=(-6, 6), controls=np.ones(HORIZON))
    print(plan)

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    poses, angles, forces = figure.subplots(1, 3, width_ratios=[1.3, 1, 1])
    for step, (position, _, angle, _) in enumerate(plan.states):
        rod = [position, position + 0.5 * np.sin(angle)], [0, 0.5 * np.cos(angle)]
        poses.plot(*rod, "-o", markevery=[1], color=colormaps["viridis_r"](step / HORIZON))
    poses.set(aspect="equal", xlabel="Position (m)", title="The pole, from light to dark")

    env, controller, times = (
        ps.make(TASK),
        plan.to_policy().controller(),
        0.1 * np.arange(HORIZON + 1),
    )
    for seed in range(8):
        seen = [env.reset(seed=seed)[0]]
        controller.reset()
        for _ in range(HORIZON):
            seen.append(env.step(controller(seen[-1]))[0])
        angles.plot(
            times,
            np.array(seen)[:, 2],
            color="0.7",
            label=None if seed else "Its policy, with noise",
        )
    angles.plot(times, plan.states[:, 2], label="The plan")
    angles.set(xlabel="Time (s)", ylabel="Angle (upright at 0 and 2π)")
    angles.legend(frameon=False)
    forces.stairs(plan.controls[:, 0], times, baseline=None)
    forces.hlines([-6, 6], 0, times[-1], "0.7", "dashed")
    forces.set(xlabel="Time (s)", ylabel="Force (N)")
    figure.savefig("swing_up.png", dpi=100)


if __name__ == "__main__":
    main()
