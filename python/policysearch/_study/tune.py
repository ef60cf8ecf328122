"""A search for an algorithm's options, by Optuna, and then a check on fresh seeds."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from .. import _core
from .._arguments import optional_count, whole
from .._config import Settings, find_algorithm, options_in, require_known_options, to_toml
from .._environments import EnvLike
from .._executors import Dispatcher
from .._files import PathLike, write_atomically
from .._optional import require
from .compare import compare, evaluation_points, named_tasks, try_out
from .folder import Workshop, file_stem
from .methods import Method
from .report import Report
from .runs import Run, Scoring

type Range = tuple[float, float] | list[Any]

# The options that matter most, with the factor by which each may move from its default. The
# options table gives that default, the type and the valid values.
_FACTORS = {
    **dict.fromkeys(["learning_rate", "critic_learning_rate", "kl_bound", "target_kl"], 10.0),
    **dict.fromkeys(["std", "tau", "damping", "epsilon", "gamma", "gae_lambda"], 5.0),
    **dict.fromkeys(["batch_size", "rollout_steps", "episodes_per_update", "population"], 4.0),
    **dict.fromkeys(["initial_std", "epochs", "episodes_per_candidate", "elite_fraction"], 3.0),
    **dict.fromkeys(["clip_range", "horizon"], 2.0),
}
_NEAR_ONE = ("gamma", "gae_lambda")  # it is their distance from 1 that has a scale
_SCORED_POINTS = 5
_FRESH = 1_000_000  # the first seed of the final check


def default_ranges(algorithm: _core.Algorithm, options: Mapping[str, Any]) -> dict[str, Range]:
    """Around the `options` that an agent really uses."""
    ranges: dict[str, Range] = {}
    for name, kind, *_ in algorithm.describe_options():
        factor, value = _FACTORS.get(name), options[name]
        if factor is None or not value or (name in _NEAR_ONE and value == 1):
            continue
        ends = np.array([1 / factor, factor]) * (1 - value if name in _NEAR_ONE else value)
        low, high = np.sort(1 - ends if name in _NEAR_ONE else ends).clip(*algorithm.interval(name))
        ranges[name] = (round(low), round(high)) if kind == "int" else (float(low), float(high))
    return ranges


def _suggest(trial: Any, name: str, span: Range, kind: str) -> Any:
    if isinstance(span, list):
        return span[trial.suggest_categorical(name, range(len(span)))]
    low, high = span
    if kind == "int":
        return trial.suggest_int(name, low, high, log=low > 0)
    if name in _NEAR_ONE and high < 1:
        gap = trial.suggest_float(name, 1 - high, 1 - low, log=True)
        return round(1 - float(f"{gap:.2g}"), 12)
    return min(max(float(f"{trial.suggest_float(name, low, high, log=low > 0):.3g}"), low), high)


def _checked(algorithm: _core.Algorithm, name: str, span: object) -> Range:
    require_known_options(algorithm, {name: span})
    is_pair = isinstance(span, tuple) and len(span) == 2
    if not (is_pair or (isinstance(span, list) and span)) or not isinstance(span, tuple | list):
        raise ValueError(f"The range of {name} must be (low, high) or a list, but is {span!r}.")
    for value in span:
        algorithm.check_option(name, value)
    if is_pair and not (all(isinstance(end, int | float) for end in span) and span[0] <= span[1]):
        raise ValueError(f"The range of {name} is {span}. Give (low, high), or a list of choices.")
    return span


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The best `options`, and a `report` of them beside the untuned ones on fresh seeds."""

    options: dict[str, Any]
    report: Report
    trials: list[dict[str, Any]]
    """Each has its options, its score over the seeds that it ran, and its state."""
    _header: dict[str, Any]

    @property
    def verdict(self) -> str:
        value, low, high = self.report.probability("tuned", "untuned")
        meaning = "they are better" if low > 0.5 else "no gain is shown"
        return (
            f"On {len(self.report.seeds)} fresh seeds, a run with these options beats an untuned "
            f"one with probability {value:.2f}: {'they are worse' if high < 0.5 else meaning}."
        )

    def save(self, path: PathLike) -> None:
        """Writes a TOML file for `train --config` or `preset=`."""
        text = f"# {self.verdict}\n{to_toml(self._header | self.options)}"
        write_atomically(path, text.encode())

    def __repr__(self) -> str:
        states = [trial["state"] for trial in self.trials]
        counts = ", ".join(f"{states.count(state)} {state}" for state in sorted(set(states)))
        return (
            f"Trials: {counts}\n\n{to_toml(self.options)}\n{self.report.table()}\n\n{self.verdict}"
        )


@contextlib.contextmanager
def _quiet(optuna: Any) -> Iterator[None]:
    earlier = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(earlier)


