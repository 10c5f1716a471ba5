"""`inspect`: scans in, crossings out."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pyproj import CRS

from gis_gradecross.arrays import Array
from gis_gradecross.batch.cache import claimed
from gis_gradecross.batch.job import Job
from gis_gradecross.batch.plan import make_plan
from gis_gradecross.batch.sight import with_surroundings
from gis_gradecross.batch.workers import Workers
from gis_gradecross.detect.model import load_detector
from gis_gradecross.errors import InputError
from gis_gradecross.findings import Crossing
from gis_gradecross.inventory.database import read_inventory
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.reconciling import matched_quietly
from gis_gradecross.inventory.surroundings import sight_options
from gis_gradecross.publish import publish_survey
from gis_gradecross.read.crs import Overrides
from gis_gradecross.settings import Settings
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.store.geopackage import read_reviewed
from gis_gradecross.store.results import Results
from gis_gradecross.store.reviewed import is_measured, with_reviews, without_strays
from gis_gradecross.store.reviews import reviewed_places
from gis_gradecross.store.tabulate import tabulate

File = str | Path
Progress = Callable[[str, float], None]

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
    track: File | None = None,
    roads: File | None = None,
    inventory: File | None = None,
    inventory_options: InventoryOptions | None = None,
    surface: File | Iterable[File] = (),
    sight: SightOptions | None = None,
    settings: Settings | None = None,
    model: File | None = None,
    crs: str | CRS | None = None,
    z_unit: str | None = None,
    survey_date: str | date | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    keep_cache: bool = True,
    progress: Progress | None = None,
) -> Results:
    """Find the crossings along a track, judge them, and write the results to a folder.

    Parameters
    ----------
    scans
        LAS, LAZ, COPC, GeoTIFF or VRT files, folders of them, or URLs of rasters. Also
        Velodyne captures and folders of KITTI frames, with poses as `track` and `settings.mount`.
    out
        The output folder. Work that an earlier run finished there is not done again. Its reviews
        are kept, and the crossings that they accept, add or move are measured.
    track, roads
        Centrelines in any vector format. The track may be a trajectory, as CSV or SBET.
        Without one, it is found from the rails, which takes a dense point cloud.
    inventory, inventory_options
        A crossing database to check against what is found, and how to read an unfamiliar one.
    surface, sight
        Surface models that go with a terrain model, and the speeds and heights for sight lines.
    settings, model
        From `load_settings`, and a detector from `train`.
    crs, z_unit
        For scans that do not say, or say wrong. `z_unit` is `m`, `ft` or `us-ft`.
    survey_date
        YYYY-MM-DD, in place of the date from GPS time.
    jobs, scheduler
        The number of local workers (default: every core), or the address of a Dask cluster.
    keep_cache
        Keep finished work in `out/.gradecross-cache` for the next run.
    progress
        Called with the name of the stage and the share of the whole run that is done.

    Returns
    -------
    Results
        `meta["unreadable"]` has a message for each input that had to be skipped.

    Raises
    ------
    InputError, OutputError
        Earlier results in `out` are then as they were.
    """
    out, settings, day = Path(out), settings or Settings(), iso_date(survey_date)
    stage = partial(_stage, progress)
    stage("planning")
    detector = load_detector(model)
    database = read_inventory(inventory, inventory_options, out=out) if inventory else None
    overrides = Overrides.parse(crs, z_unit)
    plan = make_plan(_listed(scans), track, roads, overrides, settings.mount, _listed(surface))
    earlier_results(out, plan.crs)  # A GeoPackage that cannot be carried on is better found now.

    with claimed(out) as cache, Workers(jobs, scheduler) as workers:
        job = Job(plan, settings, cache, workers)
        job.decode(stage("reading scans"))
        if track is None:
            job.find_track(stage("finding the track"))
        job.grid(stage("gridding heights"))
        marked = reviewed_places(earlier_results(out, plan.crs))[0]
        findings = job.judge(detector, marked, stage("judging crossings"))
        earlier = earlier_results(
            out, plan.crs
        )  # Again, since people go on reviewing during a run.
        results, crossings = tabulate(
            findings,
            plan.crs,
            settings,
            earlier=earlier,
            survey_date_at=lambda x, y: day or job.survey_date_at(x, y),
        )
        files = {"track": track, "roads": roads, "inventory": inventory, "model": model}
        meta: dict[str, Any] = described(settings, plan.inputs, files, crs, z_unit, day) | {
            "sight": asdict(sight or SightOptions()),
            "whole_track": plan.whole_track,
            "sparse_share": round(job.sparse_share, 3),
        }
        meta["inputs"] |= {"surface": [s.name for s in plan.surfaces]} if plan.surfaces else {}
        results = replace(results, meta={**results.meta, **meta})
        results, measured = reviewed(results, crossings, earlier, settings, marked)
        if settings.preset != "paper":
            speeds = sight_options(matched_quietly(results, database))
            results = with_surroundings(results, job, measured, speeds, stage("checking sight"))
        workers.close()

        finished = stage("writing results")
        places = {name: (found.x, found.y) for name, found in measured.items()}
        results = publish_survey(
            out,
            replace(results, meta={**results.meta, "unreadable": list(job.problems.values())}),
            database,
            write_rasters=partial(job.write_rasters, places=places),
            scratch=cache,
        )
        job.tidy(keep=keep_cache)
    finished(1.0)
    return results


def _listed(files: File | Iterable[File]) -> list[File]:
    return [files] if isinstance(files, str | PathLike) else list(files)


def _stage(progress: Progress | None, name: str) -> Callable[[float], None]:
    """Announce a stage, and return the function that reports the share of it that is done."""
    start, end = _STAGES[name]

    def advance(done: float) -> None:
        if progress:
            progress(name, start + done * (end - start))

    advance(0.0)
    return advance


def described(
    settings: Settings,
    scans: list[str],
    files: dict[str, File | None],
    crs: str | CRS | None,
    z_unit: str | None,
    day: str | None,
) -> dict[str, Any]:
    """What the results record of the run that made them."""
    return {
        "settings": asdict(settings),
        "inputs": {"scans": scans} | {role: str(path) for role, path in files.items() if path},
        "stated": {"crs": crs and str(crs), "z_unit": z_unit, "survey_date": day},
    }


def reviewed(
    results: Results,
    crossings: dict[str, Crossing],
    earlier: Results,
    settings: Settings,
    marked: Array,
) -> tuple[Results, dict[str, Crossing]]:
    """New results under the earlier reviews, and those of their crossings that stay measured."""
    results = with_reviews(results.with_layers(reviews=earlier["reviews"]))
    if len(marked) and settings.preset != "paper":
        results = without_strays(results, settings.min_confidence)
    measured = results.crossings.loc[is_measured(results.crossings), "crossing_id"]
    return results, {name: crossings[name] for name in measured}


def earlier_results(out: Path, crs: CRS) -> Results:
    """The crossings already in the folder, where their reviews put them, and those reviews."""
    stored = read_reviewed(out)
    if stored is None:
        return Results(crs, {}, {})
    stored = with_reviews(stored)
    return Results(crs, {n: layer.to_crs(crs) for n, layer in stored.layers.items()}, stored.meta)


def iso_date(day: str | date | None) -> str | None:
    """`--survey-date`, checked."""
    try:
        return (
            date.fromisoformat(str(day).strip()[:10].replace("/", "-")).isoformat() if day else None
        )
    except ValueError as error:
        raise InputError(f"--survey-date {day}: give the date as YYYY-MM-DD.") from error
