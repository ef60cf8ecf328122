"""Every algorithm and building block at several sizes, each beside its limit, as Markdown."""

import argparse
import time
import warnings

import numpy as np
from gymnasium.spaces import Box

import limits
import policysearch as ps
import systems

SHAPES = {
    "16-16": {"hidden": (16, 16)},
    "64-64": {"hidden": (64, 64)},
    "200-200": {"hidden": (200, 200)},
    "48-100": {"hidden": (48, 100)},
    "1 environment": {"hidden": (64, 64), "num_envs": 1},
    "4,096 environments": {"hidden": (64, 64), "num_envs": 4096},
    "300 observations": {"hidden": (64, 64)},
}


def number(rate):
    size, prefix = next(p for p in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if rate >= p[0])
    return f"{rate / (size or 1):.3g}{prefix}"


def beside(rate, limit):
    return number(rate) + (f", {rate / limit:.0%}" if limit else "")


def make_agent(name, shape):
    options = {"policy": "mlp"} | SHAPES[shape]
    discrete = name in ("montecarlocontrol", "sarsa", "qlearning")
    env = "CartPole-v1" if discrete else "Pendulum-v1"
    if shape == "300 observations":
        env = systems.wide(300, discrete)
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
                cells.append(
                    beside(steps_a_second(agent, args.seconds), limits.most_steps(name, agent))
                )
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


def main():
    tables = {"algorithms": algorithms, "blocks": blocks}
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
