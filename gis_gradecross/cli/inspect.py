"""`gradecross inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gis_gradecross.cli import inventory as database
from gis_gradecross.cli import options
from gis_gradecross.cli.app import app
from gis_gradecross.cli.progress import showing_progress
from gis_gradecross.cli.reconcile import print_matches
from gis_gradecross.cli.summary import print_summary

if TYPE_CHECKING:
    from gis_gradecross.store.results import Results

EXIT_SOME_UNREADABLE = 3


@app.command()
def inspect(
    scans: Annotated[
        list[str],
        typer.Argument(
            metavar="SCAN...",
            help="LAS, LAZ, COPC, GeoTIFF or VRT files, folders of them, or URLs of rasters; "
            "or Velodyne captures and folders of KITTI frames, with poses as --track.",
        ),
    ],
    out: options.Out,
    track: options.Track = None,
    roads: options.Roads = None,
    inventory: options.Inventory = None,
    crs: options.Crs = None,
    z_unit: options.ZUnit = None,
    survey_date: options.SurveyDate = None,
    vehicle: options.Vehicle = None,
    wheelbase: options.Wheelbase = None,
    clearance: options.Clearance = None,
    front_overhang: options.Overhang = None,
    front_clearance: options.EndClearance = None,
    rear_overhang: options.Overhang = None,
    rear_clearance: options.EndClearance = None,
    gauge: options.Gauge = None,
    surface: options.Surface = None,
    train_speed: options.TrainSpeed = None,
    road_speed: options.RoadSpeed = None,
    eye_height: options.EyeHeight = None,
    target_height: options.TargetHeight = None,
    truck_length: options.TruckLength = None,
    preset: options.Preset = None,
    model: options.Model = None,
    config: options.Config = None,
    id_column: database.IdColumn = None,
    x_column: database.XColumn = None,
    y_column: database.YColumn = None,
    inventory_crs: database.InventoryCrs = None,
    inventory_layer: database.InventoryLayer = None,
    match_distance: database.MatchDistance = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    keep_cache: Annotated[
        bool, typer.Option(help="Keep finished work hidden in DIR, for a quick next run.")
    ] = True,
) -> None:
    """Find the crossings in scans of a railway, and tell which vehicles would hang up."""
    from gis_gradecross import pipeline
    from gis_gradecross.settings import load_settings
    from gis_gradecross.sight.options import SightOptions

    settings = load_settings(
        config,
        preset=preset,
        vehicle=vehicle,
        wheelbase=wheelbase,
        clearance=clearance,
        front_overhang=front_overhang,
        front_clearance=front_clearance,
        rear_overhang=rear_overhang,
        rear_clearance=rear_clearance,
        gauge=gauge,
    )
    with showing_progress() as progress:
        results = pipeline.inspect(
            scans,
            out=out,
            track=track,
            roads=roads,
            inventory=inventory,
            inventory_options=database.inventory_options(
                id_column, x_column, y_column, inventory_crs, inventory_layer, match_distance
            ),
            surface=surface or (),
            sight=SightOptions.parse(
                train_speed, road_speed, eye_height, target_height, truck_length
            ),
            settings=settings,
            model=model,
            crs=crs,
            z_unit=z_unit,
            survey_date=survey_date,
            jobs=jobs,
            scheduler=scheduler,
            keep_cache=keep_cache,
            progress=progress,
        )
    conclude(results, out)


def conclude(results: "Results", out: Path) -> None:
    """Print the summary of a run, and exit with its status."""
    print_summary(results, out)
    print_matches(results, out)
    for message in results.meta["unreadable"]:
        typer.echo(f"Skipped: {message}", err=True)
    if results.meta["unreadable"]:
        raise typer.Exit(EXIT_SOME_UNREADABLE)
