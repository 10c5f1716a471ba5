"""The work on one tile of the map and on one stretch of track, as a worker does it."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from gis_gradecross.analysis import inspect_stretch
from gis_gradecross.analysis.height_unit import HeightUnit
from gis_gradecross.analysis.rivals import keep_worst
from gis_gradecross.batch.surveys import (
    BlockIndex,
    Origin,
    SurveyPoints,
    cells_of,
    count_turns,
    joined,
    surveys_in,
)
from gis_gradecross.core.findings import Findings
from gis_gradecross.core.packing import from_bytes, to_bytes
from gis_gradecross.core.settings import Settings
from gis_gradecross.detect.model import Detector
from gis_gradecross.terrain.blocks import BLOCK_M, Block, BlockId
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.heights import Grids
from gis_gradecross.track.stretch import Stretch

TILE_BLOCKS = 4
TILE_M = TILE_BLOCKS * BLOCK_M
_GRID_POINT_S = 3e-8
_GRID_BLOCK_S = 0.005
_WORTH_KEEPING_POINTS = 100_000
"""The cells of a block with fewer are made where they are used: on disk they would outweigh it."""


def tile_of(block_id: BlockId) -> BlockId:
    """The column and row of the tile that holds a block."""
    return block_id[0] // TILE_BLOCKS, block_id[1] // TILE_BLOCKS


def grid_tile(
    folder: Path, blocks: Mapping[BlockId, BlockIndex], settings: Settings
) -> dict[str, int]:
    """Rank the surveys in the blocks of one tile, and reduce the dense blocks to their cells.

    Returns the points that each scan supplies, or would as a rival, by its location.
    """
    used: Counter[str] = Counter()
    for block_id, index in blocks.items():
        surveys, turns = surveys_in(block_id, index), count_turns(block_id, index)
        block = joined(block_id, surveys)
        is_dense = len(block.keys) > _WORTH_KEEPING_POINTS
        kept = cells_of(block, surveys, settings) if is_dense else None
        _cells_path(folder, block_id).write_bytes(to_bytes((kept, turns)))
        firsts = [surveys_in(block_id, index, turn)[0] for turn in range(1, turns)]
        for file in (file for each in surveys + firsts for file in each.files or [each]):
            used[file.origin.location] += len(file.block.keys)
    return dict(used)


def grid_seconds(blocks: Mapping[BlockId, BlockIndex]) -> float:
    """Roughly the processor time to load some blocks and reduce them."""
    runs = (run for block_index in blocks.values() for runs in block_index.values() for run in runs)
    return len(blocks) * _GRID_BLOCK_S + sum(run.count for run in runs) * _GRID_POINT_S


def _cells_path(folder: Path, block_id: BlockId) -> Path:
    return folder / "cells_{}_{}".format(*block_id)


def judge_stretch(
    folder: Path,
    stretch: Stretch,
    blocks: Mapping[BlockId, BlockIndex],
    tile_folders: Mapping[BlockId, Path],
    grids: Grids,
    detector: Detector,
    units: Mapping[int, HeightUnit],
) -> tuple[Findings, list[int]]:
    """Analyse one stretch. Where surveys are rivals, that is done with each in turn.

    Returns also the turn from which each crossing comes.
    """

    @lru_cache(maxsize=4)
    def surveys_at(block_id: BlockId, turn: int) -> list[SurveyPoints]:
        return surveys_in(block_id, blocks[block_id], turn) if block_id in blocks else []

    def block_at(block_id: BlockId, turn: int) -> Block:
        return joined(block_id, surveys_at(block_id, turn))

    def cells_at(block_id: BlockId, turn: int) -> Cells:
        cells, turns = gridded[block_id]
        if cells is None or turn % turns:
            return cells_of(block_at(block_id, turn), surveys_at(block_id, turn), grids.settings)
        return cells

    gridded: dict[BlockId, tuple[Cells | None, int]] = {
        block_id: from_bytes(_cells_path(tile_folders[tile_of(block_id)], block_id).read_bytes())
        for block_id in blocks
    }
    by_turn = [
        inspect_stretch(
            stretch,
            Cells.join([cells_at(block_id, turn) for block_id in blocks]),
            partial(block_at, turn=turn),
            detector=detector,
            settings=grids.settings,
            units=units,
        )
        for turn in range(max(turns for _, turns in gridded.values()))
    ]
    findings, turns = keep_worst(by_turn), []
    for crossing in findings.crossings:
        turn = next(
            n for n, each in enumerate(by_turn) if any(c is crossing for c in each.crossings)
        )
        home = int(crossing.x // BLOCK_M), int(crossing.y // BLOCK_M)
        origin = _origin_at(surveys_at(home, turn), crossing.x, crossing.y)
        crossing.fields["survey_date"] = origin.surveyed_on and origin.surveyed_on.isoformat()
        crossing.fields.update(survey_name=origin.survey, survey_credit=origin.credit)
        turns.append(turn)
    return findings, turns


def _origin_at(surveys: list[SurveyPoints], x: float, y: float) -> Origin:
    """That of the survey that has the point nearest to a place."""

    def distance_m(survey: SurveyPoints) -> float:
        some = Block(survey.block.id, survey.block.keys[:: 1 + len(survey.block.keys) // 50_000])
        return float(np.hypot(some.x - x, some.y - y).min())

    return min(surveys, key=distance_m).origin if surveys else Origin("")
