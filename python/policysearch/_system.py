"""A user's own system, stepped by the core."""

import ctypes
import tempfile
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, SupportsIndex

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from . import _core, _mujoco
from ._arguments import optional_count, suggestion, whole
from ._compiled import Function, system_functions
from ._cpu_check import NATIVE_FOLDER
from ._environments import NativeProblem
from ._files import PathLike
from ._native import HasTask
from ._spaces import Space, to_core_pair

type Parameter = float | tuple[float, float]

_MOST = 1_000_000
_loaded: dict[Path, int] = {}  # a hash of each library, as it was first loaded


def get_include() -> str:
    """The folder to give a C compiler, so that it finds policysearch/env/system.h."""
    return str(NATIVE_FOLDER / "include")


def _ranges(parameters: Mapping[str, Parameter]) -> list[tuple[str, float, float]]:
    def ends(name: str, value: Parameter) -> list[float]:
        try:
            return list(np.broadcast_to(np.asarray(value, float), 2))
        except TypeError, ValueError:
            raise ValueError(
                f"The parameter '{name}' must be a number or (low, high), but is {value!r}."
            ) from None

    return [(str(name), *ends(name, value)) for name, value in parameters.items()]  # type: ignore[misc]


def _observation_space(space: Space | None, observe: object, state_size: int) -> Space:
    if space is None and observe is not None:
        raise TypeError("With observe, give observation_space too: it tells the size.")
    if isinstance(space, spaces.Dict | spaces.Tuple):
        raise TypeError(f"A System observes one array, not {space!r}. Use a Box.")
    return _mujoco.unbounded(state_size) if space is None else space


