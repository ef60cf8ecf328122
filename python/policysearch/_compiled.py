"""A user's Python functions, compiled by Numba into those of the C interface."""

import inspect
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._optional import require

type Function = Callable[..., Any]

FAILED, DONE, TERMINATED = range(3)
# An index past the end must raise, not corrupt memory. Division by zero gives infinity.
_OPTIONS = {"boundscheck": True, "error_model": "numpy"}
_helpers: weakref.WeakSet[Function] = weakref.WeakSet()


class Functions:
    """Keeps compiled functions alive, and turns their failures back into Python's exceptions.

    `arguments_of` makes a function's arguments from the lists of numbers that the core reports.
    """

    def __init__(self, arguments_of: Callable[[list[Any]], Sequence[object]] = list) -> None:
        self.numba = require("numba", "A System from Python functions")
        self.pointer = self.numba.types.CPointer(self.numba.float64)
        self.vector = self.numba.float64[::1]
        self._arguments_of = arguments_of
        self._plain: dict[str, Function] = {}
        self._exported: dict[str, Any] = {}

    def jit(self, function: Function) -> Any:
        return self.numba.njit(function, forceinline=True, **_OPTIONS)

    def compile(self, name: str, function: object, **argument_types: object) -> Any:
        plain = getattr(function, "py_func", function)
        call = f"{name}({', '.join(argument_types)})"
        if not inspect.isfunction(plain):
            raise TypeError(f"{name} must be a plain function, {call}, but is {function!r}.")
        if plain.__code__.co_argcount != len(argument_types):
            raise TypeError(
                f"{name} must be a function {call}, but is {plain.__name__}"
                f"{inspect.signature(plain)}."
            )
        self._plain[name] = plain
        self._allow_helpers(plain)
        compiled = self.jit(plain)
        try:
            compiled.compile(tuple(argument_types.values()))
        except (self.numba.errors.NumbaError, self.numba.errors.UnsupportedBytecodeError) as error:
            raise TypeError(
                f"Numba cannot compile {name}. Use only numbers, NumPy arrays, math and functions "
                f"of those in it, or write a gymnasium.Env instead. Numba says:\n{error}"
            ) from None
        return compiled

    def _allow_helpers(self, function: Function) -> None:
        """Lets it call the user's other plain functions."""
        seen = inspect.getclosurevars(function)
        for value in (*seen.globals.values(), *seen.nonlocals.values()):
            if not inspect.isfunction(value) or value in _helpers:
                continue
            if str(value.__module__).partition(".")[0] not in {"numpy", *sys.stdlib_module_names}:
                _helpers.add(value)
                self.numba.extending.register_jitable(**_OPTIONS)(value)
                self._allow_helpers(value)

    def filling(self, name: str, function: object, target: str, **argument_types: object) -> Any:
        """For a function that writes its result into `target`, where a return would be lost."""
        compiled = self.compile(name, function, **argument_types)
        if compiled.nopython_signatures[0].return_type != self.numba.none:
            raise TypeError(
                f"{name} must return nothing. Write its result into {target}, as in "
                f"{target}[:] = ..."
            )
        return compiled

    def rewarding(self, name: str, function: object, **argument_types: object) -> Any:
        """Also returns a function that turns its result into a reward and a status."""
        compiled = self.compile(name, function, **argument_types)
        result, types = compiled.nopython_signatures[0].return_type, self.numba.types
        numbers = types.Float | types.Integer
        if isinstance(result, numbers):
            return compiled, self.jit(lambda reward: (reward, DONE))
        parts = list(result) if isinstance(result, types.BaseTuple) else []
        if (
            len(parts) == 2
            and isinstance(parts[0], numbers)
            and isinstance(parts[1], types.Boolean)
        ):
            return compiled, self.jit(lambda both: (both[0], TERMINATED if both[1] else DONE))
        raise TypeError(
            f"{name} must return (reward, terminated), a number and a bool, or the reward alone, "
            f"but returns {result}."
        )

    def export(self, name: str, *argument_types: object) -> Callable[[Function], None]:
        """The function must catch every exception, or Numba prints it."""

        def keep(function: Function) -> None:
            signature = self.numba.intc(*argument_types)
            self._exported[name] = self.numba.cfunc(signature, **_OPTIONS)(function)

        return keep

    def address(self, name: str) -> int:
        return int(self._exported[name].address) if name in self._exported else 0

    def explain(self, name: str, numbers: list[list[float]]) -> None:
        """Makes a failed call again in Python, which gives the exception and its traceback."""
        arguments = self._arguments_of([np.array(values) for values in numbers])
        given = ", ".join(map(repr, arguments))
        try:
            with np.errstate(all="ignore"):
                self._plain[name](*arguments)
        except Exception as error:
            error.add_note(f"The system's {name} was given {given}. Nothing was learned from it.")
            raise
        raise RuntimeError(
            f"The system's {name} raised an exception when compiled, but not in Python. It was "
            f"given {given}. Check that it depends on its arguments alone."
        )


def system_functions(
    step: object, reset: object, observe: object, sizes: tuple[int, int, int, int, int]
) -> Functions:
    states, actions, parameters, noises, observations = sizes
    functions = Functions()
    view, pointer, vector = functions.numba.carray, functions.pointer, functions.vector
    context = functions.numba.types.voidptr
    begin = functions.filling(
        "reset", reset, "state", state=vector, parameters=vector, noise=vector
    )
    advance, unpack = functions.rewarding(
        "step", step, state=vector, action=vector, parameters=vector, noise=vector
    )

    @functions.export("reset", context, pointer, pointer, pointer)
    def _(_context: Any, state: Any, values: Any, noise: Any) -> int:
        try:
            begin(view(state, states), view(values, parameters), view(noise, noises))
        except Exception:
            return FAILED
        return DONE

    @functions.export("step", context, *[pointer] * 5)
    def _(_context: Any, state: Any, action: Any, values: Any, noise: Any, reward: Any) -> Any:
        x, u = view(state, states), view(action, actions)
        try:
            reward[0], status = unpack(advance(x, u, view(values, parameters), view(noise, noises)))
        except Exception:
            return FAILED
        return status

    if observe is not None:
        sense = functions.filling(
            "observe", observe, "observation", state=vector, parameters=vector, observation=vector
        )

        @functions.export("observe", context, pointer, pointer, pointer)
        def _(_context: Any, state: Any, values: Any, seen: Any) -> int:
            try:
                sense(view(state, states), view(values, parameters), view(seen, observations))
            except Exception:
                return FAILED
            return DONE

    return functions
