"""Every algorithm and building block at several sizes, each beside its limit, as Markdown."""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box

import limits
import policysearch as ps
import systems
import workloads
from limits import number

CORE_BENCH = Path(__file__).parents[1] / "build" / "core" / "bench" / "cpp" / "policysearch_bench"
SHAPES = {
    "16-16": {"hidden": (16, 16)},
    "64-64": {"hidden": (64, 64)},
    "200-200": {"hidden": (200, 200)},
    "48-100": {"hidden": (48, 100)},
    "1 environment": {"hidden": (64, 64), "num_envs": 1},
    "4,096 environments": {"hidden": (64, 64), "num_envs": 4096},
    "300 observations": {"hidden": (64, 64)},
}


def beside(rate, limit):
    return number(rate) + (f", {rate / limit:.0%}" if limit else "")


def task_for(name):
    if issubclass(ps.algorithms[name], ps.ModelAgent):
        return "policysearch/CartPoleSwingUp-v0"
    return "CartPole-v1" if name in ("montecarlocontrol", "sarsa", "qlearning") else "Pendulum-v1"


def make_agent(name, shape):
    options, env = {"policy": "mlp"} | SHAPES[shape], task_for(name)
    if shape == "300 observations":
        env = systems.wide(300, discrete=env == "CartPole-v1")
    return ps.algorithms[name](env, **options)


def steps_a_second(agent, seconds):
    """The best of two timings, once it has warmed up."""
    agent.learn(agent.options.get("warmup_steps", 0) + 1, progress=False)
    rates = []
    for _ in range(2):
        first, start = agent.steps, time.perf_counter()
        agent.learn(seconds=seconds / 2, progress=False)
        rates.append((agent.steps - first) / (time.perf_counter() - start))
    return max(rates)


def algorithms(args):
    yield ["Steps a second", *SHAPES]
    for name, cls in ps.algorithms.items():
        if name in (args.only or [name]) and not issubclass(cls, ps.EpisodeAgent):
            cells = []
            for shape in SHAPES:
                try:
                    agent = make_agent(name, shape)
                except ValueError:  # past a stated limit
                    cells.append("")
                    continue
                limit = limits.peak() / limits.work_of_a_step(agent)
                cells.append(beside(steps_a_second(agent, args.seconds), limit))
            yield [cls.__name__, *cells]


