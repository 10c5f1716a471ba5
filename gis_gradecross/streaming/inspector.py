"""Judges each stretch as it falls due, and reports its crossings once they are safe on disk."""

import json
import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import shapely

from gis_gradecross.analysis import inspect_stretch, unsurveyed
from gis_gradecross.analysis.coverage import NO_DATA
from gis_gradecross.analysis.height_unit import HeightUnit
from gis_gradecross.core.errors import GradecrossError, GradecrossWarning, InputError
from gis_gradecross.core.findings import Crossing, Findings
from gis_gradecross.core.reasons import Reason
from gis_gradecross.core.sameness import drop_duplicates, is_news
from gis_gradecross.core.types import Array, Row
from gis_gradecross.publishing.run import Inspection
from gis_gradecross.results.tables import Results, records
from gis_gradecross.sensors.feeds import StreamChunk
from gis_gradecross.store.geopackage import GEOPACKAGE
from gis_gradecross.streaming.ground import Ground
from gis_gradecross.streaming.journal import Journal
from gis_gradecross.streaming.rasters import Rasters, block_finder
from gis_gradecross.streaming.sight import SightRecorder
from gis_gradecross.streaming.threads import Background
from gis_gradecross.streaming.trajectory import Trajectory
from gis_gradecross.terrain.blocks import BlockId
from gis_gradecross.track.stretch import Stretch

CROSSINGS_JSONL = "crossings.jsonl"

_MARGIN_M = 3.0
"""A crossing this far beyond its stretch is taken, so that neither neighbour can leave it."""
_QUICK_SAVE_S = 2.0
_QUICK_LIVE_SAVE_S = 0.5
"""While the GeoPackage is written this quickly, a crossing is in it before it is reported."""
_SAVE_EVERY_S = 10.0
_SAVING_SHARE = 0.1
_UNIT_STATIONS = 200


