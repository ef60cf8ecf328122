# /// script
# requires-python = ">=3.15"
# dependencies = ["numpy==2.6.0", "scipy==1.18.1"]
# ///
"""A GP's likelihood with its gradient, straight from LAPACK: `uv run gp_runner.py WORKLOAD`.

It is several times as fast as scikit-learn. Its n² arrays are allocated once, and it touches one
triangle where it can.
"""

import argparse
import json
import time

import numpy as np
import scipy
from scipy.linalg import blas, lapack

LENGTHS, NOISE = np.linspace(1, 2, 6), 0.01


def likelihood(x, y, gram, factor):
    count, scaled = len(y), x / LENGTHS
    halves, ones = -0.5 * np.square(scaled).sum(1), np.ones(count)
    sides = np.c_[scaled, halves, ones], np.c_[scaled, ones, halves]
    blas.dgemm(1, *sides, trans_b=1, c=gram, overwrite_c=1)
    np.copyto(factor, np.exp(gram, out=gram))
    diagonal = np.einsum("ii->i", factor)
    diagonal += NOISE
    lapack.dpotrf(factor, lower=1, clean=0, overwrite_a=1)
    alpha, _ = lapack.dpotrs(factor, y, lower=1)
    value = -(y @ alpha + count * np.log(2 * np.pi)) / 2 - np.log(diagonal).sum()

    lapack.dpotri(factor, lower=1, overwrite_c=1)
    blas.dsyr(-1, alpha, a=factor, lower=1, overwrite_a=1)
    by_noise = -NOISE * diagonal.sum()
    factor *= gram
    products = blas.dsymm(-1, factor, sides[1][:, :-1], lower=1)
    totals = products[:, -1]
    by_lengths = totals @ np.square(scaled) - (scaled * products[:, :-1]).sum(0)
    return value, [*by_lengths, totals.sum(), by_noise]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["gp-300", "gp-1000"])
    parser.add_argument("--seconds", type=float, default=2.5)
    args = parser.parse_args()
    count = int(args.workload.removeprefix("gp-"))
    i = np.arange(1.0, count + 1)
    x = 4 * np.modf(i[:, None] * np.sqrt([2, 3, 5, 7, 11, 13]))[0] - 2
    y = np.sin(x).sum(1) / 2 + 0.1 * np.sin(i**2)
    room = [np.empty((count, count), order="F") for _ in range(2)]
    times, deadline = [], time.perf_counter() + args.seconds
    while (start := time.perf_counter()) < deadline:
        value, gradient = likelihood(x, y, *room)
        times.append(time.perf_counter() - start)
    head = {"peer": "LAPACK in SciPy", "version": scipy.__version__, "unit": "evaluations/s"}
    print(json.dumps(head | {"rate": 1 / np.median(times), "value": value, "gradient": gradient}))


if __name__ == "__main__":
    main()
