"""The sheet of one crossing. To add a section, write a function and list it in `build_sheet`."""

from gis_gradecross.core.catalogue import Rule
from gis_gradecross.core.measures import MISSING, Units
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Row
from gis_gradecross.core.verdicts import worst_first
from gis_gradecross.inventory.findings import finding_reason
from gis_gradecross.inventory.priority import ASSUMED
from gis_gradecross.reporting import sight as surroundings
from gis_gradecross.reporting import wording
from gis_gradecross.reporting.appendix import provenance
from gis_gradecross.reporting.database import entry_label, entry_status
from gis_gradecross.reporting.document import Block, Cell, Figure, Sheet, Table
from gis_gradecross.reporting.field import field_profile, field_table
from gis_gradecross.reporting.plan import draw_plan
from gis_gradecross.reporting.ranking import RankedCrossing
from gis_gradecross.reporting.relief import Picture, Pictures
from gis_gradecross.reporting.side_view import NARROW_PX, WIDE_PX, draw_side_views
from gis_gradecross.reporting.theme import layer_swatch
from gis_gradecross.reporting.triangles import triangles_figure

_SHIPPED_RULES = {rule.name: rule for rule in Settings.rules}
PROFILE_NOTE = (
    "Heights are exaggerated. Stations run from the middle of the tracks, and dotted lines mark "
    "the outer rails. Of the vehicle, only the underside and the axles are to scale."
)
RULE_TONES = {"fail": "dangerous", "pass": "clear"}


def build_sheet(
    crossing: RankedCrossing, pictures: Pictures, units: Units, *, all_rules: bool
) -> Sheet:
    row, survey, deciding = crossing.row, crossing.survey, crossing.deciding
    subtitle = [
        row["inventory_id"] and f"Database id {row['inventory_id']}",
        f"Rank {crossing.rank:,} of {len(survey.crossings):,}",
        crossing.id,
        "{:.6f}, {:.6f}".format(*crossing.latitude_longitude),
        wording.survey_date(crossing),
    ]
    return Sheet(
        id=crossing.id,
        rank=crossing.rank,
        title=crossing.name,
        subtitle=" · ".join(filter(None, subtitle)),
        verdict=crossing.verdict,
        headline=wording.headline(crossing, deciding),
        explanation=[
            wording.explanation(crossing, deciding, units),
            *wording.vehicles_not_clear(crossing),
            *filter(None, [surroundings.change_sentence(crossing, units)]),
        ],
        top=_present(profile(crossing, units), field_profile(crossing, units)),
        left=_present(
            plan(crossing, *pictures, units),
            measurements(crossing, units),
            regrade(crossing, units),
            rules(crossing, units, all_rules),
            triangles_figure(crossing, units),
            data_quality(crossing, units),
        ),
        right=_present(
            field_table(crossing, units),
            vehicles(crossing, units),
            priority(crossing),
            *(surroundings.sight_table(crossing, case, units) for case in ("approach", "stopped")),
            surroundings.sight_basis(crossing, units),
            surroundings.asset_table(crossing, units),
            database(crossing, units),
        ),
        footnote=provenance(survey),
    )


def _present(*blocks: Block | None) -> list[Block]:
    return [block for block in blocks if block]


def profile(crossing: RankedCrossing, units: Units) -> Block:
    title, name = "The worst path, from the side", crossing.deciding.vehicle
    wide, narrow = (
        draw_side_views(crossing, [crossing.deciding], units, width_px)
        for width_px in (WIDE_PX, NARROW_PX)
    )
    if not wide:
        return Table(title, [], note="No profile was measured at this crossing.")
    key = [(layer_swatch("regrades"), "Suggested regrade")] if crossing.rows("regrades") else []
    return Figure(title, wide[name], key, PROFILE_NOTE, narrow[name])


