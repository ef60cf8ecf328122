"""Our side of each workload, timed through the public Python calls.

`python bench/workloads.py NAME` prints one JSON object, as the peers' runners do. Its `work` or
`bytes` are the multiply-adds or the memory traffic that one unit of its rate needs.
"""

import argparse
import itertools
import json
import time
from functools import partial

import gymnasium
import numpy as np

import limits
import policysearch as ps
import systems
from limits import multiply_adds, timings

LQR = "policysearch/LinearQuadratic-v0"
TRPO = {"num_envs": 1, "rollout_steps": 2048, "cg_iterations": 15, "epochs": 10, "batch_size": 128}
GAUSSIAN = {"episodes_per_update": 25, "initial_std": 0.1**0.5}
WIDE = {"num_envs": 64, "rollout_steps": 128, "batch_size": 2048, "epochs": 4}
NARROW = {"num_envs": 1, "rollout_steps": 2048, "batch_size": 64, "epochs": 10}


def step_rate(env, actions, per_call, seconds):
    env.reset(seed=0)
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        for action in actions:
            result = env.step(action)
            if per_call == 1 and (result[2] or result[3]):
                env.reset()
        calls += len(actions)
    return {"rate": per_call * calls / elapsed, "unit": "steps/s"}


def step_native(env_id, seed, seconds, count=1024):
    env = ps.make_vec(env_id, count)
    env.action_space.seed(seed)
    actions = [env.action_space.sample() for _ in range(200)]
    result = step_rate(env, actions, count, seconds)
    arrays = actions[0], *env.step(actions[0])[:4], env.state  # as if read and written as floats
    return result | {"bytes": sum(array.nbytes for array in arrays) / count}


def step_bare(env_id, seed, seconds):
    """Gymnasium's own environment, with actions drawn beforehand in the form that we pass them."""
    env = gymnasium.make(env_id)
    env.action_space.seed(seed)
    actions = [env.action_space.sample() for _ in range(1000)]
    return step_rate(env, [a if np.ndim(a) else int(a) for a in actions], 1, seconds)


def learn(algorithm, env, seed, seconds, unit="steps/s", per_step=1, **options):
    agent = algorithm(env, seed=seed, **options)
    agent.learn(agent.options.get("warmup_steps", 0), progress=False)
    agent.learn(iterations=2, progress=False)
    first, start = agent.steps, time.perf_counter()
    agent.learn(seconds=seconds, progress=False)
    rate = per_step * (agent.steps - first) / (time.perf_counter() - start)
    return {"rate": rate, "unit": unit, "work": limits.work_of_a_step(agent) / per_step}


def learn_in_python(env_id, seed, seconds):
    return learn(ps.PPO, gymnasium.make(env_id), seed, seconds)


def learn_on_system(seed, seconds, **options):
    return learn(ps.PPO, systems.pendulum(), seed, seconds, **options)


def gymnasium_score(policy, env_id):
    """Over the 100 episodes on which the peers are scored."""
    env, total = gymnasium.make(env_id), 0.0
    for episode in range(100):
        observation, done = env.reset(seed=episode)[0], False
        while not done:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, done = total + reward, terminated or truncated
    return total / 100


def solve(env_id, preset, goal, seed, seconds):
    """Making the agent and learning are timed; the checks, about 4,096 steps apart, are not."""
    start = time.perf_counter()
    agent = ps.PPO(env_id, seed=seed, preset=preset)
    spent = time.perf_counter() - start
    while spent < 10:
        start = time.perf_counter()
        agent.learn(steps=4096 if goal < 0 else 2048, progress=False)
        spent += time.perf_counter() - start
        promising = ps.evaluate(agent.policy, env_id, threads=1).mean >= goal - 50
        if promising and gymnasium_score(agent.policy, env_id) >= goal:
            work = agent.steps * limits.work_of_a_step(agent)
            return {"train_s": spent, "solved": True, "steps": agent.steps, "work": work}
    return {"train_s": spent, "solved": False, "steps": agent.steps}


def off_policy(algorithm, width, batch, **options):
    options |= {"hidden": (width, width), "batch_size": batch, "replay_size": 100_000}
    return partial(learn, algorithm, "Pendulum-v1", unit="updates/s", iteration_steps=50, **options)


def lqr_runs(algorithm, seed, seconds, **options):
    """The median of runs of 10 updates with 25 episodes each, from a linear policy at zero."""
    options |= {"policy": "linear", "gamma": 0.9, "num_envs": 25}

    def run(agent):
        agent.learn(iterations=10, progress=False)
        return agent

    times, agent = timings(run, seconds, lambda: [algorithm(LQR, seed=seed, **options)])
    work = 50 * (2 * limits.work_of_a_step(agent) + 6)  # two actions, and the task's own sums
    return {"rate": 250 / np.median(times), "unit": "episodes/s", "work": work}


