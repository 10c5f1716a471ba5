"""`compare`: two surveys of a line in, their differences out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from gis_gradecross.change.alignment import Offset, align, difference
from gis_gradecross.change.clearance import road_change
from gis_gradecross.change.judgement import NEW, NOT_SURVEYED, REMOVED, Rows, judge
from gis_gradecross.core.catalogue import Vehicle
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.limits import REMEASURED_M
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.sameness import pair_up
from gis_gradecross.core.types import Row
from gis_gradecross.core.verdicts import UNKNOWN, worst_verdict
from gis_gradecross.publishing.files import publish
from gis_gradecross.publishing.guards import check_area, check_files, other_results
from gis_gradecross.reporting.ranking import RankedCrossing, Survey
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.field_checks import as_by_lidar
from gis_gradecross.reviews.keeping import reviewed_together
from gis_gradecross.reviews.own_columns import as_carried
from gis_gradecross.store.atomic import scratch_in
from gis_gradecross.store.folder import ResultsFolder, copy_survey_files, lock_folder, settle
from gis_gradecross.store.geopackage import read_results
from gis_gradecross.store.rasters import DIFFERENCE, HEIGHT, read_raster, write_cog

_COMPARED = (
    "profiles",
    "surfaces",
    "road_surfaces",
    "sight_lines",
    "assets",
    "warning_devices",
)
_ON_TRACK_M = 12.0
_VERGE_M = 3.0


def compare(
    old: str | Path, new: str | Path, *, out: str | Path, overwrite: bool = False
) -> Results:
    """Find what changed between two surveys, and write it to a folder.

    Parameters
    ----------
    old, new
        Output folders of `inspect`. They may differ in sensor, CRS and height datum. The reviews
        of both count.
    out
        Gets the new survey's results with the `changes` layer, `difference/<crossing_id>.tif`
        and the pages. It may be `new` itself.
    overwrite
        Allow other results in `out`, and files that gradecross did not write, to be replaced.

    Returns
    -------
    Results
        Those of the new survey, with the `changes` layer.
    """
    old, new = Path(old), Path(new)
    with lock_folder(out, overwrite=overwrite) as folder, scratch_in(folder.state) as made:
        settle(old)
        settle(new)
        earlier, results = reviewed_together(read_results(old), read_results(new))
        before, now = Survey(earlier), Survey(results)
        _check_surveys(before, now, old, new)
        is_copy = not folder.path.samefile(new)
        if is_copy:
            _check_copy(folder, old, results)
            results = as_carried(results)
        check_files(folder)
        results = results.with_layers(4, changes=_changes(before, now, old, new, made))
        meta = {**results.meta, "compared": {"old": str(old), "copy": is_copy}}
        gather = partial(_gather_rasters, new, made)
        return publish(folder, replace(results, meta=meta), write_survey=gather)


def _check_copy(folder: ResultsFolder, old: Path, results: Results) -> None:
    """A copy may take the place of an earlier copy of the same line, but of no survey."""
    holds_copy = folder.meta.get("compared", {}).get("copy") and not folder.path.samefile(old)
    if folder.has_results and not (holds_copy or folder.overwrite):
        raise other_results(folder, "of a survey")
    check_area(folder, results.crs, results["track"].geometry.to_numpy())


def _check_surveys(before: Survey, now: Survey, old: Path, new: Path) -> None:
    track = before.results["track"].geometry.to_numpy()
    if not now.track_index.query(track, "dwithin", 100).size:
        raise InputError(f"{old} and {new} share no track. Give two surveys of the same line.")
    days = [{c.row["survey_date"] for c in s.crossings} - {None} for s in (before, now)]
    if all(days) and min(days[0]) > max(days[1]):
        raise InputError(
            f"{old} was surveyed on {min(days[0])}, after {new} ({max(days[1])}). Name the older "
            "survey first, or inspect again with the right --survey-date."
        )


def _changes(before: Survey, now: Survey, old: Path, new: Path, made: Path) -> Iterator[Row]:
    earlier = _pairs(before, now)
    for crossing in now.crossings:
        row = {"crossing_id": crossing.id, "geometry": crossing.point, **_state(crossing, "")}
        if partner := earlier.get(crossing.id):
            row |= {"old_crossing_id": partner.id, **_state(partner, "old_")}
            yield row | _compared(partner, crossing, old, new, made)
        else:
            yield row | _alone(crossing, before, NEW, "old")
    paired = {partner.id for partner in earlier.values()}
    for gone in before.crossings:
        if gone.id not in paired:
            row = {"crossing_id": gone.id, "old_crossing_id": gone.id, "geometry": gone.point}
            yield row | _state(gone, "old_") | _alone(gone, now, REMOVED, "new")


def _pairs(before: Survey, now: Survey) -> dict[str, RankedCrossing]:
    """The old crossing of each new one by its id, nearest pairs first."""
    old, new = (np.array([c.point for c in survey.crossings], object) for survey in (before, now))
    return {now.crossings[n].id: before.crossings[o] for n, o in pair_up(new, old).items()}


def _state(crossing: RankedCrossing, prefix: str) -> Row:
    devices = crossing.rows("warning_devices")
    return {
        f"{prefix}verdict": crossing.verdict,
        f"{prefix}survey_date": crossing.row["survey_date"],
        f"{prefix}protection": devices[0]["protection"] if devices else None,
    }


def _alone(crossing: RankedCrossing, other: Survey, status: str, which: str) -> Row:
    """A crossing is new or removed only if the other survey could have shown it."""
    track = other.results["track"].iloc[
        other.track_index.query(crossing.point, "dwithin", _ON_TRACK_M)
    ]
    apart_m = track.distance(crossing.point)
    there = track[apart_m <= np.hypot(apart_m.min(), 2.0)]
    doubted = other.results["candidates"].distance(crossing.point).le(REMEASURED_M).any()
    if there.empty or not there["surveyed"].fillna(False).all():
        return _not_surveyed("not_covered_by", which)
    # Format 1 knew only what share of the whole survey was too sparse.
    if there["reason_code"].notna().any() or other.results.meta.get("sparse_share", 0) > 0.5:
        return _not_surveyed("too_sparse_in", which)
    reason = Reason("no_crossing_in", {"survey": which})
    return {
        "status": status,
        **reason.remarking(*[Reason("candidate_there")] * int(doubted)).fields(),
    }


def _not_surveyed(code: str, survey: str) -> Row:
    return {"status": NOT_SURVEYED, **Reason(code, {"survey": survey}).fields()}


def _compared(before: RankedCrossing, now: RankedCrossing, old: Path, new: Path, made: Path) -> Row:
    for survey, crossing in ("old", before), ("new", now):
        if crossing.row["reason_code"] == "not_measured":
            return _not_surveyed("placed_not_compared", survey)
    crs = now.survey.results.crs
    old_rows, new_rows = map(_by_lidar, (before, now))
    old_z, new_z = (
        read_raster(old / HEIGHT / f"{before.id}.tif", crs),
        read_raster(new / HEIGHT / f"{now.id}.tif", crs),
    )
    row: Row = {}
    offset = None
    if old_z and new_z and (offset := align(old_z, new_z, _unstable(now, old_rows, new_rows))):
        write_cog(made / f"{now.id}.tif", difference(old_z, new_z, offset), crs.to_wkt())
        row = {
            "datum_m": offset.up_m,
            "shift_east_m": offset.east_m,
            "shift_north_m": offset.north_m,
        }
    offset = offset or Offset()
    vehicle = Vehicle.of(now.survey.vehicles[now.row["vehicle"]])
    # The old survey's verdict is taken for the new survey's vehicle, if it checked that one.
    if before.row["vehicle"] != vehicle.name:
        verdict = _verdict_for(before, vehicle.name)
        old_rows["crossings"][0] |= {"verdict": verdict or now.verdict}
        row["old_verdict"] = verdict
    # A crossing with no verdict may still have figures, which can show that it got worse.
    measured = None not in (
        rows["crossings"][0]["needed_clearance_m"] for rows in (old_rows, new_rows)
    )
    profiles = old_rows["profiles"], new_rows["profiles"]
    surfaces = [*old_rows["surfaces"], *new_rows["surfaces"]]
    road = road_change(*profiles, offset, vehicle, surfaces) if measured else None
    return row | judge(old_rows, new_rows, road, offset)


def _by_lidar(crossing: RankedCrossing) -> dict[str, list[Row]]:
    """Its rows without a crew's figures, whose bound says nothing of the surfaces compared."""
    rows = {name: crossing.rows(name) for name in _COMPARED}
    return rows | {"crossings": [as_by_lidar(crossing.row, crossing.rows("field_verdicts"))]}


def _verdict_for(crossing: RankedCrossing, vehicle: str) -> str | None:
    rows = (row for row in crossing.rows("clearances") if row["vehicle"] == vehicle)
    verdict = worst_verdict(row["verdict"] for row in rows)
    return None if verdict == UNKNOWN else verdict


def _unstable(now: RankedCrossing, *surveys: Rows) -> shapely.Geometry:
    """The road and the track bed, which settle and are lifted."""
    index = now.survey.track_index
    tracks = index.geometries[index.query(now.point, "dwithin", 70)]
    roads = [row["geometry"] for rows in surveys for row in rows["road_surfaces"]]
    bed_m = 4.3 * (now.row["tracks"] or 1)
    return shapely.union_all([*shapely.buffer(tracks, bed_m), *shapely.buffer(roads, _VERGE_M)])


def _gather_rasters(new: Path, differences: Path, draft: Path) -> None:
    copy_survey_files(new, draft, but=DIFFERENCE)
    differences.rename(draft / DIFFERENCE)
