"""One `gradecross` command, with its progress and its messages passed on."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Sequence

from qgis.core import QgsProcessingFeedback

from ..about import PluginError
from . import child

_PROGRESS = re.compile(r"(\d+)% (.+)")
_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")  # Of a URL; the log can be saved.
_ERROR = "Error: "
_SOME_SKIPPED = 3  # Each has been named; or, with an error, a service gave no list to work on.


def run_command(
    program: Path, arguments: Sequence[str], feedback: QgsProcessingFeedback
) -> list[str]:
    """Returns what it printed. Raises the program's own message if it fails."""

    def pass_on(line: str) -> None:
        if progress := _PROGRESS.fullmatch(line):
            feedback.setProgress(float(progress[1]))
            if progress[2] not in stages:
                stages.add(progress[2])
                feedback.setProgressText(progress[2].capitalize())
        elif line.startswith(("Note: ", "Skipped: ")):
            feedback.pushWarning(line)
        elif not line.startswith(_ERROR):
            feedback.pushConsoleInfo(line)

    stages: set[str] = set()
    feedback.pushCommandInfo(
        " ".join(_SECRETS.sub("", each) for each in [str(program), *arguments])
    )
    status, lines = child.run([program, *arguments], feedback, pass_on)
    _, said, message = "\n".join(["", *lines]).rpartition(f"\n{_ERROR}")
    if status and (said or status != _SOME_SKIPPED):
        ending = "\n".join(lines[-10:])
        raise PluginError(message if said else f"gradecross ended with status {status}.\n{ending}")
    return lines