def plan(
    crossing: RankedCrossing, relief: Picture | None, contact: Picture | None, units: Units
) -> Figure:
    key = [(layer_swatch("track", "true"), "Track")]
    for layer, value, label in (
        ("road_surfaces", "", "Road"),
        ("profiles", "true", "Worst path"),
        ("danger_lines", "", "Aground, axle to axle"),
        ("failure_points", "", "Where it touches"),
        ("obstructions", "", "Obstruction"),
        ("assets", "signal", "Mast"),
    ):
        if crossing.rows(layer):
            key.append((layer_swatch(layer, value), label))
    return Figure("Plan", draw_plan(crossing, relief, contact, units), key)


def measurements(crossing: RankedCrossing, units: Units) -> Table:
    row = crossing.row
    vehicle = wording.in_sentence(crossing.survey.vehicle_title(row["vehicle"]))
    storage = crossing.rows("storage")
    partial = crossing.verdict == "unknown" and row["needed_clearance_m"] is not None
    return Table(
        "Measurements",
        [
            ("Clearance needed, worst path", units.height(row["needed_clearance_m"])),
            ("Clearance needed, centreline", units.height(row["centreline_needed_m"])),
            ("Road width", units.length(row["road_width_m"])),
            ("Angle to the track", wording.number(row["angle_deg"], "{:.0f}°")),
            ("Tracks crossed", wording.number(row["tracks"], "{}")),
            *(
                (f"Room to wait, {each['approach']} side", units.length(each["storage_m"]))
                for each in storage
            ),
        ],
        note=f"Clearance needed is for the {vehicle}'s wheelbase."
        + " It is from too little data to rely on: the road may be worse." * partial
        + "".join(_standing_on_track(crossing, each) for each in storage),
    )


def _standing_on_track(crossing: RankedCrossing, storage: Row) -> str:
    names = filter(None, map(str.strip, (storage["vehicles_on_track"] or "").split(",")))
    titles = "; ".join(wording.in_sentence(crossing.survey.vehicle_title(name)) for name in names)
    return titles and f" On the track while waiting on the {storage['approach']} side: {titles}."


def vehicles(crossing: RankedCrossing, units: Units) -> Table | None:
    """Each vehicle by its worst part, worst first."""
    if not crossing.rows("clearances"):
        return None
    rows = [
        (
            crossing.survey.vehicle_title(each.vehicle),
            wording.plain((each.clearance or {}).get("part")),
            units.margin(each.margin_m, each.uncertainty_m),
            Cell(wording.plain(each.verdict), tone=each.verdict),
        )
        for each in sorted(crossing.outcomes.values(), key=lambda each: worst_first(vars(each)))
    ]
    note = "Margin: what it has to spare; negative when it grounds. ±: a 95% bound on the error."
    return Table("Vehicles", rows, ("Vehicle", "Part", "Margin", "Verdict"), "llrl", note)


def priority(crossing: RankedCrossing) -> Table:
    """Why the crossing has its rank."""
    terms = crossing.survey.priority_terms[crossing.id]

    def traffic(name: str) -> str:
        return f"{ASSUMED[name]:,.0f} (assumed)" if terms[name] is None else f"{terms[name]:,.0f}"

    causes = ["no verdict" if crossing.verdict == "unknown" else "the margin"]
    causes += ["a blocked view"] * bool(terms["hidden"]) + ["worse than before"] * bool(
        terms["worse"]
    )
    return Table(
        f"Why rank {crossing.rank:,}",
        [
            (f"Hazard, from {', '.join(causes)}", f"{100 * terms['hazard']:.0f} of 100"),
            ("Road vehicles a day", traffic("vehicles_per_day")),
            ("Trains a day", traffic("trains_per_day")),
            ("Protection", wording.plain(terms["protection"]) or "Signs only (assumed)"),
            ("Weight of that traffic, 0.5 to 1", f"{terms['weight']:.2f}"),
            ("Priority: hazard × weight", wording.number(crossing.row["priority"], "{:.1f}")),
        ],
    )


