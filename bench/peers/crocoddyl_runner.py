# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = [
#   "crocoddyl==3.2.1", "libcrocoddyl==3.2.1", "pin==4.1.0", "eigenpy==3.13.0", "numpy==2.4.6",
# ]
# ///
"""Crocoddyl solves per second, on its C++ action models: `uv run crocoddyl_runner.py WORKLOAD`.

Times `solve` alone, from zero controls; building the problem is not timed. Each solver starts
from the rollout of those controls and from Crocoddyl's default (all states zero, infeasible).
The rate is that of the fastest run among those within 1e-6 (relative) of the lowest cost.
"""

import argparse
import json
import time

import crocoddyl
import numpy as np

HORIZON = 100
LQR_SIZES = {"lqr-4": (4, 1), "lqr-12": (12, 4), "lqr-36": (36, 12)}
WORKLOADS = [name + box for name in ("ddp-unicycle", *LQR_SIZES) for box in ("", "-box")]


def unicycle():
    model = crocoddyl.ActionModelUnicycle()
    model.costWeights = np.array([10.0, 1.0])  # Weights on residuals, so squared in the cost.
    return model, np.array([-1.0, -1.0, 1.0]), 1.0


def lqr(nx, nu):
    i = np.arange(1.0, nx + 1)[:, None]
    j = i.T
    a = 0.95 * np.eye(nx) + 0.05 * np.sin(i * j + i) / np.sqrt(nx)
    b = 0.1 * np.cos(i * j + j)[:, :nu].copy()
    # The eight-argument form: in 3.2.1 the five-argument one is bound to vectors, not matrices.
    model = crocoddyl.ActionModelLQR(
        a,
        b,
        np.eye(nx),
        0.1 * np.eye(nu),
        np.zeros((nx, nu)),
        np.zeros(nx),
        np.zeros(nx),
        np.zeros(nu),
    )
    return model, np.ones(nx), 0.5


def measure(solver_class, max_iterations, feasible, model, x0):
    problem = crocoddyl.ShootingProblem(x0, [model] * HORIZON, model)
    solver = solver_class(problem)
    us = solver.us.copy()  # A C++ vector of zeros: no list conversion inside the timing.
    xs = problem.rollout(us) if feasible else solver.xs.copy()
    times, deadline = [], time.perf_counter() + 1.5
    while (start := time.perf_counter()) < deadline:
        converged = solver.solve(xs, us, max_iterations, feasible)
        times.append(time.perf_counter() - start)
    return {
        "rate": 1 / np.median(times),
        "cost": problem.calc(problem.rollout(solver.us), solver.us),
        "iterations": solver.iter + converged,  # `iter` leaves out the pass that converged.
        "converged": converged,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--seconds", type=float, help="ignored: each solver gets 1.5 s")
    workload = parser.parse_args().workload
    name = workload.removesuffix("-box")
    model, x0, limit = lqr(*LQR_SIZES[name]) if name in LQR_SIZES else unicycle()
    if workload.endswith("-box"):
        model.u_lb, model.u_ub = np.full(model.nu, -limit), np.full(model.nu, limit)
        solvers = {
            "BoxDDP": (crocoddyl.SolverBoxDDP, 1000),
            "BoxFDDP": (crocoddyl.SolverBoxFDDP, 1000),
        }
    else:
        solvers = {"DDP": (crocoddyl.SolverDDP, 1000), "FDDP": (crocoddyl.SolverFDDP, 1000)}
        if name in LQR_SIZES:  # One step is exact; a second pass only confirms it.
            solvers["DDP-one-pass"] = (crocoddyl.SolverDDP, 1)
    results = {
        f"{key}/{start}": measure(*solver, start == "rollout", model, x0)
        for key, solver in solvers.items()
        for start in ("rollout", "default")
    }
    lowest = min(result["cost"] for result in results.values())
    accurate = [key for key in results if results[key]["cost"] <= lowest * (1 + 1e-6)]
    best = max(accurate, key=lambda key: results[key]["rate"])
    print(
        json.dumps(
            {
                "peer": "crocoddyl",
                "version": crocoddyl.__version__,
                "workload": workload,
                "unit": "solves/s",
                **results[best],
                "solver": best,
                "all": results,
            }
        )
    )


if __name__ == "__main__":
    main()
