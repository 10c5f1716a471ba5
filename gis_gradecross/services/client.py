"""Every request goes through here: few at a time, patiently, and never for ever."""

import json
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname
from uuid import uuid4

import locket
from platformdirs import user_cache_path

from gis_gradecross import __version__
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.services import Services
from gis_gradecross.core.urls import is_url
from gis_gradecross.services.cache import DownloadCache

if TYPE_CHECKING:
    from requests import Response, Session

T = TypeVar("T")

_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 60.0
_DOWN_AFTER = 3
"""After this many requests in a row were given up, those to the same host get one try each.
After this many silences in a row they get none, or a dead host would hold a run for hours."""

_given_up: Counter[tuple[str, str]] = Counter()
_silences: Counter[tuple[str, str]] = Counter()


class ServiceError(InputError):
    """A server did not give what was asked for. That says nothing of what data it holds."""

    def __init__(self, url: str, cause: str) -> None:
        super().__init__(f"{url}: {cause}.")


class _Busy(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, wait_s: float = 0.0, *, silent: bool = False) -> None:
        self.cause, self.wait_s, self.silent = cause, wait_s, silent


@dataclass(frozen=True)
class Client:
    """The downloads of one run. Workers get copies."""

    services: Services = field(default_factory=Services, compare=False)
    run: str = field(default_factory=lambda: uuid4().hex)

    def __getstate__(self) -> dict[str, Any]:
        return {"services": self.services, "run": self.run}  # Workers have their own homes.

    @cached_property
    def cache(self) -> DownloadCache:
        """The download cache of this machine."""
        folder = self.services.cache_folder or os.environ.get("GRADECROSS_DOWNLOADS")
        path = Path(folder) if folder else user_cache_path("gradecross", False) / "downloads"
        return DownloadCache(path, self.services.cache_limit_gb * 1e9)

    def ask(
        self,
        url: str,
        parse: Callable[[Any], T],
        receive: Callable[["Response"], Any] = attrgetter("content"),
        **options: Any,
    ) -> T:
        """What `parse` makes of what `receive` takes from a successful response.

        A `ValueError` from either says what is wrong with the reply. Only `receive` holds a
        connection, so that decoding holds up no download.
        """
        try:
            return parse(self._request(url, receive, options))
        except InputError:
            raise
        except ValueError as error:
            wrong = "is not a valid address" if isinstance(error, OSError) else str(error)
            raise ServiceError(url, wrong) from None

    def _request(self, url: str, receive: Callable[["Response"], T], options: dict[str, Any]) -> T:
        host = self.run, urlsplit(url).netloc
        retries = self.services.retries if _given_up[host] < _DOWN_AFTER else 0
        for attempt in count():
            try:
                with self._connection():
                    if _silences[host] >= _DOWN_AFTER:
                        raise ServiceError(url, "not asked for, because its server has gone silent")
                    received = self._attempt(url, receive, **options)
                break
            except _Busy as busy:
                _silences[host] += busy.silent
                if attempt == retries or (busy.silent and attempt):
                    _given_up[host] += 1
                    raise ServiceError(url, busy.cause) from None
                backed_off_s = _FIRST_WAIT_S * 2**attempt * random.uniform(0.5, 1)
                time.sleep(min(max(busy.wait_s, backed_off_s), _LONGEST_WAIT_S))
        _given_up[host] = _silences[host] = 0
        return received

    def _attempt(
        self, url: str, receive: Callable[["Response"], T], method: str = "GET", **options: Any
    ) -> T:
        import requests
        from urllib3 import Retry
        from urllib3.exceptions import InvalidHeader

        timeout_s, began = self.services.timeout_s, time.monotonic()
        try:
            with _session().request(
                method, url, stream=True, timeout=timeout_s, **options
            ) as response:
                if response.ok:
                    return receive(response)
                cause = f"the server answered {response.status_code} {response.reason}".strip()
                if response.status_code not in (408, 429) and response.status_code < 500:
                    raise ServiceError(url, cause)
                with suppress(InvalidHeader):
                    asked_s = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
                    raise _Busy(cause, asked_s)
                raise _Busy(cause)
        except ValueError:  # A bad address is a `RequestException` too.
            raise
        except requests.exceptions.SSLError:
            raise ServiceError(url, "the server's certificate could not be verified") from None
        except requests.RequestException:
            # The library's own words hold the whole address, with any secret in it.
            if time.monotonic() - began >= timeout_s:
                raise _Busy(f"the server was silent for {timeout_s:g} s", silent=True) from None
            raise _Busy("the server could not be reached, or broke off") from None

    @contextmanager
    def _connection(self) -> Iterator[None]:
        """Wait for one of the places that all threads and processes share."""
        folder = self.cache.made()
        for turn in count():
            place = turn % self.services.connections
            lock = locket.lock_file(str(folder / f"connection-{place}.lock"), timeout=0)
            with suppress(locket.LockError):
                lock.acquire()
                break
            if place == self.services.connections - 1:
                time.sleep(0.01)
        try:
            yield
        finally:
            lock.release()

    def each(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """`map`, for a function that waits on a server."""
        pool = ThreadPoolExecutor(self.services.connections)
        try:
            yield from pool.map(function, items)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def latest(self, url: str, parse: Callable[[bytes], T]) -> T:
        """A file that may change: the kept copy, if the server says that it is current."""
        version = self.cache.get((url, "version")) or b""
        kept = self.cache.get((url, version))

        def take(response: "Response") -> T:
            if kept and response.status_code == 304:
                return parse(kept)
            parsed = parse(response.content)
            if tag := response.headers.get("ETag", "").encode("latin-1"):
                self.cache.put((url, tag), response.content)
                self.cache.put((url, "version"), tag)
            return parsed

        return self.ask(url, take, loaded, headers={"If-None-Match": version} if kept else {})

    def kept(self, key: object, parse: Callable[[bytes], T], fetch: Callable[[Callable], T]) -> T:
        """What never changes under a key: from the cache, or else fetched, and kept once parsed."""
        if (content := self.cache.get(key)) is not None:
            with suppress(ValueError):  # It may have been kept when only its start was parsed.
                return parse(content)

        def keep(content: bytes) -> T:
            parsed = parse(content)
            self.cache.put(key, content)
            return parsed

        return fetch(keep)


@cache
def _session() -> "Session":
    import requests

    session = requests.Session()
    session.headers["User-Agent"] = f"gradecross/{__version__}"
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=64))
    return session


