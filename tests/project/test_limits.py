"""Each stated limit is refused with a remedy, before any memory is taken, and is in the docs."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

import policysearch as ps
from support import box

PAGE = (Path(__file__).parents[2] / "docs" / "files-and-limits.md").read_text()
TASK = "Pendulum-v1"


def line(count):
    return np.arange(float(count))[:, None]


def fisher(inputs):
    return ps.estimate.fisher(ps.Policy(box(inputs), box(1), "linear"), np.zeros((1, inputs)))


def moments(count):
    model = ps.model.GP(1, 1, 1).fit(line(count), line(count), optimize=False)
    return ps.model.propagate(model, [0], [[1]])


def mdp(states):
    transitions = np.broadcast_to(0.0, (states, 1, states))
    return ps.tabular.MDP(transitions, np.zeros((states, 1)), np.eye(1, states)[0])


def huge_file(folder):
    with (folder / "huge").open("wb") as file:
        file.truncate(10**10)
    return ps.load(folder / "huge")


# What goes just past a limit, how the error ends, and how the docs state it.
LIMITS = {
    "fisher": (lambda _: fisher(9999), "10,000 param.*conjugate", "10,000 parameters"),
    "covariance": (
        lambda _: ps.CMAES(mean=np.zeros(3001), covariance="full"),
        *("3,000 param.*diagonal", "3,000 parameters"),
    ),
    "simplex": (lambda _: ps.NelderMead(mean=np.zeros(3001)), "3,000 param.*Use", "`NelderMead`"),
    "more": (
        lambda _: ps.MORE(mean=np.zeros(101), covariance="full"),
        *("100 param.*diagonal", "100 parameters"),
    ),
    "gp": (
        lambda _: ps.model.GP().fit(line(10_001), line(10_001)),
        "10,000.*inducing",
        "10,000 and",
    ),
    "moments": (lambda _: moments(2001), "2,000 points.*inducing", "2,000 points"),
    "mdp": (lambda _: mdp(10_001), "limit is 1e\\+08", "10⁸"),
    "features": (lambda _: ps.Policy(box(3), box(1), "rbf", basis=216), "limit is 1e\\+07", "10⁷"),
    "categories": (lambda _: ps.Policy(spaces.Discrete(10**7 + 1), box(1)), "limit.*Box", "10⁷"),
    "primitive": (lambda _: ps.DMP(np.zeros(501), 0, 1), "500", "500 basis"),
    "study": (
        lambda _: ps.compare(["ppo", "a2c"], TASK, seeds=50_001),
        "100,000.*split",
        "100,000 runs",
    ),
    **{
        name: (call, f"GB are available. .*{remedy}", "The memory that is available")
        for name, call, remedy in [
            ("rollout", lambda _: ps.PPO(TASK, rollout_steps=10**6), "Lower rollout_steps"),
            ("replay", lambda _: ps.SAC(TASK, replay_size=10**8), "Lower replay_size"),
            ("population", lambda _: ps.PGPE(TASK, population=10**8), "Lower population"),
            ("network", lambda _: ps.A2C(TASK, hidden=(10**5, 10**5)), "hidden"),
            ("plan", lambda _: ps.control.ddp(TASK, None, [1, 0], 10**8), "horizon"),
            ("episodes", lambda _: ps.evaluate(ps.PPO(TASK).policy, TASK, 10**9), "episodes"),
            ("file", huge_file, "larger machine"),
        ]
    },
}


@pytest.mark.timeout(20)
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_refused_with_its_remedy(name, tmp_path, little_memory):
    call, refusal, stated = LIMITS[name]
    with pytest.raises(ValueError, match=refusal):
        call(tmp_path)
    assert stated in PAGE
