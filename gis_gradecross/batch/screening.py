"""The job of `screen`: the one analysis, on the track around each listed place.

It goes in rounds. A place whose survey turns out empty or unfit is given the next one too, and the
ground is searched at one whose mapped track is missing or has no road over it. A round only adds to
what is read, so the work of the earlier ones is found in the cache.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from pyproj import CRS

from gis_gradecross.analysis.fitness import is_unfit
from gis_gradecross.batch.job import Advance, Job
from gis_gradecross.batch.places import Place
from gis_gradecross.batch.plan import NothingReadError, Plan, plan_scans
from gis_gradecross.batch.search import search_place
from gis_gradecross.batch.spill import MASK_REACH_M
from gis_gradecross.batch.workers import Workers
from gis_gradecross.core.errors import InputError
from gis_gradecross.core.findings import Crossing, Findings
from gis_gradecross.core.limits import MAP_ERROR_M
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.types import Array
from gis_gradecross.core.verdicts import UNKNOWN
from gis_gradecross.publishing.run import Inspection
from gis_gradecross.read.crs import WGS84, reproject
from gis_gradecross.read.scan import Scan
from gis_gradecross.read.scans import LeftOut
from gis_gradecross.read.tracks import Lines
from gis_gradecross.screening.search import FOLLOWED_M, SEARCH_M, without_overlaps
from gis_gradecross.screening.track import (
    FAILED,
    MISPLACED_M,
    NO_DATA,
    NO_ROAD,
    NO_TRACK,
    UNFIT_DATA,
    WITHOUT_SCAN,
    SeenTrack,
    failed,
)
from gis_gradecross.screening.windows import Network
from gis_gradecross.services.surveys import Survey, Surveys, outline_of
from gis_gradecross.terrain.blocks import BLOCK_M, blocks_under
from gis_gradecross.track.stretch import REACH_M

_SEARCH_S = 0.5
_BESIDE_M = REACH_M + MAP_ERROR_M
"""The ground that is read to each side of a line."""
_UNCUT_M = 1500.0
"""Cut in two, the track around a crossing would be cut at the crossing, and measured twice."""
_USGS_CELL_M = 1.0
"""Of the height rasters, so that falling back on a terrain model does not make all work stale."""

Stage = Callable[[str], Advance]


@dataclass
class Screening:
    """After `run`, `job` is that of the last round; None if there was nothing to analyse."""

    inspection: Inspection
    surveys: Surveys
    network: Network
    crs: CRS
    surfaces: Sequence[Scan]
    workers: Workers
    job: Job | None = None
    findings: list[Findings] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    _plan: Plan | None = None
    _jobs: list[Job] = field(default_factory=list)
    _not_terrain: list[tuple[shapely.Geometry, Reason]] = field(default_factory=list)
    _lost: list[tuple[shapely.Geometry, str]] = field(default_factory=list)

    def run(self, places: list[Place], marked: Array, stage: Stage) -> None:
        """Analyse the track around the places, and set the outcome of each."""
        listed = np.array([complex(place.point.x, place.point.y) for place in places])
        for place in places:
            place.is_mapped = self.network.passes(place.point)
        waiting = self._move_on(places)
        while waiting:
            unmapped = [place for place in waiting if not (place.is_mapped or place.line)]
            self._search(unmapped, stage)
            on_track = [place for place in waiting if place.is_mapped or place.line]
            if on_track:
                self._extend_plan(on_track, places)
                self._analyse(marked, listed, stage)
            wanting = self._take_stock([place for place in places if place.surveys], waiting)
            off_map = [p for p in waiting if p.is_mapped and p.outcome[0] == NO_TRACK]
            for place in off_map:
                place.is_mapped = False
            waiting, stage = off_map + self._move_on(wanting), _later(stage)
        if on_spurs := self._find_spurs(places, stage):
            self._extend_plan(on_spurs, places)
            self._analyse(marked, listed, stage)
            self._take_stock(on_spurs, on_spurs)
        for place in places:
            if place.outcome[0] == NO_TRACK and (message := self.surveys.network_problem):
                place.outcome = failed(message)
            for area, why in self._not_terrain if place.outcome[0] == NO_DATA else ():
                if area.intersects(place.point):
                    place.outcome = UNFIT_DATA, Reason("listed_in_no_terrain", {"why": why})
        self.problems = self.surveys.left_out.unreadable | self.problems
        if self.job:  # Checking sight can add to them.
            self.job.problems = self.problems

    def tidy(self, *, keep: bool) -> None:
        """Remove earlier work that no round used, or all of it. A failure may yet need some."""
        if self._jobs and not (keep and self.problems):
            self._jobs[-1].tidy(keep=keep, others=self._jobs[:-1])

    def _move_on(self, places: list[Place]) -> list[Place]:
        """Give the places their next surveys. Returns those that have one."""

        def next_survey(place: Place) -> Survey | None:
            try:
                return next(place.offers, None)
            except InputError as error:
                self.problems.setdefault(str(error), str(error))
                place.outcome = failed(str(error))
                return None

        offered = list(zip(places, self.surveys.client.each(next_survey, places), strict=True))
        for place, survey in offered:
            place.surveys += [survey] if survey else []
        return [place for place, survey in offered if survey]

    def _plans(
        self, places: list[Place], lines_of: Callable[[list[Place]], list]
    ) -> Iterator[Plan]:
        """For each survey, the plan that reads it along the lines of its own places."""
        groups, wkt = defaultdict(list), self.crs.to_wkt()
        for place in places:
            groups[place.surveys[-1]].append(place)
        for survey, own in groups.items():
            lines, left_out = np.array(lines_of(own), object), LeftOut()
            near = shapely.STRtree(
                reproject(shapely.buffer(lines, MASK_REACH_M, quad_segs=2), wkt, WGS84)
            )
            scans = self.surveys.open(survey.items, near)
            surfaces = [
                each for each in self.surfaces if len(near.query(outline_of(each), "intersects"))
            ]
            rails, overrides = Lines("The listed crossings", lines, wkt), self.inspection.overrides
            with suppress(NothingReadError):
                if scans:
                    yield plan_scans(
                        scans, rails, self.inspection.roads, overrides, surfaces, left_out, self.crs
                    )
            self.problems |= left_out.unreadable
            self.surveys.left_out.passed_over |= left_out.passed_over
            for scan in scans:
                why = left_out.passed_over.get(scan.name)
                if why and why.code != "away_from_track":
                    self._not_terrain += [(area, why) for area in self._on_map([outline_of(scan)])]
            if message := next(iter(left_out.unreadable.values()), None):
                broken = [outline_of(scan) for scan in scans if scan.name in left_out.unreadable]
                self._lost += [(area, message) for area in self._on_map(broken or near.geometries)]

    def _on_map(self, outlines: Sequence[shapely.Geometry] | Array) -> Array:
        return reproject(np.array(outlines, object), WGS84, self.crs.to_wkt())

    def _job(self, plan: Plan) -> Job:
        job = Job(plan, self.inspection.settings, self.inspection.folder.cache, self.workers)
        if self.surveys.are_public:
            job.grids = replace(job.grids, finest_cell_m=_USGS_CELL_M)
        self._jobs.append(job)
        return job

    def _search(self, places: list[Place], stage: Stage) -> None:
        """Read a disc around each place, and look for the railway in it."""

        def rings(own: list[Place]) -> list[shapely.LineString]:
            radii_m = np.arange(FOLLOWED_M - _BESIDE_M, 0, -2 * _BESIDE_M)
            discs = (place.point.buffer(m, quad_segs=4) for place in own for m in radii_m)
            return [shapely.LineString(disc.exterior) for disc in discs]

        plans = list(self._plans(places, rings))
        if not plans:
            return
        job, advance = self._job(_joined(plans)), stage("finding the track")
        with suppress(NothingReadError):
            job.decode(lambda done: advance(done / 2))
        tasks = []
        for place in places:
            under = blocks_under(place.point.buffer(FOLLOWED_M))
            blocks = {name: job.blocks[name] for name in under if name in job.blocks}
            at, known = complex(place.point.x, place.point.y), shapely.to_wkb(place.roadless)
            asked = at, place.reach_m, known, blocks, job.grids.settings
            tasks.append(job.task(asked, _SEARCH_S, search_place, *asked))
        failures = self.workers.run(tasks, lambda done: advance(0.5 + done / 2))
        for place, task in zip(places, tasks, strict=True):
            if task.entry in failures:
                job.failed("ground", place.point.coords[0], failures[task.entry])
            elif isinstance(found := task.result(), shapely.LineString):
                place.line = found
            elif found[0] != NO_DATA and not place.roadless:
                place.outcome = found
        self._record(job)

    def _find_spurs(self, places: list[Place], stage: Stage) -> list[Place]:
        """Search beside mapped track that no road crosses. Returns the places with other track."""
        track, _, found = self._seen()
        for place in places:
            is_on_mapped_track = place.is_mapped and place.outcome[0] == NO_ROAD
            if is_on_mapped_track and not len(found.query(place.point, "dwithin", MISPLACED_M)):
                place.roadless = track.surveyed_near(place.point, SEARCH_M)
        roadless = [place for place in places if place.roadless]
        self._search(roadless, stage)
        return [place for place in roadless if place.line]

    def _lines(self, places: list[Place]) -> list[shapely.LineString]:
        mapped = [place for place in places if place.is_mapped or not place.line]
        lines = self.network.around([p.point for p in mapped], [p.reach_m for p in mapped])
        return lines + without_overlaps([place.line for place in places if place.line])

    def _extend_plan(self, waiting: list[Place], places: list[Place]) -> None:
        plans = [*([self._plan] if self._plan else []), *self._plans(waiting, self._lines)]
        if plans:
            lines = self._lines([place for place in places if place.surveys])
            self._plan = _joined(plans).along(np.array(lines, object), _UNCUT_M)

    def _analyse(self, marked: Array, listed: Array, stage: Stage) -> None:
        if self._plan is None:
            return
        job = self._job(self._plan)
        with suppress(NothingReadError):
            job.decode(stage("reading scans"))
            job.grid(stage("gridding heights"))
            advance = stage("judging crossings")
            self.job, self.findings = (
                job,
                job.judge(self.inspection.detector, marked, advance, listed),
            )
        if self.surveys.are_public:  # Nobody can be asked for their unit; the next survey serves.
            tasks = [task for task in self._plan.read_tasks if task.scan not in job.misread]
            self._plan = replace(self._plan, read_tasks=tasks) if tasks else None
            for scan in job.misread:
                del job.problems[scan.name]
        self._record(job)

    def _record(self, job: Job) -> None:
        self.problems |= job.problems
        self._lost += job.lost

    def _seen(self) -> tuple[SeenTrack, list[Crossing], shapely.STRtree]:
        """The track and the crossings so far, and the points of those."""
        track = SeenTrack([row for findings in self.findings for row in findings.track])
        crossings = [crossing for findings in self.findings for crossing in findings.crossings]
        return track, crossings, shapely.STRtree([shapely.Point(c.x, c.y) for c in crossings])

    def _take_stock(self, places: list[Place], waiting: list[Place]) -> list[Place]:
        """Set the outcomes by the findings. Returns the waiting places that want better data."""
        track, crossings, found = self._seen()
        for place in places:
            if (place.is_mapped or place.line) and place.outcome[0] != FAILED:
                # Track that is far from any data is left out of the findings.
                is_reported = track.passes(place.point, MISPLACED_M + 2 * MAP_ERROR_M)
                place.outcome = track.outcome_at(place.point) if is_reported else WITHOUT_SCAN
        wanting = []
        for place in waiting:
            near = found.query_nearest(place.point, MISPLACED_M)
            is_wanting = place.outcome[0] in (NO_DATA, UNFIT_DATA)
            for fields in (crossings[n].fields for n in near):
                is_wanting &= fields["verdict"] == UNKNOWN
                is_wanting |= is_unfit(Reason.of(fields))
            # An older survey must not stand in for a newer one that could not be read.
            if place.outcome[0] != NO_ROAD and (message := self._problem_at(place)):
                place.outcome = failed(message)
            elif is_wanting:
                wanting.append(place)
        return wanting

    def _problem_at(self, place: Place) -> str | None:
        core = place.point.buffer(MISPLACED_M, quad_segs=2)
        blocks, around = set(blocks_under(core)), core.buffer(2 * BLOCK_M).bounds
        parts = shapely.clip_by_rect(np.array([area for area, _ in self._lost], object), *around)
        for number in np.flatnonzero(~shapely.is_empty(parts)):
            # A block that has lost some of its points is dropped whole.
            if blocks.intersection(blocks_under(parts[number])):
                return self._lost[number][1]
        (core,) = reproject(np.array([core]), self.crs.to_wkt(), WGS84)
        return self.surveys.problem_at(core, place.surveys[-1] if place.surveys else None)


def _joined(plans: list[Plan]) -> Plan:
    """All that the plans read. Ground that two of them read from one scan is read by the first."""
    plan, *others = plans
    for other in others:
        boxes = dict(plan.boxes)
        for scan, box in other.boxes.items():
            boxes[scan] = boxes[scan] | box if scan in boxes else box
        read: dict[Scan, dict[shapely.Geometry, None]] = defaultdict(dict)
        for task in plan.read_tasks:
            read[task.scan] |= dict.fromkeys(task.corridor)
        trees = {scan: shapely.STRtree(list(read[scan])) for scan in other.boxes}
        added = []
        for task in other.read_tasks:
            tree = trees[task.scan]
            rest = [
                a - shapely.union_all(tree.geometries[np.sort(tree.query(a))])
                for a in task.corridor
            ]
            if corridor := tuple(area for area in rest if not area.is_empty):
                added.append(replace(task, corridor=corridor))
        plan = replace(
            plan,
            read_tasks=plan.read_tasks + added,
            boxes=boxes,
            surfaces=plan.surfaces | other.surfaces,
        )
    return replace(plan, unreadable={})


def _later(stage: Stage) -> Stage:
    """Progress never runs backwards, so the later rounds share a stage."""
    return lambda name: lambda done: stage("trying other surveys")(0.0)