def tune(
    algorithm: str | type,
    env: EnvLike,
    *,
    trials: SupportsIndex = 48,
    steps: SupportsIndex | float | None = None,
    seeds: SupportsIndex = 3,
    check_seeds: SupportsIndex = 10,
    ranges: Mapping[str, Range] | None = None,
    options: Mapping[str, Any] | None = None,
    parallel_trials: SupportsIndex = 8,
    episodes: SupportsIndex = 20,
    deterministic: bool = True,
    max_steps: SupportsIndex | None = None,
    out: PathLike | None = None,
    executor: object = None,
    progress: bool | None = None,
) -> Tuning:
    """Looks for the options with which an algorithm scores best over the second half of `steps`.

    A trial runs up to `seeds` seeds in turn, and is pruned once it lies below the median. `ranges`
    maps the options to search to a tuple (low, high) or a list of choices; by default they are the
    main ones, around their defaults. `options` are held fixed. Trials are proposed
    `parallel_trials` at a time, so the result does not depend on the executor. See `compare` for
    the other arguments.
    """
    optuna = require("optuna", "Tuning")
    core = find_algorithm(getattr(algorithm, "__name__", algorithm))
    name, fixed = core.name.lower(), dict(options or {})
    count, width = whole("trials", trials, 1, 100_000), whole("parallel_trials", parallel_trials, 1)
    rungs, checks = whole("seeds", seeds, 1, _FRESH), whole("check_seeds", check_seeds, 1, 50_000)
    ((task, source),) = named_tasks([env]).items()
    probe = try_out(name, Method.of((name, fixed)), task, source)
    spans = {key: _checked(core, key, span) for key, span in (ranges or {}).items()}
    spans = spans or {
        k: v for k, v in default_ranges(core, probe.options).items() if k not in fixed
    }
    if not spans:
        raise ValueError(f"No option of {core.name} is left to tune. Give ranges.")
    kinds = {row[0]: row[1] for row in core.describe_options()}
    points = evaluation_points(probe._default_steps if steps is None else steps, 2 * _SCORED_POINTS)
    # Not the episodes of the final check.
    scoring = Scoring(
        whole("episodes", episodes, 1), deterministic, optional_count("max_steps", max_steps), 1
    )
    records: list[dict[str, Any]] = []

    def race(study: Any, workshop: Workshop, entrants: Sequence[Any]) -> None:
        alive = {}
        for trial in entrants:
            chosen = {key: _suggest(trial, key, span, kinds[key]) for key, span in spans.items()}
            records.append({"options": chosen, "scores": [], "state": "complete"})
            run = Run(
                Method.of((name, fixed | chosen)), source, 0, points[-_SCORED_POINTS:], scoring
            )
            alive[trial] = records[-1], run, file_stem(name, task, run)
        for seed in range(rungs):
            runs = {
                f"{stem}/seed-{seed}": replace(run, seed=seed) for _, run, stem in alive.values()
            }
            outcomes = workshop.outcomes(
                runs, f"Trials up to {len(records)} of {count}, seed {seed}"
            )
            for trial, (record, _, stem) in list(alive.items()):
                if error := outcomes[f"{stem}/seed-{seed}"].error:
                    record |= {"state": "failed", "error": error}
                else:
                    record["scores"].append(np.mean(outcomes[f"{stem}/seed-{seed}"].returns))
                    record["score"] = float(np.mean(record["scores"]))
                    trial.report(record["score"], seed)
                    if seed + 1 < rungs and trial.should_prune():
                        record["state"] = "pruned"
                if record["state"] != "complete":
                    states = optuna.trial.TrialState
                    study.tell(trial, state=states.FAIL if error else states.PRUNED)
                    del alive[trial]
        for trial, (record, *_) in alive.items():
            study.tell(trial, record["score"])

    with _quiet(optuna), Dispatcher(executor) as dispatcher:
        study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=0),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=4),
        )
        while len(records) < count:
            entrants = [study.ask() for _ in range(min(width, count - len(records)))]
            race(study, Workshop(out, dispatcher, progress), entrants)
    complete = [record for record in records if record["state"] == "complete"]
    if not complete:
        raise RuntimeError(f"Every trial failed. The first: {records[0]['error']}")

    best = fixed | max(complete, key=lambda record: record["score"])["options"]
    report = compare(
        {"tuned": (name, best), "untuned": (name, fixed)},
        {task: source},
        seeds=range(_FRESH, _FRESH + checks),
        steps=points[-1],
        episodes=episodes,
        deterministic=deterministic,
        max_steps=max_steps,
        out=out,
        executor=executor,
        progress=progress,
    )
    if (preset := best.pop("preset", None)) is not None:
        best = options_in(Settings.preset(preset).values(core)) | best
    header = {"env": env if isinstance(env, str) else None, "algo": name, "steps": points[-1]}
    tuning = Tuning(best, report, records, header)
    if out is not None:
        tuning.save(Path(out, "best.toml"))
    return tuning
