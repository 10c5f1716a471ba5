"""What the pages say of sight lines, warning devices and change since an earlier survey."""

from collections import Counter

from gis_gradecross.core.countries import country_at
from gis_gradecross.core.measures import MISSING, Units
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Row
from gis_gradecross.reporting import wording
from gis_gradecross.reporting.document import Cell, Table, first_rows
from gis_gradecross.reporting.ranking import RankedCrossing, Survey
from gis_gradecross.results.tables import records
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.sight.required import APPROACH, STOPPED, formulas_for
from gis_gradecross.sight.status import BLOCKED, CLEAR, NOT_JUDGED, NOT_OBSERVED, NOT_REQUIRED
from gis_gradecross.store.styles import layer_style

_TONES = {"blocked": "dangerous", "clear": "clear", "worse": "dangerous", "better": "clear"}
_CASES = {APPROACH: "approaching", STOPPED: "stopped"}
_ORIGINS = {"database": "from the database", "given": "as given for this run"}


def sight_table(crossing: RankedCrossing, case: str, units: Units) -> Table | None:
    """A row for each quadrant, and below them whatever the figures do not say."""
    if not (lines := [line for line in crossing.rows("sight_lines") if line["case"] == case]):
        return None
    rows = [
        (
            f"{wording.plain(line['approach'])}, {line['looking']}",
            _available(line, units),
            units.far(line["required_m"]),
            _result(line, units),
        )
        for line in lines
    ]
    reasons = [Reason.of(line) for line in lines if line["status"] in (NOT_OBSERVED, NOT_REQUIRED)]
    reasons += [each for line in lines for each in Reason.of(line).figures.get("remarks", ())]
    # Of reasons that differ only in their figures, the first stands for all.
    notes = [reason.say(units) for reason in {r.code: r for r in reasons[::-1]}.values()]
    if any(line["status"] == NOT_JUDGED for line in lines):
        notes.insert(0, "Where a speed is not known, the result is what the view is enough for.")
    columns = ("Side, looking", "Open", "Required", "Result")
    return Table(f"Sight distance, {_CASES[case]}", rows, columns, "lrrl", " ".join(notes))


def _available(line: Row, units: Units) -> str:
    if line["ends_at"] == "obstruction" and line["seen_m"]:
        doubt_m = line["uncertainty_m"]
        if not doubt_m:
            return units.far(line["available_m"])
        figure = units.far(line["available_m"]).split()[0]
        return "\N{NO-BREAK SPACE}".join([figure, "±", units.far(doubt_m)])
    if line["seen_m"]:
        return f"≥\N{NO-BREAK SPACE}{units.far(line['available_m'])}"
    hidden_m = line["hidden_from_m"]
    return MISSING if hidden_m is None else f"≤\N{NO-BREAK SPACE}{units.far(hidden_m)}"


def _result(line: Row, units: Units) -> Cell:
    if line["status"] != NOT_JUDGED:
        tone = None if line["status"] == NOT_REQUIRED else _TONES.get(line["status"], "unknown")
        return Cell(wording.plain(line["status"]), tone=tone)
    figures = Reason.of(line).figures
    road = f", road {units.speed(figures['road_kmh'])}" if "road_kmh" in figures else ""
    return Cell(f"Trains {units.speed(figures.get('train_kmh'))}{road}")


def sight_basis(crossing: RankedCrossing, units: Units) -> Table | None:
    """The method, and every speed and height with its origin."""
    lines = {line["case"]: line for line in crossing.rows("sight_lines")}
    if not lines:
        return None
    line, options = lines[APPROACH], SightOptions(**crossing.survey.results.meta.get("sight", {}))
    formulas = formulas_for(line["method"] or "aashto", line["train_speed_kmh"])
    is_own = formulas.country == country_at(*crossing.latitude_longitude[::-1])
    whose = ", as given" if options.method else "" if is_own else ", borrowed for this country"

    def speed(name: str) -> str:
        kmh, origin = (
            line[f"{name}_speed_kmh"],
            _ORIGINS.get(line[f"{name}_speed_from"], "origin not recorded"),
        )
        return f"{units.speed(kmh)}, {origin}" if kmh else "Not known"

    def grades(case: str) -> str:
        own = (each for each in crossing.rows("sight_lines") if each["case"] == case)
        by_side = {each["approach"]: each["grade_percent"] or 0 for each in own}
        return ", ".join(
            f"{side} {grade + 0:+.0f}%".replace(" -", " \N{MINUS SIGN}").replace("+0%", "level")
            for side, grade in by_side.items()
        )

    rows = [
        ("Method", formulas.title + whose),
        ("Train speed", speed("train")),
        ("Road speed", speed("road")),
        (
            "Driver from the rail",
            " and ".join(units.far(lines[case]["eye_m"]) for case in (APPROACH, STOPPED)),
        ),
        ("Grade to the rails", grades(APPROACH)),
        ("Grade at the stop", grades(STOPPED)),
        (
            "Eye and target height",
            " and ".join(map(units.height, (options.eye_height_m, options.target_height_m))),
        ),
    ]
    return Table("Basis of the sight distances", rows, note=f"Source: {formulas.source}.")


