"""Which algorithms run on which task, and for how long."""

from dataclasses import dataclass

import policysearch as ps


def own(*names):
    return [f"policysearch/{name}-v0" for name in names]


BANDITS = own("QuadraticBandit", "QuadraticBandit25", "QuadraticBandit50")
(CORRIDOR,) = own("ShortCorridor")
CONTROL = [
    *("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"),
    *own("MountainCar", "CartPoleSwingUp", "DoublePendulum", "LinearQuadratic", "Unicycle"),
    *own("PlanarArm", "PlanarArmTarget", "Quadrotor"),
]
TASKS = [*CONTROL, *BANDITS, CORRIDOR]


@dataclass(frozen=True)
class Family:
    """Algorithms that share a budget of steps on each task."""

    name: str
    algorithms: tuple[str, ...]
    seeds: int
    steps: dict[str, int]

    def methods(self, task):
        """Those that accept the task, with their options."""
        found = {}
        for name in self.algorithms:
            try:
                decays = ps.algorithms[name](task, threads=1).options.get("decay_steps")
            except ValueError:
                continue
            options = {"decay_steps": self.steps[task]} if decays else {}
            # With its defaults it is PILCO.
            options |= {"prediction": "sigma_points"} if name == "modelbased" else {}
            found[ps.algorithms[name].__name__] = (name, options)
        return found


def budgets(control, bandits):
    return dict.fromkeys(CONTROL, control) | dict.fromkeys(BANDITS, bandits)


def derived_from(base):
    return tuple(name for name, cls in ps.algorithms.items() if issubclass(cls, base))


_FRUGAL = ("ddpg", "td3", "sac")
SEARCHES = Family("searches", derived_from(ps.SearchAgent), 20, budgets(3_000_000, 50_000))
STEPWISE = Family(
    "stepwise",
    tuple(name for name in derived_from(ps.StepAgent) if name not in _FRUGAL),
    20,
    budgets(200_000, 50_000) | {CORRIDOR: 100_000},
)
FAMILIES = [
    SEARCHES,
    STEPWISE,
    Family("off-policy", _FRUGAL, 5, budgets(20_000, 5_000)),
    Family("guided", ("gps", "mdgps"), 5, dict.fromkeys(CONTROL, 10_000)),
    Family(
        "model-based",
        derived_from(ps.ModelAgent),
        5,
        dict(
            zip(own("CartPoleSwingUp", "DoublePendulum", "Unicycle"), (175, 228, 175), strict=True)
        )
        | {"Pendulum-v1": 700},
    ),
]

# The two algorithms to try first get presets. None is the options' own ranges.
TUNED = [
    (STEPWISE, "PPO", None),
    (
        SEARCHES,
        "CMAES",
        {
            "policy": ["linear", "mlp"],
            "hidden": [(8,), (16,)],
            "std": (0.03, 3.0),
            "population": (16, 128),
            "episodes_per_candidate": (1, 8),
        },
    ),
]
