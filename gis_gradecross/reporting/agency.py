"""The report's lists for an agency to act on: signs, bus routes and field checks."""

import numpy as np

from gis_gradecross.core.measures import MISSING, Units
from gis_gradecross.core.verdicts import CLEAR, DANGEROUS, UNKNOWN
from gis_gradecross.inventory.signs import bus_list, sign_list
from gis_gradecross.reporting import wording
from gis_gradecross.reporting.database import entry_label
from gis_gradecross.reporting.document import Cell, Table, first_rows
from gis_gradecross.reporting.ranking import Survey
from gis_gradecross.results.tables import records

BUS_NOTE = "Crossings that the database puts on a school-bus route, and that are not clear for one."

_NEEDS = {
    "needed": Cell("Needed", tone=DANGEROUS),
    "may_be_needed": Cell("May be needed", tone="marginal"),
    "unknown": Cell("Not known", tone=UNKNOWN),
    "not_needed": Cell("No vehicle needs it", tone=CLEAR),
}


def signs(survey: Survey, units: Units) -> Table:
    """Where a low-clearance sign is needed or may be, and the signs that no vehicle needs."""
    labels = {crossing.id: crossing.label for crossing in survey.crossings}
    rows: list[tuple[str | Cell, ...]] = [
        (
            Cell(labels[row["crossing_id"]], link=row["crossing_id"]),
            wording.plain(row["access"]) or MISSING,
            _NEEDS[row["need"]],
            wording.plain(row["sign"]),
            # Counted: naming a few would make the rest seem safe.
            *(
                str(len(row[f"vehicles_{kind}"].split(", ")) if row[f"vehicles_{kind}"] else 0)
                for kind in ("grounded", "marginal")
            ),
            units.height(row["least_margin_m"], signed=True),
        )
        for row in records(sign_list(survey.results))
    ]
    columns = (
        "Crossing",
        "Access",
        "Sign",
        "In the database",
        "Vehicles that ground",
        "Too close to call",
        "Least margin",
    )
    title = "Low-clearance signs" + " (W10-5)" * (survey.country == "US")
    return first_rows(Table(title, rows, columns, "llllrrr", sign_note(survey)), "the workbook")


def sign_note(survey: Survey) -> str:
    sign = "sign W10-5" if survey.country == "US" else "a low-clearance sign"
    return (
        f"A crossing needs {sign} where any vehicle that was checked would ground, and may where "
        "one is too close to call. Not recorded: the database does not say if one stands there."
    )


def school_buses(survey: Survey, units: Units) -> Table:
    rows = [
        (
            Cell(entry_label(row), link=row["crossing_id"]),
            wording.number(row["school_buses"], "{:,}"),
            Cell(wording.plain(row["verdict"]), tone=row["verdict"]),
            units.margin(row["margin_m"], row["uncertainty_m"]),
        )
        for row in records(bus_list(survey.results))
    ]
    columns = ("Crossing", "Buses a day", "For a school bus", "Margin")
    return first_rows(
        Table("School-bus routes", rows, columns, "lrlr", BUS_NOTE), "school_buses.csv"
    )


def field_agreement(survey: Survey, units: Units) -> Table:
    """How the lidar fared against each crew's levels."""
    rows: list[tuple[str | Cell, ...]] = [
        (
            Cell(crossing.label, link=crossing.id),
            *(
                Cell(wording.plain(row[name]), tone=row[name])
                for name in ("field_verdict", "lidar_verdict")
            ),
            units.height(row["field_needed_m"]),
            units.margin(row["difference_m"], row["uncertainty_m"]),
            units.height(row["height_rms_m"]),
        )
        for crossing in survey.crossings
        for row in crossing.rows("field_verdicts")
    ]
    columns = ("Crossing", "Field", "Lidar", "Needed, field", "Lidar less field", "Heights, RMS")
    table = Table("Field checks", rows, columns, "lllrrr", agreement_sentence(survey, units))
    return first_rows(table, "the workbook")


def agreement_sentence(survey: Survey, units: Units) -> str:
    """All the field checks summed up: the accuracy of this survey on real roads."""
    rows = records(survey.layer("field_verdicts"))
    judged = [row for row in rows if UNKNOWN not in (row["field_verdict"], row["lidar_verdict"])]
    pairs = [(row["field_verdict"], row["lidar_verdict"]) for row in judged]
    sentences = []
    if pairs:
        sentences.append(
            f"Field and lidar gave the same verdict at {sum(a == b for a, b in pairs):,} of "
            f"{wording.counted(len(pairs), 'crossing')}; the lidar called "
            f"{pairs.count((DANGEROUS, CLEAR)):,} clear that the levels show to be dangerous."
        )
    if both := [row for row in rows if row["difference_m"] is not None]:
        apart_m, bound_m = np.array([(row["difference_m"], row["uncertainty_m"]) for row in both]).T
        sentences.append(
            "Along the levelled lines, the lidar's needed clearance less the field's is "
            f"{units.height(apart_m.mean(), signed=True)} on average, with a root mean square of "
            f"{units.height(np.sqrt(np.mean(apart_m**2)))}, and is within the ± bound at "
            f"{(np.abs(apart_m) <= bound_m).sum():,} of {len(both):,}."
        )
    return " ".join(sentences)


def titles(names: str, survey: Survey) -> str:
    """The titles of vehicles whose names are separated by commas."""
    return "; ".join(survey.vehicle_title(name) for name in names.split(", ") if name)
