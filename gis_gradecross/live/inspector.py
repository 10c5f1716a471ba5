"""Judges each stretch as it falls due, and reports its crossings once they are safe on disk."""

import json
import os
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import shapely

from gis_gradecross.analysis import inspect_stretch, unsurveyed
from gis_gradecross.arrays import Array
from gis_gradecross.batch.tasks import is_sparse
from gis_gradecross.detect.model import Detector
from gis_gradecross.errors import GradecrossError, GradecrossWarning
from gis_gradecross.findings import Crossing, Findings, Row
from gis_gradecross.live.ground import Ground
from gis_gradecross.live.journal import Journal
from gis_gradecross.live.rasters import Rasters, block_finder
from gis_gradecross.live.route import Route
from gis_gradecross.live.sight import Lookout
from gis_gradecross.live.threads import Background
from gis_gradecross.read.feeds import Moment
from gis_gradecross.settings import Settings
from gis_gradecross.store.geopackage import GEOPACKAGE, write_results
from gis_gradecross.store.results import Results
from gis_gradecross.terrain.blocks import BlockId
from gis_gradecross.terrain.stretch import Stretch

CROSSINGS_JSONL = "crossings.jsonl"

_MARGIN_M = 3.0
"""A crossing this far beyond its stretch is taken, so that neither neighbour can leave it."""
_QUICK_SAVE_S = 2.0
_QUICK_LIVE_SAVE_S = 0.5
"""While the GeoPackage is written this quickly, a crossing is in it before it is reported."""
_SAVE_EVERY_S = 10.0
_SAVING_SHARE = 0.1


