"""Whether two crossings are the same, within one survey and between two; and two entries."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import shapely

from gis_gradecross.core.findings import Crossing
from gis_gradecross.core.limits import REMEASURED_M, SAME_ENTRY_M, SAME_PLACE_M
from gis_gradecross.core.types import Array, Row
from gis_gradecross.core.verdicts import UNKNOWN, VERDICTS, verdict_rank

_HALF_BED_M = 2.5


def drop_duplicates(crossings: Sequence[Crossing]) -> list[Crossing]:
    """One report of each crossing, in the order given. The worse verdict is never dropped.

    A crossing can be found from two stretches, from two of its tracks, or on two passes.
    """
    order = sorted(range(len(crossings)), key=lambda n: _preference(crossings[n]))
    points = shapely.points(np.reshape([(crossings[n].x, crossings[n].y) for n in order], (-1, 2)))
    areas = np.array([_extent(crossings[n]) for n in order], object)
    return [crossings[n] for n in sorted(order[kept] for kept in first_of_each(points, areas))]


def is_news(crossing: Crossing, known: Sequence[Crossing]) -> bool:
    """False if a report of the same crossing is known whose verdict would stand beside this one."""
    extent, point = _extent(crossing), shapely.Point(crossing.x, crossing.y)
    return not any(
        _standing(old) <= _standing(crossing)
        and (shapely.intersects_xy(extent, old.x, old.y) or _extent(old).intersects(point))
        for old in known
    )


def worse_of(one: Crossing, other: Crossing) -> Crossing:
    """Of two surveys' reports of one crossing, that with the worse verdict, or the less margin."""
    return min(one, other, key=lambda each: (_standing(each), each.fields.get("margin_m", np.inf)))


def first_of_each(points: Array, areas: Array | None = None) -> list[int]:
    """Indices of the points that share no area with an earlier point that is kept."""
    areas = shapely.buffer(points, SAME_PLACE_M) if areas is None else areas
    same = defaultdict(set)
    for one, other in shapely.STRtree(points).query(areas, "intersects").T:
        same[max(one, other)].add(min(one, other))
    kept: set[int] = set()
    for n in range(len(points)):
        if not same[n] & kept:
            kept.add(n)
    return sorted(kept)


def pair_up(new: Array, old: Array, within_m: Array | float = REMEASURED_M) -> dict[int, int]:
    """For points of a new survey, the index of the same crossing in an old one; nearest first.

    `within_m` may be given for each old point.
    """
    theirs, mine = shapely.STRtree(new).query(old, "dwithin", within_m)
    pairs: dict[int, int] = {}
    taken = set()
    for pair in np.argsort(shapely.distance(new[mine], old[theirs]), kind="stable"):
        if mine[pair] not in pairs and theirs[pair] not in taken:
            pairs[int(mine[pair])] = int(theirs[pair])
            taken.add(theirs[pair])
    return pairs


def is_same_entry(apart_m: Any, road: Any, other_road: Any) -> Any:
    """Whether two rows with one id are one entry, and not namesakes. It takes arrays too.

    An id may be listed twice, and merged counties may each number theirs from 1. `apart_m` is NaN
    if either has no position, and a road with no name is "".
    """
    may_be_one_road = (road == other_road) | (road == "") | (other_road == "")
    return (
        (apart_m <= SAME_PLACE_M)
        | ((apart_m <= SAME_ENTRY_M) & may_be_one_road)
        | (np.isnan(apart_m) & (road == other_road))
    )


class Entries:
    """A database's entries, to find the one that a row of another layer is about."""

    def __init__(self, entries: Iterable[Row]) -> None:
        self._by_id: dict[str, list[Row]] = defaultdict(list)
        for entry in entries:
            self._by_id[entry["inventory_id"]].append(entry)

    def of(self, row: Row) -> Row | None:
        """The likeliest of those with its id, however far: a finding may lie at its crossing."""

        def unlikeness(entry: Row) -> tuple[float, ...]:
            apart_m = _apart_m(row, entry)
            differ = (row[key] != entry[key] for key in ("source_row", "road_name") if key in row)
            # Two that have no position are as alike as two in one place.
            is_alike = apart_m <= SAME_PLACE_M or not (row.get("geometry") or entry.get("geometry"))
            return not _is_one(row, entry), not is_alike, *differ, np.nan_to_num(apart_m)

        return min(self._by_id.get(row["inventory_id"], ()), key=unlikeness, default=None)

    def own(self, row: Row) -> Row | None:
        """Never a namesake. One that has moved must have kept its row in the file."""
        if (entry := self.of(row)) is None or not _is_one(row, entry):
            return None
        is_unmoved = _apart_m(row, entry) <= SAME_PLACE_M
        return entry if is_unmoved or row["source_row"] == entry["source_row"] else None


def _apart_m(one: Row, other: Row) -> float:
    return float(shapely.distance(one.get("geometry"), other.get("geometry")))


def _is_one(one: Row, other: Row) -> bool:
    roads = (each.get("road_name") or "" for each in (one, other))
    return bool(is_same_entry(_apart_m(one, other), *roads))


def _extent(crossing: Crossing) -> shapely.Geometry:
    """Its place, and its road as far as that lies on the track bed."""
    point, fields = shapely.Point(crossing.x, crossing.y), crossing.fields
    bed_m = _HALF_BED_M * fields.get("tracks", 1) / np.sin(np.radians(fields.get("angle_deg", 90)))
    roads = [row["geometry"].buffer(1) for row in crossing.details.get("road_surfaces", [])]
    return shapely.union_all(roads) & point.buffer(bed_m + SAME_PLACE_M) | point.buffer(
        SAME_PLACE_M
    )


def _standing(crossing: Crossing) -> int:
    """The lower stands. A look that saw too little, and nothing amiss, yields to a whole one."""
    fields = crossing.fields
    saw_no_harm = fields.get("margin_m", np.inf) > fields.get("uncertainty_m", 0)
    yields = fields["verdict"] == UNKNOWN and saw_no_harm
    return len(VERDICTS) if yields else verdict_rank(fields["verdict"])


def _preference(crossing: Crossing) -> tuple[float, ...]:
    confidence, tracks = crossing.fields["confidence"], crossing.fields.get("tracks", 1)
    return _standing(crossing), -round(confidence, 1), -tracks, -confidence, crossing.x
