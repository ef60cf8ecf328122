"""The algorithms of the core, as Python objects."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, Self, SupportsIndex

from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_seed, as_threads
from ._config import Settings, options_in, require_known_options
from ._environments import EnvLike, Task
from ._files import PathLike, write_state
from ._learning import Learning
from ._policy import Policy
from ._spaces import HasSpaces, Space, codec, to_core_pair
lazy from . import _html


def task_of(
    env: EnvLike | None, observation_space: Space | None, action_space: Space | None
) -> Task:
    if env is not None and observation_space is None and action_space is None:
        return Task.of(env)
    if env is None and observation_space is not None and action_space is not None:
        return Task(_core.Problem(to_core_pair(observation_space, action_space)))
    raise TypeError(
        "Give either an environment, or both observation_space and action_space to run your "
        "own loop."
    )


def _fitted_to(preset: dict[str, Any], count: object) -> dict[str, Any]:
    """Keeps a preset's steps per update when the number of environments is not its own."""
    own = preset.get("num_envs")
    if not (isinstance(count, int) and count > 0 and isinstance(own, int)):
        return preset
    if isinstance(preset.get("rollout_steps"), int):
        preset = preset | {"rollout_steps": max(1, preset["rollout_steps"] * own // count)}
    return preset | {"num_envs": count}


class Agent(Learning, HasSpaces):
    """A learning algorithm at work on one task."""

    _algorithm: ClassVar[_core.Algorithm]

    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | Settings | None = None,
        **options: Any,
    ) -> None:
        make_task = functools.partial(task_of, env, observation_space, action_space)
        self._begin(make_task, seed, threads, preset, options, _core.SearchStart())

    def _begin(
        self,
        make_task: Callable[[], Task],
        seed: SupportsIndex,
        threads: SupportsIndex | None,
        preset: PathLike | Settings | None,
        options: dict[str, Any],
        search: _core.SearchStart,
    ) -> None:
        """The task is made last, so that a mistyped option costs no simulator's start."""
        require_known_options(self._algorithm, options)
        numbers = as_seed(seed), as_threads(threads)
        tuned = {} if preset is None else Settings.preset(preset).values(self._algorithm)
        task = make_task()
        count = task.problem.fixed_count or options.get(
            "num_envs", None if task.problem.has_environment else 1
        )
        options = _fitted_to(options_in(tuned), count) | options
        start = options.pop("policy")._core if isinstance(options.get("policy"), Policy) else None
        self._adopt(
            _core.Learner(self._algorithm.name, task.problem, options, *numbers, start, search),
            task,
        )
        self._default_steps = tuned.get("steps", self._default_steps)

    @classmethod
    def _of(cls, core: _core.Learner, task: Task) -> Self:
        agent = cls.__new__(cls)
        agent._adopt(core, task)
        return agent

    def _adopt(self, core: _core.Learner, task: Task) -> None:
        self._core = core
        self._task = task
        self._spaces = task.problem.spaces
        self._default_steps = self._algorithm.default_steps

    @property
    def policy(self) -> Policy:
        """A snapshot: later learning does not change it."""
        return Policy._of(self._core.policy(), self._task.env_id)

    @property
    def steps(self) -> int:
        """Environment steps so far."""
        return self._core.steps

    @property
    def seed(self) -> int:
        return self._core.seed

    @property
    def threads(self) -> int:
        return self._core.threads

    @property
    def options(self) -> dict[str, Any]:
        """Every option, with the defaults filled in."""
        return self._core.options

    def save(self, path: PathLike) -> None:
        """Writes a checkpoint with all that `load` needs to go on from here."""
        write_state(path, self._core.state(), self._task.env_id)

    @property
    def _env_id(self) -> str | None:
        return self._task.env_id

    @property
    def _capped_episodes(self) -> int:
        return self._core.capped_episodes

    def _snapshot(self) -> _core.Policy:
        return self._core.policy()

    def _iterate(self, record: Callable[[list[float]], object]) -> None:
        if self._task.claim():
            self._core.lose_track()
        self._core.iterate(record)

    @property
    def _names(self) -> list[str]:
        return self._core.names

    def _repr_html_(self) -> str:
        facts = {"Algorithm": self._algorithm.name, "Task": self._env_id or "your own"}
        facts |= {"Seed": str(self.seed), "Steps": f"{self.steps:,}"}
        return _html.facts(facts) + _html.folded("Options", _html.facts(self.options))

    def __repr__(self) -> str:
        task = f" on {self._task.env_id}" if self._task.env_id else ""
        return f"<{self._algorithm.name}{task}: seed {self.seed}, {self.steps:,} steps>"


class StepAgent(Agent):
    """An agent that learns from single steps. Made from spaces alone, it runs in your own loop."""

    def _adopt(self, core: _core.Learner, task: Task) -> None:
        super()._adopt(core, task)
        self._codecs = codec(self._spaces.observation), codec(self._spaces.action)

    def act(self, observation: Any) -> Any:
        """An exploring action for one observation, or a batch of one from each environment."""
        return self._core.act(*self._codecs, observation)

    def observe(
        self,
        reward: ArrayLike,
        next_observation: Any,
        terminated: ArrayLike = False,
        truncated: ArrayLike = False,
    ) -> dict[str, float] | None:
        """Takes the result of the latest `act`. Returns metrics if it made an update.

        At the end of an episode, `next_observation` is its last, not the next episode's first.
        """
        return self._core.observe(self._codecs[0], reward, next_observation, terminated, truncated)

    @property
    def update_due(self) -> bool:
        return self._core.update_due

    def update(self) -> dict[str, float] | None:
        """Learns from the stored steps, due or not. Returns None if there were too few."""
        return self._core.update()
