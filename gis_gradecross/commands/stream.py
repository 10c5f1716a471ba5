"""`stream`: crossings reported while the vehicle moves."""

import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path
from threading import Event
from typing import Any

from pyproj import CRS
from threadpoolctl import threadpool_limits

from gis_gradecross.analysis.height_unit import HeightUnit
from gis_gradecross.batch.units import describe_heights
from gis_gradecross.core.errors import GradecrossWarning, InputError, OutputError
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import File
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.places import listed_places
from gis_gradecross.publishing.run import Inspection
from gis_gradecross.read.vectors import Features
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.decisions import reviewed_places
from gis_gradecross.sensors.feeds import Feed, StreamChunk, is_live
from gis_gradecross.sensors.recordings import never_moved
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.store.folder import lock_folder
from gis_gradecross.streaming.area import checking_area
from gis_gradecross.streaming.inspector import CROSSINGS_JSONL, Inspector
from gis_gradecross.streaming.journal import Journal
from gis_gradecross.streaming.known import KnownPlaces
from gis_gradecross.streaming.rasters import Rasters
from gis_gradecross.streaming.sight import SightRecorder
from gis_gradecross.streaming.threads import Background, read_ahead, stopping_on_signal
from gis_gradecross.terrain.blocks import pack

WAIT_S = 10.0
_NOTABLE_GAP_S = 0.5


def stream(
    source: File,
    *,
    out: File,
    track: File,
    on_crossing: Callable[[dict[str, Any]], None] | None = None,
    roads: Features | None = None,
    inventory: Features | None = None,
    inventory_options: InventoryOptions | None = None,
    sight: SightOptions | None = None,
    settings: Settings | None = None,
    model: File | None = None,
    crs: str | CRS | None = None,
    z_unit: str | None = None,
    survey_date: str | date | None = None,
    reviews_from: File | None = None,
    overwrite: bool = False,
    wait_s: float = WAIT_S,
    silence_s: float | None = None,
    stop: Event | None = None,
    on_status: Callable[[str], None] | None = None,
) -> Results:
    """Inspect a run as it goes, and write the folder that `inspect` would.

    Parameters
    ----------
    source
        A Velodyne capture, `udp://HOST:PORT`, a folder of KITTI frames, or a LAS or LAZ file in
        order of time.
    track
        The poses, as SBET or CSV. The file may still be growing.
    on_crossing
        Called once a crossing is safe on disk, with its fields and `x`, `y`, `crs` and `time`.
    wait_s
        How long to wait for a file of poses that has stopped growing.
    silence_s
        End a live run when the sensor has sent nothing for this long.
    stop
        Set it, or press Ctrl-C, to end the run with what has been read.
    on_status
        Called with a line such as the address on which packets are awaited.

    The other parameters are those of `inspect`. The sensor's mount is `settings.mount`.

    Returns
    -------
    Results
        `meta["unreadable"]` has a message if the source failed part of the way.
    """
    stop, say = stop or Event(), on_status or (lambda _: None)
    live = is_live(str(source))
    with ExitStack() as held:
        folder = held.enter_context(lock_folder(out, overwrite=overwrite))
        folder.check_replaceable([CROSSINGS_JSONL])
        inspection = Inspection.prepare(
            folder,
            track=track,
            roads=roads,
            inventory=inventory,
            inventory_options=inventory_options,
            sight=sight,
            settings=settings,
            model=model,
            crs=crs,
            z_unit=z_unit,
            survey_date=survey_date,
            reviews_from=reviews_from,
        ).recording({"scans": [str(source)]}, live=live)
        settings = inspection.settings
        held.enter_context(threadpool_limits(1))
        held.enter_context(stopping_on_signal(stop))
        feed = Feed(
            str(source),
            Path(track),
            inspection.overrides,
            settings.mount,
            stop=stop,
            say=say,
            wait_s=wait_s,
            silence_s=silence_s,
        )
        held.enter_context(feed)
        earlier = inspection.earlier_results(feed.crs)
        journal = Journal(folder, feed.crs, settings, live=live)
        rasters = Rasters(journal.folder, feed.crs.to_wkt(), settings)
        recorder = SightRecorder(journal.folder, settings, [c.place for c in journal.crossings])
        listed = listed_places(inspection.inventory, feed.crs)
        known = KnownPlaces(
            inspection.files.get("roads"), reviewed_places(earlier)[0], feed.crs, listed
        )
        frame = feed.scan.frame if feed.scan else None
        inspector = Inspector(
            inspection,
            journal,
            held.enter_context(Background()),
            rasters,
            None if settings.preset == "paper" else recorder,
            earlier,
            report=on_crossing or (lambda _: None),
            complete=known.added_to,
            height_unit=HeightUnit(frame.z_unit_m) if frame and not frame.z_given else None,
        )
        say(f"Inspecting {feed.name}")
        chunks = feed.chunks() if live else checking_area(feed, inspection, Path(track))
        _follow(feed, chunks, inspector, stop)
        if not (inspector.points and journal.is_begun):
            if stop.is_set():
                raise InputError(f"{feed.name}: stopped before any track was surveyed.")
            raise never_moved(feed.name, Path(track))
        if feed.unplaced_s > _NOTABLE_GAP_S:
            message = f"{track}: has no poses for {feed.unplaced_s:.1f} s of the sensor's data."
            warnings.warn(message, GradecrossWarning, stacklevel=2)

        say("Stopped; writing results" if stop.is_set() else "Writing results")
        inspector.write_lines([])
        heights = describe_heights([feed.scan] if feed.scan else [])
        results = inspection.recording({}, analysis_s=inspector.analysis_s, heights=heights).finish(
            journal.findings(),
            feed.crs,
            roads=known.roads.geometries,
            check_sight=recorder.check_sight,
            write_rasters=rasters.write,
            problems=inspector.problems,
        )
        if not live:
            shutil.rmtree(journal.folder)
    return results


def _follow(feed: Feed, source: Iterator[StreamChunk], inspector: Inspector, stop: Event) -> None:
    """A source that fails part of the way ends the run, and what it gave until then is kept."""
    packed = ((m, pack(m.points) if m.points else {}) for m in source)
    out = inspector.inspection.folder.path
    try:
        try:
            with closing(read_ahead(packed, stop)) as chunks:
                for chunk, keys in chunks:
                    inspector.take_in(chunk, keys)
        except InputError as error:
            if not inspector.points:
                raise
            inspector.problems.append(str(error))
        inspector.finish(feed.rest_of_the_way())
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(
            f"{error.filename or out}: the run cannot go on ({error.strerror}). Check the free "
            f"space. What was reported is in {out}."
        ) from error
