"""Install the program in an environment of its own. QGIS's Python is never changed."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import QStandardPaths

from ..about import BUNDLED_CORE, FOLDER, NAME, VERSION, PluginError
from . import child
from .locate import choose_program, chosen_program, version_of, which

_PYTHONS = ("python3.13", "python3.12", "python3.11", "python3", "python")
_SUITABLE = "import ensurepip, sqlite3, ssl, sys, venv; sys.exit(sys.version_info < (3, 11))"
_FETCHED_PYTHON = "3.12"
_SCRIPTS, _EXE = ("Scripts", ".exe") if child.WINDOWS else ("bin", "")
_PIP_INSTALL = ("-m", "pip", "install", "--disable-pip-version-check", "--no-input")


def private_folder() -> Path:
    """Not in the QGIS profile, which Windows copies to the server at every sign-out."""
    local_data = QStandardPaths.StandardLocation.GenericDataLocation
    return Path(QStandardPaths.writableLocation(local_data), NAME)


def requirement(source: str) -> str:
    """What pip is given: a path or a URL. A bare name would be looked up on an index."""
    if not source:
        bundled = FOLDER / BUNDLED_CORE
        source = str(bundled if bundled.exists() else FOLDER.parent)  # Or run from a checkout.
    if source.startswith(("git+", "https://", "ssh://")):
        as_given = source.startswith("git+") or source.endswith((".whl", ".tar.gz", ".zip"))
        return source if as_given else f"git+{source}"
    path = Path(source).expanduser().absolute()
    if path.is_file() or (path / "pyproject.toml").is_file():
        return path.as_uri()
    raise PluginError(
        f"{source}: give a wheel of gradecross, a folder with its source, or its git URL."
    )


def install(source: str, feedback: QgsProcessingFeedback) -> Path:
    """Install the program and choose it. If that fails, the earlier one stays."""
    wanted, home = requirement(source), private_folder()
    home.mkdir(parents=True, exist_ok=True)
    environment = Path(tempfile.mkdtemp(prefix=f"{VERSION}-", dir=home))
    program = environment / _SCRIPTS / f"{NAME}{_EXE}"
    try:
        feedback.setProgressText("Making a private Python environment")
        _make_environment(environment, feedback)
        feedback.setProgress(15)
        feedback.setProgressText("Installing gradecross and its libraries")
        python = program.with_name(f"python{_EXE}")
        _step([python, *_PIP_INSTALL, "--prefer-binary", wanted], feedback)
        if not (program.exists() and version_of(program, feedback)):
            raise PluginError(f"{source or wanted} did not provide a working gradecross program.")
    except BaseException:
        shutil.rmtree(environment, ignore_errors=True)
        raise
    earlier = Path(chosen_program()).parent.parent
    choose_program(program)
    if earlier.parent == home:
        shutil.rmtree(earlier, ignore_errors=True)
    return program


def _make_environment(folder: Path, feedback: QgsProcessingFeedback) -> None:
    for python in _pythons():
        if child.run([python, "-c", _SUITABLE], feedback)[0] == 0:
            _step([python, "-m", "venv", folder], feedback)
            return
    feedback.pushInfo("No Python 3.11 or later was found, so uv will fetch one.")
    with tempfile.TemporaryDirectory() as tools:
        uv = which("uv") or _fetch_uv(Path(tools), feedback)
        _step([uv, "venv", "--seed", "--no-project", "--python", _FETCHED_PYTHON, folder], feedback)


def _pythons() -> Iterator[Path]:
    # The `python` in WindowsApps may only be a link to the shop.
    yield from (p for p in map(which, _PYTHONS) if p and "WindowsApps" not in p.parts)
    if child.WINDOWS:  # Where QGIS replaces PATH with its own.
        for folder in (
            Path(os.environ["LOCALAPPDATA"], "Programs", "Python"),
            Path(os.environ["PROGRAMFILES"]),
        ):
            yield from sorted(folder.glob("Python3*/python.exe"), reverse=True)


def _fetch_uv(folder: Path, feedback: QgsProcessingFeedback) -> Path:
    """With any Python that has pip, however old, and into a folder that is thrown away."""
    # On Windows and macOS `sys.executable` is QGIS itself.
    of_qgis = [Path(sys.exec_prefix, name) for name in ("python.exe", "bin/python3")]
    for python in [*filter(Path.is_file, of_qgis), *_pythons()]:
        if child.run([python, "-m", "pip", "--version"], feedback)[0] == 0:
            _step(
                [python, *_PIP_INSTALL, "--only-binary=:all:", "--target", folder, "uv"], feedback
            )
            return next(folder.glob(f"*/uv{_EXE}" if child.WINDOWS else "bin/uv"))
    raise PluginError(
        "gradecross needs Python 3.11 or later, with venv. Install it from python.org, or the "
        "python3-venv package on Debian and Ubuntu, and try again."
    )


def _step(command: Sequence[str | Path], feedback: QgsProcessingFeedback) -> None:
    status, lines = child.run(command, feedback, feedback.pushConsoleInfo)
    if status:
        raise PluginError(
            "The program could not be installed. Its libraries are downloaded, so check the "
            "network, and HTTPS_PROXY if there is a proxy.\n" + "\n".join(lines[-6:])
        )
