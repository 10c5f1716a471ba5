"""Which `gradecross` program to run, and whether it suits this plugin."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from qgis.core import QgsFeedback

from ..about import NAME, VERSION, PluginError
from ..settings import set_setting, setting
from . import child

VARIABLE = "GRADECROSS_EXECUTABLE"

_CURE = (
    "Choose Plugins > gradecross > Install the program, or Locate the program. "
    "Without the QGIS window, run `qgis_process run gradecross:install`."
)


def find_program() -> Path:
    """The program named by the setting, or else by the variable, or else the one on PATH."""
    named = {"the plugin's setting": chosen_program(), VARIABLE: os.environ.get(VARIABLE)}
    for source, name in named.items():
        if name:
            if found := shutil.which(Path(name).expanduser()):
                return Path(found)
            raise PluginError(f"{name}, which {source} names, is not a program. {_CURE}")
    if found := which(NAME):
        return found
    raise PluginError(f"The gradecross program is not installed. {_CURE}")


def which(name: str) -> Path | None:
    """A QGIS that was started from the desktop lacks the folders that a shell adds to PATH."""
    usual = [Path.home() / ".local" / "bin", "/opt/homebrew/bin", "/usr/local/bin"]
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, usual)]))
    return Path(found) if found else None


def chosen_program() -> str:
    """The plugin's setting; empty if there is none."""
    return setting("executable")


def choose_program(path: Path) -> None:
    """Run this program from now on."""
    set_setting("executable", path)


def version_of(program: Path, feedback: QgsFeedback) -> str | None:
    """None if it does not start, or is some other program."""
    said = "\n".join(child.run([program, "--version"], feedback)[1])
    found = re.search(rf"^{NAME} (\d\S*)$", said, re.MULTILINE)
    return found and found[1]


def mismatch(program: Path, version: str | None) -> str | None:
    """What to tell the user, unless the program is of the plugin's own version."""
    if version == VERSION:
        return None
    what = f"is gradecross {version}" if version else "does not say that it is gradecross"
    return f"{program} {what}, but this plugin is made for version {VERSION}. {_CURE}"
