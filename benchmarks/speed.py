"""Time `gradecross inspect` beside PDAL and beside bare decompression, in one run.

    python -m benchmarks.speed WORK_DIR [--pdal PATH] [--cases dense other tiles ...]

The simulated inputs are kept in WORK_DIR for the next run. `long` needs about 10 GB there.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import laspy
import pandas as pd
import psutil

from benchmarks.speed_inputs import (
    COPIES,
    Inputs,
    airborne_tiles,
    dense_line,
    long_line,
    other_line,
    terrain_tiles,
)
from gis_gradecross import read_results
from gis_gradecross.commands.simulate import simulate_survey
from gis_gradecross.read.las import USED

GRADECROSS = [sys.executable, "-m", "gis_gradecross"]
US_NETWORK_KM = 225_000

DECODE = f"""
import sys, laspy
used = laspy.DecompressionSelection({USED.value})
for name in sys.argv[1:]:
    with laspy.open(name, decompression_selection=used) as reader:
        for _ in reader.chunk_iterator(2_000_000):
            pass
"""
LEVELS = "station_m,elevation_m\n" + "".join(f"{n},{10 - abs(n) / 50}\n" for n in range(-30, 31))
SCRIPT = """
import sys, gis_gradecross
gis_gradecross.inspect(sys.argv[1], track=sys.argv[2], out=sys.argv[3])
"""


@dataclass(frozen=True)
class Cost:
    """Of a command and all the processes that it starts."""

    wall_s: float
    cpu_s: float
    peak_mb: float


Rows = Iterator[tuple[str, Cost, str]]


def measure(command: list) -> Cost:
    """Run a command. Memory is the sum of resident sets, which counts shared libraries often."""
    before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while True:
        try:
            errors = process.communicate(timeout=0.25)[1]  # Each look takes a few ms.
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, _resident_bytes(process))
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"{command} failed:\n{errors.decode()}")
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(wall_s, cpu_s, peak / 1e6)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0


def inspect(work: Path, scans: Path, track: Path, *options: str, fresh: bool = True) -> Cost:
    if fresh:
        shutil.rmtree(work / "out", ignore_errors=True)
    return measure(
        [*GRADECROSS, "inspect", scans, "--track", track, "--out", work / "out", *options]
    )


def pdal_raster(pdal: str, scans: Path, work: Path) -> Cost:
    writer = {"type": "writers.gdal", "filename": str(work / "pdal.tif"), "resolution": 0.5}
    files = [str(file) for file in sorted(scans.glob("*.laz"))]
    stages = [
        *files,
        *[{"type": "filters.merge"}] * (len(files) > 1),
        writer | {"output_type": "p80", "binmode": True},
    ]
    (work / "pdal.json").write_text(json.dumps(stages))
    return measure([pdal, "pipeline", "--nostream", work / "pdal.json"])


def _per_network(cost: Cost, length_km: float) -> str:
    return f"{cost.cpu_s / length_km * US_NETWORK_KM / 3600:,.0f} core-hours for the US network"


def _decode(scans: Path) -> tuple[str, Cost, str]:
    files, millions = sorted(scans.glob("*.laz")), 0.0
    for file in files:
        with laspy.open(file) as reader:
            millions += reader.header.point_count / 1e6
    cost = measure([sys.executable, "-c", DECODE, *files])
    size = sum(file.stat().st_size for file in files) / millions / 1e6
    return f"Decompress {millions:.0f} million points", cost, f"{size:.1f} bytes a point"


def _beside_others(work: Path, inputs: Inputs, pdal: str | None) -> Rows:
    yield (floor := _decode(inputs[0]))
    ours = inspect(work, *inputs)
    yield "`inspect` on them", ours, f"{ours.wall_s / floor[1].wall_s:.2f} × decompression"
    if pdal:
        peer = pdal_raster(pdal, inputs[0], work)
        yield "PDAL, the raster alone", peer, f"{peer.wall_s / ours.wall_s:.2f} × `inspect`"


def dense(work: Path, pdal: str | None) -> Rows:
    inputs = dense_line(work)
    yield from _beside_others(work, inputs, pdal)
    yield "The same `inspect` again", inspect(work, *inputs, fresh=False), ""
    yield "Again, for another vehicle", inspect(work, *inputs, "--wheelbase=9", fresh=False), ""


def other(work: Path, pdal: str | None) -> Rows:
    yield from _beside_others(work, other_line(work), pdal)


def tiles(work: Path, _: str | None) -> Rows:
    yield from _beside_others(work, airborne_tiles(work), None)


def long(work: Path, _: str | None) -> Rows:
    cost = inspect(work, *long_line(work))
    yield "`inspect`, ten times that", cost, _per_network(cost, 6 * COPIES)


def terrain(work: Path, _: str | None) -> Rows:
    cost = inspect(work, *terrain_tiles(work))
    yield "`inspect`, 100 km of 1 m terrain", cost, _per_network(cost, 10 * COPIES)
    yield from _on_results(work, work / "out")


def _on_results(work: Path, out: Path) -> Rows:
    """The commands that read no scans."""
    results, made = read_results(out), work / "made"
    places = results.crossings.geometry.to_crs(4326)
    pd.DataFrame({"latitude": places.y, "longitude": places.x}).to_csv(
        listed := work / "listed.csv", index_label="id"
    )
    results["profiles"].geometry[:1].force_2d().to_file(route := work / "route.gpkg")
    (levels := work / "levels.csv").write_text(LEVELS)
    for command, *arguments in [
        ("route", out, route),
        ("report", out),
        ("compare", out, out, "--out", made / "compared"),
        ("merge", out, made / "compared", "--out", made / "merged"),
        ("inventory", listed),
        ("reconcile", out, "--inventory", listed),
        ("profile", levels),
        ("field-check", out, results.crossings["crossing_id"][0], levels),
        ("export", made / "merged"),
        ("report --pdf", made / "compared"),
    ]:
        cost = measure([*GRADECROSS, *command.split(), *arguments])
        yield f"`{command}`", cost, f"{len(places)} crossings"
    shutil.rmtree(made)


def small(work: Path, _: str | None) -> Rows:
    yield "`--help`", measure([*GRADECROSS, "--help"]), ""
    yield "`demo`", measure([*GRADECROSS, "demo", "--out", work / "demo"]), ""
    yield from _on_results(work, next((work / "demo").rglob("gradecross.gpkg")).parent)
    shutil.rmtree(work / "demo")
    files = simulate_survey(work / "airborne", view="airborne", length_m=10_000, spacing_m=500)
    cost = inspect(work, files.scan, files.track)
    yield "`inspect`, 10 km at 8 points/m²", cost, _per_network(cost, 10)
    shutil.rmtree(work / "out")
    script = measure([sys.executable, "-c", SCRIPT, files.scan, files.track, work / "out"])
    yield "The same from Python", script, ""


def main() -> None:
    cases = {case.__name__: case for case in (dense, other, tiles, long, terrain, small)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--pdal", default=shutil.which("pdal"))
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores{'' if arguments.pdal else '; PDAL was not found'}\n")
    print("| Job | Wall, s | CPU, s | Peak, MB | |\n|---|--:|--:|--:|---|")
    for name in arguments.cases:
        for job, cost, remark in cases[name](arguments.work, arguments.pdal):
            figures = f"{cost.wall_s:.2f} | {cost.cpu_s:.1f} | {cost.peak_mb:,.0f}"
            print(f"| {job} | {figures} | {remark} |", flush=True)


if __name__ == "__main__":
    main()
