"""`gradecross reconcile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gis_gradecross.cli import inventory as database
from gis_gradecross.cli.app import app

if TYPE_CHECKING:
    from gis_gradecross.store.results import Results


@app.command()
def reconcile(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of inspect.")],
    inventory: Annotated[
        Path, typer.Option(metavar="FILE", help="The crossing database to check and correct.")
    ],
    id_column: database.IdColumn = None,
    x_column: database.XColumn = None,
    y_column: database.YColumn = None,
    inventory_crs: database.InventoryCrs = None,
    inventory_layer: database.InventoryLayer = None,
    match_distance: database.MatchDistance = None,
) -> None:
    """Match existing results with a crossing database, without reading the scans again."""
    from gis_gradecross import inventories

    options = database.inventory_options(
        id_column, x_column, y_column, inventory_crs, inventory_layer, match_distance
    )
    print_matches(inventories.reconcile(folder, inventory=inventory, options=options), folder)


def print_matches(results: "Results", folder: Path) -> None:
    """Print what became of the database's rows, if there was a database, and what to open."""
    from gis_gradecross.inventory.corrected import corrected_name
    from gis_gradecross.inventory.database import CORRECTIONS_CSV, FINDINGS_CSV
    from gis_gradecross.inventory.findings import TITLES

    if "inventory" not in results.layers:
        return
    summary = results.meta["inventory"]
    counts = {
        **results["inventory"]["status"].str.replace("_", " ").value_counts().to_dict(),
        "far from the survey": summary["far_from_survey"],
        "without a position": summary["without_position"],
    }
    parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    typer.echo(f"Database rows: {parts or 'none'}.")
    for kind, count in results["findings"]["kind"].value_counts(sort=False).items():
        typer.echo(f"{count:6,} {TITLES[kind]}")
    files = {
        CORRECTIONS_CSV: "the positions to change",
        corrected_name(Path(results.meta["inputs"]["inventory"])): "the database with them changed",
        FINDINGS_CSV: "the other findings",
    }
    for name, what in files.items():
        if (folder / name).exists():
            typer.echo(f"Open {folder / name} for {what}.")
