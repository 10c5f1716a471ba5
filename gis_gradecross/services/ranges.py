"""A file behind a URL, of which only the bytes that are read are fetched."""

import hashlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from gis_gradecross.core.urls import without_secrets
from gis_gradecross.services.client import Client, version_of

if TYPE_CHECKING:
    from requests import Response

T = TypeVar("T")

PAGE_BYTES = 16_384
"""Smaller reads, which are of headers and indexes, are served from whole pages."""

_Part = tuple[int, str, bytes]
"""The size and the version of a whole file, and a range of it."""


@dataclass(frozen=True)
class RemoteFile:
    """One version of a file."""

    url: str = field(repr=False)
    size: int
    version: str
    """What the server calls it, if anything."""
    stamp: str
    client: Client = field(repr=False)

    @classmethod
    def at(cls, url: str, client: Client) -> "RemoteFile":
        """The file as it is now."""

        def described(part: _Part) -> RemoteFile:
            size, version, content = part
            digest = hashlib.sha256(content).hexdigest()
            file = cls(url, size, version, f"{size} {version} {digest}", client)
            client.cache.put(file.key(0, min(PAGE_BYTES, size)), content)
            return file

        return _fetch(client, url, 0, PAGE_BYTES, described)

    def key(self, start: int, count: int) -> tuple[Any, ...]:
        """Of a range in the cache. A new signature on the address leaves it the same."""
        return without_secrets(self.url), self.stamp, start, count

    def read(self, start: int, count: int, parse: Callable[[bytes], T]) -> T:
        """What `parse` makes of a range that lies within the file."""

        def whole(content: bytes) -> T:
            if len(content) != count:
                raise ValueError("the file is cut short")
            return parse(content)

        def fetch(keep: Callable[[bytes], T]) -> T:
            def unchanged(part: _Part) -> T:
                size, version, content = part
                if (size, version) != (self.size, self.version):
                    raise ValueError("the file was replaced while it was being read")
                return keep(content)

            return _fetch(self.client, self.url, start, count, unchanged)

        return self.client.kept(self.key(start, count), whole, fetch)


def _fetch(client: Client, url: str, start: int, count: int, parse: Callable[[_Part], T]) -> T:
    def receive(response: "Response") -> _Part:
        """The headers are checked first, or the body might be all of a huge file."""
        part = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if response.status_code != 206 or not part or int(part[1]) != start:
            raise ValueError("the server does not send parts of this file (it ignores HTTP ranges)")
        return int(part[2]), version_of(response), response.content

    headers = {"Range": f"bytes={start}-{start + count - 1}", "Accept-Encoding": "identity"}
    return client.ask(url, parse, receive, headers=headers)


class RemoteStream(io.RawIOBase):
    """A `RemoteFile` for libraries that want an open file."""

    def __init__(self, file: RemoteFile, page_bytes: int = PAGE_BYTES) -> None:
        self._file, self._page_bytes, self._at = file, page_bytes, 0
        self._page = lru_cache(8)(
            lambda start: file.read(start, min(page_bytes, file.size - start), bytes)
        )

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        start, end = self._at, min(self._at + len(view), self._file.size)
        if end <= start:
            return 0
        if end - start > self._page_bytes:
            content = self._file.read(start, end - start, bytes)
        else:
            first = start - start % self._page_bytes
            content = b"".join(map(self._page, range(first, end, self._page_bytes)))
            content = content[start - first : end - first]
        view[: len(content)], self._at = content, end
        return len(content)
