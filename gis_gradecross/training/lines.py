"""Lines to learn from: ground cells, and what is known to be true of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array
from gis_gradecross.simulation.layouts import LAYOUTS
from gis_gradecross.simulation.scene import Scene, random_scene
from gis_gradecross.simulation.sensors import Sensor, SimulatedSurvey, View
from gis_gradecross.simulation.terrain_model import cell_centres
from gis_gradecross.terrain.blocks import Block, pack
from gis_gradecross.terrain.cells import Cells, ground_cells
from gis_gradecross.terrain.points import Points
from gis_gradecross.track.stretch import Stretch

SCENE_M = 600.0
_SPACING_M = 75.0
_VIEWS: tuple[View, ...] = ("airborne", "terrain", "mobile", "airborne", "terrain", "airborne")
_TOWN_KINDS = (*LAYOUTS, *("flush", "street") * 2, "tee", "platform", "access_pad", "footway")
_FIRST_TOWN = 30_000
_FIRST_SEED = 2**32
"""`simulate` takes no seed as high as those of training, so no scene of a test was trained on."""


@dataclass(frozen=True)
class Labels:
    """Places as x + iy."""

    crossings: Array
    others: Array
    """Known not to be crossings."""
    doubtful: Array
    complete: bool = True
    """Everywhere else on the line is known not to be a crossing, too."""


@dataclass(frozen=True)
class TrainingLine:
    """One stretch, simulated or real."""

    stretch: Stretch
    cells: Cells
    labels: Labels
    seed: int | None = None
    """Of its scene, if that is a plain simulated one."""

    def scene(self) -> Scene | None:
        """Built again when needed, as that is quicker than storing it."""
        return None if self.seed is None else _scene(self.seed)


def _scene(seed: int) -> Scene:
    return random_scene(seed, SCENE_M, spacing_m=_SPACING_M)


def scene_seed(seed: int, number: int) -> int:
    """Of one of the scenes of a training."""
    return _FIRST_SEED + seed * 100_000 + number


def simulated_line(seed: int, number: int) -> TrainingLine:
    """A random scene, seen by a random sensor."""
    return _surveyed(_scene(scene_seed(seed, number)), number)


def town_line(seed: int, number: int) -> TrainingLine:
    """Likewise with junctions, and with track that goes flush with the land and rises again."""
    own_seed = scene_seed(seed, _FIRST_TOWN + number)
    kinds = np.random.default_rng([own_seed, 7]).choice(_TOWN_KINDS, 4).tolist()
    scene = random_scene(own_seed, SCENE_M, spacing_m=SCENE_M / len(kinds), kinds=kinds)
    return replace(_surveyed(scene, number), seed=None)


def _surveyed(scene: Scene, number: int) -> TrainingLine:
    sensor = Sensor.random(np.random.default_rng([scene.seed, 4]), _VIEWS[number % len(_VIEWS)])
    cells = simulated_cells(scene, sensor, Settings(preset="paper"))
    middle_t = scene.line.track_t.mean()
    places = np.array([complex(*scene.line.frame.xy(site.s, middle_t)) for site in scene.sites])
    is_crossing = np.array([site.kind == "crossing" for site in scene.sites])
    labels = Labels(places[is_crossing], places[~is_crossing], places[:0])
    return TrainingLine(simulated_stretch(scene, sensor), cells, labels, scene.seed)


def simulated_stretch(scene: Scene, sensor: Sensor) -> Stretch:
    """A whole scene as one stretch."""
    line = scene.centreline(sensor.centreline_error_m)
    return Stretch(line, 0, line.length, driven=sensor.view == "mobile")


def simulated_cells(scene: Scene, sensor: Sensor, settings: Settings) -> Cells:
    """The ground of a scene, without going through files."""
    survey = SimulatedSurvey(scene, sensor)
    chunks: Iterable[Points] = (points for _, points in survey.chunks())
    keys = defaultdict(list)
    for points in cell_centres(survey) if sensor.view == "terrain" else chunks:
        for block_id, part in pack(points).items():
            keys[block_id].append(part)
    blocks = (Block.of(block_id, parts) for block_id, parts in keys.items())
    cells = Cells.join([ground_cells(block, settings, sensor.cell_m or 0) for block in blocks])
    return cells.take(cells.is_ground)
