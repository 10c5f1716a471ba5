"""`gradecross stream`."""

import json
import os
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gis_gradecross.cli import inventory as database
from gis_gradecross.cli import options
from gis_gradecross.cli.app import app
from gis_gradecross.cli.inspect import conclude


@app.command()
def stream(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A Velodyne capture (.pcap), udp://HOST:PORT (udp:2368 is loopback), a folder of "
            "KITTI frames, or a LAS or LAZ file in order of time.",
        ),
    ],
    out: options.Out,
    track: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="Poses: SBET, or CSV with time,x,y,z,roll,pitch,heading. It may still be growing.",
        ),
    ],
    config: options.Config = None,
    wait: Annotated[
        float, typer.Option(metavar="S", min=0, help="Wait this long for poses that are late.")
    ] = 10,
    silence: Annotated[
        float | None,
        typer.Option(metavar="S", min=0.1, help="End a live run after this long with no packet."),
    ] = None,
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
    train_speed: options.TrainSpeed = None,
    road_speed: options.RoadSpeed = None,
    eye_height: options.EyeHeight = None,
    target_height: options.TargetHeight = None,
    truck_length: options.TruckLength = None,
    preset: options.Preset = None,
    model: options.Model = None,
    id_column: database.IdColumn = None,
    x_column: database.XColumn = None,
    y_column: database.YColumn = None,
    inventory_crs: database.InventoryCrs = None,
    inventory_layer: database.InventoryLayer = None,
    match_distance: database.MatchDistance = None,
) -> None:
    """Inspect while the vehicle moves: one JSON line for each crossing. Ctrl-C ends the run."""
    from gis_gradecross import streaming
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
    results = streaming.stream(
        source,
        out=out,
        track=track,
        on_crossing=_print_line,
        roads=roads,
        inventory=inventory,
        inventory_options=database.inventory_options(
            id_column, x_column, y_column, inventory_crs, inventory_layer, match_distance
        ),
        sight=SightOptions.parse(train_speed, road_speed, eye_height, target_height, truck_length),
        settings=settings,
        model=model,
        crs=crs,
        z_unit=z_unit,
        survey_date=survey_date,
        wait_s=wait,
        silence_s=silence,
        on_status=partial(typer.echo, err=True),
    )
    with redirect_stdout(sys.stderr):
        conclude(results, out)


def _print_line(crossing: dict[str, Any]) -> None:
    try:
        print(json.dumps(crossing), flush=True)
    except BrokenPipeError:  # The survey goes on without its reader.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
