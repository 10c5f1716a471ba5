"""Finished units of work, kept in the output folder under a digest of all that went into them."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gis_gradecross
from gis_gradecross.core.errors import OutputError
from gis_gradecross.core.packing import from_bytes, is_whole, to_bytes
from gis_gradecross.store.atomic import UNFINISHED, move, scratch_in, writing

_RESULT, _SIZES = "result", "sizes.json"


def digest(*ingredients: object) -> str:
    """A name for work made of these values, whose `repr` must be whole and stable."""
    return hashlib.sha256(repr((_software(), ingredients)).encode()).hexdigest()[:32]


@cache
def _software() -> str:
    """Any change to the program, its detector or its arithmetic makes earlier work stale."""
    package = Path(gis_gradecross.__file__).parent
    files = sorted(path for kind in ("py", "toml", "npz") for path in package.rglob(f"*.{kind}"))
    code = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    return " ".join([code, *map(version, ("numpy", "scipy", "pyproj", "shapely"))])


@dataclass(frozen=True)
class Task:
    """A call whose first argument is a folder for its files, and the place of its result."""

    entry: Path
    function: Callable[..., Any]
    """It returns something that `to_bytes` can pack."""
    arguments: tuple[Any, ...]
    seconds: float
    """A rough estimate of the processor time, for progress and for choosing where to run."""

    def run(self) -> None:
        """Do the work. The entry appears whole or not at all."""
        shutil.rmtree(self.entry, ignore_errors=True)
        # It leaves no folder to remove, which on some disks waits for all that was written.
        with writing(self.entry), scratch_in(self.entry.parent) as draft:
            (draft / _RESULT).write_bytes(to_bytes(self.function(draft, *self.arguments)))
            files = (path for path in draft.rglob("*") if path.is_file())
            sizes = {path.relative_to(draft).as_posix(): path.stat().st_size for path in files}
            (draft / _SIZES).write_text(json.dumps(sizes), "utf-8")
            move(draft, self.entry)

    def is_done(self) -> bool:
        """False also for an entry that a power cut or a clean-up left incomplete."""
        with suppress(OSError, ValueError):
            sizes = json.loads((self.entry / _SIZES).read_bytes())
            whole = all((self.entry / name).stat().st_size == size for name, size in sizes.items())
            return whole and is_whole((self.entry / _RESULT).read_bytes())
        return False

    def result(self) -> Any:
        """What the function returned."""
        try:
            return from_bytes((self.entry / _RESULT).read_bytes())
        except FileNotFoundError as error:
            raise OutputError(
                f"{self.entry.parent}: was emptied during the run. Run the command again."
            ) from error


def prune(folder: Path, keep: set[Path]) -> None:
    """Remove the entries that the last run had no use for, and the drafts of killed runs.

    The folder may be a link to a scratch disk, so only what is named as ours is removed.
    Format 1 kept the pickles of a live run in `stream`.
    """
    for entry in {*folder.glob("*")} - keep:
        if re.fullmatch(r"[0-9a-f]{32}|stream", entry.name) or entry.name.startswith(UNFINISHED):
            shutil.rmtree(entry, ignore_errors=True)
