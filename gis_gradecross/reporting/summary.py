"""The opening pages of the report. To add a section, list it in `build_summary`."""

from collections import Counter, defaultdict

from gis_gradecross.core.measures import MISSING, Units
from gis_gradecross.core.verdicts import NOT_CLEAR, worst_first
from gis_gradecross.inventory.priority import ASSUMED
from gis_gradecross.reporting import agency, appendix, coverage, database, wording
from gis_gradecross.reporting import sight as surroundings
from gis_gradecross.reporting.document import Block, Cell, Figure, Summary, Table, with_content
from gis_gradecross.reporting.overview import draw_overview, no_verdict_swatch
from gis_gradecross.reporting.ranking import RankedCrossing, Survey
from gis_gradecross.reporting.side_view import NARROW_PX, WIDE_PX
from gis_gradecross.reporting.theme import layer_swatch
from gis_gradecross.store.styles import layer_style


def build_summary(
    survey: Survey, crossings: list[RankedCrossing], units: Units, *, first: bool
) -> Summary:
    """For the part of the report that has the sheets of `crossings`. Totals are in the first."""
    verdicts = Counter(crossing.verdict for crossing in survey.crossings)
    counts = [(v, f"{verdicts[v]:,}", words) for v, words in wording.VERDICT_MEANINGS.items()]
    ranked, vehicles = ranked_table(crossings, units), vehicle_table(survey, crossings)
    blocks: list[Block | None] = [ranked, vehicles]
    pairs = []
    if first:
        pairs = [coverage.coverage(survey, units), database.statuses(survey)]
        blocks = [
            overview(survey, units),
            surroundings.changes_table(survey, units),
            ranked,
            database.without_verdict(survey, units),
            vehicles,
            agency.signs(survey, units),
            agency.school_buses(survey, units),
            agency.field_agreement(survey, units),
            database.corrections(survey, units),
            database.findings(survey, units),
        ]
    return Summary(
        title="Railway crossing hang-up report",
        subtitle=coverage.extent(survey, units),
        lead=wording.verdicts_for(survey, survey.deciding_vehicle, units),
        alerts=coverage.alerts(survey, units),
        counts=counts if first else [],
        totals=with_content(pairs),
        blocks=with_content(blocks),
        by_vehicle=[crossings_for(name, crossings, units) for name in survey.vehicles if crossings],
        appendix=with_content(
            [
                appendix.inputs(survey, units),
                appendix.settings(survey),
                appendix.vehicle_dimensions(survey, units),
            ]
        ),
    )


def overview(survey: Survey, units: Units) -> Figure | None:
    wide, narrow = (draw_overview(survey, units, width_px) for width_px in (WIDE_PX, NARROW_PX))
    if wide is None or narrow is None:
        return None
    key = [(layer_swatch("track", v), s.label) for v, s in layer_style("track").symbols.items()]
    key += [(no_verdict_swatch(), "Listed, with no verdict")] * bool(survey.without_verdict)
    return Figure("The line, with crossings numbered by priority", wide, key, narrow=narrow)


def ranked_table(crossings: list[RankedCrossing], units: Units) -> Table:
    sighted = any(surroundings.sight_cell(crossing) != MISSING for crossing in crossings)
    rows: list[tuple[str | Cell, ...]] = [
        (
            str(crossing.rank),
            Cell(crossing.label, link=crossing.id),
            Cell(wording.plain(crossing.verdict), tone=crossing.verdict),
            units.margin(crossing.deciding.margin_m, crossing.deciding.uncertainty_m),
            *[surroundings.sight_cell(crossing)] * sighted,
            _traffic(crossing),
            wording.number(crossing.row["priority"], "{:.1f}"),
        )
        for crossing in crossings
    ]
    return Table(
        "Crossings by priority",
        rows,
        (
            "Rank",
            "Crossing",
            "Verdict",
            "Margin",
            *["Sight lines"] * sighted,
            "Vehicles / trains",
            "Priority",
        ),
        "rllrrr" + "r" * sighted,
        "Margin: what the vehicle has to spare at its worst part; negative when it grounds. "
        "±: a 95% bound on the error. Priority, from 0 to 100, is the hazard of grounding and "
        "of blocked views, weighted by the vehicles and trains a day and by gates or lights. So a "
        "busy crossing can rank above a deeper one, and one with no verdict ranks as if the "
        "vehicle just touched. *\N{NO-BREAK SPACE}Assumed, as the database does not say.",
    )


def _traffic(crossing: RankedCrossing) -> str:
    terms = crossing.survey.priority_terms[crossing.id]
    figures = (f"{ASSUMED[n]:,.0f}*" if terms[n] is None else f"{terms[n]:,.0f}" for n in ASSUMED)
    return " / ".join(figures)


def vehicle_table(survey: Survey, crossings: list[RankedCrossing]) -> Table:
    """How many crossings have each verdict, for each vehicle."""
    rows: list[list[str | Cell]] = []
    for name in survey.vehicles if crossings else ():
        counts = Counter(crossing.outcomes[name].verdict for crossing in crossings)
        title = Cell(survey.vehicle_title(name), link=_anchor(name))
        rows.append([title, *(f"{counts[verdict]:,}" for verdict in wording.VERDICT_MEANINGS)])
    note = "A vehicle's name leads to its crossings."
    if len(crossings) < len(survey.crossings):
        note += " These are only the crossings of this part; the map lists them all."
    columns = ("Vehicle", *NOT_CLEAR.values(), "Clear")
    return Table("Crossings by vehicle", rows, columns, "lrrrr", note)


def crossings_for(vehicle: str, crossings: list[RankedCrossing], units: Units) -> Table:
    """Every crossing at which a vehicle is not sure to clear, worst first."""
    places = defaultdict(list)
    for crossing in sorted(crossings, key=lambda each: worst_first(vars(each.outcomes[vehicle]))):
        outcome = crossing.outcomes[vehicle]
        margin = f" ({units.margin(outcome.margin_m, outcome.uncertainty_m)})"
        places[outcome.verdict].append(
            Cell(crossing.label + margin * (outcome.margin_m is not None), link=crossing.id)
        )
    rows: list[tuple[Cell, list[Cell]]] = [
        (Cell(words, tone=v), places[v]) for v, words in NOT_CLEAR.items() if places[v]
    ]
    note = f"Clear at {wording.counted(len(places['clear']), 'crossing')}."
    return Table(crossings[0].survey.vehicle_title(vehicle), rows, (), "ll", note, _anchor(vehicle))


def _anchor(vehicle: str) -> str:
    return f"vehicle-{vehicle}"
