# /// script
# requires-python = ">=3.15"
# dependencies = ["jax==0.12.2", "numpy==2.6.0"]
# ///
"""PILCO's predicted return with its gradient, in JAX: `uv run jax_runner.py pilco-rollout`.

Exact moment matching in double precision, for 40 steps: a policy of 50 bumps on 5 features, and
four GPs with 300 points on 6 inputs. The model's n² sums have a hand-written derivative, which is
faster than JAX's own. Compiling is not timed, and the time does not depend on the numbers.
"""

import argparse
import itertools
import json
import time

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)

# A step's numbers are the state, a sine and a cosine, the policy's sum, the force, the change.
ANGLE, SUM = 2, 6
FEATURES, INPUTS = np.array([0, 1, 3, 4, 5]), np.array([0, 1, 3, 4, 5, 7])
TIP = np.array([[4, 0, 0, 0, 2, 0], [0, 0, 0, 0, 0, 2]])


def plain_sum(a, b, square):
    return (square * jnp.exp(a @ b.T)).sum()


def sum_with_slopes(a, b, square):
    terms = square * jnp.exp(a @ b.T)
    by_a = terms @ b
    return by_a[:, -1].sum(), (by_a, (a.T @ terms).T)  # b ends in a column of ones


fused_sum = jax.custom_vjp(plain_sum)
fused_sum.defvjp(sum_with_slopes, lambda slopes, scale: (*(scale * x for x in slopes), None))


def append(belief, places, respond):
    """`respond` gives a mean, a covariance, and the gain that leads to the cross terms."""
    mean, covariance = belief
    more, own, gain = respond(mean[places], covariance[np.ix_(places, places)])
    cross = covariance[:, places] @ gain
    return jnp.r_[mean, more], jnp.block([[covariance, cross], [cross.T, own]])


def waves(phases, size=1):
    def respond(mean, variance):
        x, damping = mean + np.array(phases), jnp.exp(-variance[0] / 2)
        first = damping * jnp.sin(x)
        second = (jnp.cos(x[:, None] - x) - damping**4 * jnp.cos(x[:, None] + x)) / 2
        covariance = second - jnp.outer(first, first)
        return size * first, size**2 * covariance, size * damping * jnp.cos(x)[None]

    return respond


def bumps(centres, precisions, weights, squares, prior, double_sum):
    rows, columns = np.triu_indices(len(weights))

    def respond(mean, covariance):
        offsets, identity = centres - mean, np.eye(len(mean))

        def first_moment(precision, weight):
            widened = identity + covariance * precision
            pulls = offsets @ (precision[:, None] * jnp.linalg.inv(widened))
            terms = (
                weight * jnp.exp(-(pulls * offsets).sum(1) / 2) * jnp.linalg.det(widened) ** -0.5
            )
            return terms.sum(), terms @ pulls

        def factors(p, q):
            widened = identity + covariance * (p + q)
            form, a, b = jnp.linalg.solve(widened, covariance), offsets * p, offsets * q
            own_a, own_b = (((x @ form - offsets) * x).sum(1) / 2 for x in (a, b))
            ones = jnp.ones_like(own_a)
            scale = jnp.linalg.det(widened) ** -0.5
            return jnp.c_[a @ form, ones, own_a], jnp.c_[b, own_b, ones], scale

        means, gains = jax.vmap(first_moment)(precisions, weights)
        a, b, scales = jax.vmap(factors)(precisions[rows], precisions[columns])
        sums = scales * jax.lax.map(lambda parts: double_sum(*parts), (a, b, squares))
        upper = jnp.zeros((len(means),) * 2).at[rows, columns].set(sums)
        second = upper + jnp.triu(upper, 1).T + prior * np.eye(len(means))
        return means, second - jnp.outer(means, means), gains.T

    return respond


def predicted_return(policy, model):
    centres, logs, weights = policy
    square = jnp.outer(weights, weights)
    act = bumps(centres, jnp.exp(logs)[None], weights[None], square[None], 0, plain_sum)
    circle, add = waves([0, np.pi / 2]), np.eye(4, 12) + np.eye(4, 12, 8)

    def step(belief, _):
        belief = append(append(belief, FEATURES, act), np.array([SUM]), waves([0], 10))
        mean, covariance = append(belief, INPUTS, bumps(*model, fused_sum))
        belief = append((add @ mean, add @ covariance @ add.T), np.array([ANGLE]), circle)
        gap, widened = TIP @ belief[0] - np.array([0, 2]), np.eye(2) + TIP @ belief[1] @ TIP.T
        closeness = jnp.exp(-gap @ jnp.linalg.solve(widened, gap) / 2)
        return belief, closeness * jnp.linalg.det(widened) ** -0.5 - 1

    start = append((jnp.array([0, 0, np.pi, 0]), 0.01 * jnp.eye(4)), np.array([ANGLE]), circle)
    return jax.lax.scan(step, start, length=40)[1].sum()


def problem(count=300, signal=0.25):
    random = np.random.default_rng(0)
    x, precisions = random.normal(size=(count, 6)), random.uniform(0.02, 0.2, (4, 6))
    grams = np.exp(-np.square(x[:, None] - x) @ precisions.T / 2).transpose(2, 0, 1)
    inverses = np.linalg.inv(grams + 1e-3 * np.eye(count))
    weights = np.einsum("aij,ja->ai", inverses, 0.1 * np.sin(x[:, :4] + x[:, 2:]))
    squares = [
        np.outer(weights[a], weights[b]) - (signal * inverses[a] if a == b else 0)
        for a, b in itertools.combinations_with_replacement(range(4), 2)
    ]
    policy = random.normal(size=(50, 5)), np.zeros(5), 0.1 * random.normal(size=50)
    return policy, (x, precisions, weights, np.array(squares), signal)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["pilco-rollout"])
    parser.add_argument("--seconds", type=float, default=2.5)
    seconds = parser.parse_args().seconds
    evaluate, arguments = jax.jit(jax.value_and_grad(predicted_return)), jax.device_put(problem())
    value, gradient = evaluate(*arguments)
    assert all(np.isfinite(part).all() for part in (value, *gradient))
    times, deadline = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline:
        jax.block_until_ready(evaluate(*arguments))
        times.append(time.perf_counter() - start)
    head = {"peer": "JAX", "version": jax.__version__, "unit": "evaluations/s"}
    print(json.dumps(head | {"rate": 1 / np.median(times)}))


if __name__ == "__main__":
    main()
