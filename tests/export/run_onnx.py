"""Runs models in onnxruntime, under a Python that it supports. Each line of input is a model's
path. Its inputs are in the .npz beside it, which its outputs then replace."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime

for line in sys.stdin:
    model = Path(line.rstrip("\n"))
    with np.load(model.with_suffix(".npz")) as file:
        inputs = dict(file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    np.savez(
        model.with_suffix(".npz"), *onnxruntime.InferenceSession(model, options).run([], inputs)
    )
    print("done", flush=True)