def asset_table(crossing: RankedCrossing, units: Units) -> Table | None:
    """Every mast but the plain poles."""
    if not (devices := crossing.rows("warning_devices")):
        return None
    rows = [
        (
            f"{wording.plain(row['kind'])}, {row['approach']}",
            *(units.length(row[name]) for name in ("height_m", "road_offset_m", "rail_offset_m")),
        )
        for row in crossing.rows("assets")
        if row["kind"] != "pole"
    ]
    shown = devices[0]["protection"] not in ("none", "not_observed")
    columns = ("Mast", "Height", "From road", "From rail")
    return Table(
        "Signs and gates", rows, columns, "lrrr", "" if shown else Reason.of(devices[0]).say(units)
    )


def change_sentence(crossing: RankedCrossing, units: Units) -> str:
    """Empty unless two surveys were compared."""
    return " ".join(
        f"{wording.plain(row['status'])} since {row['old_survey_date'] or 'the earlier survey'}"
        f"{_clearance_change(row, units)}. {Reason.of(row).say(units)}"
        for row in crossing.rows("changes")
    )


def _clearance_change(row: Row, units: Units) -> str:
    change_m = row["clearance_change_m"]
    return "" if change_m is None else f" (needed clearance {units.height(change_m, signed=True)})"


def sight_cell(crossing: RankedCrossing) -> str:
    """For the ranked table: how many views are too short, or else the least sure of the others."""
    lines = crossing.rows("sight_lines")
    statuses = Counter(line["status"] for line in lines)
    if statuses[BLOCKED]:
        return f"{statuses[BLOCKED]} blocked"
    if not any(line["train_speed_kmh"] for line in lines):
        return MISSING
    order = NOT_OBSERVED, NOT_JUDGED, CLEAR, NOT_REQUIRED
    return next(wording.plain(status) for status in order if statuses[status])


def sight_tooltip(line: Row, units: Units) -> str:
    view = f"{wording.plain(line['case'])}, looking {line['looking']}"
    return f"{view}: {_available(line, units)}. {Reason.of(line).say(units)}"


def obstruction_tooltip(row: Row, units: Units) -> str:
    return f"{units.length(row['height_m'])} high, {units.length(row['cut_m'])} above the view"


def asset_tooltip(row: Row, units: Units) -> str:
    return f"{wording.plain(row['kind'])}, {units.length(row['height_m'])} high"


def change_tooltip(row: Row, units: Units) -> str:
    status = wording.plain(row["status"]) + _clearance_change(row, units)
    return f"{status}. {Reason.of(row).say(units)}"


def changes_table(survey: Survey, units: Units) -> Table:
    """The crossings that changed or could not be compared, worst first."""
    order = [*layer_style("changes").symbols, "not_surveyed"]
    changes = sorted(
        records(survey.layer("changes")),
        key=lambda row: (order.index(row["status"]), -(row["clearance_change_m"] or 0)),
    )
    rows = [
        (
            Cell(row["crossing_id"], link=row["verdict"] and row["crossing_id"]),
            Cell(wording.plain(row["status"]), tone=_TONES.get(row["status"])),
            units.height(row["clearance_change_m"], signed=True),
            Reason.of(row).say(units),
        )
        for row in changes
        if row["status"] != "unchanged"
    ]
    unchanged = wording.counted(len(changes) - len(rows), "crossing")
    table = Table(
        "Changes since the earlier survey",
        rows or [(MISSING, "Unchanged", MISSING, "No crossing changed.")] * bool(changes),
        ("Crossing", "Change", "Needed", "Why"),
        "llrl",
        f"Unchanged: {unchanged}.",
    )
    return first_rows(table, "the layer `changes`")