@dataclass
class Inspector:
    """The state of a stream."""

    inspection: Inspection
    journal: Journal
    background: Background
    rasters: Rasters
    sight_recorder: SightRecorder | None
    earlier: Results
    report: Callable[[Row], None]
    complete: Callable[[Stretch], Stretch] = lambda stretch: stretch
    """Adds to a stretch what the user knows of it: roads, and places that were marked."""
    height_unit: HeightUnit | None = None
    """Of a point cloud, until the track has borne it out."""
    problems: list[str] = field(default_factory=list)
    points: int = 0
    analysis_s: list[float] = field(default_factory=list)
    """Processor time of each stretch in which a crossing was reported."""

    def __post_init__(self) -> None:
        self._route, self._ground = Trajectory(), Ground(self.inspection.settings)
        self._time_s: float | None = None
        self._day: date | None = None
        self._saved_at, self._save_s = time.monotonic(), 0.0
        self._unsaved = self.journal.is_begun
        self._unit_odds: list[float] = []
        self._before_any_point: list[Findings] = []
        self._carries_on = self.journal.is_begun
        self._lines_mode = "a" if self.journal.is_begun else "w"

    def take_in(self, chunk: StreamChunk, packed: Mapping[BlockId, Array]) -> None:
        """Go on by a chunk, whose points come packed."""
        self._ground.add(packed)
        if packed:
            self.points += sum(map(len, packed.values()))
            self._time_s = chunk.time_s
            self._day = chunk.day
        self._judge(self._route.advance(chunk.positions))
        if chunk.stalled:
            self._judge(self._route.waiting(), last=True)
        if self._route.position is not None:
            self._release(self._route.position)
        pause_s = max(_SAVE_EVERY_S, self._save_s / _SAVING_SHARE)
        if self._unsaved and (chunk.stalled or time.monotonic() - self._saved_at > pause_s):
            self._save()

    def finish(self, rest_of_the_way: Iterable[Array]) -> None:
        """Judge what is left. Track that was driven after the last point is unsurveyed."""
        for positions in rest_of_the_way:
            self.take_in(StreamChunk(positions), {})
        self._judge(self._route.waiting(), last=True)
        self._release(None)
        self.background.catch_up()
        self.problems += dict.fromkeys(self.background.failures)

    def _release(self, position: complex | None) -> None:
        for block in self._ground.release(position):
            self.background.later(self.rasters.add_block, block)
            if self.sight_recorder:
                self.background.later(self.sight_recorder.add_block, block)

    def _judge(self, stretches: Iterable[Stretch], *, last: bool = False) -> None:
        for stretch in stretches:
            if not self.points:  # Until then the input may prove bad, and must replace nothing.
                self._before_any_point.append(unsurveyed(stretch))
                continue
            while self._before_any_point:
                self.journal.add(self._before_any_point.pop(0))
            if stretch.driven and len(self._ground):
                self._inspect(self.complete(stretch), last=last)
            else:
                reason = NO_DATA if stretch.driven else Reason("track_not_driven")
                self.journal.add(unsurveyed(stretch, reason))
            self._unsaved = True

    def _inspect(self, stretch: Stretch, *, last: bool) -> None:
        began_s = time.thread_time()
        cells, blocks = self._ground.under(stretch)
        try:
            findings = inspect_stretch(
                stretch,
                cells,
                block_finder(blocks),
                detector=self.inspection.detector,
                settings=self.inspection.settings,
                units={0: self.height_unit} if self.height_unit else None,
            )
        except Exception as error:  # One bad stretch must not end a day's survey.
            place = "{:.0f}, {:.0f}".format(*stretch.line.centroid.coords[0])
            self.problems.append(f"The track around {place} could not be analysed: {error!r}.")
            findings = unsurveyed(stretch, Reason("track_failed"))
        self._check_unit(findings)
        ripe = [c for c in findings.crossings if last or not self._is_ahead(c, stretch)]
        news = [each for each in drop_duplicates(ripe) if is_news(each, self.journal.near(each))]
        for crossing in news:
            crossing.fields["survey_date"] = self._day and self._day.isoformat()
        if news:
            self.analysis_s.append(round(time.thread_time() - began_s, 3))
        self.journal.add(replace(findings, crossings=news))
        if news:
            self._announce(news)
        for crossing in news:
            self.background.later(self.rasters.add_crossing, crossing, blocks)
            if self.sight_recorder:
                self.background.later(self.sight_recorder.add_crossing, crossing, stretch, blocks)

    def _check_unit(self, findings: Findings) -> None:
        if unit := self.height_unit:
            self._unit_odds += list(findings.unit_odds.get(0, []))
            if unit.is_refuted(np.array(self._unit_odds)):
                raise InputError(unit.question(self.inspection.metadata["inputs"]["scans"][0]))
            if len(self._unit_odds) > _UNIT_STATIONS:
                self.height_unit = None

    def _is_ahead(self, crossing: Crossing, stretch: Stretch) -> bool:
        """Whether it lies in the track that is next to be judged, with more of its ground."""
        position = self._route.position or 0j
        points = shapely.points([(crossing.x, crossing.y), (position.real, position.imag)])
        at_m, vehicle_m = shapely.line_locate_point(stretch.line, points)
        if vehicle_m > stretch.end_m:
            return bool(stretch.end_m + _MARGIN_M < at_m < vehicle_m)
        return bool(vehicle_m < at_m < stretch.start_m - _MARGIN_M)

    def _announce(self, crossings: list[Crossing]) -> None:
        crs = self.earlier.crs.to_string()
        rows = [
            self._row_of(crossing)
            | {"x": round(float(crossing.x), 3), "y": round(float(crossing.y), 3), "crs": crs}
            | {"time": self._time_s and round(float(self._time_s), 3)}
            for crossing in crossings
        ]
        self.write_lines(rows)
        if self._save_s < (_QUICK_LIVE_SAVE_S if self.journal.live else _QUICK_SAVE_S):
            self._save()
        for row in rows:
            self.report(row)

    def _row_of(self, crossing: Crossing) -> Row:
        """Its row of `crossings`, with plain values. Its neighbours decide its id with it."""
        near = Findings([], self.journal.near(crossing))
        results, by_id = self.inspection.tabulate([near], self.earlier)
        nearest = np.argmin([abs(each.place - crossing.place) for each in by_id.values()])
        return records(results.crossings.drop(columns="geometry"))[nearest]

    def write_lines(self, rows: list[Row]) -> None:
        """Add to the file of reported crossings, which the first call begins unless carrying on."""
        folder = self.inspection.folder
        folder.begin_log(CROSSINGS_JSONL)
        with (folder.path / CROSSINGS_JSONL).open(self._lines_mode, encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
            file.flush()
            os.fsync(file.fileno())
        self._lines_mode = "a"

    def _save(self) -> None:
        # Only a live vehicle drives on while a slow disk is waited for.
        timer = time.monotonic if self.journal.live else time.thread_time
        began_s = timer()
        try:
            results = self.inspection.tabulate(self.journal.findings(), self.earlier)[0]
            meta = {**results.meta, "unreadable": self.problems}
            self._commit(replace(results, meta=meta))
            with (self.inspection.folder.path / GEOPACKAGE).open("ab") as file:
                os.fsync(file.fileno())
        except GradecrossError as error:  # It is tried again, and the journal holds everything.
            warnings.warn(str(error), GradecrossWarning, stacklevel=1)
        else:
            self._unsaved = False
        self._saved_at, self._save_s = time.monotonic(), timer() - began_s

    def _commit(self, results: Results) -> None:
        """Only the GeoPackage is kept up to date, so the pages and lists go until the end."""
        folder = self.inspection.folder
        with folder.drafting():
            folder.commit(results, keep=folder.manifest.survey if self._carries_on else ())
