import json
import os
import sys
from pathlib import Path

import pytest

pytest.importorskip("pytest_qgis", reason="needs QGIS; .ci/qgis installs it and runs this")

from gradecross.about import VERSION, PluginError
from gradecross.program import installer
from gradecross.program.locate import choose_program, chosen_program, find_program
from qgis import processing
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtWidgets import QPushButton


class Feedback(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.warnings, self.percents = [], []
        self.progressChanged.connect(self.percents.append)

    def pushWarning(self, text):
        self.warnings.append(text)


@pytest.fixture
def program(plugin, tmp_path):
    """Make a script the program. It can leave things in the file that is returned."""

    def make(body, version=VERSION):
        script, record = tmp_path / "le programme", tmp_path / "record.json"
        script.write_text(
            f"#!{sys.executable}\nimport json, os, subprocess, sys, time\n"
            f"if sys.argv[1] == '--version': print('gradecross {version}'); sys.exit()\n"
            f"def record(value): open({str(record)!r}, 'w').write(json.dumps(value))\n{body}"
        )
        script.chmod(0o755)
        choose_program(script)
        return record

    return make


@pytest.fixture
def arguments_for(program, tmp_path):
    record = program("record(sys.argv[1:])")

    def run(**parameters):
        usual = {"SCANS": "/a.laz", "TRACK": "/t.sbet", "OUTPUT": str(tmp_path), "LOAD": False}
        processing.run("gradecross:inspect", usual | parameters)
        return json.loads(record.read_text())

    return run


def in_project(layer):
    assert layer.isValid()
    return QgsProject.instance().addMapLayer(layer)


def test_every_algorithm_and_parameter_has_help(plugin):
    assert {"inspect", "reconcile", "report"} <= {a.name() for a in plugin.provider.algorithms()}
    for algorithm in plugin.provider.algorithms():
        assert len(algorithm.shortHelpString()) > 50
        assert all(parameter.help() for parameter in algorithm.parameterDefinitions())


def test_paths_and_options_reach_the_program_as_typed(arguments_for, tmp_path):
    assert arguments_for(
        SCANS="/é a.laz;-b.laz",
        CRS=QgsCoordinateReferenceSystem("EPSG:31370"),
        VEHICLE="$(lowboy)",
        JOBS=2,
        EXTRA=r'--gauge 1067mm --config "C:\my scans\#1.toml"',
    ) == [
        *("inspect", "/é a.laz", str(Path("-b.laz").absolute())),
        *(f"--out={tmp_path}", "--track=/t.sbet", "--vehicle=$(lowboy)", "--crs=EPSG:31370"),
        *("--jobs=2", "--gauge", "1067mm", "--config", r"C:\my scans\#1.toml"),
    ]


def test_sight_options_reach_the_program(arguments_for):
    given = arguments_for(SURFACE=["/a.tif", "/b.tif"], TRAIN_SPEED="60mph")
    assert {"--surface=/a.tif", "--surface=/b.tif", "--train-speed=60mph"} <= set(given)


def test_layers_are_given_as_their_files_or_as_the_project_shows_them(arguments_for, line):
    raster = in_project(QgsRasterLayer(str(line / "out/height/corridor.vrt"), "terrain"))
    track = in_project(QgsVectorLayer(f"{line}/out/gradecross.gpkg|layername=track", "rails"))
    track.setSubsetString("bed_unbroken")
    address = QUrl.fromLocalFile(str(line / "db.csv")).toEncoded().data().decode()
    query = "type=csv&xField=Longitude&yField=Latitude&crs=EPSG:4269"
    database = in_project(QgsVectorLayer(f"{address}?{query}", "db", "delimitedtext"))

    _, scan, *options = arguments_for(SCANS=[raster.id()], TRACK=track, INVENTORY="db")
    options = dict(option[2:].split("=", 1) for option in options)
    assert scan == raster.source()
    assert 0 < QgsVectorLayer(options["track"], "", "ogr").featureCount() == track.featureCount()
    assert options["inventory"] == str(line / "db.csv")
    assert (options["x-column"], options["inventory-crs"]) == ("Longitude", "EPSG:4269")

    database.setSubsetString("CrossingID = 'OFF'")
    filtered = arguments_for(INVENTORY=database)[-1].split("=", 1)[1]
    assert QgsVectorLayer(filtered, "", "ogr").featureCount() == 1
    with pytest.raises(QgsProcessingException, match="rails is not a point cloud or raster"):
        arguments_for(SCANS=[track])


def test_the_program_inherits_nothing_that_points_at_qgis(program, tmp_path, monkeypatch):
    record = program("record(dict(os.environ))")
    libraries = os.pathsep.join([f"{QgsApplication.prefixPath()}/lib", "/own"])
    inherited = {"PYTHONHOME": "/no", "PROJ_LIB": "/no", "GDAL_DATA": "/no"}
    for name, value in {
        **inherited,
        "GDAL_HTTP_TIMEOUT": "9",
        "LD_LIBRARY_PATH": libraries,
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "stdout", None)  # As on Windows.
    processing.run("gradecross:report", {"RESULTS": str(tmp_path), "LOAD": False})
    seen = json.loads(record.read_text())
    assert not {*inherited, "PYTHONPATH"} & seen.keys()
    assert (seen["GDAL_HTTP_TIMEOUT"], seen["LD_LIBRARY_PATH"]) == ("9", "/own")


def test_the_programs_own_message_is_the_error(plugin, tmp_path):
    with pytest.raises(QgsProcessingException) as raised:
        processing.run("gradecross:report", {"RESULTS": str(tmp_path)})
    assert str(raised.value).startswith(f"{tmp_path / 'gradecross.gpkg'}: no gradecross results")


def test_a_model_inspects_a_folder_with_progress_and_passes_on_what_was_skipped(
    plugin, line, tmp_path
):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "good.laz").symlink_to(line / "scan.laz")
    (tmp_path / "scans" / "cassé.laz").write_text("not a scan")
    source, model = QgsProcessingModelChildParameterSource, QgsProcessingModelAlgorithm("m")
    first, second = (
        QgsProcessingModelChildAlgorithm(f"gradecross:{n}") for n in ("inspect", "report")
    )
    first.setChildId("first")
    given = {"SCANS": tmp_path / "scans", "TRACK": line / "track.geojson", "OUTPUT": tmp_path / "o"}
    for name, value in {**given, "JOBS": 1}.items():
        first.addParameterSources(name, [source.fromStaticValue(str(value))])
    second.addParameterSources("RESULTS", [source.fromChildOutput("first", "OUTPUT")])
    second.addParameterSources("PDF", [source.fromStaticValue(True)])
    for child in (first, second):
        model.addChildAlgorithm(child)
    feedback = Feedback()
    processing.run(model, {}, feedback=feedback)
    assert (tmp_path / "o" / "report.pdf").exists()
    assert len(set(feedback.percents)) > 4
    assert any("Skipped" in text and "cassé.laz" in text for text in feedback.warnings)
    assert plugin.window.dock.file.folder == tmp_path / "o"


