"""MuJoCo models as the core needs them, and the twins of Gymnasium's tasks."""

import contextlib
import copy
import ctypes
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._compiled import DONE, FAILED, Functions
from ._files import PathLike
from ._optional import require
from ._spaces import to_core_pair


class Twin(NamedTuple):
    file: str
    frame_skip: int
    observations: int
    max_steps: int
    summary: str


TWINS = {
    "Ant-v5": Twin("ant.xml", 5, 105, 1000, "Run on four legs."),
    "HalfCheetah-v5": Twin("half_cheetah.xml", 5, 17, 1000, "Run on two legs, in a plane."),
    "Hopper-v5": Twin("hopper.xml", 4, 11, 1000, "Hop on one leg."),
    "InvertedPendulum-v5": Twin("inverted_pendulum.xml", 2, 4, 1000, "Balance a pole on a cart."),
    "Reacher-v5": Twin("reacher.xml", 2, 10, 50, "Touch a target with two links."),
    "Swimmer-v5": Twin("swimmer.xml", 4, 8, 1000, "Swim with three links."),
    "Walker2d-v5": Twin("walker2d_v5.xml", 4, 17, 1000, "Walk upright, in a plane."),
}


class Data(NamedTuple):
    """What a user's functions see of mjData. The first are as in MujocoData::Field."""

    qpos: NDArray[np.float64]
    qvel: NDArray[np.float64]
    ctrl: NDArray[np.float64]
    xpos: NDArray[np.float64]
    cfrc_ext: NDArray[np.float64]
    act: NDArray[np.float64]
    xquat: NDArray[np.float64]
    xmat: NDArray[np.float64]
    site_xpos: NDArray[np.float64]
    site_xmat: NDArray[np.float64]
    sensordata: NDArray[np.float64]
    mocap_pos: NDArray[np.float64]


@contextlib.contextmanager
def _no_log_file(mujoco: Any, *, quiet: bool) -> Iterator[None]:
    """MuJoCo would leave the compiler's warnings in a file in the working folder."""
    earlier, config = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    config.logto_file = False
    config.logto_console = config.logto_console and not quiet
    config.set()
    try:
        yield
    finally:
        earlier.set()


def load_model(source: PathLike | object, *, quiet: bool = False) -> Any:
    """A copy that may be changed, from a file, from XML text or from an MjModel."""
    mujoco = require("mujoco", "A MuJoCo task")
    if isinstance(source, mujoco.MjModel):
        return copy.copy(source)
    is_text = isinstance(source, str) and source.lstrip().startswith("<")
    if not is_text and not Path(str(source)).is_file():
        raise FileNotFoundError(f"There is no file '{source}'. Give the path of an MJCF or URDF.")
    try:
        read = mujoco.MjModel.from_xml_string if is_text else mujoco.MjModel.from_xml_path
        with _no_log_file(mujoco, quiet=quiet):
            return read(str(source))
    except (ValueError, mujoco.FatalError) as error:
        raise ValueError(
            f"MuJoCo cannot load {'the XML' if is_text else source}: {str(error).strip()}\n"
            "Mend the model there."
        ) from None


def make_servos(model: Any, gains: tuple[ArrayLike, ArrayLike]) -> None:
    """Turns motors into PD loops that run at every timestep, with the motors' limits on torque."""
    mujoco = require("mujoco", "A MuJoCo task")
    try:
        stiffness, damping = (np.broadcast_to(np.asarray(gain, float), model.nu) for gain in gains)
    except TypeError, ValueError:
        raise ValueError(
            f"pd_gains must be (kp, kd), each one number or {model.nu}, but is {gains!r}."
        ) from None
    if not (np.all(np.isfinite(stiffness + damping)) and min(*stiffness, *damping) >= 0):
        raise ValueError(f"pd_gains must be finite and at least 0, but is {gains!r}.")
    for index in range(model.nu):
        motor = model.actuator(index)
        on_joint = int(motor.trntype[0]) == int(mujoco.mjtTrn.mjTRN_JOINT)
        joint = model.joint(motor.trnid[0]) if on_joint else None
        plain = not (motor.dyntype[0] or motor.gaintype[0] or motor.biastype[0]) and motor.gear[0]
        if joint is None or len(joint.qpos0) != 1 or not plain:
            raise ValueError(
                f"pd_gains needs plain motors on hinges or slides, but actuator {index} "
                f"('{motor.name}') is not one. Leave pd_gains out, and write servos in the XML."
            )
        if motor.ctrllimited[0]:
            limits = np.sort(motor.ctrlrange * motor.gainprm[0])
            motor.forcerange = np.clip(limits, *motor.forcerange) if motor.forcelimited else limits
            motor.forcelimited = True
        gear = motor.gear[0]  # scales the joint's position and speed, and then the force
        motor.gainprm[0] = stiffness[index] / gear
        motor.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        motor.biasprm[:3] = 0, -stiffness[index] / gear**2, -damping[index] / gear**2
        is_hinge = int(joint.type[0]) == int(mujoco.mjtJoint.mjJNT_HINGE)
        motor.ctrllimited = bool(joint.limited[0]) or is_hinge
        motor.ctrlrange = joint.range if joint.limited[0] else (-np.pi, np.pi)


