"""`inspect`: scans in, crossings out."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from pathlib import Path

from pyproj import CRS

from gis_gradecross.batch.area import check_plan
from gis_gradecross.batch.job import Job
from gis_gradecross.batch.plan import make_plan
from gis_gradecross.batch.sight import check_sight
from gis_gradecross.batch.workers import Workers
from gis_gradecross.commands.stages import as_list, batch_options, begin_stage
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import File, Progress
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.places import listed_places
from gis_gradecross.publishing.run import Inspection
from gis_gradecross.read.vectors import Features
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.decisions import reviewed_places
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.store.folder import lock_folder

_STAGES = {
    "planning": (0.0, 0.03),
    "reading scans": (0.03, 0.5),
    "finding the track": (0.5, 0.55),
    "gridding heights": (0.55, 0.7),
    "judging crossings": (0.7, 0.85),
    "checking sight": (0.85, 0.9),
    "writing results": (0.9, 1.0),
}


def inspect(
    scans: File | Iterable[File],
    *,
    out: File,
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
    """Find the crossings along a track, judge them, and write the results to a folder.

    Parameters
    ----------
    scans
        Point clouds and elevation rasters: files, folders or URLs. An `ept.json`, a STAC
        catalogue, search or item collection, or a QGIS virtual point cloud. Also Velodyne
        captures and folders of KITTI frames, with poses as `track` and `settings.mount`.
    out
        The output folder. Work that an earlier run finished there is not done again. Its reviews
        are kept, and the crossings that they accept, add or move are measured.
    track, roads
        Centrelines in any vector format, or a GeoDataFrame, which is saved in `out/inputs`, as is
        an `inventory` that is a frame. The track may be a trajectory, as CSV or SBET.
        Without one, it is found from the rails, which takes a dense point cloud.
    inventory, inventory_options
        A crossing database to check against what is found, and how to read an unfamiliar one.
    surface, sight
        Surface models that go with a terrain model, and the speeds and heights for sight lines.
    settings, model
        From `load_settings`, and a detector from `train`.
    crs, z_unit
        For scans that do not say, or say wrong. `z_unit` is `m`, `ft`, `us-ft`, `cm` or `mm`.
    survey_date
        YYYY-MM-DD, in place of the date from GPS time.
    reviews_from
        The folder of an earlier survey, whose reviews and own columns are carried into `out`.
    overwrite
        Allow files that gradecross did not write, or the results of another area, to be replaced.
    jobs, scheduler
        The number of local workers (default: every core), or the address of a Dask cluster.
    keep_cache
        Keep finished work in `out/.gradecross-cache` for the next run.
    progress
        Called with the name of the stage and the share of the whole run that is done.

    Returns
    -------
    Results
        `meta["unreadable"]` has a message for each input that had to be skipped, and
        `meta["passed_over"]` the `file` and `reason` of each other file that was not used.

    Raises
    ------
    InputError, OutputError
        Earlier results in `out` are then as they were.
    """
    stage = partial(begin_stage, _STAGES, progress)
    stage("planning")
    given = {"scans": as_list(scans), "surface": as_list(surface)}
    with lock_folder(out, overwrite=overwrite) as folder, Workers(jobs, scheduler) as workers:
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
        settings, files = inspection.settings, inspection.files
        plan = make_plan(
            given["scans"],
            files.get("track"),
            inspection.roads,
            inspection.overrides,
            settings.mount,
            given["surface"],
            settings.services,
            other_inputs=files.values(),
        )
        check_plan(folder, plan)
        job = Job(plan, settings, folder.cache, workers)
        job.decode(stage("reading scans"))
        if track is None:
            job.find_track(stage("finding the track"))
        job.grid(stage("gridding heights"))
        marked = reviewed_places(inspection.earlier_results(plan.crs))[0]
        listed = listed_places(inspection.inventory, plan.crs, [s.line for s in job.plan.stretches])
        findings = job.judge(inspection.detector, marked, stage("judging crossings"), listed)
        if job.misread and not any(row["surveyed"] for each in findings for row in each.track):
            raise InputError(job.problems[job.misread[0].name])

        def write_rasters(crossings: Mapping[str, Crossing], draft: Path) -> None:
            stage("writing results")
            job.rasters.write(crossings, draft, job.grids)

        options = batch_options(jobs, scheduler, keep_cache)
        inspection = inspection.recording(
            plan.inputs, given=given, options=options, **plan.metadata
        )
        results = inspection.finish(
            findings,
            plan.crs,
            roads=plan.roads,
            check_sight=lambda tasks: check_sight(job, tasks, stage("checking sight")),
            write_rasters=write_rasters,
            problems=job.problems.values(),
            begin=workers.begin,
        )
        workers.close()
        job.tidy(keep=keep_cache)
    if progress:
        progress("writing results", 1.0)
    return results
