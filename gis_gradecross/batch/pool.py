"""Workers on this machine, fed over pipes.

They are commands of their own, not children of `multiprocessing`: those would run the user's script
again, and print tracebacks when Ctrl-C finds them starting. A Dask cluster takes a second longer.
"""

import itertools
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, PriorityQueue, SimpleQueue
from threading import Lock
from typing import Any

from gis_gradecross.batch import local_worker

SILENT_S = 45.0
"""How long a worker may give no sign of life before it is given up."""
LOOK_EVERY_S = 0.5
KILLED_ALL = "it stopped every worker that tried it"

Call = Callable[[], Any]
"""That of a task returns the cause of its failure, if it fails."""

_TRIES = 3
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Memory that is returned to the system at once makes NumPy fault every page in again.
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
}


class _NotStartedError(Exception):
    """A worker ended or fell silent before it was given anything to do."""


class _Worker:
    """One process, which is started anew if it dies."""

    def __init__(self) -> None:
        self._starting, self._is_stopped = Lock(), False
        self._is_busy, self._silent_s = False, 0.0
        self._start()

    def _start(self) -> None:
        self._has_answered = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", local_worker.__name__],
            env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def call(self, call: Call) -> Any:
        """What it returns or raises there."""
        self._is_busy, self._silent_s, pickled = True, 0.0, pickle.dumps(call)
        try:
            for _ in range(_TRIES):
                try:
                    answer = self._ask(pickled)
                except (EOFError, OSError, pickle.UnpicklingError):
                    self._restart()
                    continue
                if isinstance(answer, Exception):
                    raise answer
                return answer
            return KILLED_ALL
        finally:
            self._is_busy = False

    def _ask(self, pickled: bytes) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        self._has_answered = self._has_answered or bool(pickle.load(self._process.stdout))
        self._process.stdin.write(pickled)
        self._process.stdin.flush()
        while (answer := pickle.load(self._process.stdout)) is local_worker.ALIVE:
            self._silent_s = 0.0
        return answer

    def _restart(self) -> None:
        with self._starting:
            self.clear_away()
            if self._is_stopped or not self._has_answered:
                raise _NotStartedError
            self._silent_s = 0.0
            self._start()

    def look(self) -> None:
        """Kill it if it is silent. Looks are counted, not seconds: a run may be suspended."""
        self._silent_s += LOOK_EVERY_S
        if self._is_busy and self._silent_s > SILENT_S:
            self._process.kill()

    def stop(self) -> None:
        """At once: whatever it was writing is a draft."""
        with self._starting:
            self._is_stopped = True
            self._process.kill()

    def clear_away(self) -> None:
        """End the process, wait for it, and close its pipes."""
        with suppress(OSError), self._process:
            self._process.kill()


_ahead: list[_Worker] = []


def start_ahead(count: int) -> None:
    """Start workers for the next pool. Any that it does not take end with this process."""
    _ahead.extend(_Worker() for _ in range(count))


class Pool:
    """Starts its workers without waiting for them."""

    def __init__(self, count: int) -> None:
        self._workers = [_ahead.pop() if _ahead else _Worker() for _ in range(count)]
        self._idle = self._workers.copy()
        self._threads = ThreadPoolExecutor(count)
        self._waiting: PriorityQueue[tuple[bool, int, Call, Future]] = PriorityQueue()
        self._numbers = itertools.count()

    def submit(self, call: Call, *, can_wait: bool = False) -> Future:
        """Queue a call. One that `can_wait` is taken only when there is no other."""
        self._waiting.put((can_wait, next(self._numbers), call, future := Future[Any]()))
        self._threads.submit(self._call_next)
        return future

    def outcomes(self, futures: Sequence[Future]) -> Iterator[tuple[int, Any]]:
        """Yield the number of each call as it ends, with what it returned.

        If a worker cannot be started, the calls that are left are not yielded.
        """
        done: SimpleQueue[Future] = SimpleQueue()
        left = {future: number for number, future in enumerate(futures)}
        for future in left:
            future.add_done_callback(done.put)
        while left:
            next_look = time.monotonic() + LOOK_EVERY_S
            with suppress(Empty):
                while left and (wait_s := next_look - time.monotonic()) > 0:
                    future = done.get(timeout=wait_s)
                    if isinstance(future.exception(), _NotStartedError):
                        self.close()
                        return
                    yield left.pop(future), future.result()
            for worker in self._workers:
                worker.look()

    def _call_next(self) -> None:
        (*_, call, future), worker = self._waiting.get(), self._idle.pop()
        try:
            future.set_result(worker.call(call))
        except Exception as error:
            future.set_exception(error)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        """Stop the workers."""
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.clear_away()
