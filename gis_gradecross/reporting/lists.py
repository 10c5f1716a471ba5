"""Every list of the results, as the sheets of one workbook, in the reader's words and units."""

from pathlib import Path

import pandas as pd

from gis_gradecross import __version__
from gis_gradecross.change.judgement import STATUSES
from gis_gradecross.core.measures import Units
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.verdicts import DANGEROUS, MARGINAL, UNKNOWN
from gis_gradecross.inventory.findings import finding_reason
from gis_gradecross.inventory.signs import WHO_AND_WHERE, bus_list, sign_list, with_entries
from gis_gradecross.inventory.submission import FRA_NOTES, correction_list, fra_submissions, is_fra
from gis_gradecross.reporting import agency, wording
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.results.schema import LAYERS
from gis_gradecross.results.tables import records
from gis_gradecross.store.sheets import DEGREE_DECIMALS, with_degrees
from gis_gradecross.store.workbook import write_workbook

_HEADINGS = {
    "inventory_id": "Database id",
    "road_name": "Road",
    "access": "Public or private",
    "need": "Sign needed",
    "sign": "Sign in the database",
    "vehicles_grounded": "Would ground",
    "vehicles_marginal": "Too close to call",
    "vehicles_unknown": "Not known",
    "school_buses": "School buses a day",
    "uncertainty_m": "Bound ±",
    "offset_m": "Listed off by",
    "sank_m": "Approaches sank",
}
_ALONG_THE_GROUND = ("offset_m", "road_width_m", "sight_change_m", "storage_m")
"""Any other length is a height."""
_CODED = (
    "need",
    "sign",
    "status",
    "verdict",
    "old_verdict",
    "field_verdict",
    "lidar_verdict",
    "access",
    "kind",
    "review",
)


def write_lists(path: Path, survey: Survey, units: Units) -> None:
    """A list that does not apply to these results has no sheet."""
    results = survey.results
    tables = {"Crossings": _crossings(survey, units), "Signs": with_degrees(sign_list(results))}
    if results["inventory"]["school_bus_route"].notna().any():
        tables["School buses"] = with_degrees(bus_list(results))
    if "changes" in results.layers:
        tables["Changes"] = _changes(survey, units)
    if len(results["field_verdicts"]):
        tables["Field checks"] = _field_checks(survey)
    if "inventory" in results.layers:
        tables["Corrections"] = correction_list(results, units).drop(columns="confidence")
        tables["No verdict"] = _without_verdict(survey, units)
        tables["Findings"] = _findings(survey, units)
    tables["By vehicle"] = _by_vehicle(survey)
    sheets = {title: _worded(table, survey, units) for title, table in tables.items()}
    sheets["Crossings"] = pd.concat([sheets["Crossings"], _own_columns(survey)], axis="columns")
    if is_fra(results):
        sheets |= {f"Submit - {who}": table for who, table in fra_submissions(results).items()}
    write_workbook(path, sheets | {"Notes": pd.DataFrame({"Notes": _notes(survey, units)})})


def _ranked(survey: Survey) -> pd.DataFrame:
    crossings = survey.results.crossings.drop_duplicates("crossing_id").set_index("crossing_id")
    return crossings.loc[[crossing.id for crossing in survey.crossings]].reset_index()


def _crossings(survey: Survey, units: Units) -> pd.DataFrame:
    crossings = _ranked(survey)
    figures = ["verdict", "margin_m", "uncertainty_m", "needed_clearance_m"]
    table = with_entries(crossings[["crossing_id", *figures]], survey.results)
    table.insert(0, "rank", table.index + 1)
    table.loc[table["verdict"].isin([UNKNOWN]), figures[1:]] = None
    for name, verdict in {"grounded": DANGEROUS, "marginal": MARGINAL, "unknown": UNKNOWN}.items():
        table[f"vehicles_{name}"] = [
            ", ".join(each.vehicle or "" for each in c.outcomes.values() if each.verdict == verdict)
            for c in survey.crossings
        ]
    table["reason"] = [wording.explanation(c, c.deciding, units) for c in survey.crossings]
    rest = ["priority", "survey_date", "review", "road_width_m", "tracks", "geometry"]
    return table.join(with_degrees(crossings[rest])).assign(notes=_reviewers_notes(survey))


def _reviewers_notes(survey: Survey) -> list[str]:
    notes = ((row["note"] for row in crossing.rows("reviews")) for crossing in survey.crossings)
    return [" ".join(filter(None, each)) for each in notes]