class System(NativeProblem, HasTask):
    """A task of your own that runs as the built-in ones do: natively, and on every core.

    Numba compiles the functions, whose arguments are arrays of doubles:

    - `reset(state, parameters, noise)` fills `state`;
    - `step(state, action, parameters, noise)` updates `state`, and returns (reward, terminated);
    - `observe(state, parameters, observation)` fills `observation`. By default that is the state.

    `parameters` maps each name to a number, or to a range that is redrawn for each episode, and
    the functions get them in that order. `noise` holds `noise_size` fresh standard normal numbers.
    `angles` are the places in the state that mean the same after a whole turn.
    """

    _definition: _core.SystemDefinition | None = None
    _recipe: tuple[uuid.UUID, Callable[..., System], tuple[Any, ...], Mapping[str, Any]]
    _mujoco: tuple[Any, int] = None, 1  # the model and its frame skip, for films

    def __init__(
        self,
        step: Function,
        reset: Function,
        observe: Function | None = None,
        *,
        state_size: SupportsIndex,
        action_space: Space,
        observation_space: Space | None = None,
        noise_size: SupportsIndex = 0,
        max_steps: SupportsIndex | None = None,
        parameters: Mapping[str, Parameter] | None = None,
        angles: Iterable[SupportsIndex] = (),
    ) -> None:
        states = whole("state_size", state_size, 1, _MOST)
        noises = whole("noise_size", noise_size, 0, _MOST)
        places = [whole("An angle's place", angle, 0, states - 1) for angle in angles]
        limit, ranges = optional_count("max_steps", max_steps) or 0, _ranges(parameters or {})
        pair = to_core_pair(_observation_space(observation_space, observe, states), action_space)
        sizes = states, len(pair.action.low), len(ranges), noises, len(pair.observation.low)
        functions = system_functions(step, reset, observe, sizes)
        options = {"state_size": states, "noise_size": noises, "max_steps": max_steps}
        spaces = {"action_space": action_space, "observation_space": observation_space}
        others = {"parameters": dict(parameters or {}), "angles": places}
        self._recipe = uuid.uuid4(), System, (step, reset, observe), options | spaces | others
        self._define(_core.SystemDefinition(functions, pair, states, noises, places), ranges, limit)

    def _define(
        self, definition: _core.SystemDefinition, ranges: list[tuple[str, float, float]], limit: int
    ) -> None:
        self._definition = definition
        self._adopt(definition.task(ranges, limit), ranges)

    def _adopt(self, task: _core.NativeTask, ranges: list[tuple[str, float, float]]) -> None:
        super().__init__(task.problem())
        self._task = task
        self._ranges = ranges

    @classmethod
    def from_library(cls, path: PathLike, *, max_steps: SupportsIndex | None = None) -> System:
        """Loads, and so runs, a shared library that defines policysearch_system()."""
        if not Path(path).is_file():
            raise FileNotFoundError(f"There is no file '{path}'. Give a shared library's path.")
        library, place = Path(path).read_bytes(), Path(path).resolve()
        if _loaded.setdefault(place, hash(library)) != hash(library):
            return _from_bytes(library, max_steps)  # by its path, the loader would give the old one
        try:
            entry = ctypes.CDLL(str(place)).policysearch_system
        except OSError as error:
            raise OSError(
                f"Cannot load {error}. Build it for this machine as a shared library: "
                "cc -shared -fPIC"
            ) from None
        except AttributeError:
            raise ValueError(
                f"{path} does not export policysearch_system. Include policysearch/env/system.h, "
                "and define that function."
            ) from None
        entry.restype = ctypes.c_void_p
        system, limit = cls.__new__(cls), optional_count("max_steps", max_steps)
        try:
            if (address := entry()) is None:
                raise ValueError("policysearch_system returned NULL. Return the system's address.")
            definition = _core.SystemDefinition.at(address)
            system._define(definition, definition.parameters, limit or definition.max_steps)
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}") from None
        system._recipe = uuid.uuid4(), _from_bytes, (library, limit), {}
        return system

    @classmethod
    def from_mujoco(
        cls,
        model: PathLike | object,
        reward: Function,
        *,
        reset: Function | None = None,
        observe: Function | None = None,
        observation_space: Space | None = None,
        noise_size: SupportsIndex = 0,
        frame_skip: SupportsIndex = 1,
        max_steps: SupportsIndex | None = None,
        pd_gains: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> Self:
        """A MuJoCo model (a file, XML text or an MjModel) with functions that Numba compiles.

        - `reward(data, action)` sees `data` after the step, and returns the reward or
          (reward, terminated);
        - `reset(data, noise)` changes the first state. By default it is jittered by 0.01;
        - `observe(data, observation)` fills `observation`. By default that is qpos, qvel and act.

        With `pd_gains=(kp, kd)`, actions are the positions that the motors' joints should take.
        """
        skip, noises = whole("frame_skip", frame_skip, 1, _MOST), whole("noise_size", noise_size, 0)
        limit = optional_count("max_steps", max_steps) or 0
        loaded = _mujoco.load_model(model)
        if pd_gains is not None:
            _mujoco.make_servos(loaded, pd_gains)
        source = _mujoco.Model(loaded, skip)
        states = len(source.physical_start)
        seen = _observation_space(observation_space, observe, states)
        pair = to_core_pair(seen, _mujoco.action_space(loaded))
        size = len(pair.observation.low)
        if observe is None and size != states:
            raise ValueError(
                f"The observation has {size} numbers and the state {states}. Give an observe "
                "function, or leave observation_space out."
            )
        functions = _mujoco.task_functions(source, reward, reset, observe, noises, size)
        system = cls.__new__(cls)
        system._mujoco = loaded, skip
        options = {"reset": reset, "observe": observe, "observation_space": observation_space}
        counts = {"noise_size": noises, "frame_skip": skip, "max_steps": max_steps}
        system._recipe = uuid.uuid4(), cls.from_mujoco, (loaded, reward), options | counts
        system._adopt(_core.mujoco_task(pair, limit, source, functions, noises), [])
        return system

    @property
    def max_steps(self) -> int | None:
        return self._task.max_steps or None

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {name: low if low == high else (low, high) for name, low, high in self._ranges}

    def with_parameters(self, **parameters: Parameter) -> Self:
        """The same system with these values or ranges. Nothing is compiled again."""
        own = self.parameters
        for name in parameters.keys() - own.keys():
            raise ValueError(
                f"The system has no parameter '{name}'.{suggestion(name, own)} "
                f"It has {', '.join(own) or 'none'}."
            )
        system = object.__new__(type(self))
        vars(system).update(vars(self))
        if self._definition is not None:
            system._define(self._definition, _ranges(own | parameters), self._task.max_steps)
        return system

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (*self._recipe, self.parameters)

    def __repr__(self) -> str:
        parameters = f", {self.parameters}" if self._ranges else ""
        return f"<System: {self.observation_space} -> {self.action_space}{parameters}>"


def _from_bytes(library: bytes, max_steps: SupportsIndex | None) -> System:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, "system.so")).write_bytes(library)
        return System.from_library(path, max_steps=max_steps)


_rebuilt: dict[uuid.UUID, System] = {}


def _rebuild(
    token: uuid.UUID, make: Callable[..., System], given: Any, options: Any, parameters: Any
) -> System:
    """A process compiles each system once, however many runs it is sent for."""
    if (system := _rebuilt.pop(token, None)) is None:
        system = make(*given, **options)
        system._recipe = token, make, given, options
    _rebuilt[token] = system
    for stale in list(_rebuilt)[:-16]:
        _rebuilt.pop(stale, None)
    return system.with_parameters(**parameters)
