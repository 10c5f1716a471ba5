"""What can be listed and opened on the map: crossings, database entries and unsurveyed track."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import shapely

from gis_gradecross.core.measures import Units
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.verdicts import verdict_rank
from gis_gradecross.reporting import coverage, database, wording
from gis_gradecross.reporting.document import Sheet, Table
from gis_gradecross.reporting.ranking import RankedCrossing, Survey
from gis_gradecross.reporting.side_view import NARROW_PX, draw_side_views
from gis_gradecross.reporting.theme import render
from gis_gradecross.results.tables import records

NO_VERDICT, MISPLACED, UNSURVEYED = "no-verdict", "to-correct", "not-surveyed"
LISTS = {
    NO_VERDICT: "Listed, no verdict",
    MISPLACED: "To correct",
    UNSURVEYED: "Not surveyed",
}
_PER_BUNDLE = 50

Item = dict[str, Any]


def vehicle_names(survey: Survey) -> list[str]:
    """Those that can be chosen, the deciding one first."""
    return list(dict.fromkeys([survey.deciding_vehicle or "", *survey.vehicles]))


def crossing_item(crossing: RankedCrossing, units: Units, sheet_file: str) -> Item:
    """For each vehicle it has a verdict's rank, and a margin and a bound in tenths of a unit."""

    def tenths(metres: float | None) -> int | None:
        return None if metres is None else round(10 * metres / units.small[1])

    outcomes = [crossing.outcomes.get(n, crossing.deciding) for n in vehicle_names(crossing.survey)]
    return {
        "id": crossing.id,
        "at": [round(degrees, 6) for degrees in crossing.latitude_longitude],
        "name": crossing.name,
        "listedAs": list(
            dict.fromkeys(
                filter(
                    None,
                    [
                        crossing.row["inventory_id"],
                        *(row["inventory_id"] for row in crossing.rows("inventory")),
                    ],
                )
            )
        ),
        "verdicts": "".join(str(verdict_rank(each.verdict)) for each in outcomes),
        "margins": [tenths(each.margin_m) for each in outcomes],
        "errors": [tenths(each.uncertainty_m) for each in outcomes],
        "sheet": sheet_file,
    }


def whole_answer(crossing: RankedCrossing, sheet: Sheet, units: Units) -> Item:
    """What its sheet says, with a verdict and a drawing for each vehicle."""
    outcomes = [crossing.outcomes.get(n, crossing.deciding) for n in vehicle_names(crossing.survey)]
    drawings = draw_side_views(crossing, outcomes, units, NARROW_PX)
    tables = [block for block in (*sheet.right, *sheet.left) if isinstance(block, Table)]
    return {
        "subtitle": sheet.subtitle,
        "byVehicle": [
            [
                wording.headline(crossing, each),
                wording.explanation(crossing, each, units),
                drawings.get(each.vehicle, ""),
            ]
            for each in outcomes
        ],
        "html": render("answer.html", remarks=sheet.explanation[1:], tables=tables),
    }


def bundles(answers: dict[int, Item]) -> Iterator[tuple[int, str]]:
    """Answers by rank, in bundles by their first rank.

    They are most of a map's size, so they are compressed, and unpacked when one is opened.
    """
    ranks = list(answers)
    for start in range(0, len(ranks), _PER_BUNDLE):
        some = {rank: answers[rank] for rank in ranks[start : start + _PER_BUNDLE]}
        packed = gzip.compress(json.dumps(some, ensure_ascii=False).encode(), 6, mtime=0)
        yield ranks[start], base64.b64encode(packed).decode()


def other_items(survey: Survey, units: Units) -> Iterator[Item]:
    """Each is in one of `LISTS`, or else is found only by a search. Each has an id of its own."""
    counts: Counter[str] = Counter()
    for item in _other_items(survey, units):
        counts[name := item["id"]] += 1
        yield item | {"id": name if counts[name] == 1 else f"{name} ({counts[name]})"}


def _other_items(survey: Survey, units: Units) -> Iterator[Item]:
    for row in survey.without_verdict:
        yield _entry(
            survey, row, NO_VERDICT, wording.plain(row["status"]), Reason.of(row).say(units)
        )
    corrected = {
        (r["inventory_id"], r["crossing_id"]) for r in records(survey.layer("corrections"))
    }
    for row in records(survey.layer("inventory")):
        kind = MISPLACED if (row["inventory_id"], row["crossing_id"]) in corrected else None
        if kind or row["status"] == "excluded":
            status = database.entry_status(row, units) + f", {row['correction']}" * bool(
                row["correction"]
            )
            yield _entry(survey, row, kind, status, Reason.of(row).say(units))
    for number, gap in enumerate(coverage.gaps(survey, units), 1):
        west, south, east, north = survey.to_wgs84.transform_bounds(*gap.line.bounds)
        yield {
            "id": f"track-{number}",
            "list": UNSURVEYED,
            "name": f"{units.far(gap.line.length)} of track",
            "status": gap.why,
            "why": "A crossing here would have no verdict.",
            "at": _degrees(survey, gap.line.interpolate(0.5, normalized=True)),
            "corners": [[round(south, 6), round(west, 6)], [round(north, 6), round(east, 6)]],
        }


def _entry(survey: Survey, row: dict[str, Any], kind: str | None, status: str, why: str) -> Item:
    return {
        "id": f"entry-{row['inventory_id']}",
        "list": kind,
        "name": row["road_name"] or f"Crossing {row['inventory_id']}",
        "listedAs": [row["inventory_id"]],
        "status": status,
        "why": why,
        "at": _degrees(survey, row["geometry"]),
        "crossing": row["crossing_id"],
    }


def _degrees(survey: Survey, point: shapely.Point | None) -> list[float] | None:
    if point is None or point.is_empty:
        return None
    return [round(degrees, 6) for degrees in survey.to_wgs84.transform(point.x, point.y)[::-1]]
