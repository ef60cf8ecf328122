"""A small agent or policy of each kind that can be saved, each with its task."""

import numpy as np

import policysearch as ps
from support import Subject, randomized


def checkpoint(name):
    algorithm = Subject(name)
    small = {"rollout_steps": 9, "episodes_per_update": 2, "num_envs": 3, "hidden": (3,)}
    small |= {"replay_size": 50, "max_steps": 12, "basis": 3, "tilings": 2}
    agent = algorithm(algorithm.task, threads=1, **algorithm.known(small))
    agent.learn(iterations=2)
    return agent, algorithm.task


def search(name):
    agent = ps.algorithms[name](mean=np.ones(3), bounds=(-5, 5), threads=1)
    agent.tell(agent.ask().sum(1))
    agent.ask()
    return agent, None


def policy(kind):
    task = "MountainCar-v0" if kind == "tiles" else "Pendulum-v1"
    if kind == "plan":
        return ps.control.ddp(task, None, [1, 0], horizon=5).to_policy(), task
    if kind == "bounded":
        return randomized(Subject("pilco")(task).policy), task
    env, sizes = ps.make(task), {"duration": 9} if kind == "dmp" else {"hidden": (5,), "basis": 3}
    return randomized(ps.Policy(env.observation_space, env.action_space, kind, **sizes)), task


KINDS = [
    *((checkpoint, name) for name in ps.algorithms),
    *((search, name) for name, cls in ps.algorithms.items() if issubclass(cls, ps.SearchAgent)),
    *((policy, kind) for kind in ("linear", "rbf", "tiles", "mlp", "dmp", "plan", "bounded")),
]


def behaviour(saved, task):
    """What a file must still give when it is opened by a later release."""
    if task is None:
        return saved.ask().ravel().tolist()
    controller, env = getattr(saved, "policy", saved).controller(), ps.make(task)
    observations = np.linspace(env.observation_space.low, env.observation_space.high, 5)
    return np.ravel([controller(observation) for observation in observations]).tolist()
