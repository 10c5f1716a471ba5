"""`gradecross route`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from gis_gradecross.cli import options
from gis_gradecross.cli.app import app, grouped


@app.command()
@grouped(vehicles=options.vehicles)
def route(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    line: Annotated[
        Path, Argument(metavar="ROUTE", help="A line in driving order: GPX, KML, GeoJSON, ...")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    sheet: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a sheet for the driver.")
    ] = None,
    units: options.Units = None,
    *,
    vehicles: dict[str, Any],
) -> None:
    """Tell whether a vehicle can take a route. The default is the vehicle of the results."""
    from gis_gradecross.commands.route import route
    from gis_gradecross.core.settings import load_settings

    is_own = any(value for name, value in vehicles.items() if name not in ("vehicle", "gauge"))
    chosen = {"settings": load_settings(**vehicles)} if is_own else {"vehicle": vehicles["vehicle"]}
    result = asdict(route(folder, line, sheet=sheet, units=units, **chosen))
    if as_json:
        echo(json.dumps(result, indent=1))
    else:
        from gis_gradecross.reporting.route import route_text

        echo(route_text(result, units))
