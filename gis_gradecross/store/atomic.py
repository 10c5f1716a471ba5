"""Files appear whole or not at all."""

import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gis_gradecross.core.errors import OutputError

UNFINISHED = ".writing-"

_PAUSES_S = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0) if sys.platform == "win32" else ()


def move(source: Path, target: Path) -> None:
    """Rename a file over any other, or a folder.

    Windows refuses while either file, or any in the folder, is open. Virus scanners and the search
    index open each new one for a moment, so they are waited for.
    """
    for pause_s in _PAUSES_S:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause_s)
    source.replace(target)


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """Yield an empty folder for a while.

    Files made in it have the ordinary permissions of `parent`. On Windows, those made in a
    `TemporaryDirectory` would stay private to their owner, wherever they were moved.
    """
    scratch = parent / f"{UNFINISHED}{secrets.token_hex(4)}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` if the block ends without error."""
    with writing(path), scratch_in(path.parent) as beside:
        yield (draft := beside / path.name)
        move(draft, path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the disk into an error that names a file."""
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(
            f"{path}: cannot be written ({error.strerror or error}). Close any program that has "
            "it open, check the free space, or choose another folder."
        ) from error
