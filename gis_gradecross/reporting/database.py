"""What the pages say of the crossing database: its entries, and what is wrong with them."""

from collections import Counter

from gis_gradecross.core.measures import MISSING, Units
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Row
from gis_gradecross.inventory.findings import finding_reason
from gis_gradecross.reporting import wording
from gis_gradecross.reporting.document import Cell, Table, first_rows
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.results.tables import records

STATUSES = {
    "confirmed": "Confirmed where listed",
    "moved": "Misplaced",
    "not_found": "No crossing found there",
    "ambiguous": "Needs a person to confirm its place",
    "not_surveyed": "Not surveyed",
    "excluded": "Closed, separated or for pedestrians",
}


def entry_label(row: Row) -> str:
    """Its id and its road's name."""
    return " ".join(filter(None, (row["inventory_id"], row["road_name"])))


def entry_status(row: Row, units: Units) -> str:
    offset = (
        f" by {units.far(row['offset_m'])}" if row["status"] == "moved" and row["offset_m"] else ""
    )
    return STATUSES.get(row["status"], wording.plain(row["status"])) + offset


def without_verdict(survey: Survey, units: Units) -> Table:
    rows = [
        (row["inventory_id"], row["road_name"] or MISSING, Reason.of(row).say(units))
        for row in survey.without_verdict
    ]
    columns, note = ("Database id", "Road", "Why"), "Any of these may be dangerous."
    return first_rows(
        Table("Listed crossings with no verdict", rows, columns, "lll", note), "the map"
    )


def statuses(survey: Survey) -> Table:
    rows = []
    if "inventory" in survey.results.layers:
        counts = Counter(survey.layer("inventory")["status"].dropna())
        rows = [
            (words, f"{counts[status]:,}") for status, words in STATUSES.items() if counts[status]
        ]
        unlisted = (survey.layer("findings")["kind"] == "unlisted").sum()
        rows.append(("Found, but not in the database", f"{unlisted:,}"))
    note = ""
    if read := survey.results.meta.get("inventory"):
        note = (
            f"Entries in all: {read['rows']:,}. Far from this survey: {read['far_from_survey']:,}. "
            f"With no position: {read['without_position']:,}."
        )
    return Table("Crossing database", rows, note=note)


def corrections(survey: Survey, units: Units) -> Table:
    rows = []
    for row in sorted(
        records(survey.layer("corrections")), key=lambda row: -(row["offset_m"] or 0)
    ):
        longitude, latitude = survey.to_wgs84.transform(*row["geometry"].coords[-1][:2])
        rows.append(
            (
                Cell(entry_label(row), link=row["crossing_id"]),
                f"{latitude:.7f}, {longitude:.7f}",
                units.far(row["offset_m"]),
                wording.plain(row["status"]),
            )
        )
    columns = ("Entry", "Measured position", "Listed off by", "Correction")
    note = "A proposed correction is not made until a person accepts it."
    return first_rows(Table("Positions to correct", rows, columns, "llrl", note), "corrections.csv")


def findings(survey: Survey, units: Units) -> Table:
    labels = {crossing.id: crossing.label for crossing in survey.crossings}
    rows = [
        (
            Cell(
                entry_label(entry) if entry else labels.get(row["crossing_id"], MISSING),
                link=row["crossing_id"],
            ),
            finding_reason(row).say(units),
        )
        for row in records(survey.layer("findings"))
        if row["kind"] != "no_low_clearance_sign"  # The table of signs has those.
        for entry in [survey.entries.of(row)]
    ]
    return first_rows(
        Table("Other database findings", rows, ("Entry or crossing", "Finding"), "ll"),
        "findings.csv",
    )
