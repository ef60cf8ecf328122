"""MPC flies a quadrotor along a moving goal through gusts, with the wrong mass. Writes mpc.png."""

import numpy as np
from matplotlib.figure import Figure

import policysearch as ps

TASK, STEPS, HORIZON, STEP = "policysearch/Quadrotor-v0", 300, 30, 0.04
GUSTS = {90: [0, 4, -2], 200: [-4, 0, 2]}  # sudden changes of velocity


def main():
    times = STEP * np.arange(STEPS + HORIZON + 1)
    path = np.zeros((len(times), 14))
    path[:, :2] = np.column_stack([2 * np.sin(0.55 * times), np.sin(1.1 * times)])
    model = ps.control.dynamics(TASK)
    weights = [30, 30, 30, 0, 1, 1, 1, 0.3, 0.3, 0.3, 0.1, 0.1, 0.1, 0]
    cost = ps.control.Quadratic(weights, 0.1, terminal=weights, control_goal=9.81 / 4)
    mpc = ps.control.MPC(model, cost, HORIZON, limits=model.limits)
    mpc.reset(np.full((HORIZON, 4), 9.81 / 4))

    env = ps.make(TASK, max_episode_steps=STEPS)
    observation, _ = env.reset(seed=0)
    flown, thrusts = [], []
    for step in range(STEPS):
        state = np.append(observation, 1)  # the mass is not observed, so take it to be 1 kg
        thrusts.append(mpc(state, goal=path[step : step + HORIZON + 1]))
        flown.append(observation[:3])
        env.state = env.state + np.r_[np.zeros(7), GUSTS.get(step, [0, 0, 0]), np.zeros(4)]
        observation = env.step(thrusts[-1])[0]

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    axes = figure.subplot_mosaic([["above", "gap"], ["above", "thrust"]])
    flown = np.array(flown)
    axes["above"].plot(*path[:STEPS, :2].T, "--", color="0.6", label="Goal")
    axes["above"].plot(*flown[:, :2].T, label="Flight")
    axes["above"].plot(*flown[list(GUSTS), :2].T, "rx", label="Gust")
    axes["above"].set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes["above"].legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    axes["gap"].plot(times[:STEPS], np.linalg.norm(flown - path[:STEPS, :3], axis=1))
    axes["gap"].set(ylabel="Error (m)", ylim=0)
    axes["thrust"].plot(times[:STEPS], thrusts, linewidth=0.8)
    axes["thrust"].set(xlabel="Time (s)", ylabel="Thrusts (N)")
    figure.savefig("mpc.png", dpi=100)


if __name__ == "__main__":
    main()
