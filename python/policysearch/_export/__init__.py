"""A policy as a C header or an ONNX model."""

import re
from pathlib import Path

from .._files import PathLike, write_atomically
from .._policy import Policy
from .c import header
from .onnx import model
from .program import Program


def export(policy: Policy, path: PathLike, name: str, note: str) -> None:
    writers = {".h": header, ".onnx": model}
    if (suffix := Path(path).suffix.lower()) not in writers:
        raise ValueError(
            f"Cannot tell what to export from the name {path}. End it in .h for C, or in .onnx."
        )
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name)):
        raise ValueError(
            f"The name {name!r} cannot begin a C identifier. Use a letter, and then at most 39 "
            "letters, digits and underscores."
        )
    write_atomically(path, writers[suffix](Program.of(policy), name, str(note)))
