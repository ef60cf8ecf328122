"""A program as an ONNX model. Every vector has a first axis for the batch."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._core import __version__
from .._optional import require
from .graph import Vector
from .program import Program, is_whole

_OPSET, _IR_VERSION = 17, 8  # old enough for the runtimes of devices
_NAMES = {"subtract": "Sub", "multiply": "Mul", "divide": "Div"}


class _Writer:
    def __init__(self, program: Program) -> None:
        self.onnx = require("onnx", "Export to ONNX")
        self.program = program
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names: dict[Vector, str] = {}

    def type_of(self, dtype: DTypeLike) -> Any:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> str:
        name = f"constant{len(self.constants)}"
        array = np.asarray(values).astype(dtype or self.program.dtype)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: object) -> str:
        output = output or f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, inputs, [output], **attributes))
        return output

    def cast(self, name: str, dtype: DTypeLike | None = None) -> str:
        return self.node("Cast", name, to=self.type_of(dtype or self.program.dtype))

    def reshape(self, name: str, *shape: int, output: str = "") -> str:
        return self.node("Reshape", name, self.constant([-1, *shape], np.int64), output=output)

    def take(self, name: str, indices: ArrayLike) -> str:
        return self.node("Gather", name, self.constant(indices, np.int64), axis=1)

    def total(self, name: str, axis: int) -> str:
        return self.node("ReduceSum", name, self.constant([axis], np.int64), keepdims=0)

    def value(self, vector: Vector) -> str:
        if vector not in self._names:
            self._names[vector] = self._write(vector, [self.value(each) for each in vector.inputs])
        return self._names[vector]

    def _write(self, vector: Vector, inputs: list[str]) -> str:
        detail, x = vector.detail, next(iter(inputs), "")
        match vector.operation:
            case "constant":
                return self.constant(detail)
            case "observation":
                return self.cast("observation")
            case "step":
                steps = self.reshape(self.cast("step"), 1)
                return self.node(
                    "Clip", steps, *map(self.constant, (0, self.program.last_step or 0))
                )
            case "take":
                return self.take(x, detail[0] + np.arange(vector.size) // detail[1] % detail[2])
            case "join":
                return self.node("Concat", *inputs, axis=1)
            case "sums":
                return self.total(self.reshape(x, vector.size, detail), 2)
            case "argmax":
                return self.cast(self.node("ArgMax", x, axis=1))
            case "product":
                return self.node("MatMul", x, self.constant(detail))
            case "rows":
                rows = self.node("Gather", self.constant(detail), self.cast(x, np.int64))
                return self.total(rows, 1)
            case "grid":
                length, matrix = detail
                features, *others = np.arange(vector.inputs[0].size).reshape(-1, length)
                product = self.take(x, features)
                for count, part in enumerate(others, 1):
                    left = self.reshape(product, length**count, 1)
                    outer = self.node("Mul", left, self.take(x, part[None]))
                    product = self.reshape(outer, length ** (count + 1))
                return self.node("MatMul", product, self.constant(matrix))
            case "equal":
                return self.cast(self.node("Equal", *inputs))
            case "single":
                return self.cast(self.cast(x, np.float32))
            case "square":
                return self.node("Mul", x, x)
        return self.node(_NAMES.get(vector.operation, vector.operation.capitalize()), *inputs)


def model(program: Program, name: str, note: str) -> bytes:
    policy, writer = program.policy, _Writer(program)
    helper, shape = writer.onnx.helper, policy.action_space.shape or ()

    def port(label: str, dtype: DTypeLike, *sizes: int) -> Any:
        return helper.make_tensor_value_info(label, writer.type_of(dtype), ["batch", *sizes])

    dtype = np.int64 if is_whole(policy) else np.float32
    writer.reshape(writer.cast(writer.value(program.action), dtype), *shape, output="action")
    inputs = [port("observation", np.float32, len(policy._spaces.observation.low))]
    outputs = [port("action", dtype, *shape)]
    if program.last_step is not None:
        writer.node("Add", "step", writer.constant(1, np.int64), output="next_step")
        inputs.append(port("step", np.int64))
        outputs.append(port("next_step", np.int64))
    made = helper.make_model(
        helper.make_graph(writer.nodes, name, inputs, outputs, writer.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="policysearch",
        producer_version=__version__,
        doc_string=note.encode(errors="backslashreplace").decode(),
    )
    return bytes(made.SerializeToString())
