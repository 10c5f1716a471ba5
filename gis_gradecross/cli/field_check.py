"""`gradecross field-check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from gis_gradecross.cli import options
from gis_gradecross.cli.app import app
from gis_gradecross.core.units import parse_length_m


@app.command()
def field_check(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of results.")],
    crossing: Annotated[str, Argument(help="Its crossing_id, or its id in the database.")],
    levels: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="Stations and elevations, or a point file (PNEZD)."),
    ] = None,
    withdraw: Annotated[
        bool, Option("--withdraw", help="Give the crossing the lidar's verdict back.")
    ] = False,
    unit: Annotated[
        str | None,
        Option(
            metavar="m|ft|us-ft", help="Of a profile that states none, or of points' elevations."
        ),
    ] = None,
    crs: Annotated[
        str | None,
        Option(
            "--crs", metavar="CRS", help="Of a point file. [default: the one that fits the road]"
        ),
    ] = None,
    track_station: Annotated[
        str | None, Option(metavar="STATION", help="Of the middle of the tracks, if not 0.")
    ] = None,
    uncertainty: Annotated[str, Option(metavar="LEN", help="Of the levels.")] = "1cm",
    date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="When they were taken. [default: today]")
    ] = None,
    reviewer: Annotated[str | None, Option(metavar="NAME", help="[default: your login]")] = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="Kept with the levels.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Attach a crew's levels to a crossing. Their verdict outranks the lidar's."""
    from gis_gradecross.commands.field_check import crossing_named, field_check
    from gis_gradecross.core.measures import UNITS
    from gis_gradecross.reporting.agency import agreement_sentence
    from gis_gradecross.reporting.ranking import Survey

    results = field_check(
        folder,
        crossing,
        levels,
        withdraw=withdraw,
        unit=unit,
        crs=crs,
        track_station=track_station,
        uncertainty_m=parse_length_m(uncertainty),
        levelled_on=date,
        reviewer=reviewer,
        note=note,
        overwrite=overwrite,
    )
    own = results.crossings.set_index("crossing_id").loc[crossing_named(results, crossing)]
    echo(f"{own['verdict'].capitalize()}. {own['reason']}")
    if agreement := agreement_sentence(Survey(results), UNITS["metric"]):
        echo(agreement.replace("\N{NO-BREAK SPACE}", " ").replace("\N{MINUS SIGN}", "-"))
    if not withdraw:
        echo(f"Open {folder / 'report.html'} for the levels drawn over the lidar's profile.")
