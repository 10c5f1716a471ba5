"""What the survey saw, in the form that matching needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from gis_gradecross.core.sameness import Entries
from gis_gradecross.core.types import Array
from gis_gradecross.results.tables import Results, records

TRACK_STEP_M = 4.0
FOOTPRINT_M = 15.0
"""A row this near a crossing stands on it, given wide roads and several tracks."""


@dataclass(frozen=True)
class MatchingSurvey:
    """`sites` are the crossings, then the weak candidates, whose `crossing_id` is null.

    The track is a set of short pieces, so its runs may come in any order and direction.
    """

    sites: pd.DataFrame
    site_xy: Array
    piece_xy: Array
    piece_length_m: Array
    surveyed: Array
    bed_unbroken: Array
    track: pd.DataFrame
    piece_run: Array
    """The row of `track` that each piece is of; -1 for one that stands for a site."""
    site_direction: Array
    """Of the track at each site, either way, as x + iy; 0 where there is no track."""
    rejected_xy: Array

    @cached_property
    def site_tree(self) -> KDTree:
        """An index of the sites."""
        return KDTree(self.site_xy)

    @cached_property
    def piece_tree(self) -> KDTree:
        """An index of the track."""
        return KDTree(self.piece_xy)

    @cached_property
    def is_crossing(self) -> Array:
        """Which sites were reported as crossings."""
        return self.sites["crossing_id"].notna().to_numpy()

    def standing_on(self, xy: Array, within_m: float = FOOTPRINT_M) -> Array:
        """The crossing that each position stands on, or -1."""
        crossings = KDTree(self.site_xy[self.is_crossing])
        distance, site = crossings.query(xy, distance_upper_bound=within_m)
        return np.where(np.isfinite(distance), site, -1)

    def apart_m(self, a: Array | int, b: Array | int) -> Array:
        """Between sites along the track, taken as a smooth curve: it may not have been surveyed."""
        chord = (self.site_xy[b] - self.site_xy[a]) @ np.array([1, 1j])
        start, end = (
            np.angle((self.site_direction[n] * chord.conjugate()) ** 2) / 2 for n in (a, b)
        )
        return np.abs(chord) * (1 + (2 * start**2 + 2 * end**2 - start * end) / 30)


def matched(rows: pd.DataFrame) -> pd.Series:
    """Which rows of `inventory` describe a crossing."""
    return rows["status"].isin(["confirmed", "moved"])


def described(results: Results) -> pd.DataFrame:
    """The rows of `inventory` whose speeds and traffic are a crossing's, with its `crossing_id`.

    Those that screening gave a crossing count too, though they may not be moved to it unasked.
    """
    rows, screened = results["inventory"], results["screening"].dropna(subset="crossing_id")
    entry = ["inventory_id", "source_row", "road_name", "geometry"]
    entries = Entries(records(rows[entry].assign(label=rows.index)))
    unmatched = screened["inventory_id"].isin(rows["inventory_id"][~matched(rows)])
    given = {
        own["label"]: row["crossing_id"]
        for row in reversed(records(screened[unmatched]))
        if (own := entries.own(row))
    }
    names = rows["crossing_id"].where(matched(rows)).fillna(pd.Series(given, dtype="string"))
    return rows.assign(crossing_id=names)[names.notna()]


def rejected(crossings: pd.DataFrame) -> Array:
    """Which crossings a person has ruled out."""
    return crossings["review"].isin(["rejected"]).to_numpy()


def matching_survey(results: Results) -> MatchingSurvey:
    """The sites and the track of some results."""
    crossings = results.crossings[~rejected(results.crossings)]
    sites = pd.concat([crossings, results["candidates"]], ignore_index=True)
    sites["confidence"] = sites["confidence"].fillna(1.0).mask(sites["review"].notna(), 1.0)
    site_xy = shapely.get_coordinates(np.asarray(sites["geometry"]))

    track = results["track"]
    lines = shapely.segmentize(np.asarray(track["geometry"]), TRACK_STEP_M)
    xy, run = shapely.get_coordinates(lines, return_index=True)
    joined = run[1:] == run[:-1]
    start, end, run = xy[:-1][joined], xy[1:][joined], run[1:][joined]
    surveyed = track["surveyed"].to_numpy(bool, na_value=False)[run]
    unbroken = track["bed_unbroken"].to_numpy(bool, na_value=False)[run] & surveyed
    nearest = KDTree((start + end) / 2).query(site_xy)[1]
    # Each site is also a piece of no length, so that there is track wherever there is a site.
    return MatchingSurvey(
        sites,
        site_xy,
        np.vstack([(start + end) / 2, site_xy]),
        np.r_[np.hypot(*(end - start).T), np.zeros(len(sites))],
        np.r_[surveyed, np.ones(len(sites), bool)],
        np.r_[unbroken, np.zeros(len(sites), bool)],
        track,
        np.r_[run, np.full(len(sites), -1)],
        np.r_[(end - start) @ np.array([1, 1j]), 0][nearest],
        shapely.get_coordinates(results.crossings.geometry[rejected(results.crossings)]),
    )


def pairs_within(xy: Array, tree: KDTree, reach_m: float) -> tuple[Array, Array, Array]:
    """Every position and indexed point within reach of each other, and the distance between."""
    pairs = KDTree(xy).sparse_distance_matrix(tree, reach_m, output_type="ndarray")
    return pairs["i"], pairs["j"], pairs["v"]
