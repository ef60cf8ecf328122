"""Python environments in processes of their own. Each runs this module, and serves one pipe."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable
from typing import IO, Any

import numpy as np
lazy import cloudpickle

from . import _core
from ._executors import pack, unpack

_GRACE_SECONDS = 5
_START = "import sys; sys.path[:] = sys.argv[1:]; from policysearch._workers import serve; serve()"


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what an environment prints must stay out of the pipe
    stepper: Any = None
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            command, *arguments = pickle.load(requests)
            try:
                if command == "start":
                    stepper = _core.Stepper(unpack(arguments[0])(), arguments[1])
                reply = None if command == "start" else getattr(stepper, command)(*arguments)
            except Exception as error:
                reply = _Failure(error)
            _send(replies, reply)


class _Failure:
    def __init__(self, error: Exception) -> None:
        self._trace = "".join(traceback.format_exception(error)).rstrip()
        self._pickled = b""
        with contextlib.suppress(Exception):
            self._pickled = cloudpickle.dumps(error)

    def error(self) -> Exception:
        error: Exception = RuntimeError("An environment failed.")
        with contextlib.suppress(Exception):  # not every exception can be made again
            error = pickle.loads(self._pickled)
        error.add_note(f"In a worker process:\n{self._trace}")
        return error


def _stop(processes: list[Any], grace: float) -> None:
    """The end of its input tells a worker to close its environments and leave."""
    for process in processes:
        with contextlib.suppress(OSError):
            process.stdin.close()
    while processes:
        with processes.pop() as process, contextlib.suppress(subprocess.TimeoutExpired):
            try:
                process.wait(grace)
            finally:
                process.kill()


class Crew:
    """`count` environments, shared out in order. After any failure, a reset starts new workers."""

    def __init__(self, make_problem: Callable[[], _core.Problem], count: int, size: int) -> None:
        self._recipe = pack(make_problem)
        size = min(size, count)
        self._shares = [range(count * i // size, count * (i + 1) // size) for i in range(size)]
        self._processes: list[Any] = []
        self._owner = os.getpid()
        weakref.finalize(self, _stop, self._processes, _GRACE_SECONDS)

    def _ask(self, requests: list[tuple[Any, ...]]) -> list[Any]:
        try:
            try:
                for process, request in zip(self._processes, requests, strict=True):
                    _send(process.stdin, request)
                replies = []
                for process in self._processes:
                    if isinstance(reply := pickle.load(process.stdout), _Failure):
                        break
                    replies.append(reply)
                else:
                    return replies
            except EOFError, BrokenPipeError, pickle.UnpicklingError:
                raise RuntimeError(
                    f"A worker process ended with status {process.wait()}, so its simulator "
                    "crashed or was killed. Nothing is lost: learning again starts new workers."
                ) from None
            raise reply.error()
        except BaseException:
            _stop(self._processes, 0)
            raise

    def _require_own(self) -> None:
        if self._owner != (here := os.getpid()):  # a fork inherits the pipes, but must not use them
            self._owner = here
            self._processes.clear()

    def reset(self, seed: int, first: int, count: int, restart: int, same: bool) -> Any:
        self._require_own()
        if not self._processes:
            command, pipe = [sys.executable, "-c", _START, *sys.path], subprocess.PIPE
            self._processes += (
                subprocess.Popen(command, stdin=pipe, stdout=pipe) for _ in self._shares
            )
            self._ask([("start", self._recipe, len(share)) for share in self._shares])
        starts = [
            (first + (0 if same else share.start), min(max(count - share.start, 0), len(share)))
            for share in self._shares
        ]
        return np.vstack(self._ask([("reset", seed, *start, restart, same) for start in starts]))

    def step(self, actions: Any) -> Any:
        self._require_own()
        if not self._processes:
            raise RuntimeError(
                "The workers belong to another process. Learn again to start new ones."
            )
        requests = [("step", actions[share.start : share.stop].tobytes()) for share in self._shares]
        return np.frombuffer(b"".join(self._ask(requests)))