@dataclass
class Inspector:
    """The state of a stream."""

    out: Path
    journal: Journal
    background: Background
    rasters: Rasters
    lookout: Lookout | None
    settings: Settings
    detector: Detector
    earlier: Results | None
    meta: dict[str, Any]
    report: Callable[[Row], None]
    survey_date: str | None = None
    complete: Callable[[Stretch], Stretch] = lambda stretch: stretch
    """Adds to a stretch what the user knows of it: roads, and places that were marked."""
    problems: list[str] = field(default_factory=list)
    points: int = 0
    analysis_s: list[float] = field(default_factory=list)
    """Processor time of each stretch in which a crossing was reported."""

    def __post_init__(self) -> None:
        self._route, self._ground = Route(), Ground(self.settings)
        self._time_s: float | None = None
        self._day = self.survey_date
        self._saved_at, self._save_s = time.monotonic(), 0.0
        self._unsaved = self.journal.is_begun
        self._judged = self._sparse = 0
        self._before_any_point: list[Findings] = []
        self._lines_mode = "a" if self.journal.is_begun else "w"

    def take_in(self, moment: Moment, packed: Mapping[BlockId, Array]) -> None:
        """Go on by a moment, whose points come packed."""
        self._ground.add(packed)
        if packed:
            self.points += sum(map(len, packed.values()))
            self._time_s = moment.time_s
            self._day = self.survey_date or (moment.day.isoformat() if moment.day else None)
        self._judge(self._route.advance(moment.positions))
        if moment.stalled:
            self._judge(self._route.waiting(), last=True)
        if self._route.position is not None:
            self._release(self._route.position)
        pause_s = max(_SAVE_EVERY_S, self._save_s / _SAVING_SHARE)
        if self._unsaved and (moment.stalled or time.monotonic() - self._saved_at > pause_s):
            self._save()

    def finish(self, rest_of_the_way: Iterable[Array]) -> None:
        """Judge what is left. Track that was driven after the last point is unsurveyed."""
        for positions in rest_of_the_way:
            self.take_in(Moment(positions), {})
        self._judge(self._route.waiting(), last=True)
        self._release(None)
        self.background.catch_up()

    def results(self) -> tuple[Results, dict[str, Crossing]]:
        """The layers so far, and each crossing by its id."""
        results, crossings = self.journal.results(self.earlier)
        meta = {
            **results.meta,
            **self.meta,
            "unreadable": [*self.problems, *dict.fromkeys(self.background.failures)],
            "sparse_share": round(self._sparse / max(self._judged, 1), 3),
            "analysis_s": self.analysis_s,
        }
        return replace(results, meta=meta), crossings

    def _release(self, position: complex | None) -> None:
        for block in self._ground.release(position):
            self.background.later(self.rasters.add_block, block)
            if self.lookout:
                self.background.later(self.lookout.add_block, block)

    def _judge(self, stretches: Iterable[Stretch], *, last: bool = False) -> None:
        for stretch in stretches:
            if not self.points:  # Until then the input may prove bad, and must replace nothing.
                self._before_any_point.append(unsurveyed(stretch))
                continue
            while self._before_any_point:
                self.journal.add(self._before_any_point.pop(0), None)
            if stretch.driven and len(self._ground):
                self._inspect(self.complete(stretch), last=last)
            else:
                self.journal.add(unsurveyed(stretch), None)
            self._unsaved = True

    def _inspect(self, stretch: Stretch, *, last: bool) -> None:
        began_s = time.thread_time()
        cells, blocks = self._ground.under(stretch)
        try:
            findings = inspect_stretch(
                stretch,
                cells,
                block_finder(blocks),
                raster_cell_m=None,
                detector=self.detector,
                settings=self.settings,
            )
        except Exception as error:  # One bad stretch must not end a day's survey.
            place = "{:.0f}, {:.0f}".format(*stretch.line.centroid.coords[0])
            self.problems.append(f"The track around {place} could not be analysed: {error!r}.")
            findings = unsurveyed(stretch)
        self._judged += bool(len(cells))
        self._sparse += is_sparse(cells, None, self.settings)
        ripe = [c for c in findings.crossings if last or not self._is_ahead(c, stretch)]
        news = [crossing for crossing in ripe if self.journal.is_news(crossing)]
        if news:
            self.analysis_s.append(round(time.thread_time() - began_s, 3))
        self.journal.add(replace(findings, crossings=news), self._day)
        if news:
            self._announce(news)
        for crossing in news:
            self.background.later(self.rasters.add_crossing, crossing, blocks)
            if self.lookout:
                self.background.later(self.lookout.add_crossing, crossing, stretch, blocks)

    def _is_ahead(self, crossing: Crossing, stretch: Stretch) -> bool:
        """Whether it lies in the track that is next to be judged, with more of its ground."""
        position = self._route.position or 0j
        points = shapely.points([(crossing.x, crossing.y), (position.real, position.imag)])
        at_m, vehicle_m = shapely.line_locate_point(stretch.line, points)
        if vehicle_m > stretch.end_m:
            return bool(stretch.end_m + _MARGIN_M < at_m < vehicle_m)
        return bool(vehicle_m < at_m < stretch.start_m - _MARGIN_M)

    def _announce(self, crossings: list[Crossing]) -> None:
        crs = self.journal.crs.to_string()
        rows = [
            self.journal.row_of(crossing, self.earlier)
            | {"x": round(float(crossing.x), 3), "y": round(float(crossing.y), 3), "crs": crs}
            | {"time": self._time_s and round(float(self._time_s), 3)}
            for crossing in crossings
        ]
        self.write_lines(rows)
        if self._save_s < (_QUICK_LIVE_SAVE_S if self.journal.live else _QUICK_SAVE_S):
            self._save()
        for row in rows:
            self.report(row)

    def write_lines(self, rows: list[Row]) -> None:
        """Add to the file of reported crossings, which the first call begins unless carrying on."""
        with (self.out / CROSSINGS_JSONL).open(self._lines_mode, encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
            file.flush()
            os.fsync(file.fileno())
        self._lines_mode = "a"

    def _save(self) -> None:
        # Only a live vehicle drives on while a slow disk is waited for.
        timer = time.monotonic if self.journal.live else time.thread_time
        began_s = timer()
        try:
            write_results(self.out, self.results()[0])
            with (self.out / GEOPACKAGE).open("ab") as file:
                os.fsync(file.fileno())
        except GradecrossError as error:  # It is tried again, and the journal holds everything.
            warnings.warn(str(error), GradecrossWarning, stacklevel=1)
        else:
            self._unsaved = False
        self._saved_at, self._save_s = time.monotonic(), timer() - began_s
