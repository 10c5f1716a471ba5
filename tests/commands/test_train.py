import json
import warnings

import geopandas as gpd
import numpy as np
import pytest
from sklearn.svm import SVC

import gis_gradecross as gradecross
from gis_gradecross.detect.model import load_detector
from gis_gradecross.training import fitting
from gis_gradecross.training.sets import TrainingSet


def examples(seed=0):
    features = np.random.default_rng(seed).normal(5, 2, (600, 4)).astype(np.float32)
    return TrainingSet(features, np.hypot(*(features[:, :2] - 5).T) < 2)


def test_stored_support_vectors_decide_as_scikit_learn_does():
    rows = examples()
    machine = fitting.fit_steps(rows, 0)
    reference = SVC(C=3, gamma=float(machine.gamma)).fit(
        (rows.features - machine.mean) / machine.scale, rows.truth
    )
    new = examples(1).features
    np.testing.assert_allclose(
        machine(new), reference.decision_function((new - machine.mean) / machine.scale), atol=0.02
    )


def test_a_stored_committee_classifies_new_rows():
    committee = fitting.fit_committee(examples(), examples(1), 0, members=2)
    assert ((committee(examples(2).features) > 0) == examples(2).truth).mean() > 0.9


def test_a_small_training_gives_a_detector_that_works(tmp_path):
    trained = gradecross.train(tmp_path / "small.npz", scenes=12, seed=1, jobs=1)
    files = gradecross.simulate_survey(
        tmp_path, view="airborne", seed=11, length_m=300, kinds=["crossing"], tracks=1
    )
    results = gradecross.inspect(
        files.scan, track=files.track, out=tmp_path / "out", model=trained.path
    )
    assert len(results.crossings) >= 2
    assert load_detector(trained.path).paper_steps.vectors.shape[1] == 128


def test_the_search_prefers_a_window_that_can_see_the_signal():
    rng, strips = np.random.default_rng(0), []
    for _ in range(3):
        truth = np.arange(300) % 100 < 30
        tiles = rng.normal(0, 0.02, (300, 16))
        tiles[truth, :2] += 0.3  # 3 to 4 m from the vehicle
        strips.append(TrainingSet(tiles, truth))
    errors = fitting.search_paper_window(strips, 0)
    assert min(errors, key=errors.get)[0] == 4
    assert errors[2, 8] > 0.2


def test_labels_change_the_detectors_mind(tmp_path):
    line = tmp_path / "line"
    kinds = ["crossing", "access_pad", "crossing", "access_pad"]
    files = gradecross.simulate_survey(
        line, view="airborne", seed=5, length_m=400, kinds=kinds, tracks=1
    )
    truth = json.loads(files.truth.read_text())
    x, y = np.array([(road["x"], road["y"]) for road in truth["roads"]]).T
    gpd.GeoDataFrame(
        {"Kind": ["Crossing"] * 4}, geometry=gpd.points_from_xy(x, y), crs=truth["epsg"]
    ).to_file(line / "labels.gpkg")
    with warnings.catch_warnings(record=True, action="always") as notes:
        trained = gradecross.train(tmp_path / "ours.npz", labelled=[line])
    assert not any("labels.gpkg" in str(note.message) for note in notes)
    before, after = (
        gradecross.inspect(line, track=files.track, out=tmp_path / "out", model=model).crossings
        for model in (None, trained.path)
    )
    assert len(after) > len(before) == 2
    assert load_detector(trained.path).sources == (*load_detector().sources, "labels of line")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"model": "ours.npz"}, "--model"),
        ({"model": "ours.npz", "scenes": 12, "labelled": ["line"]}, "--model"),
        ({"search_window": True, "labelled": ["line"]}, "--search-window"),
        ({"crs": "EPSG:26917", "reviews": ["out"]}, "--crs"),
        ({"z_unit": "ft"}, "--z-unit"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(tmp_path, options, named):
    with pytest.raises(gradecross.InputError, match=f"{named} would have no effect"):
        gradecross.train(tmp_path / "new.npz", **options)