def building_blocks(count, random):
    """For each, a call on `count` samples, and the most samples a second that could be had."""
    x, u = random.normal(size=(count, 3)), random.normal(size=(count, 1))
    column, flags = random.normal(size=(count // 10, 10)), np.zeros((count // 10, 10), bool)
    spaces = Box(-9, 9, (3,)), Box(-9, 9, (1,))
    policy, other = (ps.Policy(*spaces, hidden=(48, 100), seed=seed) for seed in (0, 1))
    critic, vector = ps.Critic(spaces[0], hidden=(48, 100)), np.ones(policy.parameters.size)
    passes = limits.peak() / limits.multiply_adds(3, (48, 100))
    few = x[: count // 100]
    gp = ps.model.GP(1, 1, 0.1).fit(random.normal(size=(300, 3)), np.zeros(300), optimize=False)
    estimate = ps.estimate
    return {
        "returns": (lambda: estimate.returns(column, flags), limits.bandwidth() / 17),
        "advantages": (
            lambda: estimate.advantages(column, column, column, flags, flags),
            limits.bandwidth() / 34,
        ),
        "policy": (lambda: policy(x), passes),
        "policy.sample": (lambda: policy.sample(x, seed=0), passes),
        "policy.log_prob": (lambda: policy.log_prob(x, u), passes),
        "critic": (lambda: critic(x), passes),
        "critic.fit": (lambda: critic.fit(x, u[:, 0], epochs=1), passes / 3),
        "kl": (lambda: estimate.kl(policy, other, x), passes / 2),
        "gradient": (lambda: estimate.gradient(policy, x, u, u[:, 0]), passes / 3),
        "fisher_product": (lambda: estimate.fisher_product(policy, x, vector), passes / 5),
        "scores, of 1 in 100": (
            lambda: estimate.scores(policy, few, u[: len(few)]),
            100 * limits.bandwidth() / (8 * vector.size),
        ),
        "GP.predict, of 1 in 100": (lambda: gp.predict(few), 100 * limits.peak() / 300**2),
    }


def blocks(args):
    counts = (1000, 30_000, 300_000)
    yield ["Samples a second", *(f"{count:,} samples" for count in counts)]
    tables = [building_blocks(count, np.random.default_rng(0)) for count in counts]
    for name in tables[0]:
        cells = []
        for count, (call, limit) in zip(counts, (table[name] for table in tables), strict=True):
            cells.append(beside(count / limits.least_seconds(call, args.seconds), limit))
        yield [f"`{name}`", *cells]


def planning(args):
    """Sizes are of states, controls and steps; and of points and inputs."""
    yield ["Calls a second", "Small", "Usual", "Large", "Odd"]
    cells = []
    for states, controls, horizon in ((2, 1, 20), (12, 4, 100), (120, 40, 100), (19, 7, 1000)):
        problem = workloads.linear_system(states, controls)
        call = functools.partial(ps.control.ddp, *problem, horizon)
        limit = limits.peak() / limits.work_of_a_plan(call())
        cells.append(beside(1 / limits.least_seconds(call, args.seconds), limit))
    yield ["`ddp`: 2×1×20, 12×4×100, 120×40×100, 19×7×1,000", *cells]
    cells = []
    for points, inputs in ((30, 3), (300, 6), (3000, 6), (477, 30)):
        x = np.random.default_rng(0).normal(size=(points, inputs))
        gp = ps.model.GP(2, 1, 0.1).fit(x, x[:, 0], optimize=False)
        seconds = limits.least_seconds(functools.partial(gp.log_likelihood, True), args.seconds)
        cells.append(beside(1 / seconds, limits.peak() / limits.work_of_a_likelihood(points)))
    yield ["`GP.log_likelihood`: 30×3, 300×6, 3,000×6, 477×30", *cells]


def in_python(cls, task, steps):
    agent, start = cls(task), time.perf_counter()
    agent.learn(steps, progress=False)
    return agent.steps / (time.perf_counter() - start)


def by_command(name, task, steps):
    with tempfile.TemporaryDirectory() as folder:
        words = ["train", task, "--algo", name, "--steps", str(steps), "--out", folder, "--json"]
        result = json.loads(subprocess.check_output([sys.executable, "-m", "policysearch", *words]))
    return result["steps"] / result["seconds"]


def in_cpp(cls):
    flags = [f"--benchmark_filter=short_run/{cls.__name__}/", "--benchmark_min_time=0.05"]
    printed = subprocess.check_output([CORE_BENCH, *flags, "--benchmark_format=json"])
    return json.loads(printed)["benchmarks"][0]["items_per_second"]


def interfaces(args):
    """Defaults, for a tenth of the default budget. The command also logs and saves."""
    yield ["Steps a second", "C++", "Python", "Command"]
    for name, cls in ps.algorithms.items():
        if name in (args.only or [name]):
            task, steps = task_for(name), cls._algorithm.default_steps // 10
            timings = (in_cpp, cls), (in_python, cls, task, steps), (by_command, name, task, steps)
            yield [cls.__name__, *(number(max(f(*x), f(*x))) for f, *x in timings)]


def main():
    tables = {"algorithms": algorithms, "blocks": blocks, "planning": planning}
    tables |= {"interfaces": interfaces}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=tables, help="all by default")
    parser.add_argument("--only", nargs="+", help="these algorithms")
    parser.add_argument("--seconds", type=float, default=0.3, help="length of each timing")
    args = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    print(f"Peak: {number(limits.peak())} multiply-adds and {number(limits.bandwidth())}B a second")
    for table in args.tables or tables:
        print()
        for index, row in enumerate(tables[table](args)):
            print("|", " | ".join(row), "|", flush=True)
            print("| --- " * len(row) + "|\n" if index == 0 else "", end="")


if __name__ == "__main__":
    main()
