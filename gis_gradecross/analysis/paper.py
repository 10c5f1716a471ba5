"""The published method's choice of each stage, with its published parameters."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage, special

from gis_gradecross.analysis.fitness import unfitness
from gis_gradecross.analysis.measure import intersection_points
from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array, Raster, Row
from gis_gradecross.core.verdicts import CLEAR, DANGEROUS, UNKNOWN
from gis_gradecross.detect.model import Detector
from gis_gradecross.detect.steps import Run, find_runs
from gis_gradecross.paper.denoise import denoise
from gis_gradecross.paper.traffic import SURROUNDINGS_M, Traffic, simulate_traffic
from gis_gradecross.paper.windows import TILE_M, tile_strip, window_features
from gis_gradecross.road.edges import roberts_cross
from gis_gradecross.safety.verdict import no_verdict
from gis_gradecross.terrain.blocks import BLOCK_M, blocks_under
from gis_gradecross.terrain.cells import BlockAt
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.filters import binned
from gis_gradecross.terrain.mu import fill_gaps, mu_grid

FINE_TILE_M = 0.25
EDGE_PERCENTILE = 90
_RUN_M = (2.0, 60.0)
"""A run is about as long as the road is wide."""
_FILLED_M = 1.5
_LINES_KEPT = 20


def find_paper_crossings(
    corridor: Corridor,
    block_at: BlockAt,
    span_m: tuple[float, float],
    detector: Detector,
    settings: Settings,
) -> tuple[list[Crossing], Array]:
    """The crossings within a span of `s`, and the classifier's score for each metre of track."""
    window_m = detector.paper_window_m
    score = detector.paper_steps(window_features(tile_strip(corridor, window_m[0]), window_m))
    s = corridor.stations(TILE_M)
    score[corridor.density_per_m2(TILE_M, 6) == 0] = -1
    crossings = [
        _crossing(corridor, run, block_at, settings)
        for run in find_runs(s, score, np.full(len(s), np.pi / 2), 0.0)
        if _RUN_M[0] <= np.ptp(run.s) + TILE_M <= _RUN_M[1] and span_m[0] < run.middle_m < span_m[1]
    ]
    return crossings, np.interp(corridor.stations(1.0), s, score)


def _crossing(corridor: Corridor, run: Run, block_at: BlockAt, settings: Settings) -> Crossing:
    first, last = (complex(*corridor.frame.xy(s, 0.0)) for s in run.s[[0, -1]])
    heights = _fine_grid(first, last, block_at, corridor.raster_cell_m, settings)
    traffic = simulate_traffic(heights, _edges(heights.values), first, last)
    vehicle = settings.deciding_vehicle
    fields: Row = {
        "confidence": float(special.expit(2 * run.score.mean())),
        "vehicle": vehicle.name,
        "verdict": UNKNOWN,
        **no_verdict(Reason("no_vehicle_fits")).fields(),
    }
    details = {"intersection_points": intersection_points(corridor.frame, run)}
    if len(traffic.rise_m):
        angle_deg, needed_m = float(np.median(traffic.angle_deg)), float(traffic.rise_m.max())
        fields |= _verdict(corridor, run, traffic, settings) | {
            "angle_deg": angle_deg,
            "road_width_m": (np.ptp(run.s) + TILE_M) * np.sin(np.radians(angle_deg)),
            "needed_clearance_m": needed_m,
            "margin_m": vehicle.clearance_m - needed_m,
        }
        ends = traffic.ends.ravel()
        details["road_surfaces"] = [
            {"geometry": shapely.multipoints(np.c_[ends.real, ends.imag]).convex_hull}
        ]
        if fields["verdict"] == DANGEROUS:
            details |= _danger(traffic, settings)
    middle = (first + last) / 2
    return Crossing(middle.real, middle.imag, fields, details)


def _fine_grid(
    first: complex,
    last: complex,
    block_at: BlockAt,
    raster_cell_m: float | None,
    settings: Settings,
) -> Raster:
    cell_m = 2 ** np.ceil(np.log2(max(FINE_TILE_M, raster_cell_m or 0) - 1e-3))
    strip = shapely.LineString([(first.real, first.imag), (last.real, last.imag)])
    bounds = np.rint(np.array(strip.buffer(SURROUNDINGS_M).bounds) / cell_m).astype(int)
    x, y = np.arange(bounds[0], bounds[2]), np.arange(bounds[1], bounds[3])[::-1]
    values = np.full((len(y), len(x)), np.nan, np.float32)
    side = round(BLOCK_M / cell_m)
    for column, row in blocks_under(shapely.box(*bounds * cell_m)):
        in_x, in_y = x // side == column, y // side == row
        grid = mu_grid(block_at((column, row)), cell_m, settings)
        values[np.ix_(in_y, in_x)] = grid[np.ix_(y[in_y] % side, x[in_x] % side)]
    raster = Raster(values, bounds[0] * cell_m, bounds[3] * cell_m, cell_m)
    return replace(raster, values=fill_gaps(values, _FILLED_M / cell_m))


def _edges(heights: Array) -> Array:
    nearest = ndimage.distance_transform_edt(np.isnan(heights), return_indices=True)[1]
    whole = np.nan_to_num(heights[tuple(nearest)])
    grey = np.rint(255 * (whole - whole.min()) / max(np.ptp(whole), 1e-3))
    strength = roberts_cross(denoise(grey))
    return strength > np.percentile(strength, EDGE_PERCENTILE)


def _verdict(corridor: Corridor, run: Run, traffic: Traffic, settings: Settings) -> Row:
    """The published rule, except that missing data is never called clear."""
    vehicle, patch_m = settings.deciding_vehicle, 3.0
    shape = (int(np.ptp(run.s) / patch_m) + 1, 2 * round(vehicle.length_m / patch_m) + 1)
    row = (corridor.s - run.middle_m) / patch_m + (shape[0] - 1) / 2
    density = (
        binned(row, corridor.t / patch_m + shape[1] // 2, shape, corridor.cells.count) / patch_m**2
    )
    grounded = int((traffic.rise_m >= vehicle.clearance_m).sum())
    near = corridor.take(abs(corridor.s - run.middle_m) < SURROUNDINGS_M)
    cause = unfitness(near.cells, float(np.median(density)), settings)
    if not cause and not grounded and not density.any(axis=0).all():
        cause = Reason("too_little_road")
    if cause:
        return {"verdict": UNKNOWN} | no_verdict(cause).fields()
    figures = {"grounded": grounded, "vehicles": len(traffic.rise_m), "vehicle": vehicle.name}
    return {"verdict": DANGEROUS if grounded else CLEAR} | Reason(
        "simulated_traffic", figures
    ).fields()


def _danger(traffic: Traffic, settings: Settings) -> dict[str, list[Row]]:
    vehicle = settings.deciding_vehicle
    depth_m = traffic.rise_m - vehicle.clearance_m
    worst = [n for n in np.argsort(-depth_m)[:_LINES_KEPT] if depth_m[n] >= 0]
    ends, contact = traffic.ends[worst], traffic.contact[worst]
    layers = {
        "danger_lines": shapely.linestrings(ends.real, ends.imag, traffic.ends_z[worst]),
        "failure_points": shapely.points(contact.real, contact.imag, traffic.contact_z[worst]),
    }
    return {
        name: [
            {"vehicle": vehicle.name, "depth_m": depth, "geometry": geometry}
            for depth, geometry in zip(depth_m[worst], geometries, strict=True)
        ]
        for name, geometries in layers.items()
    }
