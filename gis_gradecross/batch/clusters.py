"""The user's Dask cluster."""

import os
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from queue import Empty, SimpleQueue

from distributed import Client, Future, KilledWorker
from distributed.comm import get_address_host_port

from gis_gradecross.batch.pool import KILLED_ALL, LOOK_EVERY_S, Call
from gis_gradecross.core.errors import GradecrossError, GradecrossWarning, InputError

CONNECT_TIMEOUT_S = 10
NO_WORKERS_S = 45.0
"""How long a cluster may have no worker before it is given up."""

_DISTRIBUTION = "gis-gradecross"


@dataclass
class Cluster:
    """A scheduler, which is given up if it stays without workers."""

    client: Client

    def submit(self, call: Call, *, can_wait: bool = False) -> Future:
        """Queue a call. One that `can_wait` is taken only when there is no other."""
        return self.client.submit(call, pure=False, priority=-can_wait)

    def outcomes(self, futures: Sequence[Future]) -> Iterator[tuple[int, str | None]]:
        """Yield the number of each call as it ends, with the cause of its failure if it failed."""
        done: SimpleQueue[Future] = SimpleQueue()
        left = {future: number for number, future in enumerate(futures)}
        for future in futures:
            future.add_done_callback(done.put)
        for _ in self._while_staffed():
            next_look = time.monotonic() + LOOK_EVERY_S
            with suppress(Empty):
                while left and (wait_s := next_look - time.monotonic()) > 0:
                    future = done.get(timeout=wait_s)
                    try:
                        cause = future.result(timeout=CONNECT_TIMEOUT_S)
                    except KilledWorker:
                        cause = KILLED_ALL
                    except TimeoutError:  # Its worker died with the result, so it is run again.
                        future.add_done_callback(done.put)
                        continue
                    except CancelledError as error:
                        raise _given_up("its scheduler stopped answering") from error
                    yield left.pop(future), cause
            if not left:
                return

    def wait_for_a_worker(self) -> None:
        """Say so if there is none yet."""
        if not self._count_workers():
            message = f"{self.client.scheduler.address} has no workers yet; waiting."
            warnings.warn(message, GradecrossWarning, stacklevel=2)
            for is_staffed in self._while_staffed():
                if is_staffed:
                    return
                time.sleep(LOOK_EVERY_S)

    def _while_staffed(self) -> Iterator[bool]:
        """Yield whether there is a worker now, until there has been none for too long."""
        seen_at = time.monotonic()
        while time.monotonic() - seen_at < NO_WORKERS_S:
            yield (is_staffed := self._count_workers() > 0)
            seen_at = time.monotonic() if is_staffed else seen_at
        raise _given_up(f"it had no worker for {NO_WORKERS_S:.0f} s")

    def _count_workers(self) -> int:
        try:
            return len(
                self.client.sync(self.client.scheduler.ncores, callback_timeout=NO_WORKERS_S)
            )
        except (OSError, AttributeError) as error:  # A client that has closed has no scheduler.
            raise _given_up("its scheduler stopped answering") from error


def _given_up(why: str) -> GradecrossError:
    return GradecrossError(
        f"The Dask cluster was given up: {why}. Run the same command again to go on; without "
        "--scheduler, it runs on this machine."
    )


@contextmanager
def remote_cluster(address: str, cache: Path) -> Iterator[Cluster]:
    """Connect to the user's scheduler."""
    try:
        get_address_host_port(address)  # A client with a malformed address cannot even be closed.
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there. Give tcp://HOST:PORT."
        ) from error
    with client:
        cluster = Cluster(client)
        cluster.wait_for_a_worker()
        _check_workers(client, address, cache)
        yield cluster


def _check_workers(client: Client, address: str, cache: Path) -> None:
    """Refuse a cluster whose workers could not do the work."""
    try:
        versions = set(client.run(version, _DISTRIBUTION).values())
    except PackageNotFoundError:
        versions = {"none"}
    if versions - {version(_DISTRIBUTION)}:
        raise InputError(
            f"--scheduler {address}: install {_DISTRIBUTION} {version(_DISTRIBUTION)} on "
            f"every worker (they have: {', '.join(sorted(versions))})."
        )
    if not all(client.run(os.path.isdir, cache).values()):
        raise InputError(
            f"{cache.parent}: some workers of {address} cannot see this folder. Put the "
            "scans and --out on storage that they share under the same paths."
        )