def action_space(model: Any) -> Box:
    if model.nu == 0:
        raise ValueError("The model has nothing to control. Give it an <actuator>.")
    limited = model.actuator_ctrllimited.astype(bool)[:, None]
    low, high = np.where(limited, model.actuator_ctrlrange, [-np.inf, np.inf]).astype(np.float32).T
    return Box(low, high)


def unbounded(size: int) -> Box:
    return Box(-np.inf, np.inf, (size,), np.float64)


class Model:
    """All that the core must know of a model, and of this version of MuJoCo."""

    def __init__(self, model: Any, frame_skip: int) -> None:
        mujoco = require("mujoco", "A MuJoCo task")
        folder = Path(mujoco.__file__).parent
        files = [*folder.glob("libmujoco.*"), *folder.glob("mujoco.dll")]
        self._library = ctypes.CDLL(str(files[0])) if files else None
        # The core clips actions, so that planning need not. Sleep is no part of a saved state.
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL)
        model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        self.model = model
        self.address = model._address
        self.frame_skip = frame_skip
        self.timestep = model.opt.timestep
        self.has_sensors = model.nsensor > 0

        self._data = [mujoco.MjData(model) for _ in range(_core.available_cores())]
        self.data_addresses = [self._addresses(data) for data in self._data]
        first = self._data[0]
        self.shapes = [getattr(first, name).shape for name in Data._fields]
        self.field_sizes = [getattr(first, name).size for name in Data._fields]

        def parts(*names: str) -> int:
            return sum(int(getattr(mujoco.mjtState, f"mjSTATE_{name}")) for name in names)

        def start(mask: int) -> NDArray[np.float64]:
            values = np.empty(mujoco.mj_stateSize(model, mask))
            mujoco.mj_getState(model, first, values, mask)
            return values

        if model.nkey > 0:
            mujoco.mj_resetDataKeyframe(model, first, 0)
        self.physical_parts = parts("QPOS", "QVEL", "ACT")
        inputs = parts("CTRL", "QFRC_APPLIED", "XFRC_APPLIED")
        self.other_parts = parts("INTEGRATION") - self.physical_parts - inputs
        self.physical_start, self.other_start = start(self.physical_parts), start(self.other_parts)
        self.function("_mjPRIVATE_setTlsLogHandler")
        self.error_level = int(mujoco.mjtLogLevel.mjLOG_ERROR)

    @staticmethod
    def _addresses(data: Any) -> tuple[int, list[int], list[int]]:
        counters = data.warning.number
        warnings = [counters.ctypes.data + i * counters.strides[0] for i in range(len(counters))]
        return data._address, [getattr(data, name).ctypes.data for name in Data._fields], warnings

    def function(self, name: str) -> int | None:
        if not hasattr(self._library, name):
            raise ImportError(
                f"The library in this mujoco package has no {name}. Install a release that "
                'policysearch knows: pip install "mujoco>=4.2,<5"'
            )
        return ctypes.cast(getattr(self._library, name), ctypes.c_void_p).value


def twin_model(env_id: str) -> Any:
    assets = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"
    return load_model(assets / TWINS[env_id].file, quiet=True)


@functools.cache
def twin_task(env_id: str) -> _core.NativeTask:
    twin, model = TWINS[env_id], twin_model(env_id)
    spaces = to_core_pair(unbounded(twin.observations), action_space(model))
    return _core.mujoco_twin(env_id, spaces, twin.max_steps, Model(model, twin.frame_skip))


def task_functions(
    model: Model, reward: object, reset: object, observe: object, noises: int, observations: int
) -> Functions:
    shapes = tuple(model.shapes)

    def arguments_of(arrays: list[Any]) -> tuple[Data, Any]:
        return Data(*map(np.reshape, arrays[:-1], shapes, strict=True)), arrays[-1]

    functions = Functions(arguments_of)
    numba, pointer, vector = functions.numba, functions.pointer, functions.vector
    view, table, actions = numba.carray, numba.types.CPointer(pointer), shapes[2]
    data = numba.typeof(Data(*map(np.zeros, shapes)))

    @functions.jit
    def data_at(fields: Any) -> Data:
        return Data(
            view(fields[0], shapes[0]),
            view(fields[1], shapes[1]),
            view(fields[2], shapes[2]),
            view(fields[3], shapes[3]),
            view(fields[4], shapes[4]),
            view(fields[5], shapes[5]),
            view(fields[6], shapes[6]),
            view(fields[7], shapes[7]),
            view(fields[8], shapes[8]),
            view(fields[9], shapes[9]),
            view(fields[10], shapes[10]),
            view(fields[11], shapes[11]),
        )

    judge, unpack = functions.rewarding("reward", reward, data=data, action=vector)

    @functions.export("reward", table, pointer, pointer)
    def _(fields: Any, action: Any, result: Any) -> Any:
        try:
            result[0], status = unpack(judge(data_at(fields), view(action, actions)))
        except Exception:
            return FAILED
        return status

    def export_filler(name: str, fill: Any, size: int) -> None:
        @functions.export(name, table, pointer)
        def _(fields: Any, values: Any) -> int:
            try:
                fill(data_at(fields), view(values, size))
            except Exception:
                return FAILED
            return DONE

    if reset is not None:
        begin = functions.filling("reset", reset, "data.qpos", data=data, noise=vector)
        export_filler("reset", begin, noises)
    if observe is not None:
        sense = functions.filling("observe", observe, "observation", data=data, observation=vector)
        export_filler("observe", sense, observations)
    return functions
