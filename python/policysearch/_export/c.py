"""A program as one C99 header."""

import re
import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import __version__
from .._spaces import columns_of, unflatten
from .graph import Vector
from .program import Program

_FORMULAS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "equal": "({real})({} == {})",
    "single": "(double)(float){}",
    "max": "{name}_max({}, {})",
    "min": "{name}_min({}, {})",
    "square": "{name}_square({})",
    "round": "rint{f}({})",
} | {function: function + "{f}({})" for function in ("tanh", "exp", "sin", "cos", "floor")}

# The comparisons turn NaN into the bound, so that it reaches neither an index nor the action.
_HELPERS = {
    "max": "({real} x, {real} low) {{ return x > low ? x : low; }}",
    "min": "({real} x, {real} high) {{ return x < high ? x : high; }}",
    "square": "({real} x) {{ return x * x; }}",
}


def _comment(lines: list[str]) -> str:
    """Whatever the lines hold, they stay inside it: no delimiter or trigraph is left whole."""
    plain = (re.sub(r"[^ -~]", lambda found: ascii(found[0])[1:-1], line) for line in lines)
    safe = (re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", line) for line in plain)
    return "/* " + "\n * ".join(safe).replace(" * \n", " *\n") + "\n */"


def _literal(value: float, single: bool) -> str:
    return f"{np.float32(value)!s}f" if single else repr(float(value))


def _table(name: str, values: NDArray[Any], single: bool) -> str:
    numbers = [_literal(value, single) for value in values.flat]
    rows = (", ".join(numbers[start : start + 6]) for start in range(0, len(numbers), 6))
    body = ",\n    ".join(rows)
    return (
        f"static const {'float' if single else 'double'} {name}[{values.size}] = {{\n    {body}}};"
    )


class _Writer:
    def __init__(self, program: Program, name: str) -> None:
        self.single = program.dtype is np.float32
        self.real = "float" if self.single else "double"
        self.words = {"name": name, "real": self.real, "f": "f" if self.single else ""}
        self.tables: dict[Vector, tuple[str, str]] = {}  # names and definitions
        self.lines: list[str] = []
        self.used: set[str] = set()
        self.stack = 0
        self._names: dict[Vector, str] = {}

    def _widened(self, number: str) -> str:
        return number if self.single else f"(double){number}"

    def _stored(self, owner: Vector, values: NDArray[np.float64], index: str) -> str:
        name = f"{self.words['name']}_table{len(self.tables)}"
        single = self.single or np.array_equal(values.astype(np.float32), values)
        name, _ = self.tables.setdefault(owner, (name, _table(name, values, single)))
        return self._widened(f"{name}[{index}]") if single else f"{name}[{index}]"

    def element(self, vector: Vector, index: str) -> str:
        """Operations on single elements become expressions, and so need no memory."""
        self.used.add(vector.operation)
        match vector.operation:
            case "constant" if vector.size == 1:
                return _literal(vector.detail[0], self.single)
            case "constant":
                return self._stored(vector, vector.detail, index)
            case "observation":
                return self._widened(f"observation[{index}]")
            case "take":
                start, divisor, modulus = vector.detail
                index = f"({index}) / {divisor}" if divisor > 1 else index
                index = f"({index}) % {modulus}" if vector.size > divisor * modulus else index
                return f"{self.array(vector.inputs[0])}[{f'{start} + ' if start else ''}{index}]"
            case operation if operation in _FORMULAS and vector not in self._names:
                operands = (self.element(each, index) for each in vector.inputs)
                return _FORMULAS[operation].format(*operands, **self.words)
        return f"{self.array(vector)}[{index}]"

    def array(self, vector: Vector) -> str:
        if vector not in self._names:
            lines = self._fill(vector)  # first, so that what it reads is worked out before
            self._names[vector] = name = f"v{len(self._names)}"
            self.stack += vector.size * (4 if self.single else 8)
            self.lines.append(f"{self.real} {name}[{vector.size}] = {{0}};")
            self.lines += [line.replace("@", name) for line in lines]
        return self._names[vector]

    def _fill(self, vector: Vector) -> list[str]:
        """Statements that write the vector into @, which starts as zeros."""
        size, real = vector.size, self.real
        source = vector.inputs[0] if vector.inputs else vector
        over_source, over_self = _loop("i", source.size), _loop("j", size)
        match vector.operation:
            case "join":
                starts = np.cumsum([0, *(part.size for part in vector.inputs)])
                return [
                    f"{_loop('i', part.size)} @[{start} + i] = {self.element(part, 'i')};"
                    for start, part in zip(starts, vector.inputs, strict=False)
                ]
            case "sums":
                return [f"{over_source} @[i / {vector.detail}] += {self.element(source, 'i')};"]
            case "argmax":
                values = self.array(source)
                return [f"{over_source} if ({values}[i] > {values}[(long)@[0]]) @[0] = ({real})i;"]
            case "product":
                factor = self.element(source, "i")
                weight = self._stored(vector, vector.detail, f"i * {size} + j")
                body = [f"const {real} x = {factor};", f"{over_self} @[j] += x * {weight};"]
            case "rows":
                is_clock = source.operation == "step"
                row = "state->step" if is_clock else f"(long){self.element(source, 'i')}"
                weight = self._stored(vector, vector.detail, f"row * {size} + j")
                body = [f"const long row = {row};", f"{over_self} @[j] += {weight};"]
            case "grid":
                length, matrix = vector.detail
                shares, over_source = self.array(source), _loop("i", len(matrix))
                body = [
                    f"{real} x = 1;",
                    f"for (long k = {source.size - length}, rest = i; k >= 0; "
                    f"k -= {length}, rest /= {length}) x *= {shares}[k + rest % {length}];",
                    f"{over_self} @[j] += x * {self._stored(vector, matrix, f'i * {size} + j')};",
                ]
            case _:
                return [f"{_loop('i', size)} @[i] = {self.element(vector, 'i')};"]
        return [f"{over_source} {{", *(f"  {line}" for line in body), "}"]


def _loop(index: str, count: int) -> str:
    return f"for (long {index} = 0; {index} < {count}; ++{index})"


def _self_test(program: Program, name: str) -> str:
    """Typical observations, with the actions that the library gives for them."""
    policy, design, count = program.policy, program.design, 4
    space, actions = policy._spaces.observation, program.action.size
    size = len(space.low)
    centre, scale = (np.resize(values, size) for values in (design.centre, design.scale))
    spreads = 1 / np.where(scale > 0, scale, 1)
    drawn = centre + spreads * np.random.default_rng(0).uniform(-1, 1, (count, size))
    shown = [unflatten(space, row) for row in np.clip(drawn, space.low, space.high)[:, None]]
    seen = np.vstack([policy._observations.flatten(each, "") for each in shown]).astype(np.float32)
    controller, wanted = policy.controller(), []
    steps = np.linspace(0, program.last_step or 0, count).astype(int)
    for controller.steps, row in zip(steps, seen.astype(float), strict=True):
        wanted.append(np.ravel(controller(unflatten(space, row[None]))))
    leeway = 1e-4 * np.array(design.action_scale) + 1e-6 * np.abs(wanted)
    clock = "" if program.last_step is None else "&state, "
    start = f"    {name}_state state = {{(long){name}_test_steps[i]}};\n" if clock else ""
    tables = {"observations": seen, "actions": np.array(wanted), "leeways": leeway}
    tables |= {"steps": steps} if clock else {}
    return "\n".join(
        [_table(f"{name}_test_{key}", values, True) for key, values in tables.items()]
    ) + (
        f"""

/* Returns 0 if this build gives the actions that policysearch gave, and else how many differ. */
static inline int {name}_self_test(void) {{
  int wrong = 0;
  {_loop("i", count)} {{
    float action[{actions}];
{start}    {name}_act({clock}&{name}_test_observations[i * {size}], action);
    {_loop("j", actions)} {{
      const float gap = action[j] - {name}_test_actions[i * {actions} + j];
      if (!(fabsf(gap) <= {name}_test_leeways[i * {actions} + j])) ++wrong;
    }}
  }}
  return wrong;
}}"""
    )


def header(program: Program, name: str, note: str) -> bytes:
    policy, writer = program.policy, _Writer(program, name)
    result = writer.element(program.action, "i")
    body = [*writer.lines, f"{_loop('i', program.action.size)} action[i] = (float){result};"]
    clock, state = "", []
    if program.last_step is not None:
        clock = f"{name}_state* state, "
        body += [f"if (state->step < {program.last_step}) ++state->step;", "(void)observation;"]
        state = [
            f"typedef struct {{\n  long step;\n}} {name}_state;",
            "/* Call this before each episode. */\n"
            f"static inline void {name}_reset({name}_state* state) {{ state->step = 0; }}",
        ]
    task = f" for {policy.env_id}" if policy.env_id else ""
    about = [
        f"A policy of kind {policy.kind}{task}, exported by policysearch {__version__}.",
        *note.splitlines(),
        "",
        f"{name}_act gives the most likely action, scaled and clipped. It uses no heap, and about",
        f"{writer.stack} bytes of stack for its {writer.real}s. Link with the maths library. An",
        "observation that is NaN counts as the lowest there could be.",
        "",
        *(
            f"observation[{columns.start}] to [{columns.stop - 1}]: observation{keys}"
            for keys, columns in columns_of(policy._spaces.observation)
        ),
        *textwrap.wrap(f"action: {policy.action_space}", 96),
    ]
    guard = f"POLICYSEARCH_EXPORT_{name}_H"
    parts = [
        _comment(about) + f"\n#ifndef {guard}\n#define {guard}",
        "#include <math.h>",
        f"#define {name.upper()}_OBSERVATION_SIZE {len(policy._spaces.observation.low)}\n"
        f"#define {name.upper()}_ACTION_SIZE {program.action.size}",
        *state,
        "\n".join(definition for _, definition in writer.tables.values()),
        "\n".join(
            f"static inline {writer.real} {name}_{helper}{text.format(**writer.words)}"
            for helper, text in _HELPERS.items()
            if helper in writer.used
        ),
        f"static inline void {name}_act({clock}const float* observation, float* action) {{\n"
        + textwrap.indent("\n".join(body), "  ")
        + "\n}",
        _self_test(program, name),
        "#endif\n",
    ]
    return "\n\n".join(parts).encode("ascii")
