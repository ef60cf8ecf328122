"""Steps and seconds until an algorithm's defaults first solve a task: medians, on one core."""

import argparse
import math
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import policysearch as ps

GOALS = {"CartPole-v1": 475, "Pendulum-v1": -200}
SEEDS, MOST_STEPS = 3, 1_000_000
MODEL_FREE_OR_GUIDED = [
    name for name, cls in ps.algorithms.items() if not issubclass(cls, ps.ModelAgent)
]


def until_solved(name, task, seed):
    agent, seconds = ps.algorithms[name](task, seed=seed, threads=1), 0
    while agent.steps < MOST_STEPS and seconds < 20:
        start = time.perf_counter()
        agent.learn(max(1000, agent.steps // 10), progress=False)
        seconds += time.perf_counter() - start
        if ps.evaluate(agent.policy, task, threads=1).mean >= GOALS[task]:
            return agent.steps, seconds
    return math.inf, math.inf


def cell(pool, name, task):
    try:
        results = list(pool.map(partial(until_solved, name, task), range(SEEDS)))
    except ValueError:
        return "other actions"
    steps, seconds = map(statistics.median, zip(*results, strict=True))
    return f"{steps / 1000:.0f}k steps, {seconds:.2g} s" if steps < math.inf else "not in 1M steps"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=MODEL_FREE_OR_GUIDED)
    print("| Algorithm |", " | ".join(f"{task} to {goal}" for task, goal in GOALS.items()), "|")
    print("| --- | --- | --- |")
    with ProcessPoolExecutor() as pool:
        for name in parser.parse_args().algorithms:
            cells = " | ".join(cell(pool, name, task) for task in GOALS)
            print(f"| {ps.algorithms[name].__name__} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
