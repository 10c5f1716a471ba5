"""Points far from the track are decoded only if a line of sight passes over them."""

import numpy as np
import pytest
import shapely
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from gis_gradecross.batch.job import Job
from gis_gradecross.batch.plan import make_plan
from gis_gradecross.batch.sight import read_under
from gis_gradecross.batch.spill import load
from gis_gradecross.batch.workers import Workers
from gis_gradecross.core.settings import Settings
from gis_gradecross.read import las
from gis_gradecross.read.crs import Overrides
from gis_gradecross.terrain.blocks import blocks_under
from tests.read.files import SOUTH, WEST, write_las, write_track

COUNT, SIDE_M = 60_000, 1000


@pytest.fixture(scope="module")
def tile(tmp_path_factory):
    """As LAZ and as LAS, flown from south to north. Each batch begins with a point of noise."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("tile")
    x, y = rng.uniform(0, SIDE_M, COUNT), np.sort(rng.uniform(0, SIDE_M, COUNT))
    classes = np.where(np.arange(COUNT) % 2000, 2, 7)
    z = np.where(classes == 7, -5000, 100 + x / 50 + rng.normal(0, 0.1, COUNT))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(las, "BATCH_POINTS", 2000)
        yield [
            write_las(folder / name, WEST + x, SOUTH + y, z, classification=classes)
            for name in ("a.laz", "a.las")
        ]


def decoded(plan, cache, areas):
    cache.mkdir()
    with Workers(1) as workers:
        job = Job(plan, Settings(), cache, workers)
        job.decode(lambda done: None)
        skipped = sum(run.points for _, runs in job.skipped for run in runs)
        blocks, _ = read_under(job, areas)
    assert not job.problems

    def keys(index):
        return {name: [load(runs, 0).tolist() for runs in own.values()] for name, own in index}

    under = ((name, blocks[name]) for name in blocks_under(areas[0]) if name in blocks)
    return keys(job.blocks.items()), keys(under), skipped


@settings(max_examples=6, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.floats(0, SIDE_M), st.floats(-100, 100))
def test_skipping_changes_nothing_in_the_corridor_or_in_sight(
    tile, tmp_path_factory, north_m, rise_m
):
    folder = tmp_path_factory.mktemp("run")
    line = [(0, north_m), (SIDE_M, north_m + rise_m)]
    track = write_track(folder / "t.gpkg", line)
    plan, whole = (make_plan([scan], track, None, Overrides()) for scan in tile)
    areas = [shapely.Point(WEST + SIDE_M / 2, SOUTH + north_m).buffer(280)]
    *found, skipped = decoded(plan, folder / "a", areas)
    *expected, none = decoded(whole, folder / "b", areas)
    assert found == expected
    assert skipped > COUNT / 10
    assert none == 0
