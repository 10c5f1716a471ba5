"""`gradecross compare`."""

from pathlib import Path
from typing import Annotated

import typer

from gis_gradecross.cli import options
from gis_gradecross.cli.app import app

MAX_ROWS = 20


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD_DIR", help="The earlier survey's results.")],
    new: Annotated[Path, typer.Argument(metavar="NEW_DIR", help="The later survey's results.")],
    out: options.Out,
    overwrite: options.Overwrite = False,
) -> None:
    """Tell what changed between two surveys: clearance, verdict, sight distance and devices."""
    from gis_gradecross.change.judgement import STATUSES
    from gis_gradecross.commands.compare import compare

    changes = compare(old, new, out=out, overwrite=overwrite)["changes"]
    counts = changes["status"].value_counts()
    found = [
        f"{counts[status]} {status.replace('_', ' ')}" for status in STATUSES if status in counts
    ]
    typer.echo(f"Crossings: {', '.join(found) or 'none in either survey'}.")
    changed = changes[changes["status"].isin(STATUSES[:4])]
    changed = changed.sort_values("status", key=lambda s: s.map(STATUSES.index), kind="stable")
    for row in changed.head(MAX_ROWS).itertuples():
        typer.echo(f"{row.crossing_id}  {row.status:7}  {row.reason}")
    if len(changed) > MAX_ROWS:
        typer.echo(f"... and {len(changed) - MAX_ROWS} more in the layer `changes`.")
    if changes["datum_m"].notna().any():
        typer.echo(f"A datum difference of {changes['datum_m'].median():+.2f} m was removed.")
    typer.echo(f"Open {out / 'map.html'} for the map.\nOpen {out / 'report.html'} for the report.")
