"""Child processes that inherit nothing of QGIS's, and that a cancel stops with all their own."""

from __future__ import annotations

import os
import queue
import signal
import subprocess  # nosec B404
import threading
from contextlib import suppress
from pathlib import Path
from typing import Callable, Sequence

from qgis.core import QgsApplication, QgsFeedback

from ..about import PluginError

WINDOWS = os.name == "nt"

_POLL_S = 0.1
_GRACE_S = 3.0
_NO_WINDOW = 0x08000000
_OF_QGIS = ("PYTHON", "__PYVENV", "PROJ_", "GDAL_", "OGR_", "GEOTIFF_", "PDAL_", "QGIS_", "QT_")
_OF_THE_NETWORK = ("GDAL_HTTP_",)
_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH")


class CancelledError(PluginError):
    """The user stopped the process."""


def environment() -> dict[str, str]:
    """Ours, less what points Python, PROJ and GDAL at the copies that came with QGIS."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(_OF_THE_NETWORK) or not name.upper().startswith(_OF_QGIS)
    }
    prefix = Path(QgsApplication.prefixPath())
    for name in kept.keys() & set(_LIBRARY_PATHS):
        folders = [Path(folder) for folder in kept.pop(name).split(os.pathsep) if folder]
        if others := [str(f) for f in folders if prefix not in (f, *f.parents)]:
            kept[name] = os.pathsep.join(others)
    return {**kept, "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}


def run(
    command: Sequence[str | Path],
    feedback: QgsFeedback,
    on_line: Callable[[str], None] = lambda line: None,
) -> tuple[int, list[str]]:
    """Run a command to its end; return its exit status and all that it printed."""
    child = _start(command)
    arrived: queue.Queue[str | None] = queue.Queue()
    threading.Thread(target=_read, args=(child, arrived), daemon=True).start()
    lines = []
    try:
        while not feedback.isCanceled():
            # A worker that outlives a crashed program keeps the pipe open.
            ended = child.poll() is not None
            try:
                line = arrived.get(timeout=_GRACE_S if ended else _POLL_S)
            except queue.Empty:
                if ended:
                    return child.returncode, lines
                continue
            if line is None:
                return child.wait(), lines
            lines.append(line)
            on_line(line)
        raise CancelledError("Cancelled.")
    finally:
        _stop(child)


def _start(command: Sequence[str | Path]) -> subprocess.Popen:
    """The arguments go as a list, and never through a shell."""
    try:
        return subprocess.Popen(  # nosec B603
            [str(part) for part in command],
            # QGIS has no standard streams on Windows, so none can be inherited.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=environment(),
            start_new_session=not WINDOWS,
            creationflags=_NO_WINDOW if WINDOWS else 0,
        )
    except OSError as error:
        hint = " With so many files, give their folder instead." if len(command) > 100 else ""
        raise PluginError(f"{command[0]} cannot be started ({error.strerror}).{hint}") from error


def _read(child: subprocess.Popen, arrived: queue.Queue[str | None]) -> None:
    with child.stdout:
        for line in child.stdout:
            arrived.put(line.rstrip())
    arrived.put(None)


def _stop(child: subprocess.Popen) -> None:
    """End the process, and every process that it started."""
    if not WINDOWS:
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGINT)  # As Ctrl+C does, so that it tidies up.
            child.wait(_GRACE_S)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    elif child.poll() is None:
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        _start([taskkill, "/PID", str(child.pid), "/T", "/F"]).communicate()
    child.wait()
