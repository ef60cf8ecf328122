# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["mushroom-rl==1.10.2"]
#
# [tool.uv]
# override-dependencies = [
#   "torch==2.13.0",
#   "opencv-python==4.11.0.86",
#   "pytest; sys_platform == 'never'",
# ]
# ///
"""MushroomRL episodes per second, updates included: `uv run mushroom_runner.py WORKLOAD`.

Its 2-D LQR (horizon 50, discount 0.9), unbounded, from x = (10, 10), with a linear policy
that starts at zero. A run is 10 updates of 25 episodes each.
"""

import argparse
import json
import time
from importlib.metadata import version

import numpy as np
from mushroom_rl.algorithms.policy_search import REINFORCE, REPS, eNAC
from mushroom_rl.approximators import Regressor
from mushroom_rl.approximators.parametric import LinearApproximator
from mushroom_rl.core import Core
from mushroom_rl.distributions import GaussianCholeskyDistribution
from mushroom_rl.environments import LQR
from mushroom_rl.policy import DeterministicPolicy, GaussianPolicy
from mushroom_rl.utils.dataset import compute_J
from mushroom_rl.utils.optimizers import AdaptiveOptimizer

UPDATES, BATCH = 10, 25
WORKLOADS = {"reps-lqr": REPS, "reinforce-lqr": REINFORCE, "enac-lqr": eNAC}


def make_core(algorithm):
    np.random.seed(0)
    mdp = LQR.generate(dimensions=2, horizon=50)
    gain = Regressor(LinearApproximator, input_shape=(2,), output_shape=(2,))
    if algorithm is REPS:
        search = GaussianCholeskyDistribution(np.zeros(4), 1e-3 * np.eye(4))
        return Core(REPS(mdp.info, search, DeterministicPolicy(gain), eps=0.5), mdp)
    policy = GaussianPolicy(gain, 0.1 * np.eye(2))
    return Core(algorithm(mdp.info, policy, AdaptiveOptimizer(eps=0.01)), mdp)


def cost(core):
    return -np.mean(compute_J(core.evaluate(n_episodes=BATCH, quiet=True), core.mdp.info.gamma))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--seconds", type=float, default=4.0)
    args = parser.parse_args()
    workload = args.workload
    times, deadline = [], time.perf_counter() + args.seconds
    while time.perf_counter() < deadline:
        core = make_core(WORKLOADS[workload])
        start = time.perf_counter()
        core.learn(n_episodes=UPDATES * BATCH, n_episodes_per_fit=BATCH, quiet=True)
        times.append(time.perf_counter() - start)
    print(
        json.dumps(
            {
                "peer": "mushroom-rl",
                "version": version("mushroom-rl"),
                "workload": workload,
                "rate": UPDATES * BATCH / np.median(times),
                "unit": "episodes/s",
                "cost": cost(core),
                "first_cost": cost(make_core(WORKLOADS[workload])),
            }
        )
    )


if __name__ == "__main__":
    main()
