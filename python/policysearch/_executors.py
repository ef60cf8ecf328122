"""Work for other processes or machines, through any concurrent.futures.Executor."""

import contextlib
import pickle
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from typing import Any

lazy import cloudpickle
lazy import loky

from . import _core
from ._optional import require


def as_executor(given: object) -> Executor | None:
    """A Dask client stands for its executor."""
    if hasattr(given, "get_executor"):
        given = given.get_executor(pure=False)
    if given is None or isinstance(given, Executor):
        return given
    raise TypeError(
        f"executor must be a concurrent.futures.Executor or a Dask client, but is {given!r}."
    )


def worker_count(executor: Executor) -> int:
    """The interface does not say, so this is only good for sharing work out."""
    if (client := getattr(executor, "_client", None)) is not None:
        return max(1, sum(client.nthreads().values()))
    return int(getattr(executor, "_max_workers", 8))


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    """To a Dask scheduler, if there is an address."""
    if address is None:
        yield None
        return
    distributed = require("distributed", "A scheduler")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except OSError:
        raise OSError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from None
    with client:
        yield as_executor(client)


def pack(value: object) -> bytes:
    """Plain pickle, which most executors use, cannot send a lambda or a script's own classes."""
    try:
        return pickle.dumps((_core.__version__, cloudpickle.dumps(value)))
    except Exception as error:
        raise TypeError(
            f"The work cannot be sent to another process ({error}). Make all that an environment "
            "or a method needs inside a function, and give that function."
        ) from None


def unpack(packed: bytes) -> Any:
    version, contents = pickle.loads(packed)
    if version != _core.__version__:
        raise RuntimeError(
            f"A worker has policysearch {_core.__version__}, not {version}. Install the same "
            "release everywhere."
        )
    return pickle.loads(contents)


def _perform(packed: bytes) -> Any:
    return unpack(packed)()


@contextlib.contextmanager
def _own_pool(size: int) -> Iterator[Executor]:
    # Unlike the standard pool, it does not run the user's script again in each worker.
    pool = loky.ProcessPoolExecutor(size, timeout=60, initializer=_ignore_ctrl_c)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Dispatcher(contextlib.ExitStack):
    """Runs calls on an executor, or by default in a process for each core.

    A pool that loses a worker fails all that it holds. That work goes on in a pool of our own.
    """

    def __init__(self, executor: object = None) -> None:
        super().__init__()
        self._executor = as_executor(executor)
        self.is_local = self._executor is None
        self.processes = _core.available_cores()

    def _attempt[Key](self, calls: dict[Key, bytes], keys: list[Key]) -> Iterator[tuple[Key, Any]]:
        """Takes out of `calls` all that it finishes."""
        if self._executor is None:
            self._executor = self.enter_context(_own_pool(self.processes))
        futures: dict[Future[Any], Key] = {}
        try:
            with contextlib.suppress(BrokenExecutor):
                for key in keys:
                    futures[self._executor.submit(_perform, calls[key])] = key
            for future in as_completed(futures):
                if not isinstance(error := future.exception(), BrokenExecutor):
                    del calls[futures[future]]
                    yield futures[future], error or future.result()
        finally:
            if not self.is_local:
                for future in futures:
                    future.cancel()
        if any(key in calls for key in keys):
            self.close()
            self._executor, self.is_local = None, True

    def run[Key](self, calls: Mapping[Key, Callable[[], Any]]) -> Iterator[tuple[Key, Any]]:
        """Yields each key with its result or its exception, as they finish."""
        left = {key: pack(call) for key, call in calls.items()}
        while left:
            yield from self._attempt(left, list(left))
            # The first of those left were under way. Alone, the one to blame shows itself.
            for key in list(left)[: self.processes + 1]:
                yield from self._attempt(left, [key])
                if left.pop(key, None) is not None:
                    yield key, RuntimeError("Its process crashed or was killed, twice.")