def cma_runs(size, generations, seed, seconds):
    """The median of whole runs on the ellipsoid of condition 1e6, from x = 1 with a step of 0.5."""
    scales = np.logspace(0, 6, size)
    make = partial(ps.CMAES, mean=np.ones(size), std=0.5, covariance="full", seed=seed)

    def run(search):
        for _ in range(generations):
            search.tell(-(np.square(search.ask()) @ scales))
        return search

    times, search = timings(run, seconds, lambda: [make()])
    work = 2 * search.options["population"] * size**2  # to draw them, and to update the covariance
    return {"rate": generations / np.median(times), "unit": "generations/s", "work": work}


def dense_fisher(with_numpy, seed, seconds, samples=100_000):
    """A network with 1,000 parameters. NumPy is given the scores, and we the observations."""
    spaces = gymnasium.spaces.Box(-1, 1, (18,)), gymnasium.spaces.Box(-1, 1, (1,))
    policy = ps.Policy(*spaces, hidden=(22, 24), seed=seed)
    x = np.random.default_rng(seed).uniform(-1, 1, (samples, 18))
    if with_numpy:
        scores = ps.estimate.scores(policy, x, policy.sample(x, seed=seed))
    times, matrix = timings(
        lambda: scores.T @ scores if with_numpy else ps.estimate.fisher(policy, x), seconds
    )
    rate = samples * (len(matrix) / 1000) ** 2 / min(times)
    return {"rate": rate, "unit": "samples/s", "work": 1000**2 / 2}


def linear_system(states, controls):
    i = np.arange(1.0, states + 1)[:, None]
    a = 0.95 * np.eye(states) + 0.05 * np.sin(i * i.T + i) / np.sqrt(states)
    dynamics = ps.control.Linear(a, 0.1 * np.cos(i * i.T + i.T)[:, :controls])
    return dynamics, ps.control.Quadratic(1, 0.1, terminal=1), np.ones(states)


def unicycle():
    cost = ps.control.Quadratic(100, 1, terminal=100)
    return ps.control.dynamics("policysearch/Unicycle-v0"), cost, np.array([-1.0, -1, 1])


def plans(make, limit, seed, seconds, horizon=100):
    """The median of whole calls of ddp, with no guess."""
    problem, box = make(), limit and (-limit, limit)
    times, plan = timings(partial(ps.control.ddp, *problem, horizon, limits=box), seconds)
    outcome = {"cost": plan.cost, "iterations": plan.iterations, "converged": plan.converged}
    outcome["work"] = limits.work_of_a_plan(plan)
    return {"rate": 1 / np.median(times), "unit": "solves/s"} | outcome


def evaluations(call, seconds):
    times, (value, gradient) = timings(partial(call, gradient=True), seconds)
    outcome = {"value": value, "gradient": gradient.ravel()[:8].tolist()}
    return {"rate": 1 / np.median(times), "unit": "evaluations/s"} | outcome


def gp_likelihood(count, seed, seconds):
    i = np.arange(1.0, count + 1)
    x = 4 * (i[:, None] * np.sqrt([2, 3, 5, 7, 11, 13]) % 1) - 2
    y = np.sin(x).sum(1) / 2 + 0.1 * np.sin(i**2)
    gp = ps.model.GP(np.linspace(1, 2, 6), 1, 0.1).fit(x, y, optimize=False)
    return evaluations(gp.log_likelihood, seconds) | {"work": limits.work_of_a_likelihood(count)}


def pilco_rollout(seed, seconds):
    """An exact GP on 300 steps of the cart-pole, 50 bases and a horizon of 40."""
    sizes = {"episodes_per_update": 12, "inducing": 300, "basis": 50}
    agent = ps.PILCO("policysearch/CartPoleSwingUp-v0", seed=seed, evaluations=5, **sizes)
    agent.learn(300, progress=False)
    # For each step, pair of outputs and pair of points: an exponent over 6 inputs, about 12 for its
    # exponential, and the same inputs' moments. Four of the ten pairs are symmetric.
    work = 2 * 40 * (6 + 4 / 2) * 300**2 * (6 + 12 + 6)
    return evaluations(agent.predicted_return, seconds) | {"work": work}


def own_loop(algorithm, seed, seconds):
    """act and observe from Python, on observations that are ready."""
    env = ps.make("CartPole-v1")
    agent = algorithm(
        observation_space=env.observation_space, action_space=env.action_space, seed=seed
    )
    x = np.random.default_rng(seed).normal(size=(2000, 4)).astype(np.float32)
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        for observation, following in itertools.pairwise(x):
            agent.observe(agent.act(observation), following, False, False)
    return {"rate": agent.steps / elapsed, "unit": "steps/s"}


def odd_ppo(hidden, **options):
    """Its rate is scaled to the multiply-adds of the 64-64 networks that it is compared with."""
    per_step = multiply_adds(3, hidden) / multiply_adds(3, (64, 64))
    return partial(learn, ps.PPO, "Pendulum-v1", per_step=per_step, hidden=hidden, **options)


