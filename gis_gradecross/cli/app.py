"""The Typer application that the commands register with."""

from typing import Annotated

import typer

from gis_gradecross import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gradecross {__version__}")
        raise typer.Exit


@app.callback()
def gradecross(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find railway crossings in lidar and tell which vehicles would hang up on them."""