def json_with(*keys: str) -> Callable[[bytes], Any]:
    """A parser of a JSON object that has these keys. Servers send errors with status 200, too."""

    def parse(content: bytes) -> Any:
        document = parse_json(content)
        if not isinstance(document, dict) or any(document.get(key) is None for key in keys):
            raise ValueError(f"it holds no {' or '.join(map(repr, keys))}")
        return document

    return parse


def parse_json(content: bytes) -> Any:
    """Any JSON that does not report an error."""
    try:
        document = json.loads(content)
    except ValueError:
        raise ValueError("it is not JSON") from None
    if isinstance(document, dict):
        for key in ("error", "errors", "errorMessage", "message", "code"):
            if said := document.get(key):
                said = said.get("message", said) if isinstance(said, dict) else said
                said = document.get("message") or document.get("description") or said
                raise ValueError(f"it reports an error ({str(said)[:200].rstrip('.')})")
    return document


def beside(location: str, href: str) -> str:
    """Where a link in a document leads. A relative one inherits the document's signature."""
    if not is_url(location):
        if href.startswith("file:"):
            return url2pathname(urlsplit(href).path)
        return href if "://" in href else os.path.normpath(Path(location).parent / href)
    joined, query = urljoin(location, href), urlsplit(location).query
    inherits = query and "?" not in href and "//" not in href
    return f"{joined}?{query}" if inherits else joined


def read_document(location: str, parse: Callable[[bytes], T], client: Client) -> T:
    """A small file, on disk or behind a URL."""
    if "://" in location:
        return client.latest(location, parse)
    try:
        return parse(Path(location).read_bytes())
    except (OSError, ValueError) as error:
        raise ServiceError(location, getattr(error, "strerror", None) or str(error)) from error


def loaded(response: "Response") -> "Response":
    """For a parser that needs the headers too: the response, once its body has arrived."""
    _ = response.content
    return response


def version_of(response: "Response") -> str:
    """What a server calls the version of a file that it sends, if anything."""
    return response.headers.get("ETag") or response.headers.get("Last-Modified", "")
