"""`stream`: crossings reported while the vehicle moves."""

import shutil
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import date
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from pyproj import CRS
from threadpoolctl import threadpool_limits

from gis_gradecross.batch.cache import claimed
from gis_gradecross.detect.model import load_detector
from gis_gradecross.errors import GradecrossWarning, InputError, OutputError
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.reconciling import matched_quietly
from gis_gradecross.inventory.surroundings import sight_options
from gis_gradecross.live.inspector import Inspector
from gis_gradecross.live.journal import Journal
from gis_gradecross.live.rasters import Rasters
from gis_gradecross.live.sight import Lookout
from gis_gradecross.live.surroundings import Surroundings
from gis_gradecross.live.threads import Background, read_ahead, stopping_on_signal
from gis_gradecross.pipeline import File, described, earlier_results, iso_date, reviewed
from gis_gradecross.publish import publish_survey
from gis_gradecross.read.crs import Overrides
from gis_gradecross.read.feeds import Feed, is_live
from gis_gradecross.read.recordings import never_moved
from gis_gradecross.settings import Settings
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.store.results import Results
from gis_gradecross.store.reviews import reviewed_places
from gis_gradecross.terrain.blocks import pack

WAIT_S = 10.0
_NOTABLE_GAP_S = 0.5


def stream(
    source: File,
    *,
    out: File,
    track: File,
    on_crossing: Callable[[dict[str, Any]], None] | None = None,
    roads: File | None = None,
    inventory: File | None = None,
    inventory_options: InventoryOptions | None = None,
    sight: SightOptions | None = None,
    settings: Settings | None = None,
    model: File | None = None,
    crs: str | CRS | None = None,
    z_unit: str | None = None,
    survey_date: str | date | None = None,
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
    out, settings, day = Path(out), settings or Settings(), iso_date(survey_date)
    stop, say = stop or Event(), on_status or (lambda _: None)
    detector, overrides = load_detector(model), Overrides.parse(crs, z_unit)
    database = read_inventory(inventory, inventory_options, out=out) if inventory else None
    files = {"track": track, "roads": roads, "inventory": inventory, "model": model}

    with ExitStack() as held:
        cache = held.enter_context(claimed(out))
        held.enter_context(threadpool_limits(1))
        held.enter_context(stopping_on_signal(stop))
        feed = Feed(
            str(source),
            Path(track),
            overrides,
            settings.mount,
            stop=stop,
            say=say,
            wait_s=wait_s,
            silence_s=silence_s,
        )
        held.enter_context(feed)
        earlier = earlier_results(out, feed.crs)
        marked = reviewed_places(earlier)[0]
        journal = Journal(cache / "stream", feed.crs, settings, live=is_live(str(source)))
        rasters = Rasters(journal.folder, feed.crs.to_wkt(), settings)
        lookout = None
        if settings.preset != "paper":
            lookout = Lookout(journal.folder, settings, [found.place for found in journal.found])
        surroundings = Surroundings(roads, marked, feed.crs)
        meta = described(settings, [str(source)], files, crs, z_unit, day)
        inspector = Inspector(
            out,
            journal,
            held.enter_context(Background()),
            rasters,
            lookout,
            settings,
            detector,
            earlier,
            meta=meta | {"sight": asdict(sight or SightOptions())},
            report=on_crossing or (lambda _: None),
            survey_date=day,
            complete=surroundings.added_to,
        )
        say(f"Inspecting {feed.name}")
        _follow(feed, inspector, stop, out)
        if not (inspector.points and journal.is_begun):
            if stop.is_set():
                raise InputError(f"{feed.name}: stopped before any track was surveyed.")
            raise never_moved(feed.name, Path(track))
        if feed.unplaced_s > _NOTABLE_GAP_S:
            message = f"{track}: has no poses for {feed.unplaced_s:.1f} s of the sensor's data."
            warnings.warn(message, GradecrossWarning, stacklevel=2)

        say("Stopped; writing results" if stop.is_set() else "Writing results")
        results, crossings = reviewed(*inspector.results(), earlier, settings, marked)
        if lookout:
            speeds = sight_options(matched_quietly(results, database))
            results = lookout.added_to(results, surroundings.roads.geometries, crossings, speeds)
        write_rasters = partial(rasters.write, crossings=crossings)
        results = publish_survey(out, results, database, write_rasters=write_rasters, scratch=cache)
        inspector.write_lines([])
        if not journal.live:
            shutil.rmtree(journal.folder)
    return results


def _follow(feed: Feed, inspector: Inspector, stop: Event, out: Path) -> None:
    """A source that fails part of the way ends the run, and what it gave until then is kept."""
    packed = ((m, pack(m.points) if m.points else {}) for m in feed.moments())
    try:
        try:
            with closing(read_ahead(packed, stop)) as moments:
                for moment, keys in moments:
                    inspector.take_in(moment, keys)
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
