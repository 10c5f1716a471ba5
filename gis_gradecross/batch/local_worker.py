"""A worker on this machine. It takes calls from its input, and answers on its output.

It also says twice a second that it lives, and ends when nobody listens, so that it outlives no run.
"""

import os
import pickle
import sys
import time
from contextlib import suppress
from importlib import import_module
from threading import Lock, Thread
from typing import Any, BinaryIO, NoReturn

from gis_gradecross.core.loading import loading_libraries

ALIVE = ...
_ALIVE_EVERY_S = 0.5
_NICENESS = 4
"""So that the run's own process, which they all wait for, has a core while they load."""
_SENDING = Lock()
_OURS = "batch.rasters", "batch.sight_task", "read.las", "read.elevation"
_NEEDED = *(f"gis_gradecross.{name}" for name in _OURS), "scipy.optimize"
"""Loaded before the first call, while the run is still planning."""


def _send(output: BinaryIO, message: Any) -> None:
    with _SENDING:
        output.write(pickle.dumps(message))
        output.flush()


def _show_life(output: BinaryIO) -> NoReturn:
    with suppress(OSError):
        while True:
            _send(output, ALIVE)
            time.sleep(_ALIVE_EVERY_S)
    os._exit(1)


def _serve() -> NoReturn:
    if sys.platform != "win32":
        os.nice(_NICENESS)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    with loading_libraries():
        for name in _NEEDED:
            import_module(name)
    Thread(target=_show_life, args=[output], daemon=True).start()
    while True:
        call = pickle.load(sys.stdin.buffer)
        try:
            answer = call()
        except Exception as error:
            answer = error
        _send(output, answer)


if __name__ == "__main__":
    _serve()
