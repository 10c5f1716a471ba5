"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Track = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Rail centrelines in any vector format, or the vehicle's trajectory: SBET, or CSV "
        "with time,x,y,z in the scans' CRS. [default: found from the rails of a dense scan]",
    ),
]
Roads = Annotated[Path | None, Option(metavar="FILE", help="Road centrelines, if you have them.")]
Inventory = Annotated[
    Path | None, Option(metavar="FILE", help="A crossing database to check and correct.")
]
Crs = Annotated[
    str | None,
    Option("--crs", metavar="CRS", help="For scans that state none or a wrong one: EPSG:26917."),
]
ZUnit = Annotated[
    str | None, Option(metavar="m|ft|us-ft", help="The unit of height in the scans, likewise.")
]
SurveyDate = Annotated[
    str | None, Option(metavar="YYYY-MM-DD", help="In place of the date from GPS time.")
]

Vehicle = Annotated[
    str | None,
    Option(metavar="NAME", help="The vehicle that decides the verdict. [default: low-clearance]"),
]
Wheelbase = Annotated[
    str | None, Option(metavar="LEN", help="Of your own vehicle: metres, or 38ft.")
]
Clearance = Annotated[str | None, Option(metavar="LEN", help="Between its axles: metres, or 5in.")]
Overhang = Annotated[str | None, Option(metavar="LEN", help="From the axle to that end.")]
EndClearance = Annotated[str | None, Option(metavar="LEN", help="Under that end.")]
Gauge = Annotated[str | None, Option(metavar="LEN", help="Of the track. [default: 1435mm]")]

Surface = Annotated[
    list[str] | None,
    Option(
        metavar="PATH",
        help="A surface model (DSM) that goes with a terrain model, for sight lines: a file or a "
        "folder. May be repeated.",
    ),
]
TrainSpeed = Annotated[
    str | None, Option(metavar="V", help="For sight lines, where the database has none: 60mph.")
]
RoadSpeed = Annotated[str | None, Option(metavar="V", help="Likewise: 50kmh. [default: 30kmh]")]
EyeHeight = Annotated[str | None, Option(metavar="LEN", help="Of the driver. [default: 1.05]")]
TargetHeight = Annotated[
    str | None, Option(metavar="LEN", help="What they must see, above the rails. [default: 1.2]")
]
TruckLength = Annotated[
    str | None, Option(metavar="LEN", help="Of the vehicle that must get across. [default: 22.4]")
]

Preset = Annotated[
    str | None, Option(metavar="default|paper", help="`paper` runs the published method.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="A detector from `train`.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings and vehicles, as TOML.")]

Jobs = Annotated[int | None, Option(metavar="N", help="Local workers. [default: every core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, with shared storage.")
]