WORKLOADS = {
    "step-cartpole": partial(step_native, "CartPole-v1"),
    "step-pendulum": partial(step_native, "Pendulum-v1"),
    "step-acrobot": partial(step_native, "Acrobot-v1"),
    "ppo-wide-pendulum": partial(learn, ps.PPO, "Pendulum-v1", **WIDE),
    "ppo-wide-cartpole": partial(learn, ps.PPO, "CartPole-v1", **WIDE),
    "ppo-narrow": partial(learn, ps.PPO, "Pendulum-v1", **NARROW),
    "solve-pendulum-ppo": partial(solve, "Pendulum-v1", "pendulum", -200),
    "solve-cartpole": partial(solve, "CartPole-v1", "cartpole", 475),
    "ppo-odd-48-84": odd_ppo((48, 84), num_envs=50, rollout_steps=163, batch_size=2000, epochs=4),
    "ppo-odd-100-40": odd_ppo((100, 40), num_envs=61, rollout_steps=135, batch_size=2059, epochs=4),
    "ppo-odd-67-61": odd_ppo((67, 61), num_envs=37, rollout_steps=221, batch_size=1999, epochs=4),
    "ppo-python-cartpole": partial(learn_in_python, "CartPole-v1"),
    "ppo-python-pendulum": partial(learn_in_python, "Pendulum-v1"),
    "sac-small": off_policy(ps.SAC, 64, 100),
    "td3-small": off_policy(ps.TD3, 64, 100),
    "sac-large": off_policy(ps.SAC, 256, 256),
    "td3-large": off_policy(ps.TD3, 256, 256),
    "sac-large-bfloat16": off_policy(ps.SAC, 256, 256, precision="bfloat16"),
    "td3-large-bfloat16": off_policy(ps.TD3, 256, 256, precision="bfloat16"),
    "trpo": partial(learn, ps.TRPO, "Pendulum-v1", **TRPO),
    "reinforce-lqr": partial(
        lqr_runs, ps.REINFORCE, **GAUSSIAN, baseline="optimal", weighting="episode_return"
    ),
    "enac-lqr": partial(lqr_runs, ps.ENAC, **GAUSSIAN),
    "reps-lqr": partial(lqr_runs, ps.REPS, population=25, std=1e-3, normalize=False),
    "es-linear": partial(learn, ps.PGPE, "Pendulum-v1", population=256),
    "es-mlp": partial(learn, ps.PGPE, "Pendulum-v1", population=256, policy="mlp", hidden=(32, 32)),
    "cma-20": partial(cma_runs, 20, 300),
    "cma-100": partial(cma_runs, 100, 300),
    "cma-500": partial(cma_runs, 500, 100),
    "ddp-unicycle": partial(plans, unicycle, None),
    "ddp-unicycle-box": partial(plans, unicycle, 1.0),
    **{
        f"lqr-{n}{suffix}": partial(plans, partial(linear_system, n, m), limit)
        for n, m in ((4, 1), (12, 4), (36, 12))
        for suffix, limit in (("", None), ("-box", 0.5))
    },
    "gp-300": partial(gp_likelihood, 300),
    "gp-1000": partial(gp_likelihood, 1000),
    "pilco-rollout": pilco_rollout,
    "fisher": partial(dense_fisher, False),
    "numpy-fisher": partial(dense_fisher, True),
    "online-qlearning": partial(learn, ps.QLearning, "MountainCar-v0"),
    "online-sarsa": partial(learn, ps.SARSA, "MountainCar-v0"),
    "online-actorcritic": partial(learn, ps.ActorCritic, "CartPole-v1", num_envs=1),
    "online-actorcritic-traces": partial(
        learn, ps.ActorCritic, "CartPole-v1", num_envs=1, gae_lambda=0.9
    ),
    "online-actorcritic-linear": partial(
        learn, ps.ActorCritic, "CartPole-v1", num_envs=1, policy="linear", critic="linear"
    ),
    "online-copdac": partial(learn, ps.COPDAC, "Pendulum-v1", num_envs=1),
    "online-own-loop-qlearning": partial(own_loop, ps.QLearning),
    "online-own-loop-actorcritic": partial(own_loop, ps.ActorCritic),
    "ppo-pendulum": partial(learn, ps.PPO, "Pendulum-v1"),
    "system-ppo": learn_on_system,
    "system-ppo-wide": partial(learn_on_system, **WIDE),
    "mujoco-hopper": partial(learn, ps.PPO, "Hopper-v5"),
    "mujoco-cheetah": partial(learn, ps.PPO, "HalfCheetah-v5"),
    "bare-hopper": partial(systems.bare_mujoco, "Hopper-v5"),
    "bare-cheetah": partial(systems.bare_mujoco, "HalfCheetah-v5"),
    "bare-cartpole": partial(step_bare, "CartPole-v1"),
    "bare-pendulum": partial(step_bare, "Pendulum-v1"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    head = {"peer": "policysearch", "version": ps.__version__, "workload": args.workload}
    print(json.dumps(head | WORKLOADS[args.workload](args.seed, args.seconds)))


if __name__ == "__main__":
    main()
