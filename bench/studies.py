"""How much `compare` gains over the same runs back to back on one core."""

import argparse
import time

import distributed

import policysearch as ps

TASK, SEEDS = "Pendulum-v1", 20


def seconds_of(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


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
        """Returns the seconds that each of two workers spent learning."""
        report = ps.compare(
            "ppo", TASK, seeds=SEEDS, steps=steps, executor=executor, progress=False
        )
        return report.seconds["ppo"][:, -1].sum() / 2

    def on_dask():
        settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with distributed.Client(n_workers=2, **settings) as client:
            return seconds_of(lambda: compare(client))

    rounds = [(seconds_of(back_to_back), seconds_of(compare), on_dask()) for _ in range(3)]
    (alone, _), *shared = map(min, zip(*rounds, strict=True))
    print(f"Back to back: {alone:.1f} s, the best of three")
    for name, (seconds, learning) in zip(("compare", "On Dask"), shared, strict=True):
        print(f"{name}: {seconds:.1f} s, {alone / seconds:.2f}×; {learning / seconds:.0%} learning")


if __name__ == "__main__":
    main()