def rules(crossing: RankedCrossing, units: Units, all_rules: bool) -> Table | None:
    """A row for each rule of the crossing's country or of the user, a column for each approach."""
    stated = {
        rule["name"]: rule
        for rule in crossing.survey.results.meta.get("settings", {}).get("rules", ())
    }
    country, checks = crossing.survey.country_of(crossing.point), []
    for check in crossing.rows("rule_checks"):
        shipped = _SHIPPED_RULES.get(check["rule"])
        if not shipped or stated.get(shipped.name, vars(shipped))["source"] != shipped.source:
            checks.append(check)
        elif all_rules or shipped.country == country:
            checks.append(check | {"title": _rule_in_words(shipped, units)})
    if not checks:
        return None
    approaches = list(dict.fromkeys(check["approach"] for check in checks))
    cells: dict[str, dict[str, Cell]] = {}
    for check in checks:
        value, status = check["measured"], check["status"]
        amount = units.height(value) if check["unit"] == "m" else wording.number(value, "{:.1f}%")
        words = f"{wording.plain(status)}, {amount}" if status in RULE_TONES else "Unknown"
        by_approach = cells.setdefault(check["title"] or check["rule"], {})
        by_approach[check["approach"]] = Cell(words, tone=RULE_TONES.get(status, "unknown"))
    return Table(
        "Rules",
        [(rule, *(own.get(side, MISSING) for side in approaches)) for rule, own in cells.items()],
        ("Rule", *map(wording.plain, approaches)),
        "l" * (1 + len(approaches)),
        "A failed rule is not a hang-up, and a passed one does not exclude it.",
    )


def _rule_in_words(rule: Rule, units: Units) -> str:
    whose, start, end = rule.title.partition(":")[0], units.far(rule.start_m), units.far(rule.end_m)
    if rule.max_height_m is not None:
        return f"{whose}: within {units.height(rule.max_height_m)} of rail level at {end}"
    return f"{whose}: at most {rule.max_gradient_percent:g}% from {start} to {end} from the rail"


def regrade(crossing: RankedCrossing, units: Units) -> Table | None:
    if not (fills := crossing.rows("regrades")):
        return None
    vehicle = wording.in_sentence(crossing.survey.vehicle_title(crossing.row["vehicle"]))
    note = f"The least raising that clears the {vehicle}: an estimate, not a design."
    if any(fill["extrapolated"] for fill in fills):
        note += " *\N{NO-BREAK SPACE}Runs past the road that was scanned."
    rows = [
        (
            wording.plain(fill["approach"]) + " *" * bool(fill["extrapolated"]),
            " to ".join(units.far(fill["start_station_m"] + m) for m in (0, fill["length_m"])),
            units.height(fill["depth_m"]),
            units.volume(fill["volume_m3"]),
        )
        for fill in fills
    ]
    return Table("Suggested regrade", rows, ("Approach", "Stations", "Depth", "Fill"), "llrr", note)


def database(crossing: RankedCrossing, units: Units) -> Table | None:
    rows = [(entry_label(row), entry_status(row, units)) for row in crossing.rows("inventory")]
    note = " ".join(finding_reason(finding).say(units) for finding in crossing.rows("findings"))
    return Table("Crossing database", rows, align="ll", note=note) if rows or note else None


def data_quality(crossing: RankedCrossing, units: Units) -> Table:
    row = crossing.row
    return Table(
        "Data and review",
        [
            ("Ground points on the road", units.density(row["density_per_m2"])),
            (
                "Confidence that this is a crossing",
                wording.number(row["confidence"], "{:.0%}").replace("100%", "over 99%"),
            ),
            *[("Survey", row["survey_name"])] * bool(row["survey_name"]),
            ("Review", wording.plain(row["review"]) or "Not reviewed"),
            *(("Reviewer's note", note) for note in _notes(crossing)),
        ],
    )


def _notes(crossing: RankedCrossing) -> list[str]:
    return [
        f"Entry {review['inventory_id']}: " * bool(review["inventory_id"]) + review["note"]
        for review in crossing.rows("reviews")
        if review["note"]
    ]
