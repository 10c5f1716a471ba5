"""Measuring one crossing: its road's surface, and every check on it."""

from dataclasses import asdict

import numpy as np
import shapely

from gis_gradecross.analysis import drawn
from gis_gradecross.analysis.fitness import unfitness
from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.limits import LEAST_FOLLOWED_M
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Raster, Row
from gis_gradecross.core.units import compass
from gis_gradecross.core.verdicts import UNKNOWN
from gis_gradecross.detect.sites import Site
from gis_gradecross.detect.steps import Run
from gis_gradecross.road.surface import fit_layout
from gis_gradecross.safety.assessment import Assessment, assess_movements
from gis_gradecross.safety.contact import needed_on_lanes_m
from gis_gradecross.safety.kept import REACHES_M, KeptSurface, reach_of
from gis_gradecross.safety.movements import Movements
from gis_gradecross.safety.surface import Surface
from gis_gradecross.safety.verdict import Doubts, no_verdict
from gis_gradecross.terrain.cells import BlockAt, Cells
from gis_gradecross.terrain.frame import Frame


def measure(site: Site, confidence: float, block_at: BlockAt, settings: Settings) -> Crossing:
    """Fit the road's surface and run every check on it."""
    road, vehicle = site.road, settings.deciding_vehicle
    fields: Row = {
        "confidence": confidence,
        "angle_deg": road.angle_deg,
        "road_width_m": road.width_m,
        "tracks": len(road.tracks_t),
        "vehicle": vehicle.name,
    }
    layout = fit_layout(site.ground, road, block_at, settings)
    details = {
        "intersection_points": intersection_points(site.ground.frame, site.candidate.run),
        "road_surfaces": [{"geometry": road.outline()}],
    }
    if layout is None or np.isnan(layout.height_m).all():
        blind = {"verdict": UNKNOWN} | no_verdict(Reason("no_ground")).fields()
        return Crossing(*site.xy, fields | blind, details, None, site.possible_tracks)
    surface, cells = Surface(layout, settings.lane_margin_m), site.ground.cells
    on_road = cells.take(shapely.contains_xy(layout.area, cells.x, cells.y))
    densities = surface.densities_per_m2(REACHES_M)
    doubts = {
        reach_m: _doubts(site, on_road, surface.approaches, densities[n], reach_m, settings)
        for n, reach_m in enumerate(REACHES_M)
    }
    kept = KeptSurface(layout, settings.lane_margin_m, doubts)
    summary, layers, contact = check_surface(kept, surface, settings)
    fields |= summary | {"density_per_m2": densities[REACHES_M.index(reach_of(vehicle))][0]}
    return Crossing(*site.xy, fields, details | layers, contact, site.possible_tracks)


def check_surface(
    kept: KeptSurface, surface: Surface, settings: Settings
) -> tuple[Row, dict[str, list[Row]], Raster | None]:
    """Fields of `crossings`, rows of the other layers, and the contact raster."""
    movements = Movements(surface)
    assessment = assess_movements(movements, settings, kept.doubts)
    deciding = assessment.deciding
    layers = {
        "profiles": list(drawn.profile_rows(surface, assessment)),
        "movements": list(drawn.movement_rows(movements, assessment)),
        "storage": list(drawn.storage_rows(movements, settings.vehicles)),
        "surfaces": [kept.row()],
        "clearances": list(assessment.clearances()),
        "rule_checks": [asdict(check) for check in assessment.rule_checks],
        "regrades": list(drawn.regrade_rows(surface, assessment)),
        **drawn.danger_rows(surface, deciding),
    }
    storage_m = min((row["storage_m"] for row in layers["storage"]), default=None)
    contact = None if deciding.doubts.untrusted else drawn.contact_raster(surface, deciding)
    return _summary(assessment) | {"storage_m": storage_m}, layers, contact


def intersection_points(track: Frame, run: Run) -> list[Row]:
    """The steps of a run that the classifier called road, or else its best one."""
    chosen = run.score >= min(run.score.max(), 0)
    points = shapely.points(*track.xy(run.s[chosen], 0.0))
    return [
        {"score": float(a), "geometry": b} for a, b in zip(run.score[chosen], points, strict=True)
    ]


def _doubts(
    site: Site,
    on_road: Cells,
    approaches: tuple[str, str],
    densities_per_m2: list[float],
    reach_m: float,
    settings: Settings,
) -> Doubts:
    untrusted, *by_side = (unfitness(on_road, each, settings) for each in densities_per_m2)
    unseen = suspected = None
    for way in site.road.faint_ways:
        if way.from_length_m <= reach_m:
            suspected = Reason("side_road_untraced", {"side": compass(np.angle(way.direction))})
    for approach, cause in zip(approaches, by_side, strict=True):
        if cause:
            unseen = Reason("on_one_approach", {"approach": approach, "cause": cause})
    if site.followed_m < LEAST_FOLLOWED_M:
        untrusted = untrusted or Reason("not_traced")
    return Doubts(untrusted, unseen, suspected)


def _summary(assessment: Assessment) -> Row:
    judgement = assessment.deciding
    row = judgement.figures() | assessment.reason.fields()
    row["vehicles_grounded"] = ", ".join(assessment.grounded)
    if judgement.deciding and not judgement.doubts.untrusted:
        row["movement"] = judgement.deciding.movement.name
        centreline = assessment.lanes.only([assessment.lanes.centre])
        row["centreline_needed_m"] = needed_on_lanes_m(centreline, judgement.vehicle)
    return row
