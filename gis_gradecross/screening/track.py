"""The outcomes, and the one that a place has by the track that was surveyed around it."""

from collections.abc import Sequence

import numpy as np
import shapely

from gis_gradecross.analysis.coverage import NO_DATA as NO_GROUND
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Row

OUTCOMES = (
    *("measured", "ambiguous", "no_road", "no_track", "unfit_data", "no_data"),
    *("failed", "no_position", "excluded"),
)
MEASURED, AMBIGUOUS, NO_ROAD, NO_TRACK, UNFIT_DATA, NO_DATA, FAILED, NO_POSITION, EXCLUDED = (
    OUTCOMES
)
OF_THE_GROUND = NO_TRACK, UNFIT_DATA, NO_DATA, FAILED

MISPLACED_M = 60.0
"""A position farther from a track is not on it. It may be 40 m off, and the map 20 m."""
_ALONG_M = 40.0
"""To say that no road crosses, the track must be surveyed this far to each side."""

Outcome = tuple[str, Reason]

WITHOUT_POSITION: Outcome = NO_POSITION, Reason("listed_without_position")
WITHOUT_SCAN: Outcome = NO_DATA, Reason("listed_without_scan")
WITHOUT_TRACK: Outcome = NO_TRACK, Reason("listed_without_track", {"reach_m": MISPLACED_M})


def unfit(cause: Reason) -> Outcome:
    """For data that is there, and cannot support a verdict."""
    return UNFIT_DATA, Reason("listed_in_unfit_data", {"cause": cause})


def failed(message: str) -> Outcome:
    """For what could not be read."""
    return FAILED, Reason("listed_failed", {"message": message})


class SeenTrack:
    """Rows of the `track` layer."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows, self._tree = rows, shapely.STRtree([row["geometry"] for row in rows])

    def outcome_at(self, point: shapely.Point) -> Outcome:
        """What a listed crossing at a place comes to, if none was found for it."""
        if not self._rows:
            return WITHOUT_SCAN
        (nearest,), (away_m,) = self._tree.query_nearest(
            point, return_distance=True, all_matches=False
        )
        if away_m > MISPLACED_M:
            return WITHOUT_SCAN if self._why(nearest).code == "track_no_data" else WITHOUT_TRACK
        near = self._tree.query(point, "dwithin", np.hypot(away_m, _ALONG_M))
        near = near[np.argsort(shapely.distance(point, self._tree.geometries[near]), kind="stable")]
        causes = [self._why(n) for n in near if not self._rows[n]["surveyed"]]
        # A map may show a lifted siding beside the line.
        if not (others := [cause for cause in causes if cause.code != "track_no_railway"]):
            if not (seen := [self._rows[n] for n in near if self._rows[n]["surveyed"]]):
                return WITHOUT_TRACK
            if seen[0].get("reason_code"):  # It would show most crossings, but not all.
                return unfit(Reason.of(seen[0]))
            return NO_ROAD, Reason("listed_without_road")
        if others[0].code == "track_failed":
            return failed(Reason("cause", {"cause": others[0]}).say())
        return WITHOUT_SCAN if others[0].code == "track_no_data" else unfit(others[0])

    def passes(self, point: shapely.Point, within_m: float) -> bool:
        """Whether any of it, surveyed or not, is near a place."""
        return bool(len(self._tree.query(point, "dwithin", within_m)))

    def surveyed_near(self, point: shapely.Point, within_m: float) -> shapely.Geometry:
        """The lines on which a railway was seen."""
        near = np.sort(self._tree.query(point, "dwithin", within_m))
        return shapely.union_all(
            [self._tree.geometries[n] for n in near if self._rows[n]["surveyed"]]
        )

    def is_surveyed_at(self, point: shapely.Point) -> bool:
        """Whether a place is beside surveyed track."""
        nearest = self._tree.query_nearest(point, MISPLACED_M)
        return any(self._rows[n]["surveyed"] for n in nearest)

    def _why(self, number: int) -> Reason:
        row = self._rows[number]
        return Reason.of(row) if row["surveyed"] or row.get("reason_code") else NO_GROUND
