"""`screen`: a list of crossings in, one answer for each out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from gis_gradecross.batch.places import locate, mapped_track, windows_of
from gis_gradecross.batch.plan import forget_other_inputs
from gis_gradecross.batch.screening import Screening
from gis_gradecross.batch.sight import check_sight
from gis_gradecross.batch.workers import Workers
from gis_gradecross.commands.stages import as_list, batch_options, begin_stage
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import File, Progress, Row
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.publishing.guards import check_area
from gis_gradecross.publishing.run import Inspection
from gis_gradecross.read.locations import shown
from gis_gradecross.read.scans import LeftOut, find_scans
from gis_gradecross.read.vectors import Features, as_file
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.decisions import reviewed_places
from gis_gradecross.screening.listing import (
    as_layer,
    list_crossings,
    reaches_m,
)
from gis_gradecross.screening.selection import Position, Selection
from gis_gradecross.services.client import Client
from gis_gradecross.services.scans import open_surfaces
from gis_gradecross.services.surveys import Surveys
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.sight.tasks import SightTask
from gis_gradecross.store.folder import lock_folder

_STAGES = {
    "listing crossings": (0.0, 0.01),
    "planning": (0.01, 0.03),
    "finding the track": (0.03, 0.1),
    "reading scans": (0.1, 0.45),
    "gridding heights": (0.45, 0.55),
    "judging crossings": (0.55, 0.75),
    "trying other surveys": (0.75, 0.75),
    "checking sight": (0.8, 0.92),
    "writing results": (0.92, 1.0),
}


def screen(
    scans: File | Iterable[File] = (),
    *,
    out: File,
    state: str | None = None,
    county: str | None = None,
    crossings: str | Iterable[str] = (),
    extent: str | Sequence[float] | None = None,
    at: Position | Iterable[Position] = (),
    track: Features | None = None,
    roads: Features | None = None,
    inventory: Features | None = None,
    inventory_options: InventoryOptions | None = None,
    surface: File | Iterable[File] = (),
    sight: SightOptions | None = None,
    settings: Settings | None = None,
    model: File | None = None,
    crs: str | CRS | None = None,
    z_unit: str | None = None,
    survey_date: str | date | None = None,
    reviews_from: File | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    keep_cache: bool = True,
    progress: Progress | None = None,
) -> Results:
    """Give one answer for every listed crossing, reading only the ground around each.

    The parameters that are not described here are those of `inspect`.

    Parameters
    ----------
    scans
        Without any, USGS lidar is fetched, and the US rail network unless `track` is given.
        Their addresses are in `settings.services`.
    state, county, crossings, extent
        Which entries of `inventory` to screen, or without one of FRA's inventory: those of a US
        state, of a county, with these ids, and within west, south, east and north in degrees.
    at
        Places to screen as well, each a latitude and a longitude.

    Returns
    -------
    Results
        The layer `screening` has a row for each listed crossing. `meta["unreadable"]` has a
        message for each service or file that could not be read.
    """
    stage = partial(begin_stage, _STAGES, progress)
    selection = Selection.parse(state, county, crossings, extent, at)
    if inventory is None and not (selection.has_filter or selection.places):
        raise InputError("Say which crossings: --state, --crossing, --extent, --at or --inventory.")
    settings, left_out = settings or Settings(), LeftOut()
    client = Client(settings.services)
    given = {"scans": as_list(scans), "surface": as_list(surface)}
    names = find_scans(given["scans"], left_out.passed_over) if given["scans"] else []
    with lock_folder(out, overwrite=overwrite) as folder, Workers(jobs, scheduler) as workers:
        stage("listing crossings")
        if selection.has_filter and inventory is None:
            given["inventory"] = []
            inventory = as_file(selection.fetch(client), out, "fra_inventory")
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
        )
        files, overrides = inspection.files, inspection.overrides
        forget_other_inputs(left_out.passed_over, list(files.values()))
        listed = list_crossings(inspection.inventory, selection)
        views = None if settings.preset == "paper" else sight or SightOptions()
        listed["reach_m"] = reaches_m(listed, inventory_options or InventoryOptions(), views)

        stage("planning")
        surveys = Surveys(names, windows_of(listed), overrides, client, left_out)
        map_crs, places = locate(listed, surveys)
        check_area(
            folder, map_crs, shapely.buffer(listed["geometry"], listed["reach_m"], quad_segs=2)
        )
        windows = windows_of(listed)
        network = mapped_track(files.get("track"), places, windows, surveys, map_crs)
        surfaces = open_surfaces(given["surface"], lambda: windows, overrides, client, left_out)
        left_out.warn()
        screening = Screening(inspection, surveys, network, map_crs, surfaces, workers)
        screening.run(places, reviewed_places(inspection.earlier_results(map_crs))[0], stage)
        job = screening.job

        def check_views(tasks: list[SightTask]) -> Mapping[str, list[Row]]:
            judged = [task for task in tasks if task.conditions.options.train_speed_kmh]
            return check_sight(job, judged, stage("checking sight")) if job else {}

        def write_rasters(found: Mapping[str, Crossing], draft: Path) -> None:
            stage("writing results")
            if job:
                job.rasters.write(found, draft, job.grids)
            workers.close()  # The pages of thousands of crossings need their memory.

        inputs = {"scans": names, "surface": [scan.name for scan in surfaces]}
        results = inspection.recording(
            {role: list(map(shown, files)) for role, files in inputs.items() if files},
            **(
                replace(job.plan, whole_track=True, passed_over=left_out.passed_over).metadata
                if job
                else {}
            ),
            given=given,
            options=batch_options(jobs, scheduler, keep_cache) | selection.options,
            screened=asdict(selection),
        ).finish(
            screening.findings,
            map_crs,
            roads=job.plan.roads if job else np.empty(0, object),
            check_sight=check_views,
            write_rasters=write_rasters,
            problems=screening.problems.values(),
            listed=as_layer(listed, {place.row: place.outcome for place in places}),
        )
        screening.tidy(keep=keep_cache)
    if progress:
        progress("writing results", 1.0)
    return results
