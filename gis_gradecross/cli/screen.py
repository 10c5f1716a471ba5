"""`gradecross screen`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from gis_gradecross.cli import options
from gis_gradecross.cli.app import app, grouped
from gis_gradecross.cli.inspect import EXIT_SOME_UNREADABLE, conclude
from gis_gradecross.cli.progress import showing_progress


@app.command()
@grouped(shared=options.inspection, batch=options.batch)
def screen(
    scans: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SCAN]...",
            help="As for `inspect`. [default: USGS lidar, and the national rail network]",
            show_default=False,
        ),
    ] = None,
    *,
    out: options.Out,
    state: Annotated[
        str | None,
        Option(metavar="XX", help="Its crossings in FRA's inventory, or in --inventory."),
    ] = None,
    county: Annotated[str | None, Option(metavar="NAME", help="Only those of this county.")] = None,
    crossing: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this one. May be repeated.")
    ] = None,
    extent: Annotated[
        str | None, Option(metavar="W,S,E,N", help="Only those within this box, in degrees.")
    ] = None,
    at: Annotated[
        list[str] | None, Option(metavar="LAT,LON", help="A place, listed or not. May be repeated.")
    ] = None,
    track: Annotated[
        Path | None,
        Option(metavar="FILE", help="Rail centrelines. [default: found near each crossing]"),
    ] = None,
    shared: dict[str, Any],
    batch: dict[str, Any],
) -> None:
    """Give one answer for every listed crossing, reading only the ground around each."""
    from gis_gradecross.commands.screen import screen
    from gis_gradecross.services.client import ServiceError

    try:
        with showing_progress() as progress:
            results = screen(
                scans or (),
                out=out,
                state=state,
                county=county,
                crossings=crossing or (),
                extent=extent,
                at=at or (),
                track=track,
                progress=progress,
                **shared,
                **batch,
            )
    except ServiceError as error:  # Without the list, there is no row to mark as failed.
        typer.echo(f"Error: {error} Nothing was screened. Run the same command again.", err=True)
        raise typer.Exit(EXIT_SOME_UNREADABLE) from None
    conclude(results, out)
