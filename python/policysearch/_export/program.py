"""Each kind of policy as operations on vectors. The core's function/ folder has the originals."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._policy import Policy
from .._spaces import categories_of
from .graph import Vector, join

type Doubles = NDArray[np.float64]

_LARGEST = float(np.finfo(np.float32).max)
_MOST_NUMBERS = 10**7


class Design(NamedTuple):
    centre: list[float]
    scale: list[float]
    limit: float
    action_centre: list[float]
    action_scale: list[float]
    hidden: list[int]
    activation: str
    tilings: int
    squash: bool
    bounded: bool
    angles: list[int]
    duration: float
    outputs: int
    weights: int


@dataclass(frozen=True)
class Program:
    policy: Policy
    design: Design
    action: Vector
    dtype: type[np.floating[Any]]  # double where the core needs it too
    last_step: int | None  # of a clock, after which the policy stays as it is

    @classmethod
    def of(cls, policy: Policy) -> Program:
        design = Design(**policy._core.design())
        _require_small(design.weights)
        weights = policy.parameters[: design.weights]
        precise = design.bounded or policy.kind == "plan"
        dtype = np.float64 if precise else np.float32
        step = Vector("step", 1)
        if policy.kind == "dmp":
            table = _movement(policy, design)
            return cls(
                policy, design, _clipped(step.sum_rows(table), policy), dtype, len(table) - 1
            )

        categories = categories_of(policy._spaces.observation)
        seen = _normalized(categories, design, precise)
        last_step = None
        if policy.kind == "plan":
            outputs, last_step = _timetable(seen, step, weights, design)
        elif policy.kind == "tiles":
            outputs = _tiles(seen, categories, weights, design)
        elif design.bounded:
            outputs = _bounded(seen, weights, design, bumps=policy.kind == "rbf")
        else:
            function = _radial_basis if policy.kind == "rbf" else _network
            outputs = function(_one_hot(seen, categories), weights, design)
        return cls(
            policy, design, _clipped(_action(outputs, policy, design), policy), dtype, last_step
        )


def _require_small(numbers: int) -> None:
    if numbers > _MOST_NUMBERS:
        raise ValueError(
            f"This policy takes {numbers:,} numbers, and export is limited to {_MOST_NUMBERS:,}. "
            "Fit a smaller one to it, with Policy.fit."
        )


def _normalized(categories: list[int], design: Design, precise: bool) -> Vector:
    observation = Vector("observation", len(categories))
    centre = np.array(design.centre[: observation.size])
    scale = np.minimum(design.scale[: observation.size], _LARGEST)
    # In floats, taking the centre off in two parts keeps a small spread around a large offset.
    coarse = centre if precise else centre.astype(np.float32)
    limits = np.where(categories, _LARGEST, design.limit)
    scaled: Vector = ((observation - coarse - (centre - coarse)) * scale).clip(-limits, limits)
    return scaled.apply("single") if precise else scaled


def _one_hot(seen: Vector, categories: list[int]) -> Vector:
    parts, column = [], 0
    for count, run in itertools.groupby(categories):
        length = len(list(run))
        part = seen.part(column, length)
        if count > 0:
            labels = part.clip(0, count - 1).apply("floor").repeat(count)
            part = labels.apply("equal", np.tile(np.arange(count), length))
        parts.append(part)
        column += length
    return join(parts)


def _network(units: Vector, weights: Doubles, design: Design) -> Vector:
    for index, width in enumerate([*design.hidden, design.outputs]):
        if index > 0:
            units = units.apply("tanh") if design.activation == "tanh" else units.apply("max", 0)
        layer, weights = np.split(weights, [(units.size + 1) * width])
        units = units @ layer[:-width].reshape(-1, width) + layer[-width:]
    return units


def _radial_basis(inputs: Vector, weights: Doubles, design: Design) -> Vector:
    layer = weights.reshape(-1, design.outputs)
    basis = round((len(layer) - 1) ** (1 / inputs.size))
    places = ((inputs + 1) * ((basis - 1) / 2)).clip(-2, basis + 1)
    gaps = places.repeat(basis) - np.tile(np.arange(basis), inputs.size)
    bumps = (gaps.apply("square") * (-0.5 / 0.7**2)).apply("exp")
    shares = bumps / bumps.sums(basis).repeat(basis)
    outputs: Vector = shares.outer_product(basis, layer[:-1]) + layer[-1]
    return outputs


def _tiles(inputs: Vector, categories: list[int], weights: Doubles, design: Design) -> Vector:
    table, counts = weights.reshape(-1, design.outputs), np.array(categories)
    is_number = counts == 0
    tilings = design.tilings if is_number.any() else 1
    cells = len(table) // tilings
    basis = round((cells / counts[~is_number].prod()) ** (1 / max(is_number.sum(), 1))) - 1
    sides = np.where(is_number, basis + 1, counts)
    places = ((inputs + is_number) * np.where(is_number, basis / 2, 1)).clip(0, sides - 1)
    shifts = np.outer(np.arange(tilings), 2 * np.arange(inputs.size) + 1) % tilings / tilings
    corners = (places.tile(tilings) + shifts * is_number).apply("floor")
    offsets = (corners * np.tile(cells // np.cumprod(sides), tilings)).sums(inputs.size)
    rows: Vector = offsets + cells * np.arange(tilings)
    return rows.sum_rows(table) / tilings


def _bounded(seen: Vector, weights: Doubles, design: Design, *, bumps: bool) -> Vector:
    plain = [seen.part(i) for i in range(seen.size) if i not in design.angles]
    features = join(plain + [seen.part(i).apply(f) for i in design.angles for f in ("sin", "cos")])
    if not bumps:
        return _network(features, weights, design).apply("sin")
    count = (len(weights) - features.size) // (features.size + design.outputs)
    logs, centres, heights = np.split(weights, [features.size, features.size * (count + 1)])
    gaps = (features * np.exp(logs)).tile(count) - centres.reshape(-1, count).T
    shares = (gaps.apply("square").sums(features.size) * -0.5).apply("exp")
    return (shares @ heights.reshape(-1, count).T).apply("sin")


def _timetable(seen: Vector, step: Vector, weights: Doubles, design: Design) -> tuple[Vector, int]:
    actions = len(design.action_centre)
    layers = weights.reshape(-1, design.outputs, seen.size + 1)[:, :actions]
    gains = step.sum_rows(layers[..., :-1].reshape(len(layers), -1))
    outputs = (gains * seen.tile(actions)).sums(seen.size) + step.sum_rows(layers[..., -1])
    return outputs, len(layers) - 1


def _movement(policy: Policy, design: Design) -> Doubles:
    """A primitive reads nothing but its clock, so its actions are listed until it is at rest."""
    steps = math.ceil(3 * design.duration)
    _require_small(steps * design.outputs)
    table = np.array([np.ravel(policy._coded.act_at(step, None)) for step in range(steps)], float)
    moving = np.any(abs(table - table[-1]) > 1e-6 * np.array(design.action_scale), axis=1)
    return table[: np.max(np.flatnonzero(moving), initial=-1) + 2]


def _action(outputs: Vector, policy: Policy, design: Design) -> Vector:
    counts = categories_of(policy._spaces.action)
    if policy._spaces.action.has_categories:
        starts = itertools.accumulate(counts, initial=0)
        own = join([outputs.part(*span).argmax() for span in zip(starts, counts, strict=False)])
        return own + design.action_centre
    own = outputs.part(0, len(counts))
    action = (own.apply("tanh") if design.squash else own) * design.action_scale
    action += design.action_centre
    return action.apply("round") if is_whole(policy) else action


def is_whole(policy: Policy) -> bool:
    return np.dtype(policy.action_space.dtype).kind != "f"


def _clipped(action: Vector, policy: Policy) -> Vector:
    """To the nearest floats that lie within the bounds."""
    space = policy._spaces.action
    bounds = np.clip([space.low, space.high], -_LARGEST, _LARGEST)
    low, high = bounds.astype(np.float32)
    low = np.where(low < bounds[0], np.nextafter(low, high), low)
    return action.clip(low, np.where(high > bounds[1], np.nextafter(high, low), high))
