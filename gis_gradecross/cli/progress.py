"""Progress on stderr: a bar on a terminal, and otherwise a few lines that programs can parse."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_S = 2.0
"""Within a stage, plain lines are at least this far apart."""


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a function to call with the stage's name and the share of the whole that is done."""
    if not sys.stderr.isatty():
        yield _PlainLines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description:<20}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


class _PlainLines:
    """Prints lines such as `42% reading scans`."""

    def __init__(self) -> None:
        self._stage, self._percent, self._time = "", -1, 0.0

    def __call__(self, stage: str, done: float) -> None:
        percent, now = int(100 * done + 1e-6), time.monotonic()
        due = percent == 100 or now - self._time > QUIET_S
        if stage != self._stage or (percent > self._percent and due):
            print(f"{percent}% {stage}", file=sys.stderr, flush=True)
            self._stage, self._percent, self._time = stage, percent, now