def test_a_cancel_stops_even_a_worker_that_ignores_it(plugin, program, tmp_path, wait_until):
    record = program(
        "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
        "worker = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(90)'])\n"
        "signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
        "record([os.getpid(), worker.pid]); time.sleep(90)"
    )
    tasks = plugin.window.tasks
    tasks.run("demo", {"OUTPUT": str(tmp_path)})
    wait_until(lambda: record.exists() and record.read_text())
    QgsApplication.taskManager().cancelAll()
    wait_until(lambda: not tasks.running, 20)

    def alive(pid):
        status = Path(f"/proc/{pid}/status")
        return status.exists() and "zombie" not in status.read_text()

    wait_until(lambda: not any(map(alive, json.loads(record.read_text()))), 5)


def test_a_list_that_could_not_be_fetched_is_no_finished_run(program, tmp_path):
    program("print('Error: no list.', file=sys.stderr); sys.exit(3)")
    with pytest.raises(QgsProcessingException, match="no list"):
        processing.run("gradecross:screen", {"STATE": "KY", "OUTPUT": str(tmp_path)})


def test_another_version_is_noticed(program, tmp_path, bar):
    program("", version="9.9.9")
    feedback = Feedback()
    processing.run(
        "gradecross:report", {"RESULTS": str(tmp_path), "LOAD": False}, feedback=feedback
    )
    assert "is gradecross 9.9.9" in feedback.warnings[0]
    assert "is gradecross 9.9.9" in bar.currentItem().text()


