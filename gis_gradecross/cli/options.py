"""Options that several commands share. A function here is a group of them, declared once."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gis_gradecross.cli.app import grouped
from gis_gradecross.core.units import parse_length_m
from gis_gradecross.inventory.options import DEFAULT_REACH_M, InventoryOptions
from gis_gradecross.sight.options import SightOptions

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[
    bool,
    Option(
        "--overwrite",
        help="Allow files in DIR that gradecross did not write, or the results of another area, "
        "to be replaced.",
    ),
]
Track = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Rail centrelines in any vector format, or the vehicle's trajectory: SBET, or CSV "
        "with time,x,y,z in the scans' CRS. [default: found from the rails of a dense scan]",
    ),
]
Crs = Annotated[
    str | None,
    Option("--crs", metavar="CRS", help="For scans that state none or a wrong one: EPSG:26917."),
]
ZUnit = Annotated[
    str | None,
    Option(metavar="m|ft|us-ft|cm|mm", help="The unit of height in the scans, likewise."),
]
Surface = Annotated[
    list[str] | None,
    Option(
        metavar="PATH",
        help="A surface model (DSM) that goes with a terrain model, for sight lines: a file or a "
        "folder. May be repeated.",
    ),
]
Units = Annotated[
    str | None,
    Option(
        metavar="metric|imperial",
        help="Default: feet and inches in the United States, metres elsewhere.",
    ),
]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings and vehicles, as TOML.")]

Jobs = Annotated[int | None, Option(metavar="N", help="Local workers. [default: every core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, with shared storage.")
]


def _length(meaning: str) -> Any:
    return Option(metavar="LEN", help=meaning)


def vehicles(
    vehicle: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The vehicle that decides the verdict. [default: low-clearance]"
        ),
    ] = None,
    wheelbase: Annotated[str | None, _length("Of your own vehicle: metres, or 38ft.")] = None,
    clearance: Annotated[str | None, _length("Between its axles: metres, or 5in.")] = None,
    front_overhang: Annotated[str | None, _length("From the axle to its nose.")] = None,
    front_clearance: Annotated[str | None, _length("Under its nose.")] = None,
    rear_overhang: Annotated[str | None, _length("From the axle to its tail.")] = None,
    rear_clearance: Annotated[str | None, _length("Under its tail.")] = None,
    gauge: Annotated[str | None, _length("Of the track. [default: 1435mm]")] = None,
    config: Config = None,
) -> dict[str, Any]:
    """The arguments of `load_settings`."""
    return dict(locals())


def sight(
    train_speed: Annotated[
        str | None, Option(metavar="V", help="For sight lines, where the database has none: 60mph.")
    ] = None,
    road_speed: Annotated[str | None, Option(metavar="V", help="Likewise: 50kmh.")] = None,
    eye_height: Annotated[str | None, _length("Of the driver. [default: 1.05]")] = None,
    target_height: Annotated[
        str | None, _length("What they must see, above the rails. [default: 1.2]")
    ] = None,
    truck_length: Annotated[
        str | None, _length("Of the vehicle that must get across. [default: 22.4]")
    ] = None,
    sight_method: Annotated[
        str | None,
        Option(metavar="NAME", help="aashto or transport-canada. [default: by the country]"),
    ] = None,
) -> SightOptions:
    """Speeds, and who looks at what."""
    return SightOptions.parse(
        train_speed, road_speed, eye_height, target_height, truck_length, sight_method
    )


def columns(
    id_column: Annotated[
        str | None, Option(metavar="NAME", help="The database's column of ids.")
    ] = None,
    x_column: Annotated[
        str | None,
        Option("--x-column", "--lon-column", metavar="NAME", help="Its longitude or easting."),
    ] = None,
    y_column: Annotated[
        str | None,
        Option("--y-column", "--lat-column", metavar="NAME", help="Its latitude or northing."),
    ] = None,
    inventory_layer: Annotated[
        str | None, Option(metavar="NAME", help="Its layer, if it has several.")
    ] = None,
) -> InventoryOptions:
    """Where a database that is not recognised keeps its ids and positions."""
    return InventoryOptions(
        id_column=id_column, x_column=x_column, y_column=y_column, layer=inventory_layer
    )


@grouped(found=columns)
def matching(
    found: InventoryOptions,
    inventory_crs: Annotated[
        str | None, Option(metavar="CRS", help="Their CRS, unless WGS 84 or stated in the file.")
    ] = None,
    match_distance: Annotated[
        str | None, _length("How far a row may lie from its crossing. [default: 250m]")
    ] = None,
) -> InventoryOptions:
    """How to read a database and match it."""
    reach_m = parse_length_m(match_distance) if match_distance else DEFAULT_REACH_M
    return replace(found, crs=inventory_crs, reach_m=reach_m)


@grouped(vehicles=vehicles, sight=sight, inventory_options=matching)
def inspection(
    *,
    roads: Annotated[
        Path | None, Option(metavar="FILE", help="Road centrelines, if you have them.")
    ] = None,
    inventory: Annotated[
        Path | None, Option(metavar="FILE", help="A crossing database to check and correct.")
    ] = None,
    crs: Crs = None,
    z_unit: ZUnit = None,
    survey_date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="In place of the date from GPS time.")
    ] = None,
    vehicles: dict[str, Any],
    sight: SightOptions,
    preset: Annotated[
        str | None, Option(metavar="default|paper", help="`paper` runs the published method.")
    ] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="A detector from `train`.")] = None,
    inventory_options: InventoryOptions,
    reviews_from: Annotated[
        Path | None,
        Option(metavar="DIR", help="Earlier results, whose reviews and own columns are carried."),
    ] = None,
    overwrite: Overwrite = False,
) -> dict[str, Any]:
    """The arguments that every command which reads scans takes."""
    given = dict(locals())
    from gis_gradecross.core.settings import load_settings

    settings = load_settings(**given.pop("vehicles"), preset=given.pop("preset"))
    return given | {"settings": settings}


def batch(
    surface: Surface = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    keep_cache: Annotated[
        bool, Option(help="Keep finished work hidden in DIR, for a quick next run.")
    ] = True,
) -> dict[str, Any]:
    """The further arguments of the commands that plan their reading."""
    return dict(locals()) | {"surface": surface or ()}
