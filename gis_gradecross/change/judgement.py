"""Which differences at a crossing are more than noise, and what they add up to."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import hypot

import shapely

from gis_gradecross.change.alignment import Offset
from gis_gradecross.change.clearance import RoadChange
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Row
from gis_gradecross.sight.masts import PROTECTION_OF

WORSE, BETTER, UNCHANGED = "worse", "better", "unchanged"
NEW, REMOVED, NOT_SURVEYED = "new", "removed", "not_surveyed"
STATUSES = WORSE, NEW, REMOVED, BETTER, NOT_SURVEYED, UNCHANGED
"""The most pressing first."""

LEAST_CHANGE_M = 0.02
LEAST_SINKING_M = 0.03
LEAST_SIGHT_M = 15.0
LEAST_SIGHT_SHARE = 0.3
_SAME_EYE_M = 3.0
_RANK = {"none": 0, "passive": 1, "lights": 2, "gates": 3}

Rows = Mapping[str, Sequence[Row]]
"""A crossing's rows of each layer. A null is None."""
Finding = tuple[str, Reason]
"""The status that it speaks for, and why."""


def judge(old: Rows, new: Rows, road: RoadChange | None, offset: Offset) -> Row:
    """The fields of `changes` for a crossing that both surveys have. Any worsening decides."""
    (before,), (now,) = old["crossings"], new["crossings"]
    bound_m = max(LEAST_CHANGE_M, hypot(before["uncertainty_m"] or 0, now["uncertainty_m"] or 0))
    judged = "unknown" not in (before["verdict"], now["verdict"])
    sight_m = _sight_change_m(old["sight_lines"], new["sight_lines"], offset)
    findings = [*(_of_the_road(road, bound_m) if road else []), *_of_the_devices(old, new)]
    if sight_m:
        tone, code = (BETTER, "sight_longer") if sight_m > 0 else (WORSE, "sight_shorter")
        findings.append((tone, Reason(code, {"change_m": abs(sight_m)})))
    tones = {tone for tone, _ in findings}
    # What was not seen may have got worse, so a partly seen road is never called unchanged.
    status = UNCHANGED if road and judged else NOT_SURVEYED
    if status == NOT_SURVEYED:
        findings.append((status, Reason("road_not_compared")))
    elif BETTER in tones:
        status = BETTER
    if before["verdict"] != now["verdict"]:
        verdicts = {"old": before["verdict"], "new": now["verdict"]}
        findings.append((UNCHANGED, Reason("verdict_changed", verdicts)))
    status = WORSE if WORSE in tones else status
    reasons = [reason for _, reason in sorted(findings, key=lambda each: each[0] != status)]
    deciding, *others = reasons or [Reason("no_change")]
    return {
        "status": status,
        "clearance_change_m": road and road.needed_m,
        "uncertainty_m": road and bound_m,
        "sank_m": road and road.sank_m,
        "sight_change_m": sight_m,
        **deciding.remarking(*others).fields(),
    }


def _of_the_road(road: RoadChange, bound_m: float) -> Iterator[Finding]:
    # A mean over the approaches is far steadier than the one worst place, and shows settling first.
    settled = abs(road.sank_m) > max(LEAST_SINKING_M, bound_m / 2)
    if abs(road.needed_m) > bound_m:
        tone, code = (WORSE, "needs_more") if road.needed_m > 0 else (BETTER, "needs_less")
        yield tone, Reason(code, {"change_m": abs(road.needed_m)})
    if settled:
        tone = WORSE if road.sank_m > 0 else BETTER
        agrees = road.needed_m * road.sank_m > 0 or abs(road.needed_m) < LEAST_CHANGE_M
        code = "approaches_lower" if road.sank_m > 0 else "approaches_higher"
        yield tone if agrees else UNCHANGED, Reason(code, {"change_m": abs(road.sank_m)})


def _sight_change_m(old: Sequence[Row], new: Sequence[Row], offset: Offset) -> float | None:
    """The worst significant change, or else the best; None if no line can be compared."""
    changes = []
    for now in new:
        eye = shapely.get_coordinates(now["geometry"])[0] - (offset.east_m, offset.north_m)
        for before in old:
            apart_m = hypot(*shapely.get_coordinates(before["geometry"])[0] - eye)
            if _kind_of(before) == _kind_of(now) and apart_m < _SAME_EYE_M:
                changes += _view_change_m(before, now)
    if not changes:
        return None
    return min(changes) if min(changes) < 0 else max(changes)


def _kind_of(line: Row) -> tuple[str, str, bool]:
    """Version 0.1.0 gave no uncertainty, and saw other things in the way of the same view."""
    return line["case"], line["looking"], line["uncertainty_m"] is None


def _view_change_m(before: Row, now: Row) -> list[float]:
    """Only a sure obstruction where the other survey saw open ground is a change."""
    shorter, longer = sorted((before, now), key=lambda line: line["available_m"])
    open_m = min(longer["available_m"], longer["seen_m"])
    matters_m = now["required_m"] or before["required_m"] or 300.0
    hidden_m = shorter["surely_hidden_m"]
    gap_m = longer["available_m"] - shorter["available_m"]
    significant = hidden_m is not None and hidden_m < min(
        matters_m, open_m - LEAST_SIGHT_M, open_m * (1 - LEAST_SIGHT_SHARE)
    )
    if significant:
        return [-gap_m if shorter is now else gap_m]
    return [0.0] if before["seen_m"] and now["seen_m"] else []


def _of_the_devices(old: Rows, new: Rows) -> Iterator[Finding]:
    ranks = [_RANK.get(row["protection"]) for rows in (old, new) for row in rows["warning_devices"]]
    if len(ranks) < 2 or ranks[0] is None or ranks[1] is None:
        return
    before, now = (
        Counter(row["kind"] for row in rows["assets"] if row["kind"] in PROTECTION_OF)
        for rows in (old, new)
    )
    if step := (ranks[1] - ranks[0]) or (now.total() - before.total()):
        devices = {"old": _listed(before), "new": _listed(now)}
        yield BETTER if step > 0 else WORSE, Reason("devices_changed", devices)


def _listed(kinds: Counter[str]) -> list[Reason]:
    return [
        Reason("several_devices" if count > 1 else "one_device", {"count": count, "kind": kind})
        for kind, count in sorted(kinds.items())
    ] or [Reason("no_devices")]
