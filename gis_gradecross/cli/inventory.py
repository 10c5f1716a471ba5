"""`gradecross inventory`, and the options of every command that reads a crossing database."""

import json
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gis_gradecross.cli.app import app
from gis_gradecross.inventory.options import DEFAULT_REACH_M, InventoryOptions
from gis_gradecross.units import parse_length_m

if TYPE_CHECKING:
    from gis_gradecross.inventory.checks import InventoryCheck

SHOWN_PER_KIND = 10

IdColumn = Annotated[str | None, Option(metavar="NAME", help="The database's column of ids.")]
XColumn = Annotated[
    str | None,
    Option("--x-column", "--lon-column", metavar="NAME", help="Its longitude or easting."),
]
YColumn = Annotated[
    str | None,
    Option("--y-column", "--lat-column", metavar="NAME", help="Its latitude or northing."),
]
InventoryCrs = Annotated[
    str | None, Option(metavar="CRS", help="Their CRS, unless WGS 84 or stated in the file.")
]
InventoryLayer = Annotated[str | None, Option(metavar="NAME", help="Its layer, if it has several.")]
MatchDistance = Annotated[
    str | None,
    Option(metavar="LEN", help="How far a row may lie from its crossing. [default: 250m]"),
]


def inventory_options(
    id_column: str | None,
    x_column: str | None,
    y_column: str | None,
    crs: str | None,
    layer: str | None,
    match_distance: str | None = None,
) -> InventoryOptions:
    """The options above as one object."""
    reach_m = parse_length_m(match_distance) if match_distance else DEFAULT_REACH_M
    return InventoryOptions(
        id_column=id_column,
        x_column=x_column,
        y_column=y_column,
        crs=crs,
        layer=layer,
        reach_m=reach_m,
    )


@app.command()
def inventory(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="CSV, a spreadsheet, a GIS layer or an OSM extract."),
    ],
    as_json: Annotated[bool, Option("--json", help="Print every problem, as JSON.")] = False,
    id_column: IdColumn = None,
    x_column: XColumn = None,
    y_column: YColumn = None,
    inventory_crs: Annotated[
        str | None,
        Option(
            "--inventory-crs", "--crs", metavar="CRS", help="Their CRS, unless WGS 84 or stated."
        ),
    ] = None,
    inventory_layer: InventoryLayer = None,
) -> None:
    """Read a crossing database and list what is wrong with it."""
    from gis_gradecross.inventories import check_inventory

    options = inventory_options(id_column, x_column, y_column, inventory_crs, inventory_layer)
    checked = check_inventory(file, options=options)
    if as_json:
        typer.echo(json.dumps(checked, default=vars))
    else:
        _print_check(checked)


def _print_check(checked: "InventoryCheck") -> None:
    typer.echo(
        f"Rows ({checked.dialect} columns): {checked.rows:,}, with {checked.located:,} located, "
        f"{checked.closed:,} closed, {checked.grade_separated:,} grade-separated, "
        f"{checked.pedestrian:,} for pedestrians."
    )
    by_kind = defaultdict(list)
    for problem in checked.problems:
        by_kind[problem.kind].append(problem)
    for kind, problems in by_kind.items():
        typer.echo(f"\n{kind.replace('_', ' ').capitalize()}: {len(problems):,}")
        for problem in problems[:SHOWN_PER_KIND]:
            names = dict.fromkeys([f"row {problem.row}", problem.inventory_id or ""])
            typer.echo(f"  {', '.join(names) + ': ' if problem.row else ''}{problem.message}")
        if len(problems) > SHOWN_PER_KIND:
            typer.echo(f"  ... and {len(problems) - SHOWN_PER_KIND:,} more; --json lists them all.")
    if not by_kind:
        typer.echo("No problem was found.")
