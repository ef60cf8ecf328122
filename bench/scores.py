"""Long learning runs: the final policy's score on Gymnasium's own environment, over seeds."""

import argparse
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import gymnasium

import policysearch as ps

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import SEARCHES, Rescaled

OTHER_UNITS = {"scale": 1000, "shift": -5e4, "action_scale": 0.01, "action_shift": 3, "pay": 1e-3}


@dataclass(frozen=True)
class Run:
    algorithm: str
    task: str
    goal: float
    steps: int | None = None
    seeds: int = 5
    other_units: bool = False  # as one Python environment
    options: dict = field(default_factory=dict)

    def __str__(self):
        words = [self.algorithm, self.task, *(f"{k}={v}" for k, v in self.options.items())]
        return " ".join(words + ["in other units"] * self.other_units)


QUADROTOR = "policysearch/Quadrotor-v0"
ON_CARTPOLE = ("reinforce", "a2c", "actorcritic", "replayactorcritic", "npg", "enac", "steprwr")
RUNS = [
    Run("ppo", "Pendulum-v1", -200, seeds=10),
    Run("ppo", "CartPole-v1", 475, seeds=10),
    Run("ppo", "Acrobot-v1", -100, seeds=10),
    Run("ppo", "Pendulum-v1", -200, other_units=True),
    Run("ppo", "CartPole-v1", 475, 400_000, other_units=True),
    Run("ppo", "Acrobot-v1", -100, 400_000, other_units=True),
    Run("ppo", "LunarLander-v3", 200, seeds=3),
    *(Run(name, "CartPole-v1", 475) for name in ON_CARTPOLE),
    Run("actorcritic", "CartPole-v1", 475, options={"num_envs": 1}),
    *(Run(name, "CartPole-v1", 475, 3_000_000) for name in SEARCHES),
    *(Run(name, "Pendulum-v1", -200, 100_000) for name in ("gps", "mdgps")),
    *(Run(name, QUADROTOR, -30, 20_000) for name in ("gps", "mdgps")),
    *(Run("ppo", QUADROTOR, -30, steps) for steps in (200_000, 2_000_000)),
    Run("trpo", "Pendulum-v1", -200),
    Run("sac", "Pendulum-v1", -200, 30_000, options={"precision": "bfloat16"}),
    Run("copdac", "Pendulum-v1", -200),
    *(
        Run(name, "Pendulum-v1", -200, 30_000, other_units=other)
        for name in ("ddpg", "td3", "sac")
        for other in (False, True)
    ),
    *(
        Run(name, "MountainCar-v0", -110, options={"preset": "mountaincar"})
        for name in ("sarsa", "qlearning")
    ),
    *(
        Run(name, "MountainCarContinuous-v0", 90, options={"preset": "mountaincar-continuous"})
        for name in ("copdac", "ppo", "ddpg", "td3")
    ),
    *(
        Run(
            name,
            "policysearch/MountainCar-v0",
            -128,
            options={"preset": "mountaincar-minimum-time"},
        )
        for name in ("copdac", "ppo")
    ),
    Run("ppo", "Hopper-v5", 2410, 3_000_000, seeds=3),
    *(
        Run(name, f"{task}-v5", goal, seeds=seeds, options={"preset": task.lower()})
        for name, task, goal, seeds in [
            ("ppo", "Hopper", 2410, 3),
            ("ppo", "Walker2d", 3479, 3),
            ("ppo", "HalfCheetah", 5819, 3),
            ("ppo", "Swimmer", 282, 3),
            ("ars", "Swimmer", 355, 3),
            ("sac", "HalfCheetah", 9535, 1),
        ]
    ),
]


def score(run, seed):
    def make():
        env = gymnasium.make(run.task)
        return Rescaled(env, **OTHER_UNITS) if run.other_units else env

    env = make() if run.other_units else run.task
    agent = ps.algorithms[run.algorithm](env, seed=seed, threads=1, **run.options)
    agent.learn(run.steps, progress=False)
    pay = OTHER_UNITS["pay"] if run.other_units else 1
    episodes = 20 if run.task.endswith("-v5") else 100  # MuJoCo's are long
    return ps.evaluate(agent.policy, make(), episodes, threads=1).mean / pay, agent.steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="only the runs whose names start with one of these"
    )
    words = parser.parse_args().words
    print("| Run | Steps | Seeds | Median | Worst | Goal |\n| --- | --- | --- | --- | --- | --- |")
    with ProcessPoolExecutor() as pool:
        for run in (run for run in RUNS if str(run).startswith(tuple(words or [""]))):
            scores, steps = zip(*pool.map(partial(score, run), range(run.seeds)), strict=True)
            figures = f"{statistics.median(scores):.4g} | {min(scores):.4g} | {run.goal}"
            print(f"| {run} | {run.steps or min(steps):,} | {run.seeds} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
