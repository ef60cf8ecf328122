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


def plan_of(states, controls, horizon):
    call = functools.partial(ps.control.ddp, *workloads.linear_system(states, controls), horizon)
    return call, limits.work_of_a_plan(call())


def regulator_of(states, controls):
    random = np.random.default_rng(0)
    a, b = random.normal(0, states**-0.5, (states, states)), random.normal(size=(states, controls))
    return lambda: ps.control.lqr(a, b, 1, 1), None


def fitted(kind, points, inputs):
    x = np.random.default_rng(0).normal(size=(points, inputs))
    return kind(2, 1, 0.1).fit(x, x[:, 0], optimize=False)


def likelihood_of(points, inputs):
    gp = fitted(ps.model.GP, points, inputs)
    return lambda: gp.log_likelihood(gradient=True), limits.work_of_a_likelihood(points)


def moments_of(points, inputs):
    gp = fitted(ps.model.GP, points, inputs)
    call = functools.partial(ps.model.propagate, gp, np.zeros(inputs), np.eye(inputs) / 10)
    call()  # the first one inverts the kernel matrix
    return call, None


def local_fit_of(points, inputs):
    model = fitted(ps.model.LWBR, points, inputs)
    return lambda: model.predict(np.zeros((1, inputs))), None


def values_of(states, actions):
    transitions = np.random.default_rng(0).dirichlet(np.ones(states), (states, actions))
    mdp = ps.tabular.MDP(transitions, np.ones((states, actions)), transitions[0, 0])
    pi = np.full((states, actions), 1 / actions)
    return lambda: mdp.values(pi), 2 * (states**3 / 3 + actions * states**2)


def primitive_of(times, basis):
    moments = np.linspace(0, 1, times)
    return lambda: ps.DMP.from_demonstration(moments, np.sin(moments), basis).trajectory(), None


def step_of(count):
    envs, actions = ps.make_vec("Pendulum-v1", count), np.zeros((count, 1), np.float32)
    envs.reset(seed=0)
    return lambda: envs.step(actions), None


def first_iteration_of(name, episodes):
    cls, task = ps.algorithms[name], task_for(name)
    return lambda: cls(task, episodes_per_update=episodes).learn(1, progress=False), None


CALLS = {
    "`ddp`: states × controls × steps": (plan_of, "2×1×20 12×4×100 120×40×100"),
    "`lqr`: states × controls": (regulator_of, "2×1 12×4 119×37"),
    "`GP.log_likelihood`: points × inputs": (likelihood_of, "30×3 300×6 3000×7"),
    "`propagate`": (moments_of, "30×3 200×6 2000×7"),
    "`LWBR.predict`": (local_fit_of, "30×3 300×6 3000×7"),
    "`MDP.values`: states × actions": (values_of, "9×2 100×4 1001×5"),
    "A `DMP`'s fit: times × basis": (primitive_of, "50×5 500×20 5000×100"),
    "`make_vec` step: environments": (step_of, "1 100 4096"),
    **{
        f"{name}'s first iteration: episodes": (
            functools.partial(first_iteration_of, name.lower()),
            counts,
        )
        for name, counts in (("GPS", "2 16 160"), ("MDGPS", "3 8 80"), ("PILCO", "1 3 10"))
    },
}


def calls(args):
    yield ["Calls a second", "Small", "Usual", "Large"]
    for title, (make, sizes) in CALLS.items():
        cells = []
        for size in sizes.split():
            call, work = make(*map(int, size.split("×")))
            rate = 1 / limits.least_seconds(call, args.seconds)
            cells.append(f"{size}: {beside(rate, work and limits.peak() / work)}")
        yield [title, *cells]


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
    tables = {"algorithms": algorithms, "blocks": blocks, "calls": calls}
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
