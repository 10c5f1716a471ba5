"""Where tasks run: in this process when there is little to do, otherwise on workers."""

import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from gis_gradecross.batch.cache import Task
from gis_gradecross.batch.pool import KILLED_ALL, Call, Pool
from gis_gradecross.core.errors import GradecrossError, GradecrossWarning, InputError, OutputError
from gis_gradecross.core.urls import without_secrets

if TYPE_CHECKING:
    from gis_gradecross.batch.clusters import Cluster

T = TypeVar("T")

WORKERS_WORTH_S = 4.0
"""Less work than this is done before workers would have started and loaded their libraries."""


class Workers(ExitStack):
    """Runs tasks that are not done yet. Workers are started by the first ones that need them."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        super().__init__()
        if jobs is not None and jobs < 1:
            raise InputError(f"--jobs {jobs}: give 1 or more.")
        self._jobs, self._scheduler = jobs, scheduler
        self._cluster: Cluster | Pool | None = None
        self._queued: dict[Path, Any] = {}

    def __enter__(self) -> Self:
        self.enter_context(threadpool_limits(1))
        return self

    def run(
        self, tasks: Sequence[Task], advance: Callable[[float], None], *, later_s: float = 0.0
    ) -> dict[Path, str]:
        """Run tasks, reporting the share that is done; return the failures' causes by entry.

        `later_s` estimates the work that follows if all of these have to be run.
        """
        pending = sorted((task for task in tasks if not task.is_done()), key=lambda t: -t.seconds)
        total_s = sum(task.seconds for task in tasks) or 1.0
        left_s = sum(task.seconds for task in pending)
        if pending and self._cluster is None:
            self._start_cluster(left_s * (1 + later_s / total_s), pending[0].entry.parent)
        advance(1 - left_s / total_s)
        failures = {}
        for task, cause in self._outcomes(pending):
            if cause:
                failures[task.entry] = cause
            left_s -= task.seconds
            advance(1 - left_s / total_s)
        return failures

    def queue(self, task: Task) -> None:
        """Give an idle worker a task that is not needed yet. `run` waits for it, or does it."""
        if self._cluster and task.entry not in self._queued and not task.is_done():
            self._queued[task.entry] = self._cluster.submit(_call(task), can_wait=True)

    def begin(self, call: Callable[[], T]) -> Callable[[], T]:
        """Give a call to a local worker, if there is one. What is returned waits for its result."""
        if not isinstance(pool := self._cluster, Pool):
            return call
        future = pool.submit(call)

        def result() -> T:
            answers = dict(pool.outcomes([future])) if self._cluster else {}
            if not answers:  # The pool has closed, as no worker can be started.
                self._cluster, self._jobs = None, 1
            return call() if (answer := answers.get(0, KILLED_ALL)) is KILLED_ALL else answer

        return result

    def _start_cluster(self, seconds: float, cache: Path) -> None:
        if self._scheduler:
            from gis_gradecross.batch.clusters import remote_cluster

            self._cluster = self.enter_context(remote_cluster(self._scheduler, cache))
        elif seconds >= WORKERS_WORTH_S and self._jobs != 1:
            from dask.system import CPU_COUNT

            if (count := min(self._jobs or CPU_COUNT, round(2 * seconds / WORKERS_WORTH_S))) > 1:
                self._cluster = self.enter_context(closing(Pool(count)))

    def _outcomes(self, tasks: list[Task]) -> Iterator[tuple[Task, str | None]]:
        left = dict(enumerate(tasks))
        if cluster := self._cluster:
            futures: Any = [
                self._queued.pop(t.entry, None) or cluster.submit(_call(t)) for t in tasks
            ]
            for number, cause in cluster.outcomes(futures):
                yield left.pop(number), cause
            if left:
                message = "No local worker answers, so the run goes on in one process."
                warnings.warn(message, GradecrossWarning, stacklevel=2)
                self._cluster, self._jobs = None, 1
        yield from ((task, _attempt(task)) for task in left.values())


def _call(task: Task) -> Call:
    """A partial, or Dask would take the task's dataclasses apart in search of futures."""
    return partial(_attempt, task)


def _attempt(task: Task) -> str | None:
    """Run a task. Only a failure to write stops the whole run."""
    try:
        # A task that is run again after a worker's death may have finished the first time.
        if not task.is_done():
            task.run()
    except OutputError:
        raise
    except GradecrossError as error:
        return str(error)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{without_secrets(repr(error))} in {Path(place.filename).name}, line {place.lineno}"
    return None
