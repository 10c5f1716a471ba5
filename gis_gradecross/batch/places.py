"""From a list of crossings to places on one map, each with its surveys and its mapped track."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array, File
from gis_gradecross.inventory.repairs import ALL_MIX_UPS
from gis_gradecross.read.crs import WGS84, convert, reproject
from gis_gradecross.read.tracks import read_lines
from gis_gradecross.screening.listing import DEGREES, settle
from gis_gradecross.screening.search import SEARCH_M
from gis_gradecross.screening.track import (
    MISPLACED_M,
    NO_POSITION,
    WITHOUT_SCAN,
    Outcome,
    failed,
)
from gis_gradecross.screening.windows import Network, shared_crs
from gis_gradecross.services.fra import fetch_rail_network
from gis_gradecross.services.items import boxes_around
from gis_gradecross.services.surveys import Survey, Surveys
from gis_gradecross.track.network import split_trajectory


@dataclass(eq=False)
class Place:
    """A listed crossing, and what is known of the ground around it so far."""

    row: int
    point: shapely.Point
    reach_m: float
    """Along the track."""
    offers: Iterator[Survey]
    surveys: list[Survey] = field(default_factory=list)
    is_mapped: bool = False
    line: shapely.LineString | None = None
    """The track, if it had to be searched for; beside mapped track, a spur."""
    roadless: shapely.Geometry | None = None
    """The mapped track, once no road is found over it. The crossing may be on another."""
    outcome: Outcome = WITHOUT_SCAN
    """What it comes to if no crossing is found for it."""


def windows_of(listed: pd.DataFrame) -> Array:
    """In degrees, all that may be read for each listed crossing that has no outcome yet."""
    rows = listed[listed["outcome"].isna()]
    return boxes_around(rows[DEGREES].to_numpy(), rows["reach_m"].to_numpy() + SEARCH_M)


def locate(listed: pd.DataFrame, surveys: Surveys) -> tuple[CRS, list[Place]]:
    """The map and the places. Listed crossings that can have none get their outcome."""

    def open_rows() -> tuple[pd.DataFrame, Array]:
        rows = listed[listed["outcome"].isna()]
        return rows, boxes_around(rows[DEGREES].to_numpy(), MISPLACED_M)

    rows, cores = open_rows()
    # A whole database may have its coordinates the wrong way round. Matching will say so.
    for mix_up in ALL_MIX_UPS if listed["source_row"].notna().all() else ():
        mended = mix_up.undo(rows[DEGREES].to_numpy())
        if (
            not surveys.covers(cores).any()
            and surveys.covers(boxes_around(mended, MISPLACED_M)).any()
        ):
            listed[DEGREES] = mix_up.undo(listed[DEGREES].to_numpy())
            rows, cores = open_rows()
    covered, message = surveys.covers(cores), surveys.problem_at(None, None)
    settle(listed, rows.index[~covered], failed(message) if message else WITHOUT_SCAN)

    rows, cores = open_rows()
    anywhere = rows if len(rows) else listed.dropna(subset=DEGREES)
    degrees = anywhere[DEGREES].to_numpy() if len(anywhere) else np.zeros((1, 2))
    crs, is_true = shared_crs(degrees, surveys.commonest_crs(cores))
    too_far = NO_POSITION, Reason("listed_far_from_the_rest")
    settle(listed, rows.index[~is_true[: len(rows)]], too_far)

    x, y = convert(WGS84, crs.to_wkt(), *listed[DEGREES].to_numpy().T)
    listed["geometry"] = np.where(np.isfinite(x) & np.isfinite(y), shapely.points(x, y), None)
    (rows, cores), windows = open_rows(), windows_of(listed)
    offers = map(surveys.of, cores, windows)
    return crs, list(map(Place, rows.index, rows["geometry"], rows["reach_m"], offers))


def mapped_track(
    track: File | None, places: Sequence[Place], windows: Array, surveys: Surveys, crs: CRS
) -> Network:
    """The user's lines, or with public surveys the national network, or else none."""
    lines = np.empty(0, object)
    if track:
        rails = read_lines(track)
        stated = rails.crs or surveys.commonest_crs(windows)
        if places and not stated:
            raise InputError(f"{track}: states no coordinate system. Save it with one.")
        lines = reproject(rails.lines, stated or WGS84, crs.to_wkt())
        if rails.driven and places:
            lines = np.array(split_trajectory(shapely.get_coordinates(lines))[0], object)
    elif surveys.are_public and places:
        with surveys.left_out.noting(surveys.client.services.rail_network):
            lines = reproject(fetch_rail_network(surveys.client, windows), WGS84, crs.to_wkt())
    points = np.array([place.point for place in places], object)
    return Network(lines, points, np.array([place.reach_m for place in places]))
