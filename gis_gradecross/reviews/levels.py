"""Placing a crew's levels on a crossing's road, and how far the lidar departs from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from gis_gradecross.core.types import Array, Row
from gis_gradecross.results.paths import unroll

ON_THE_PATH_M = 2.0
ONE_LINE_M = 1.0
"""Shots this near to each other, across the road, are of one line along it."""
FEWEST_SHOTS = 5
WIDEST_GAP_M = 16.0
"""A line ends at a gap of over 50 ft, in which a crest could lie."""
AT_THE_TRACKS_M = 3.0

_SHIFTS_M = np.arange(-3, 3.01, 0.05)
_COST_PER_M = 0.001  # Of a shift, so that an even road, which fits anywhere, stays where it was.
_BEYOND_M = 200.0
_NOT_THE_ROAD = re.compile(
    r"(?i)(?<![a-z])(t?bm|cp|control|pole|pp|sign|mast|gate|signal|fence|ditch|toe|tob|tree|inv"
    r"|culvert|pipe|tc|tbc|curb|kerb|sw|walk|sidewalk|gs|ground|ng|ballast|tie)(?![a-z])"
)
_ROAD = r"\b(rail|tor|cl|ep|eop|road|rd)\b"
_WHERE = re.compile(rf"(?i)(@|\s(at|by|near|opp|opposite)\s).*|\bsw(?=\W+{_ROAD})|{_ROAD}\W+sw\b")
"""Words that only say where a shot is: `CL AT GATE` is of the road, and `SW RAIL` no sidewalk."""


@dataclass(frozen=True)
class RoadLine:
    """A line along the road, as x + iy, with the lidar's heights; NaN if it measured none."""

    station_m: Array
    place: Array
    height_m: Array

    @classmethod
    def of(cls, row: Row) -> "RoadLine":
        station_m, xyz = unroll(row)
        return cls(station_m, xyz[:, 0] + 1j * xyz[:, 1], xyz[:, 2])

    @classmethod
    def straight(cls, through: complex, direction: complex) -> "RoadLine":
        """For a crossing whose road was not measured."""
        station_m = np.array([-1.0, 1.0])
        return cls(station_m, through + station_m * direction / abs(direction), station_m * np.nan)

    def place_at(self, station_m: Array) -> Array:
        """Beyond its ends it runs straight on."""
        return np.interp(station_m, *self._extended())

    def height_at(self, station_m: Array) -> Array:
        return np.interp(station_m, self.station_m, self.height_m, np.nan, np.nan)

    def locate(self, place: Array) -> tuple[Array, Array]:
        """The station of each place, and its distance to the left."""
        station_m, line = self._extended()
        along_m = shapely.line_locate_point(_shape(line), shapely.points(place.real, place.imag))
        at_m = station_m[0] + along_m
        ahead = self.place_at(at_m + 0.5) - self.place_at(at_m - 0.5)
        across = place - self.place_at(at_m)
        return at_m, np.copysign(np.abs(across), (across * ahead.conjugate()).imag)

    def _extended(self) -> tuple[Array, Array]:
        outward = self.place[[0, -1]] - self.place[[1, -2]]
        first, last = self.place[[0, -1]] + _BEYOND_M * outward / np.abs(outward)
        ends_m = self.station_m[[0, -1]]
        return np.r_[ends_m[0] - _BEYOND_M, self.station_m, ends_m[1] + _BEYOND_M], np.r_[
            first, self.place, last
        ]


def place_profile(station_m: Array, elevation_m: Array, path: RoadLine) -> Row:
    """Lay a profile along a path: either way round, and slid a little, as fits the lidar best."""

    def cost(way: int, shift_m: float) -> float:
        differences_m = path.height_at(way * station_m + shift_m) - elevation_m
        return np.nan_to_num(scatter_m(differences_m), nan=1e3) + _COST_PER_M * abs(shift_m)

    way, shift_m = min(((w, s) for w in (1, -1) for s in _SHIFTS_M), key=lambda each: cost(*each))
    station_m, elevation_m = way * station_m[::way], elevation_m[::way]
    return _line(station_m, path.place_at(station_m + shift_m), elevation_m)


def place_points(
    place: Array,
    elevation_m: Array,
    descriptions: Sequence[str],
    paths: Sequence[RoadLine],
    width_m: float,
) -> list[Row]:
    """Each line of shots that runs along the road and over the tracks, as a centreline's do."""
    on_road = np.array([not _NOT_THE_ROAD.search(_WHERE.sub("", each)) for each in descriptions])
    place, elevation_m = place[on_road], elevation_m[on_road]
    located = [path.locate(place) for path in paths]
    best = int(np.argmax([(np.abs(left_m) < ON_THE_PATH_M).sum() for _, left_m in located]))
    (station_m, left_m), lines = located[best], []
    free = (np.abs(left_m) <= width_m / 2 + ONE_LINE_M) & (np.abs(station_m) < _BEYOND_M)
    while free.any():
        # The fullest line first, and of those the nearest to the middle.
        together = (np.abs(left_m[:, None] - left_m) <= ONE_LINE_M) & free
        seed = np.lexsort((np.abs(left_m), -together.sum(axis=1) * free))[0]
        middle_m = np.median(left_m[together[seed]])
        shots = np.flatnonzero(free & (np.abs(left_m - middle_m) <= ONE_LINE_M))
        free &= ~together[seed]
        free[shots] = False
        shots = shots[np.unique(station_m[shots].round(2), return_index=True)[1]]
        run = np.append(0, np.cumsum(np.diff(station_m[shots]) > WIDEST_GAP_M))
        shots = shots[run == run[np.abs(station_m[shots]).argmin()]]
        at_m = station_m[shots]
        if (
            len(shots) >= FEWEST_SHOTS
            and at_m[0] < 0 < at_m[-1]
            and np.abs(at_m).min() <= AT_THE_TRACKS_M
        ):
            ahead = paths[best].place_at(at_m + 0.5) - paths[best].place_at(at_m - 0.5)
            line = paths[best].place_at(at_m) + 1j * middle_m * ahead / np.abs(ahead)
            lines.append(_line(at_m, line, elevation_m[shots]))
    return lines


def under(levels: RoadLine, paths: Sequence[RoadLine]) -> tuple[RoadLine, Array] | None:
    """The lidar's path that a line of levels follows, and the station on it of each level."""
    located = [(path, *path.locate(levels.place)) for path in paths]
    nearest = min(located, key=lambda each: np.abs(each[2]).mean(), default=None)
    return nearest[:2] if nearest and np.median(np.abs(nearest[2])) <= ON_THE_PATH_M else None


def differences_m(levels: RoadLine, paths: Sequence[RoadLine]) -> Array:
    """The lidar's height less the crew's, at each level; NaN where the lidar has none."""
    found = under(levels, paths)
    return (found[0].height_at(found[1]) if found else np.nan) - levels.height_m


def scatter_m(differences_m: Array) -> float:
    """Their root mean square without the mean, which is that of the two datums."""
    known = differences_m[np.isfinite(differences_m)]
    return float(known.std()) if len(known) >= 3 else np.nan


def _line(station_m: Array, place: Array, elevation_m: Array) -> Row:
    """Stations are measured along the line itself, so it must start where 0 stays on the tracks."""
    along_m = np.append(0, np.cumsum(np.abs(np.diff(place))))
    geometry = shapely.LineString(np.c_[place.real, place.imag, elevation_m])
    return {"start_station_m": -float(np.interp(0, station_m, along_m)), "geometry": geometry}


def _shape(line: Array) -> shapely.LineString:
    return shapely.LineString(np.c_[line.real, line.imag])
