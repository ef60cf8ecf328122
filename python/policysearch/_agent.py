"""What every algorithm shares: budgets, progress, callbacks, logs and checkpoints."""

import functools
import math
import time
from array import array
from collections.abc import Callable
from typing import Any, ClassVar, Self, SupportsIndex

from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_seed, as_threads, whole
from ._config import Settings, options_in, require_known_options
from ._environments import EnvLike, Task
from ._evaluation import warn_of_cap
from ._files import PathLike, write_state
from ._history import CsvLog, History
from ._policy import Policy
from ._progress import progress_bar
from ._spaces import HasSpaces, Space, codec, to_core_pair

type Callback = Callable[[Any, dict[str, float]], object]

_REPORT_SECONDS = 0.2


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


def _duration(name: str, seconds: float | None) -> float:
    if seconds is not None and not seconds >= 0:
        raise ValueError(f"{name} must be at least 0, but is {seconds}.")
    return math.inf if seconds is None else seconds


class Agent(HasSpaces):
    """A learning algorithm at work on one task."""

    _algorithm: ClassVar[_core.Algorithm]
    _default_steps: int

    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        seed: SupportsIndex = 0,
        threads: SupportsIndex | None = None,
        preset: PathLike | None = None,
        **options: Any,
    ) -> None:
        make_task = functools.partial(task_of, env, observation_space, action_space)
        self._begin(make_task, seed, threads, preset, options, _core.SearchStart())

    def _begin(
        self,
        make_task: Callable[[], Task],
        seed: SupportsIndex,
        threads: SupportsIndex | None,
        preset: PathLike | None,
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

    def learn(
        self,
        steps: SupportsIndex | float | None = None,
        *,
        iterations: SupportsIndex | None = None,
        seconds: float | None = None,
        until: float | None = None,
        callback: Callback | None = None,
        progress: bool | None = None,
        log: PathLike | None = None,
        checkpoint: PathLike | None = None,
        checkpoint_seconds: float = 30,
    ) -> History:
        """Goes on learning, in whole iterations, and returns the metrics of this call.

        Args:
            steps: Stop after this many more environment steps. With no limit of any kind, it is the
                preset's or the algorithm's default budget.
            iterations: Stop after this many iterations.
            seconds: Stop after this long.
            until: Stop when the mean return of the latest 100 training episodes reaches this.
            callback: Called as callback(agent, metrics) after each iteration. False stops learning.
            progress: False hides the progress bar. It never shows without a terminal.
            log: A CSV file to which each iteration's metrics are appended.
            checkpoint: A file to save to now and then, and at the end, whatever ends learning.
            checkpoint_seconds: The time between those saves.
        """
        if steps is None and iterations is None and seconds is None and until is None:
            steps = self._default_steps
        limits = (
            math.inf if steps is None else whole("steps", steps, 0),
            math.inf if iterations is None else whole("iterations", iterations, 0),
            _duration("seconds", seconds),
        )
        if until is not None and math.isnan(until):
            raise ValueError("until must be a return to reach, but is NaN.")
        if callback is not None and not callable(callback):
            raise TypeError(
                f"callback must be a function of (agent, metrics), but is {callback!r}."
            )
        save_every = _duration("checkpoint_seconds", checkpoint_seconds)
        core = self._core
        csv_log = None if log is None else CsvLog(log)
        values = array("d")
        first_step, first_capped = core.steps, core.capped_episodes

        def write(*, save: bool) -> None:
            try:  # the log first, so that it is never behind the checkpoint
                if csv_log is not None:
                    csv_log.catch_up(core.names, values)
            finally:
                if save and checkpoint is not None:
                    self.save(checkpoint)

        write(save=True)  # a path that cannot be written fails before learning does
        title = f"{self._algorithm.name} {self._task.env_id or ''}"
        started = reported = saved = time.monotonic()
        count, stop = 0, min(limits) == 0
        try:
            with progress_bar(title, progress) as report:
                while not stop:
                    if self._task.claim():
                        core.lose_track()
                    before = len(values)
                    core.iterate(values.extend)
                    row = values[before:]
                    total_steps, mean_return = int(row[0]), row[2]
                    count, now = count + 1, time.monotonic()
                    share = max(
                        (total_steps - first_step) / limits[0],
                        count / limits[1],
                        (now - started) / limits[2],
                    )
                    stop = share >= 1 or (until is not None and mean_return >= until)
                    if callback is not None:
                        stop |= callback(self, dict(zip(core.names, row, strict=True))) is False
                    save = now - saved >= save_every and not stop
                    if stop or save or now - reported >= _REPORT_SECONDS:
                        report(min(share, 1) if share > 0 else None, total_steps, mean_return)
                        write(save=save)
                        reported = time.monotonic()
                        saved = reported if save else saved
        finally:
            write(save=True)
        warn_of_cap(core.capped_episodes - first_capped)
        return History(core.names, values)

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
