"""Arrays of any type, layout and shape, through every call that takes one."""

import dataclasses
import functools
import itertools

import numpy as np
import pytest

import policysearch as ps
from policysearch import control, estimate, model
from support import Subject, box, fuzz_sample, random_mdp, randomized

# Whole numbers, which every type holds exactly.
X = np.arange(18.0).reshape(6, 3) ** 2 % 5
U, V, FLAGS = X[:, :2] % 2, X[:, 0], X[:, 1] % 2
EYE, STATE, LOW, HIGH = np.eye(2), np.array([1.0, 2]), np.zeros(2), np.full(2, 3.0)
TASK = "Pendulum-v1"
POLICY = randomized(ps.Policy(box(3), box(2), hidden=(5,)))
CHOOSER = ps.Policy(box(3), ps.make("CartPole-v1").action_space, "linear")
ONES = np.ones(POLICY.parameters.size)
SPACES = {"observation_space": box(3), "action_space": box(2), "threads": 1}
MDP, PI = random_mdp(2, 2)[0], EYE
LINEAR, COST = control.Linear(EYE, EYE), control.Quadratic(1, 1)


@functools.cache
def fitted(kind):
    return kind().fit(X, U, optimize=False)


def own_loop(observation, reward, following, terminated, truncated):
    agent = ps.A2C(**SPACES, hidden=(4,), num_envs=6, rollout_steps=1)
    action = agent.act(observation)
    agent.observe(reward, following, terminated, truncated)
    return action, agent.policy


def search(mean, std, low, high, returns):
    agent = ps.CMAES(mean=mean, std=std, bounds=(low, high), population=6, threads=1)
    agent.ask()
    agent.tell(returns)
    return agent.mean


def in_context(contexts, context):
    agent = ps.REPS(mean=STATE, context_size=3, threads=1)
    return agent.ask(contexts), agent.mean_at(context)


def from_episodes(name, observations, actions):
    agent = Subject(name)(observation_space=box(2), action_space=box(2), threads=1)
    agent.add_episode(observations, actions)
    agent.update()
    return agent


def with_reward(kind, goal, scales, projection, weights):
    reward = kind(goal, scales, projection=projection, action_weights=weights)
    agent = Subject("pilco")(**SPACES, reward=reward)
    agent.add_episode(X, U[1:])
    return agent.predicted_return()


def stepped(actions, states):
    envs = ps.make_vec(TASK, 6, threads=1)
    envs.reset(seed=0)
    envs.state = states
    return envs.step(actions)[:2]


def stepped_alone(action, state):
    env = ps.make(TASK)
    env.reset(seed=0)
    env.state = state
    return env.step(action)[:2]


def predicted(kind, inputs, targets, lengthscales, at):
    return kind(lengthscales).fit(inputs, targets, optimize=False).predict(at)


def steered(guess, x, goal):
    mpc = control.MPC(LINEAR, COST, 6)
    mpc.reset(guess)
    return mpc(x, goal)


def moved(times, positions, start, goal, at):
    dmp = ps.DMP.from_demonstration(times, positions, basis=3)
    return dmp.trajectory(start, goal, times=at)


