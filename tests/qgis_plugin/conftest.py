"""These tests run in QGIS's own Python, on the plugin as its zip installs it: see `.ci/qgis`."""

import csv
import gc
import os
import shutil
import subprocess
import time

import pytest


def run_program(*arguments):
    from gradecross.program.child import environment

    command = [os.environ["GRADECROSS_EXECUTABLE"], *map(str, arguments)]
    subprocess.run(command, env=environment(), check=True, capture_output=True)


@pytest.fixture(scope="session")
def line(qgis_app, tmp_path_factory):
    """A simulated scan with its track, its results in `out`, and a database that they correct."""
    folder = tmp_path_factory.mktemp("ligne d'été")
    sites = ["--length=460", "--spacing=140", "--kind=crossing", "--seed=3"]
    run_program("simulate", "--out", folder, "--view=airborne", *sites)
    inputs = [folder / "scan.laz", "--track", folder / "track.geojson"]
    run_program("inspect", *inputs, "--out", folder / "out", "--jobs=1")
    with (folder / "out" / "crossings.csv").open(encoding="utf-8-sig") as file:
        rows = [(float(row["longitude"]), float(row["latitude"])) for row in csv.DictReader(file)]
    first, second, third = sorted(rows)[:3]

    def between(start, end, share):
        return [a + share * (b - a) for a, b in zip(start, end, strict=True)]

    with (folder / "db.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ("CrossingID", "Longitude", "Latitude", "Street"),
                ("OFF", *between(first, second, -0.15), "O'Neil <b>Road"),
                ("EITHER", *between(second, third, 0.5), ""),
            ]
        )
    run_program("reconcile", folder / "out", "--inventory", folder / "db.csv")
    return folder


@pytest.fixture
def out(line, tmp_path):
    return shutil.copytree(line / "out", tmp_path / "résultats 1")


@pytest.fixture
def bar(qgis_iface, monkeypatch):
    """QGIS's own message bar, in place of the stand-in that pytest-qgis has."""
    from qgis.gui import QgsMessageBar

    real = QgsMessageBar()
    monkeypatch.setattr(qgis_iface, "messageBar", lambda: real)
    return real


@pytest.fixture
def plugin(qgis_iface, qgis_processing, bar):
    import gradecross
    from qgis.core import QgsProject, QgsSettings

    loaded = gradecross.classFactory(qgis_iface)
    loaded.initGui()
    yield loaded
    loaded.unload()
    QgsProject.instance().clear()
    QgsSettings().remove("gradecross/executable")
    gc.collect()  # A layer that outlives QGIS crashes Python as it exits.


@pytest.fixture
def wait_until(qgis_app):
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            qgis_app.processEvents()
            time.sleep(0.02)

    return wait
