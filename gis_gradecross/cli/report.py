"""`gradecross report`."""

from pathlib import Path
from typing import Annotated

import typer

from gis_gradecross.cli import options
from gis_gradecross.cli.app import app


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of inspect.")],
    pdf: Annotated[bool, typer.Option("--pdf", help="Also write report.pdf.")] = False,
    units: options.Units = None,
    all_rules: Annotated[
        bool, typer.Option("--all-rules", help="Also show other countries' rules.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Rebuild the web map, the report and the lists, so that they agree with the reviews."""
    from gis_gradecross.commands.report import report

    for page in report(folder, pdf=pdf, units=units, all_rules=all_rules, overwrite=overwrite):
        typer.echo(page)
