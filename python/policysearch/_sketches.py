"""Line drawings of the built-in tasks. A point of the plane is a complex number."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type State = NDArray[np.float64]
type Lines = list[ArrayLike]


class Sketch(NamedTuple):
    body: Callable[[State], Lines]
    scenery: Callable[[State], Lines]
    steps_per_second: float


def _chain(base: complex, length: float, headings: ArrayLike) -> NDArray[Any]:
    return np.cumsum([base, *length * np.exp(1j * np.ravel(headings))])


def _circle(centre: complex, radius: float) -> NDArray[Any]:
    return centre + radius * np.exp(1j * np.linspace(0, 2 * np.pi, 40))


def _cart(length: float, steps_per_second: float) -> Sketch:
    box = length * np.array([-2 - 1j, 2 - 1j, 2 + 1j, -2 + 1j, -2 - 1j]) / 8
    return Sketch(
        lambda x: [x[0] + box, _chain(x[0], length, np.pi / 2 - x[2])],
        lambda _: [length * np.array([-2.4 - 0.15j, 2.4 - 0.15j])],
        steps_per_second,
    )


def _hill(place: ArrayLike) -> NDArray[Any]:
    return np.add(place, 0.45j * np.sin(np.multiply(3, place)))


def _rotors(x: State) -> Lines:
    """Seen from the side."""
    w, i, j, k = x[3:7]
    front = complex(1 - 2 * (j * j + k * k), 2 * (i * k - w * j))
    left = complex(2 * (i * j - w * k), 2 * (j * k + w * i))
    return [complex(x[0], x[2]) + 0.15 * np.array([-arm, arm]) for arm in (front, left)]


_CAR = Sketch(
    lambda x: [_circle(complex(_hill(x[0])) + 0.05j, 0.04)],
    lambda _: [_hill(np.linspace(-1.2, 0.6, 60)), _hill(0.5) + np.array([0, 0.15j])],
    30,
)
_ARM = Sketch(
    lambda x: [_chain(0, 1 / 3, np.cumsum(x[:3]))],
    lambda x: [
        _circle(0.58 + 0.68j, 0.15),
        *(_circle(point, 0.02) for point in (0.8 + 0.35j, 0.2 + 0.85j, complex(x[7], x[8]))),
    ],
    50,
)
SKETCHES = {
    "Acrobot-v1": Sketch(
        lambda x: [_chain(0, 1, np.cumsum(x[:2]) - np.pi / 2)], lambda _: [[-2 + 1j, 2 + 1j]], 15
    ),
    "CartPole-v1": _cart(1, 50),
    "MountainCar-v0": _CAR,
    "MountainCarContinuous-v0": _CAR,
    "Pendulum-v1": Sketch(
        lambda x: [_chain(0, 1, np.pi / 2 + x[0])], lambda _: [_circle(0, 1)], 20
    ),
    "policysearch/CartPoleSwingUp-v0": _cart(0.5, 10),
    "policysearch/DoublePendulum-v0": Sketch(
        lambda x: [_chain(0, 0.5, np.pi / 2 - x[:2])], lambda _: [_circle(0, 1)], 10
    ),
    "policysearch/MountainCar-v0": _CAR,
    "policysearch/PlanarArm-v0": _ARM,
    "policysearch/PlanarArmTarget-v0": _ARM,
    "policysearch/Quadrotor-v0": Sketch(_rotors, lambda _: [_circle(0, 0.03)], 25),
    "policysearch/Unicycle-v0": Sketch(
        lambda x: [
            complex(x[0], x[1]) + np.exp(1j * x[2]) * np.array([2, 1j - 1, -1j - 1, 2]) / 20
        ],
        lambda _: [_circle(0, 0.03)],
        10,
    ),
}
