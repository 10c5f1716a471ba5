"""The three passes of a run, each a list of tasks that are skipped when already done."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from gis_gradecross.analysis import unsurveyed
from gis_gradecross.analysis.coverage import NO_DATA
from gis_gradecross.batch.cache import Task, digest, prune
from gis_gradecross.batch.plan import BEYOND_M, Plan, no_points, nothing_read
from gis_gradecross.batch.rails import search_block, track_from
from gis_gradecross.batch.rasters import RasterTasks
from gis_gradecross.batch.spill import KEYS, KeyRange, ReadTask, Spill, spill
from gis_gradecross.batch.surveys import BlockIndex, Origin
from gis_gradecross.batch.tasks import (
    TILE_M,
    grid_seconds,
    grid_tile,
    judge_stretch,
    tile_of,
)
from gis_gradecross.batch.units import ask_for_unit, misread_scans, units_in
from gis_gradecross.batch.workers import Workers
from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.findings import Findings
from gis_gradecross.core.limits import DETECTABLE_CELL_M, MINOR_SHARE
from gis_gradecross.core.packing import to_bytes
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array
from gis_gradecross.detect.model import Detector
from gis_gradecross.read.scan import Scan, Skipped
from gis_gradecross.read.scans import EPT, LeftOut
from gis_gradecross.terrain.blocks import BLOCK_M, BlockId, blocks_under
from gis_gradecross.terrain.heights import Grids
from gis_gradecross.track.stretch import NOWHERE, Stretch, with_places

Advance = Callable[[float], None]

# Processor seconds, roughly.
_DECODE_S = 3e-7
_RAILS_PER_GRID = 8
_JUDGE_M_S = 8e-4


class Job:
    """A plan being carried out. `problems` holds a message for each part that had to be skipped."""

    def __init__(self, plan: Plan, settings: Settings, cache: Path, workers: Workers) -> None:
        self.plan, self.cache, self.workers = plan, cache, workers
        self.problems = dict(plan.unreadable)
        self.lost: list[tuple[shapely.Geometry, str]] = []
        """The ground that was given up, with the message for it."""
        self.void: dict[str, set[BlockId]] = defaultdict(set)
        """By a scan's location, the blocks of which it has lost some nodes. The rest are no use."""
        sizes_m = {read_task.scan.cell_m or 0.25 for read_task in plan.read_tasks}
        coarsest_m = max({size for size in sizes_m if size <= DETECTABLE_CELL_M} or sizes_m)
        self.grids = Grids(
            plan.crs.to_wkt(), 2.0 ** math.ceil(math.log2(coarsest_m) - 0.02), settings
        )
        self.blocks: dict[BlockId, BlockIndex] = {}
        self.beyond: dict[BlockId, BlockIndex] = {}
        self.skipped: list[tuple[ReadTask, list[Skipped]]] = []
        """The points beyond the corridor that are not decoded yet."""
        self._origins: dict[Scan, Origin] = {}
        self.misread: list[Scan] = []
        """The scans whose heights turned out not to be in the unit in which they were read."""
        self.rasters = RasterTasks(self.task, workers)
        self._tiles: dict[BlockId, Path] = {}
        self._entries: set[Path] = set()

    def task(self, made_of: Any, seconds: float, function: Any, *arguments: Any) -> Task:
        """A unit of work, which is kept for the next run under what it is `made_of`."""
        entry = self.cache / digest(function.__name__, made_of)
        self._entries.add(entry)
        return Task(entry, function, arguments, seconds)

    def decode(self, advance: Advance) -> None:
        """Read every piece of every scan, and sort its points into blocks."""
        read_tasks = self.plan.read_tasks
        track_m = sum(
            area.length / 2 for area in {a for read_task in read_tasks for a in read_task.corridor}
        )
        self.read(read_tasks, self.blocks, self.beyond, advance, later_s=track_m * _JUDGE_M_S)
        if not self.blocks:
            raise nothing_read(self.problems) if self.problems else no_points(self.plan.track)

    def read(
        self,
        read_tasks: list[ReadTask],
        inner: dict[BlockId, BlockIndex],
        outer: dict[BlockId, BlockIndex],
        advance: Advance = lambda done: None,
        *,
        later_s: float = 0.0,
    ) -> None:
        """Decode pieces, and enter the keys within their corridors and outside them."""
        tasks = [
            self.task(_read_recipe(read_task), read_task.piece.points * _DECODE_S, spill, read_task)
            for read_task in read_tasks
        ]
        if inner is self.blocks:
            _announce_download(read_tasks, tasks)
        failures = self.workers.run(tasks, advance, later_s=later_s)
        by_scan: dict[Scan, dict[Path, tuple[ReadTask, Task]]] = defaultdict(dict)
        for read_task, task in zip(read_tasks, tasks, strict=True):
            by_scan[read_task.scan][task.entry] = read_task, task
        for scan, own in by_scan.items():
            for entry in (entry for entry in own if entry in failures):
                self._lose(own[entry][0], failures[entry])
            read = {
                entry: task.result() for entry, (_, task) in own.items() if entry not in failures
            }
            if len(read) == len(own) or (read and scan.is_mosaic):
                self._index(scan, read, inner, outer)
                self.skipped += [(own[entry][0], each.skipped) for entry, each in read.items()]
            else:
                self.lost.append(
                    (self.plan.boxes.get(scan, shapely.Polygon()), self.problems[scan.name])
                )

    def _lose(self, read_task: ReadTask, cause: str) -> None:
        scan = read_task.scan
        named = cause.startswith(scan.name.removesuffix(EPT))
        message = cause if named else f"{scan.name}: not read; {cause}."
        self.problems.setdefault(scan.name, message)
        self.lost += [(area, message) for area in read_task.corridor]
        for area in read_task.corridor if scan.is_mosaic and not scan.cell_m else ():
            self.void[scan.location].update(blocks_under(area))

    def _index(
        self,
        scan: Scan,
        spills: dict[Path, Spill],
        inner: dict[BlockId, BlockIndex],
        outer: dict[BlockId, BlockIndex],
    ) -> None:
        days = sorted(spill.surveyed_on for spill in spills.values() if spill.surveyed_on)
        day = days[len(days) // 2] if days else None
        unit_m = None if scan.frame.z_given else scan.frame.z_unit_m
        period = (day, day) if day else scan.period
        origin = Origin(scan.location, scan.cell_m, period, day, unit_m, scan.survey, scan.credit)
        # Pieces that are read later may be of another day, but are no other survey.
        origin, void = self._origins.setdefault(scan, origin), self.void[scan.location]
        for entry, found in spills.items():
            path = entry / KEYS
            for blocks, index in (inner, found.blocks), (outer, found.beyond):
                for column, row, first, count in index.tolist():
                    if (column, row) in void:
                        continue
                    block_index = blocks.setdefault((column, row), {})
                    block_index.setdefault(origin, []).append(KeyRange(path, first, count))

    def find_track(self, advance: Advance) -> None:
        """Search every block for rails, plan the track that they form, and keep its blocks."""
        settings = Settings(gauge_m=self.grids.settings.gauge_m)
        tasks = {
            name: self.task(
                (name, block_index, settings.gauge_m),
                _RAILS_PER_GRID * grid_seconds({name: block_index}),
                search_block,
                *(name, block_index, settings),
            )
            for name, block_index in sorted(self.blocks.items())
        }
        failures = self.workers.run(list(tasks.values()), advance)
        for name, task in tasks.items():
            if task.entry in failures:
                self.failed("rails", (np.array(name) + 0.5) * BLOCK_M, failures[task.entry])
        searched = [task.result() for task in tasks.values() if task.entry not in failures]
        self.plan = self.plan.along(track_from(searched, self.plan.track))
        used = {name for each in self.plan.stretches for name in blocks_under(each.corridor)}
        self.beyond |= {name: self.blocks.pop(name) for name in self.blocks.keys() - used}

    def grid(self, advance: Advance) -> None:
        """Reduce each tile of blocks to ground cells."""
        tiles: dict[BlockId, dict[BlockId, BlockIndex]] = defaultdict(dict)
        for block_id in sorted(self.blocks):
            tiles[tile_of(block_id)][block_id] = self.blocks[block_id]
        settings = self.grids.settings
        # Grids know nothing of vehicles or rules, and are kept when only those change.
        grids = replace(
            self.grids,
            settings=replace(
                settings, vehicle=Settings.vehicle, vehicles=Settings.vehicles, rules=Settings.rules
            ),
        )
        recipe = digest(grids)
        tasks = {
            tile: self.task((own, recipe), grid_seconds(own), grid_tile, own, grids.settings)
            for tile, own in tiles.items()
        }
        failures = self.workers.run(list(tasks.values()), advance)
        for tile, task in tasks.items():
            if task.entry in failures:
                self.failed("tile", (np.array(tile) + 0.5) * TILE_M, failures[task.entry])
                for block_id in tiles[tile]:
                    del self.blocks[block_id]
            else:
                self._tiles[tile] = task.entry
                self.rasters.add_tile(tiles[tile], grids, recipe)
        if not self.blocks:
            raise nothing_read(self.problems)
        self._note_outranked([tasks[tile].result() for tile in self._tiles])

    def _note_outranked(self, by_tile: list[dict[str, int]]) -> None:
        spare: dict[str, float] = defaultdict(float)
        for origin, runs in (each for index in self.blocks.values() for each in index.items()):
            spare[origin.location] -= MINOR_SHARE * sum(run.count for run in runs)
        for location, count in (each for used in by_tile for each in used.items()):
            spare[location] += count
        names = [scan.name for scan in self.plan.boxes if spare[scan.location] < 0]
        outranked = LeftOut(passed_over=dict.fromkeys(names, Reason("outranked")))
        self.plan.passed_over.update(outranked.passed_over)
        outranked.warn()

    def judge(
        self, detector: Detector, marked: Array, advance: Advance, listed: Array = NOWHERE
    ) -> list[Findings]:
        """Analyse every stretch that has data; the others, and any that fail, are unsurveyed.

        The `marked` places, as x + iy, are measured whatever the detector thinks of them,
        and a road is sought near each of the `listed` ones.
        """
        stretches = with_places(self._reported_stretches(), marked, listed)
        findings = self._judge(stretches, detector, advance)
        self.misread = misread_scans(self.plan.boxes, findings)
        if self.misread:
            self.problems |= {scan.name: ask_for_unit(scan) for scan in self.misread}
            findings = self._judge(stretches, detector, lambda done: None)
        return findings + [unsurveyed(gap, Reason("track_not_driven")) for gap in self.plan.gaps]

    def _judge(
        self, stretches: list[Stretch], detector: Detector, advance: Advance
    ) -> list[Findings]:
        recipe, tasks = digest(self.grids, to_bytes(detector)), {}
        for number, stretch in enumerate(stretches):
            under = blocks_under(stretch.corridor)
            if blocks := {name: self.blocks[name] for name in under if name in self.blocks}:
                tiles = {tile_of(name): self._tiles[tile_of(name)] for name in blocks}
                units = units_in(blocks, self.misread)
                tasks[number] = self.task(
                    (_stretch_recipe(stretch), blocks, units, recipe),
                    stretch.line.length * _JUDGE_M_S,
                    judge_stretch,
                    *(stretch, blocks, tiles, self.grids, detector, units),
                )
        failures = self.workers.run(list(tasks.values()), advance)
        return list(self._findings(stretches, tasks, failures))

    def _reported_stretches(self) -> list[Stretch]:
        """One stray point can stretch a scan's bounds over a whole network that it never saw."""
        stretches = self.plan.stretches
        if self.plan.whole_track or self.problems:
            return stretches
        with_data = shapely.points((np.array(list(self._tiles)) + 0.5) * TILE_M)
        lines = shapely.STRtree([stretch.line for stretch in stretches])
        near = np.unique(lines.query(with_data, "dwithin", BEYOND_M + TILE_M)[1])
        return [stretches[number] for number in near]

    def _findings(
        self, stretches: list[Stretch], tasks: dict[int, Task], failures: dict[Path, str]
    ) -> Iterator[Findings]:
        for number, stretch in enumerate(stretches):
            task = tasks.get(number)
            if task and task.entry not in failures:
                findings, turns = task.result()
                for crossing, turn in zip(findings.crossings, turns, strict=True):
                    self.rasters.add_crossing(crossing, turn, task, self.blocks, self.grids)
                yield findings
                continue
            if task:
                self.failed("track", stretch.line.centroid.coords[0], failures[task.entry])
            yield unsurveyed(stretch, Reason("track_failed") if task else NO_DATA)

    def failed(self, what: str, place: Any, cause: str) -> None:
        """Record that something around a place had to be skipped."""
        name = "The {} around {:.0f}, {:.0f}".format(what, *place)
        self.problems[name] = f"{name} could not be analysed: {cause}."
        if what != "sight lines":
            self.lost.append((shapely.Point(place).buffer(TILE_M), self.problems[name]))

    def tidy(self, *, keep: bool, others: Iterable["Job"] = ()) -> None:
        """Remove earlier work that neither this job nor `others` used, or all of it."""
        prune(self.cache, self._entries.union(*(job._entries for job in others)) if keep else set())


def _announce_download(read_tasks: list[ReadTask], tasks: list[Task]) -> None:
    sizes = (read_task.scan.bytes_to_fetch(read_task.piece) for read_task in read_tasks)
    total = sum(
        size for size, task in zip(sizes, tasks, strict=True) if size and not task.is_done()
    )
    if total:
        amount = f"{total / 1e9:.1f} GB" if total > 1e9 else f"{math.ceil(total / 1e6)} MB"
        warnings.warn(f"About {amount} of scans to download.", GradecrossWarning, stacklevel=2)


def _read_recipe(read_task: ReadTask) -> tuple[Any, ...]:
    scan = read_task.scan
    corridor = [area.wkb for area in read_task.corridor]
    what = read_task.piece, read_task.crs, corridor, read_task.may_skip
    return scan.location, scan.stamp, scan.frame, *what


def _stretch_recipe(stretch: Stretch) -> tuple[Any, ...]:
    lines = [[stretch.line], stretch.other_tracks, stretch.roads, stretch.marked, stretch.listed]
    shapes = [[line.wkb for line in group] for group in lines]
    return shapes, stretch.start_m, stretch.end_m, stretch.driven
