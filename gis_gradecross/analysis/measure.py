"""Measuring one crossing, and putting the results on the map."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import shapely
from scipy.spatial import KDTree

from gis_gradecross.arrays import Array
from gis_gradecross.detect.sites import LEAST_FOLLOWED_M, Site
from gis_gradecross.detect.steps import Run
from gis_gradecross.findings import Crossing, Row
from gis_gradecross.road.surface import RoadSurface, fit_surface
from gis_gradecross.safety.assessment import Assessment, assess
from gis_gradecross.safety.hangup import deepest_contact, drive
from gis_gradecross.safety.verdict import DANGEROUS, MARGINAL, Judgement
from gis_gradecross.settings import Settings
from gis_gradecross.terrain.cells import BlockAt
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.terrain.raster import Raster, peaks
from gis_gradecross.units import compass

COARSEST_CELL_M = 1.0
_LINES_PER_PASS = 2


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
    details = {
        "intersection_points": intersection_points(site.ground.frame, site.lead.run),
        "road_surfaces": [{"geometry": road.outline()}],
    }
    surface = fit_surface(site.ground, road, block_at, settings)
    if surface is None:
        blind = Judgement(vehicle, [], "the data are too sparse, with almost no ground on the road")
        return Crossing(
            *site.xy, fields | {"verdict": blind.verdict, "reason": blind.reason}, details
        )
    heading = float(road.frame.heading(0.0))
    approaches = compass(heading + np.pi), compass(heading)
    density, untrusted, unseen = _coverage(surface, approaches, site.ground.raster_cell_m, settings)
    if site.followed_m < LEAST_FOLLOWED_M:
        untrusted = untrusted or "the road could not be traced"
    elif site.followed_m < vehicle.length_m:
        unseen = (
            unseen or f"the road could not be traced beyond {site.followed_m:.0f} m from the track"
        )
    assessment = assess(
        surface.lanes, road.width_m, approaches, settings, untrusted=untrusted, unseen=unseen
    )
    fields |= _summary(assessment, surface) | {"density_per_m2": density}
    details |= {
        "profiles": list(_profiles(surface, assessment.deciding)),
        "clearances": assessment.clearances(surface.lanes),
        "rule_checks": [asdict(check) for check in assessment.rule_checks],
        "regrades": list(_regrades(assessment, surface)),
        **_danger(surface, assessment.deciding),
    }
    contact = None if untrusted else _contact_raster(surface, assessment.deciding, site)
    return Crossing(*site.xy, fields, details, contact)


def intersection_points(track: Frame, run: Run) -> list[Row]:
    """The steps of a run that the classifier called road, or else its best one."""
    chosen = run.score >= min(run.score.max(), 0)
    points = shapely.points(*track.xy(run.s[chosen], 0.0))
    return [
        {"score": float(a), "geometry": b} for a, b in zip(run.score[chosen], points, strict=True)
    ]


def coarseness(
    density_per_m2: float, raster_cell_m: float | None, settings: Settings
) -> str | None:
    """Why data cannot support a verdict, if it cannot."""
    if raster_cell_m is not None:
        if raster_cell_m > COARSEST_CELL_M * 1.01:
            return (
                f"the terrain model is too coarse ({raster_cell_m:.2g} m cells; "
                f"{COARSEST_CELL_M:g} m or less is needed)"
            )
    elif density_per_m2 < settings.min_density_per_m2:
        return (
            f"the scan is too sparse ({density_per_m2:.2f} ground points per m²; "
            f"{settings.min_density_per_m2:g} is needed)"
        )
    return None


def _coverage(
    surface: RoadSurface,
    approaches: tuple[str, str],
    raster_cell_m: float | None,
    settings: Settings,
) -> tuple[float, str | None, str | None]:
    """The density where the road was seen, and any fault in it: overall, then on one side."""
    lanes, length_m = surface.lanes, settings.deciding_vehicle.length_m
    seen = np.isfinite(lanes.height_m).any(axis=0)
    sides = [
        seen
        & (lanes.station_m <= 0)
        & (lanes.station_m > lanes.first_rail_m[lanes.centre] - length_m),
        seen
        & (lanes.station_m >= 0)
        & (lanes.station_m < lanes.last_rail_m[lanes.centre] + length_m),
    ]

    def density(chosen: Array) -> float:
        return float(surface.density_per_m2[chosen].sum() / max(chosen.sum(), 1))

    overall, unseen = density(sides[0] | sides[1]), None
    for name, side in zip(approaches, sides, strict=True):
        if problem := coarseness(density(side), raster_cell_m, settings):
            unseen = f"on the {name} approach {problem}"
    return overall, coarseness(overall, raster_cell_m, settings), unseen


def _summary(assessment: Assessment, surface: RoadSurface) -> Row:
    judgement = assessment.deciding
    row: Row = {
        "verdict": judgement.verdict,
        "reason": assessment.reason,
        "vehicles_grounded": ", ".join(assessment.grounded),
    }
    if judgement.untrusted:
        return row
    if contact := judgement.deciding:
        row |= {"margin_m": contact.margin_m, "uncertainty_m": contact.uncertainty_m}
    if contact := judgement.wheelbase:
        on_centreline_m = float(contact.needed_by_lane_m[surface.lanes.centre])
        row["needed_clearance_m"] = contact.needed_m
        row["centreline_needed_m"] = on_centreline_m if np.isfinite(on_centreline_m) else None
    return row


def _xyz(surface: RoadSurface, lane: int, station_m: Array) -> Array:
    grids = (surface.x, surface.y, surface.lanes.height_m)
    return np.column_stack([np.interp(station_m, surface.lanes.station_m, g[lane]) for g in grids])


def _profiles(surface: RoadSurface, judgement: Judgement) -> Iterator[Row]:
    lanes = surface.lanes
    worst = judgement.deciding.lane if judgement.deciding else lanes.centre
    for lane, height_m in enumerate(lanes.height_m):
        station_m = lanes.station_m[::2][np.isfinite(height_m[::2])]
        if len(station_m) > 1:
            yield {
                "offset_m": lanes.offset_m[lane],
                "worst": lane == worst,
                "start_station_m": station_m[0],
                "first_rail_m": lanes.first_rail_m[lane],
                "last_rail_m": lanes.last_rail_m[lane],
                "geometry": shapely.LineString(_xyz(surface, lane, station_m)),
            }


def _regrades(assessment: Assessment, surface: RoadSurface) -> Iterator[Row]:
    contact, lanes = assessment.deciding.deciding, surface.lanes
    if contact is None:
        return
    for regrade in assessment.regrades:
        lane = Frame.along(surface.x[contact.lane], surface.y[contact.lane])
        x, y = lane.xy(regrade.station_m - lanes.station_m[0], 0.0)
        yield regrade.figures() | {
            "vehicle": contact.vehicle.name,
            "start_station_m": regrade.station_m[0],
            "geometry": shapely.LineString(np.c_[x, y, regrade.height_m]),
        }


def _danger(surface: RoadSurface, judgement: Judgement) -> dict[str, list[Row]]:
    """The deepest few groundings of each part on each lane."""
    lines: list[Row] = []
    points: list[Row] = []
    vehicle = judgement.vehicle
    parts = [c.part for c in judgement.contacts if judgement.verdict_of(c) in (DANGEROUS, MARGINAL)]
    for part in parts:
        runs = list(drive(surface.lanes, vehicle, part))
        # Between the axles, the way back meets the road in the same places.
        for run in (
            runs[:1] if part == "wheelbase" and vehicle.length_m == vehicle.wheelbase_m else runs
        ):
            for lane, rise_m in enumerate(run.rise_m):
                depth_m = rise_m.max(axis=1) - vehicle.clearances_m[part]
                apart = vehicle.wheelbase_m / 2 / surface.lanes.step_m
                for at in peaks(depth_m, 0, apart)[:_LINES_PER_PASS]:
                    contact_m = run.contact_m[at, rise_m[at].argmax()]
                    xyz = _xyz(
                        surface, lane, np.r_[run.rear_axle_m[at], run.front_axle_m[at], contact_m]
                    )
                    row = {"vehicle": vehicle.name, "depth_m": float(depth_m[at])}
                    lines.append(row | {"geometry": shapely.LineString(xyz[:2])})
                    points.append(row | {"geometry": shapely.Point(xyz[2])})
    return {"danger_lines": lines, "failure_points": points}


def _contact_raster(surface: RoadSurface, judgement: Judgement, site: Site) -> Raster | None:
    depth_m = deepest_contact(surface.lanes, judgement.vehicle)
    met = np.isfinite(depth_m)
    if not met.any():
        return None
    cell_m = max(0.25, site.ground.raster_cell_m or 0)
    places = np.c_[surface.x[met], surface.y[met]]
    west, south = np.floor(places.min(axis=0)) - 1
    east, north = np.ceil(places.max(axis=0)) + 1
    x, y = np.meshgrid(np.arange(west, east, cell_m), np.arange(north, south, -cell_m))
    centres = np.dstack([x + cell_m / 2, y - cell_m / 2])
    nearest = KDTree(places).query(centres, distance_upper_bound=max(0.5, cell_m * 0.7))[1]
    return Raster(np.append(depth_m[met], np.nan)[nearest].astype(np.float32), west, north, cell_m)
