"""Downloads, kept for every run and worker on this machine. The least recently used go first."""

import hashlib
import os
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from gis_gradecross.core.errors import OutputError

_SUFFIX = ".download"
_TRIM_EVERY = 0.02
"""Of the limit: a process that has written this much makes room. So does its first write, or
many small runs would never do so."""

_written: Counter[Path] = Counter()


@dataclass(frozen=True)
class DownloadCache:
    """Bytes by key. A key is any value with a stable `repr`, and is stored only as its digest."""

    folder: Path
    limit_bytes: float

    def __contains__(self, key: object) -> bool:
        return self._path(key).exists()

    def get(self, key: object) -> bytes | None:
        """What was put, unless it has had to make room or was damaged, as by a power cut."""
        with suppress(OSError):
            stored = (path := self._path(key)).read_bytes()
            os.utime(path)
            if _checksum(content := stored[:-4]) == stored[-4:]:
                return content
        return None

    def put(self, key: object, content: bytes) -> None:
        """Keep some bytes. Other processes see all of them or none."""
        draft = self.made() / f"{uuid4().hex}{_SUFFIX}"
        try:
            draft.write_bytes(content + _checksum(content))
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise self._unwritable(error) from error
        # Another process may be trimming the cache or, on Windows, reading its own copy.
        with suppress(FileNotFoundError, PermissionError):
            draft.replace(self._path(key))
        is_first = self.folder not in _written
        _written[self.folder] += len(content)
        if is_first or _written[self.folder] > _TRIM_EVERY * self.limit_bytes:
            self.trim()

    def trim(self) -> None:
        """Delete downloads, and nothing else, until there is room for more within the limit."""
        _written[self.folder], kept = 0, []
        for path in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(OSError):
                status = path.stat()
                kept.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in kept) - self.limit_bytes * (1 - 5 * _TRIM_EVERY)
        for _, size, path in sorted(kept):
            if excess <= 0:
                break
            with suppress(OSError):
                path.unlink()
            excess -= size

    def made(self) -> Path:
        """The folder, which then exists."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._unwritable(error) from error
        return self.folder

    def _path(self, key: object) -> Path:
        return self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:40]}{_SUFFIX}"

    def _unwritable(self, error: OSError) -> OutputError:
        return OutputError(
            f"{self.folder}: downloads cannot be kept here ({error.strerror}). Check the free "
            "space, or set cache_folder under [services] in a config file."
        )


def _checksum(content: bytes) -> bytes:
    return zlib.adler32(content).to_bytes(4)
