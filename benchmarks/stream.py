"""Speed, delay, memory and agreement of `stream`, on simulated runs.

python -m benchmarks.stream [--folder DIR] [--length M] [--scans N]
"""

import argparse
import json
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import shapely

from gis_gradecross import load_settings, simulate_survey
from gis_gradecross.commands.inspect import inspect
from gis_gradecross.commands.stream import stream
from gis_gradecross.read.crs import Overrides
from gis_gradecross.sensors.poses import PoseFile
from gis_gradecross.simulation.capture import SPEED_M_PER_S


def paired(found: pd.DataFrame, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices into both, of the crossings that lie within 2 m of a place."""
    return shapely.STRtree(places).query(found.geometry.to_numpy(), "dwithin", 2)


def metres_past(lines: list[dict], poses: Path, speed: float) -> list[float]:
    """How far the vehicle had gone beyond each crossing when it was reported."""

    rows = np.vstack([each.rows for each in PoseFile(poses, Overrides()).recorded()])
    passed_s = [rows[np.hypot(*(rows[:, 1:3] - (c["x"], c["y"])).T).argmin(), 0] for c in lines]
    return [(line["time"] - at_s) * speed for line, at_s in zip(lines, passed_s, strict=True)]


def capture(folder: Path, length_m: float) -> None:
    """The published set-up, from packets to verdicts."""
    home = folder / f"capture-{length_m:g}"
    if not (home / "truth.json").exists():
        simulate_survey(
            home, view="capture", seed=101, length_m=length_m, spacing_m=150, kinds=["crossing"]
        )
    given = {"track": home / "track.csv", "settings": load_settings(home / "config.toml")}
    lines, memory_mb, done = [], [], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            memory_mb.append(psutil.Process().memory_info().rss / 2**20)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as out:
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        results = stream(
            home / "capture.pcap", out=Path(out, "a"), on_crossing=lines.append, **given
        )
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        done.set()
        batch = inspect(home / "capture.pcap", out=Path(out, "b"), jobs=1, **given).crossings
    driven_s, found = length_m / SPEED_M_PER_S, results.crossings
    truth = pd.DataFrame(json.loads((home / "truth.json").read_text())["roads"])
    print(f"HDL-64E, {driven_s:.0f} s at 1.33 million pulses a second, final results included")
    print(f"  times real time: {driven_s / wall_s:.1f} by the clock, {driven_s / cpu_s:.1f} a core")
    analysis_s = results.meta["analysis_s"]
    print(f"  a crossing: median {np.median(analysis_s):.2f} s, worst {max(analysis_s):.2f} s")
    print(f"  reported at most {max(metres_past(lines, given['track'], SPEED_M_PER_S)):.0f} m past")
    thirds = [f"{max(part):.0f}" for part in np.array_split(memory_mb, 3)]
    print(f"  peak memory in each third of the run: {', '.join(thirds)} MB")
    needed_m = found["needed_clearance_m"].to_numpy()
    for name, places, expected_m in (
        ("the truth", shapely.points(truth[["x", "y"]]), truth["needed_36ft"]),
        ("inspect", batch.geometry.to_numpy(), batch["needed_clearance_m"]),
    ):
        ours, theirs = paired(found, places)
        worst_mm = 1000 * np.nanmax(abs(needed_m[ours] - expected_m.to_numpy()[theirs]))
        print(f"  {len(ours)}/{len(found)} among {len(places)} of {name}, within {worst_mm:.0f} mm")


def agreement(folder: Path, scans: int) -> None:
    """Replayed scans against `inspect` on the same files."""
    differences_mm, unmatched = [], 0
    for seed in range(200, 200 + scans):
        home = folder / f"scan-{seed}"
        if not (home / "truth.json").exists():
            simulate_survey(home, seed=seed, length_m=500, density_per_m2=120)
        with tempfile.TemporaryDirectory() as out:
            given = {"track": home / "track.csv"}
            ours = stream(home / "scan.laz", out=Path(out, "a"), **given).crossings
            theirs = inspect(home / "scan.laz", out=Path(out, "b"), jobs=1, **given).crossings
        a, b = paired(ours, theirs.geometry.to_numpy())
        unmatched += len(ours) + len(theirs) - 2 * len(a)
        needed_m = [each["needed_clearance_m"].fillna(-1).to_numpy() for each in (ours, theirs)]
        differences_mm += list(1000 * abs(needed_m[0][a] - needed_m[1][b]))
    print(f"{scans} scans and inspect: {len(differences_mm)} crossings in both, {unmatched} in one")
    print(f"  median {np.median(differences_mm):.1f} mm apart, worst {max(differences_mm):.1f} mm")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "gradecross-runs")
    )
    parser.add_argument("--length", type=float, default=1500, help="of the capture; 0 for none")
    parser.add_argument("--scans", type=int, default=10)
    options = parser.parse_args()
    if options.length:
        capture(options.folder, options.length)
    if options.scans:
        agreement(options.folder, options.scans)