CALLS = {
    "act": (POLICY, X),
    "controller": (lambda x: POLICY.controller()(x), X[0]),
    "sample": (lambda x: POLICY.sample(x, seed=0), X),
    "log_prob": (POLICY.log_prob, X, U),
    "choices": (lambda x, a: (CHOOSER.probabilities(x), CHOOSER.log_prob(x, a)), X, FLAGS),
    "with_parameters": (POLICY.with_parameters, ONES),
    "fit": (lambda x, u: POLICY.fit(x, u, steps=2), X, U),
    "critic": (lambda x, y, at: ps.Critic(box(3)).fit(x, y, epochs=1)(at), X, V, X),
    "returns": (estimate.returns, U, U),
    "advantages": (estimate.advantages, V, V, V, FLAGS, FLAGS),
    "scores": (functools.partial(estimate.scores, POLICY), X, U),
    "gradient": (functools.partial(estimate.gradient, POLICY), X, U, V),
    "fisher": (functools.partial(estimate.fisher, POLICY), X),
    "fisher_product": (functools.partial(estimate.fisher_product, POLICY), X, ONES),
    "kl": (functools.partial(estimate.kl, POLICY, randomized(POLICY, 1)), X),
    "own_loop": (own_loop, X, V, X, FLAGS, FLAGS),
    "search": (search, STATE, STATE, LOW, HIGH, V),
    "contexts": (in_context, X, X[0]),
    "guided": (lambda x, u: from_episodes("mdgps", x, u).policy, X[:, :2], U[1:]),
    "model_based": (
        lambda x, u, *start: from_episodes("pilco", x, u).predict(*start),
        *(X[:, :2], U[1:], STATE, EYE),
    ),
    **{
        kind.__name__: (functools.partial(with_reward, kind), X[1], STATE, X[:2], STATE)
        for kind in (model.Saturating, model.Quadratic)
    },
    **{
        kind.__name__: (functools.partial(predicted, kind), X, U, X[0] + 1, X)
        for kind in (model.GP, model.LWBR)
    },
    "propagate": (lambda *x: model.propagate(fitted(model.GP), *x), X[0], np.eye(3)),
    "vector_env": (stepped, U[:, :1], U),
    "env": (stepped_alone, STATE[:1], STATE),
    "mdp": (lambda *x: ps.tabular.MDP(*x).values(PI), np.array([EYE, EYE]), EYE, EYE[0]),
    "mdp_policy": (lambda pi: (MDP.action_values(pi), MDP.distribution(pi), MDP.gradient(pi)), PI),
    "lqr": (control.lqr, EYE, EYE, EYE, EYE),
    "linear": (lambda a, b, c, *at: control.Linear(a, b, c)(*at), EYE, EYE, STATE, STATE, STATE),
    "linearize": (control.dynamics(TASK).linearize, STATE, STATE[:1]),
    "cost": (lambda x, u, *c: control.Quadratic(*c)(x, u), STATE, STATE, EYE, EYE, EYE, LOW, LOW),
    "ddp": (
        lambda x, low, high, u: control.ddp(LINEAR, COST, x, limits=(low, high), controls=u),
        *(STATE, LOW, HIGH, U),
    ),
    "mpc": (steered, U, STATE, HIGH),
    "dmp": (moved, np.arange(6.0), U, LOW, HIGH, np.arange(3.0)),
}


def plain(result):
    if dataclasses.is_dataclass(result):
        return plain(tuple(vars(result).values()))
    if isinstance(result, control.Plan):
        return result.states
    if isinstance(result, tuple | list):
        return [plain(part) for part in result]
    return result.parameters if isinstance(result, ps.Policy) else result


def misaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = [
    np.asfortranarray,
    misaligned,
    lambda array: np.flip(np.flip(array).copy()),
    lambda array: np.stack([array, array + 1, array], -1)[..., 0],
    lambda array: array.tolist(),
]
TYPES = ["f8", "f4", "f2", ">f8", "i8", "i1", "u2", object]


@pytest.mark.parametrize("name", CALLS)
def test_the_same_numbers_give_the_same_result(name):
    call, *arrays = CALLS[name]
    expected = plain(call(*arrays))
    cases = itertools.product(range(len(arrays)), TYPES, LAYOUTS)
    for place, dtype, layout in fuzz_sample(cases, 20):
        if dtype is not object or layout is not misaligned:
            other = layout(arrays[place].astype(dtype))
            result = call(*arrays[:place], other, *arrays[place + 1 :])
            np.testing.assert_equal(plain(result), expected, f"{place} {dtype} {layout}")
            np.testing.assert_array_equal(other, arrays[place])


def spoiled(array):
    """Other shapes, values that mean nothing, and things that are no arrays."""
    shapes = (itertools.product([0, 1, 2, 3, 6], repeat=axes) for axes in range(4))
    yield from (np.ones(shape) for shape in itertools.chain(*shapes))
    yield from (array[1:], array.T, array[..., None], array[None], np.tile(array, 7))
    for value in (np.nan, np.inf, -np.inf, 1e308, -1e30, 5e-324, 0, -1):
        (one := array.copy()).flat[-1] = value
        yield from (one, np.full_like(array, value))
    yield from (None, "1", "a", [[1], [1, 2]], {}, object(), array.astype(str), array + 1j, 10**400)


@pytest.mark.parametrize("name", CALLS)
def test_anything_else_works_or_is_explained(name):
    call, *arrays = CALLS[name]
    cases = [(place, other) for place, array in enumerate(arrays) for other in spoiled(array)]
    for place, other in fuzz_sample(cases, 60):
        try:
            with np.errstate(over="ignore"):
                call(*arrays[:place], other, *arrays[place + 1 :])
        except (ValueError, TypeError, ps.NumericalError) as error:
            assert "incompatible" not in str(error), (place, other)
