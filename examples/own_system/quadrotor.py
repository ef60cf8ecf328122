"""A quadrotor of your own learns to hover, and leaves as a C header. fly.c then flies it."""

import numpy as np
from gymnasium.spaces import Box

import policysearch as ps

DT, GRAVITY, ARM, TWIST, INERTIA = 0.04, 9.81, 0.15, 0.05, 0.02


def reset(x, parameters, noise):
    """The state is position, velocity, roll, pitch and yaw, and the body's rates."""
    x[:6] = 0.5 * noise[:6]
    x[6:] = 0.2 * noise[6:]


def step(x, thrust, parameters, noise):
    mass, gusts = parameters
    front, left, back, right = thrust
    lift = thrust.sum() / mass
    (sr, sp, sy), (cr, cp, cy) = np.sin(x[6:9]), np.cos(x[6:9])
    up = cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr
    torque = ARM * (left - right), ARM * (back - front), TWIST * (front - left + back - right)
    for i in range(3):
        x[3 + i] += DT * (lift * up[i] - GRAVITY * (i == 2) - 0.3 * x[3 + i] + gusts * noise[i])
        x[9 + i] += DT * (torque[i] / INERTIA - x[9 + i])
        x[i] += DT * x[3 + i]
    turn = sr * x[10] + cr * x[11]
    x[6] += DT * (x[9] + turn * sp / cp)
    x[7] += DT * (cr * x[10] - sr * x[11])
    x[8] += DT * turn / cp
    distance = np.sqrt(x[0] ** 2 + x[1] ** 2 + x[2] ** 2)
    wobble = abs(x[8]) + 0.1 * (x[9] ** 2 + x[10] ** 2 + x[11] ** 2)
    crashed = distance > 3 or max(abs(x[6]), abs(x[7])) > 1.2
    return np.exp(-distance - wobble), crashed


quadrotor = ps.System(
    step,
    reset,
    state_size=12,
    noise_size=12,
    action_space=Box(0, 5, (4,)),
    max_steps=200,
    parameters={"mass": (0.9, 1.1), "gusts": 0.3},
)

if __name__ == "__main__":
    ps.check(quadrotor)
    agent = ps.PPO(quadrotor, gamma=0.97, initial_std=0.3, decay_steps=4_000_000)
    agent.learn(steps=4_000_000)
    for mass in (0.9, 1.0, 1.1):
        print(mass, "kg:", ps.evaluate(agent.policy, quadrotor.with_parameters(mass=mass)))
    agent.policy.export("hover.h", name="hover", note="Holds a quadrotor at the origin.")