def _own_columns(survey: Survey) -> pd.DataFrame:
    """What people added to `crossings`, under their own headings."""
    own = _ranked(survey).drop(columns=[*LAYERS["crossings"].fields, "geometry"])
    return own.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else c.astype("string"))


def _by_vehicle(survey: Survey) -> pd.DataFrame:
    rows = [
        (
            c.row["inventory_id"],
            c.row["road_name"],
            c.id,
            *map(vars(outcome).get, ("vehicle", "verdict", "margin_m", "uncertainty_m")),
        )
        for c in survey.crossings
        for outcome in c.outcomes.values()
    ]
    columns = [
        "inventory_id",
        "road_name",
        "crossing_id",
        "vehicle",
        "verdict",
        "margin_m",
        "uncertainty_m",
    ]
    return pd.DataFrame(rows, columns=columns)


def _changes(survey: Survey, units: Units) -> pd.DataFrame:
    changes = survey.layer("changes")
    changes = changes.assign(reason=[Reason.of(row).say(units) for row in records(changes)])
    changes = changes.sort_values(
        "status", key=lambda each: pd.Categorical(each, STATUSES), kind="stable"
    )
    columns = [
        "crossing_id",
        "status",
        "old_verdict",
        "verdict",
        "clearance_change_m",
        "uncertainty_m",
    ]
    columns += ["sank_m", "sight_change_m", "reason", "old_survey_date", "survey_date", "geometry"]
    return with_entries(with_degrees(changes[columns]), survey.results)


def _field_checks(survey: Survey) -> pd.DataFrame:
    return with_entries(
        survey.layer("field_verdicts").drop(columns=["set_aside", "check_id", "check_ids"]),
        survey.results,
    )


def _without_verdict(survey: Survey, units: Units) -> pd.DataFrame:
    listed = [(survey.entries.of(row), row) for row in survey.without_verdict]
    named = {row["inventory_id"] for _, row in listed if row.get("geometry") is None}
    unplaced = records(survey.layer("unplaced"))
    listed = [(None, row) for row in unplaced if row["inventory_id"] not in named] + listed
    said = [(entry or {}) | row | {"reason": Reason.of(row).say(units)} for entry, row in listed]
    return pd.DataFrame(said, columns=[*WHO_AND_WHERE, "status", "reason"])


def _findings(survey: Survey, units: Units) -> pd.DataFrame:
    findings = survey.layer("findings")
    rows = records(findings)
    entries = pd.DataFrame(
        [survey.entries.of(row) or row for row in rows], findings.index, WHO_AND_WHERE
    )
    said = findings.assign(finding=[finding_reason(row).say(units) for row in rows])
    return entries.join(with_degrees(said[["crossing_id", "kind", "finding", "geometry"]]))


def _worded(table: pd.DataFrame, survey: Survey, units: Units) -> pd.DataFrame:
    """Headings and codes in plain words, and lengths as numbers in the unit that heads them."""
    columns = {}
    for name, column in table.items():
        heading = _HEADINGS.get(name) or wording.plain(name.removesuffix("_m"))
        if name.endswith("_m"):
            symbol, size_m = units.medium if name in _ALONG_THE_GROUND else units.small
            heading, column = f"{heading} ({symbol})", (column.astype(float) / size_m).round(1)
        elif name.endswith(("latitude", "longitude")):
            column = column.round(DEGREE_DECIMALS)
        elif name in _CODED:
            column = column.astype(object).map(wording.plain, na_action="ignore")
        elif name.startswith("vehicle"):
            column = column.map(lambda names: agency.titles(names, survey), na_action="ignore")
        columns[heading] = column
    return pd.DataFrame(columns)


def _notes(survey: Survey, units: Units) -> list[str]:
    missed = units.distance(survey.track(surveyed=False).length.sum())
    return [
        wording.verdicts_for(survey, survey.deciding_vehicle, units),
        "Margin: what a vehicle has to spare at its worst part; negative when it grounds. "
        "Bound: the 95% bound on its error.",
        f"Track not surveyed: {missed}. Crossings there are in no list but No verdict.",
        f"Signs: {agency.sign_note(survey)}",
        f"School buses: {agency.BUS_NOTE}",
        *filter(None, [agency.agreement_sentence(survey, units)]),
        *(f"Submit: {note}" for note in FRA_NOTES if is_fra(survey.results)),
        f"Made by gradecross {__version__}.",
    ]
