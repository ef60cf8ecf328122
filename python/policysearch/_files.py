"""Files that are whole or absent, and the core's State in safetensors."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import safetensors
import safetensors.numpy

from . import _core

type PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, contents: bytes) -> None:
    """Whatever happens, an earlier file at `path` is either whole or wholly replaced."""
    target = Path(path).resolve()  # through a link, not over it
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        if target.exists() and not (target.is_file() or target.is_dir()):
            target.write_bytes(contents)  # a pipe or a device must stay what it is
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            if target.is_file():
                partial.chmod(target.stat().st_mode)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write: {error.strerror}", str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def remove_partial_files(folder: Path) -> None:
    """Those that a kill left behind. Nothing else may be writing there."""
    for partial in folder.glob(".*.????????.partial"):
        partial.unlink()


def state_bytes(state: _core.State, env_id: str | None) -> bytes:
    if env_id is not None:
        state.metadata |= {"env": env_id}
    state.seal()
    return safetensors.numpy.save(state.tensors, state.metadata)


def write_state(path: PathLike, state: _core.State, env_id: str | None) -> None:
    write_atomically(path, state_bytes(state, env_id))


@contextlib.contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Names the file in what goes wrong with its contents."""
    try:
        yield
    except ValueError as error:
        kind = type(error) if isinstance(error, MemoryError) else ValueError
        raise kind(f"Cannot load {path}: {error}") from None


def read_state(path: PathLike) -> _core.State:
    size = Path(path).stat().st_size
    with blaming(path):
        if not Path(path).is_file():
            raise ValueError("it is not a file. Give a policy or checkpoint (.safetensors).")
        if size == 0:
            raise ValueError("it is empty. Use another copy.")
        _core.require_memory(3 * size, "reading it", "Load it on a larger machine.")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                names = file.keys() if metadata.get("format") == "policysearch" else []
                state = _core.State({name: file.get_tensor(name) for name in names}, metadata)
        except (safetensors.SafetensorError, TypeError) as error:
            raise ValueError(
                f"it is cut off, damaged or not a safetensors file ({error}). Use another copy."
            ) from None
        state.verify()
    return state