def test_the_setting_comes_before_the_variable_and_that_before_path(program, monkeypatch):
    real = Path(os.environ["GRADECROSS_EXECUTABLE"])
    monkeypatch.setenv("GRADECROSS_EXECUTABLE", sys.executable)
    monkeypatch.setenv("PATH", str(real.parent))
    program("")
    assert find_program().name == "le programme"
    choose_program("")
    assert find_program() == Path(sys.executable)
    monkeypatch.delenv("GRADECROSS_EXECUTABLE")
    assert find_program() == real


def test_the_demo_offers_to_find_a_missing_program_and_then_runs(
    plugin, bar, tmp_path, monkeypatch, wait_until
):
    real = os.environ["GRADECROSS_EXECUTABLE"]
    monkeypatch.setenv("GRADECROSS_EXECUTABLE", "/nowhere/gradecross")
    monkeypatch.setattr(
        "gradecross.window.QStandardPaths.writableLocation", lambda _: str(tmp_path)
    )
    monkeypatch.setattr("gradecross.window.QFileDialog.getOpenFileName", lambda *_: (real, ""))
    plugin.window.run_demo()
    install, locate = bar.currentItem().findChildren(QPushButton)
    assert install.text() == "Install"
    locate.click()
    wait_until(lambda: not plugin.window.tasks.running)
    assert plugin.window.dock.crossings.table.current.state == "dangerous"


def test_the_installer_never_gives_pip_a_bare_name(plugin):
    assert installer.requirement("").endswith("/gradecross/core.tar.gz")
    assert installer.requirement("https://git.example/a.git") == "git+https://git.example/a.git"
    for name in ("gis-gradecross", "gradecross", "--index-url=x"):
        with pytest.raises(PluginError, match="give a wheel"):
            installer.requirement(name)


def test_an_installation_that_fails_leaves_the_earlier_program(program, tmp_path, monkeypatch):
    program("")
    monkeypatch.setattr(installer, "private_folder", lambda: tmp_path / "privé")
    (tmp_path / "broken-1-py3-none-any.whl").write_text("not a wheel")
    with pytest.raises(QgsProcessingException, match="could not be installed"):
        processing.run("gradecross:install", {"SOURCE": str(next(tmp_path.glob("*.whl")))})
    assert chosen_program().endswith("le programme")
    assert not any((tmp_path / "privé").iterdir())


def test_screen_takes_a_county_the_extent_or_the_selected_features(program, tmp_path):
    record = program("record(sys.argv[1:])")

    def arguments(**parameters):
        processing.run("gradecross:screen", {"OUTPUT": str(tmp_path), "LOAD": False} | parameters)
        return json.loads(record.read_text())

    county = ["screen", f"--out={tmp_path}", "--state=KY", "--county=Woodford"]
    assert arguments(STATE="KY", COUNTY="Woodford") == county
    assert "--extent=0.000000,0.000000,1.000000,0.008983" in arguments(
        AREA="0,111319.49,0,1000 [EPSG:3857]"
    )
    assert "--at=38.000000,-84.500000" in arguments(PLACE="-84.5,38 [EPSG:4326]")

    (tmp_path / "list.csv").write_text("id,lon,lat\nA,-84.5,38\nB,-84.6,38\n")
    source = f"{(tmp_path / 'list.csv').as_uri()}?xField=lon&yField=lat&crs=EPSG:4326"
    layer = in_project(QgsVectorLayer(source, "list", "delimitedtext"))
    with pytest.raises(QgsProcessingException, match="Nothing is selected"):
        arguments(INVENTORY=layer, SELECTED=True)
    layer.selectByExpression("id = 'B'")
    exported = arguments(INVENTORY=layer, SELECTED=True)[-1].removeprefix("--inventory=")
    assert [each["id"] for each in QgsVectorLayer(exported).getFeatures()] == ["B"]


def test_a_folder_that_cannot_be_made_is_named(plugin, line, tmp_path):
    (tmp_path / "taken").touch()
    track = QgsProject.instance().addMapLayer(QgsVectorLayer(str(line / "track.geojson"))).id()
    inputs = {"SCANS": [str(line / "scan.laz")], "TRACK": track}
    with pytest.raises(QgsProcessingException, match="taken"):
        processing.run("gradecross:inspect", inputs | {"OUTPUT": str(tmp_path / "taken" / "out")})
