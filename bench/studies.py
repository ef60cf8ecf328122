"""How much `compare` gains over the same runs back to back on one core."""

import argparse
import time

import distributed

import policysearch as ps

TASK, SEEDS = "Pendulum-v1", 20


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000, help="of each run of PPO")
    steps = parser.parse_args().steps

    def back_to_back():
        for seed in range(SEEDS):
            agent = ps.PPO(TASK, seed=seed, threads=1)
            for point in range(1, 21):
                agent.learn(max(steps * point // 20 - agent.steps, 0), progress=False)
                ps.evaluate(agent.policy, TASK, 20, threads=1)

    def compare(executor=None):
        ps.compare(["ppo"], TASK, seeds=SEEDS, steps=steps, executor=executor, progress=False)

    alone, local = seconds_of(back_to_back), seconds_of(compare)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.Client(n_workers=2, **settings) as client:
        on_dask = seconds_of(lambda: compare(client))
    print(f"Back to back: {alone:.1f} s")
    print(f"compare: {local:.1f} s, {alone / local:.2f}× (target 1.8×)")
    print(f"On Dask with two workers: {on_dask:.1f} s, {alone / on_dask:.2f}× (target 1.6×)")


if __name__ == "__main__":
    main()
