"""Where the vehicle was and how it lay, from an SBET or a CSV file that may still be growing."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event

import numpy as np
from pyproj import CRS

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.core.units import FOOT_M
from gis_gradecross.read.clocks import WEEK_S
from gis_gradecross.read.crs import WGS84, Georeference, Overrides, convert, unit_m, working_crs
from gis_gradecross.read.tables import Table, open_table, split_rows, to_numbers
from gis_gradecross.read.trajectories import (
    LENGTH_UNIT,
    SBET_FIELDS,
    SBET_SUFFIXES,
    TABLE_SUFFIXES,
    TIME_COLUMN,
    are_degrees,
    find_column,
    named_unit_m,
    position_columns,
)

_CHUNK_BYTES = 2**21
_POLL_S = 0.02
_KEEP_S = 3.0
_ATTITUDE_COLUMNS = (
    r"(z|h|height|alt|altitude|elev|elevation|ellipsoid(al)?height)" + LENGTH_UNIT,
    r"roll(deg|rad)?",
    r"pitch(deg|rad)?",
    r"(true|grid)?(heading|azimuth|yaw)(deg|rad)?",
)
_MOST_CRAB_DEG = 20
_SURER_DEG = 3
_GAP_S = (0.25, 1.05)
"""Three usual steps without a pose are a gap, within these limits."""


@dataclass(frozen=True)
class Poses:
    """Rows in order of time, in metres in the CRS of the results."""

    rows: Array
    """Time, x, y, z; then in radians roll (right side down), pitch (nose up) and heading
    (clockwise from grid north). A plain trajectory has only the first three."""

    @property
    def time_s(self) -> Array:
        return self.rows[:, 0]

    @property
    def xy(self) -> Array:
        return self.rows[:, 1:3]

    def around(self, start_s: float, end_s: float) -> "Poses":
        """The poses of a span of time, and the one to either side."""
        first, last = np.searchsorted(self.time_s, [start_s, end_s])
        return Poses(self.rows[max(first - 1, 0) : last + 1])

    @cached_property
    def longest_step_s(self) -> float:
        """Between poses that are farther apart than this, the vehicle's motion is unknown."""
        steps_s = np.diff(self.time_s)
        usual_s = float(np.percentile(steps_s, 25, method="lower")) if len(steps_s) else 0.0
        return min(max(3 * usual_s, _GAP_S[0]), _GAP_S[1])

    def covers(self, start_s: float, end_s: float) -> bool:
        """Whether a span of time has poses throughout."""
        time_s = self.around(start_s, end_s).time_s
        steps_s = np.diff(time_s, prepend=time_s[0])
        return time_s[0] <= start_s and end_s <= time_s[-1] and max(steps_s) <= self.longest_step_s


class PoseFile:
    """Reads poses a chunk at a time, so that memory does not depend on the length of the run."""

    def __init__(
        self, path: Path, overrides: Overrides, *, scan_frame: Georeference | None = None
    ) -> None:
        """With a `scan_frame`, the points are already on the map and need no attitude."""
        self.path, self._has_attitude = path, scan_frame is None
        self._table: Table | None = None
        self._columns: list[str] = []
        if not path.is_file():
            raise InputError(f"{path}: no such file. Check the path.")
        if path.suffix.lower() not in SBET_SUFFIXES:
            self._find_columns()
        self._first_s: float | None = None
        first = next((rows for rows in self._raw_chunks() if rows is not None and len(rows)), None)
        if first is None:
            raise NoPosesYet(f"{path}: holds no poses written as plain numbers. Check the file.")
        self._first_s = float(first[0, 0])
        in_degrees = self._table is None or are_degrees(first[:, 1:3])
        frame = scan_frame or overrides.frame(str(path), CRS(WGS84) if in_degrees else None, None)
        self._given_crs = WGS84 if in_degrees else frame.crs
        self._scales = np.ones(3) if self._table is None else self._units(frame, in_degrees)
        self.crs = working_crs(
            frame.crs,
            *map(float, convert(self._given_crs, WGS84, *first[0, 1:3] * self._scales[:2])),
        )
        self._wkt = self.crs.to_wkt()

    def _units(self, frame: Georeference, in_degrees: bool) -> Array:
        """The factors that put x and y in the unit of their CRS, and the height in metres."""
        east, north, *up = (named_unit_m(name) for name in self._columns[1:4])
        scales = np.array([1.0, 1.0, (up and up[0]) or frame.z_unit_m])
        for axis, named_m in enumerate([] if in_degrees else [east, north]):
            # Taking one foot for the other moves a map by metres, so plain feet are the CRS's own.
            if named_m and not math.isclose(named_m, unit_m(frame.crs), rel_tol=1e-5):
                if named_m == FOOT_M:
                    raise InputError(
                        f"{self.path}: {self._columns[1 + axis]} is in feet, but "
                        f"{CRS(frame.crs).name} is not. Give the --crs that the poses are in."
                    )
                scales[axis] = named_m / unit_m(frame.crs)
        if in_degrees and not (frame.z_given or any(up)):
            scales[2] = 1.0
        return scales

    def _find_columns(self) -> None:
        wanted = "time,x,y,z" + ",roll,pitch,heading" * self._has_attitude
        if self.path.suffix.lower() not in TABLE_SUFFIXES:
            raise InputError(
                f"{self.path}: the vehicle's poses are needed, not centrelines. Give --track as "
                f"SBET, or as CSV with the columns {wanted}."
            )

        def columns(names: list[str]) -> list[str]:
            position, _ = position_columns(names) or ([""], None)
            attitude = [find_column(names, pattern) for pattern in _ATTITUDE_COLUMNS]
            found = [find_column(names, TIME_COLUMN), *position, *attitude * self._has_attitude]
            return [str(name) for name in found] if all(found) else []

        if not self.path.stat().st_size:
            raise NoPosesYet(f"{self.path}: the file is empty. Check the logger of the poses.")
        table = open_table(self.path, lambda names: bool(columns(names)), f"the columns {wanted}")
        self._table = table if table.sheet else replace(table, utf8=b"")
        self._columns = columns(table.header)

    def chunks(self) -> Iterator[Poses | None]:
        """Poses in order of time, without end: None whenever the file holds no more for now."""
        last_s = -np.inf
        for rows in self._raw_chunks(follow=True):
            if rows is None:
                yield None
                continue
            if len(rows) > 100 and rows[-1, 0] < last_s:
                raise InputError(f"{self.path}: the poses are not in order of time. Sort them.")
            if len(rows := rows[rows[:, 0] > last_s]):
                last_s = rows[-1, 0]
                yield self._on_the_map(rows)

    def recorded(self) -> Iterator[Poses]:
        """The poses that the file holds now."""
        for poses in self.chunks():
            if poses is None:
                return
            yield poses

    def span_s(self) -> tuple[float, float]:
        """The first and the last time that the file holds now."""
        times = [t for poses in self.recorded() for t in poses.time_s[[0, -1]].tolist()]
        return times[0], times[-1]

    def _raw_chunks(self, *, follow: bool = False) -> Iterator[Array | None]:
        for rows in self._sbet_rows() if self._table is None else self._table_rows(self._table):
            if rows is None:
                if not follow:
                    return
            elif len(rows := rows[np.isfinite(rows).all(axis=1) & rows[:, 1:3].any(axis=1)]):
                first_s = rows[0, 0] if self._first_s is None else self._first_s
                if first_s < WEEK_S:  # Seconds of the week start again on Saturday night.
                    rows[rows[:, 0] < first_s - WEEK_S / 2, 0] += WEEK_S
                rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
            yield rows

    def _sbet_rows(self) -> Iterator[Array | None]:
        done, size = 0, 8 * SBET_FIELDS
        while True:
            count = min(self.path.stat().st_size - done, _CHUNK_BYTES) // size
            if count <= 0:
                yield None
                continue
            records = np.fromfile(self.path, "<f8", count * SBET_FIELDS, offset=done)
            done += count * size
            fields = records.reshape(count, SBET_FIELDS).T
            seconds, latitude, longitude, height = fields[:4]
            roll, pitch, platform_heading, wander = fields[7:11]
            if not np.all(abs(fields[[1, 2, 7, 8]].T) <= np.pi * np.array([0.5, 2, 2, 2])):
                raise InputError(f"{self.path}: not an SBET file. Export the poses as CSV.")
            attitude = [height, roll, pitch, platform_heading - wander] * self._has_attitude
            yield np.column_stack([seconds, np.degrees(longitude), np.degrees(latitude), *attitude])

    def _table_rows(self, table: Table) -> Iterator[Array | None]:
        if table.sheet:
            yield self._numbers(table)
            while True:
                yield None
        with self.path.open(encoding=table.encoding, errors="replace") as file:
            list(islice(split_rows(iter(file.readline, ""), table.separator), table.header_row))
            rest, last_row, done = "", "", table.header_row
            while True:
                more = file.read(_CHUNK_BYTES)
                whole, line_end, rest = (rest + more).rpartition("\n")
                if line_end:
                    yield self._numbers(replace(table, utf8=f"{whole}\n".encode(), header_row=done))
                    done, last_row = done + whole.count("\n") + 1, whole.rpartition("\n")[2]
                elif not more and _looks_whole(rest, last_row, table.separator):
                    yield self._numbers(replace(table, utf8=f"{rest}\n".encode(), header_row=done))
                    last_row = ""
                if not more:
                    yield None

    def _numbers(self, table: Table) -> Array:
        cells = table.numbers_or_cells(self._columns)
        rows = np.column_stack(
            [cells[n] if cells[n].dtype == float else to_numbers(cells[n]) for n in self._columns]
        ).astype(float)
        for number, name in enumerate(self._columns[4:], start=4):
            if not find_column([name], ".*rad"):
                rows[:, number] = np.radians(rows[:, number])
        return rows

    def _on_the_map(self, rows: Array) -> Poses:
        x, y = convert(self._given_crs, self._wkt, *(rows[:, 1:3] * self._scales[:2]).T)
        rows[:, 1], rows[:, 2] = x, y
        rows = rows[np.isfinite(rows).all(axis=1)]
        if not len(rows):
            raise InputError(f"{self.path}: the positions lie off the map. Check --crs.")
        if self._has_attitude:
            rows[:, 3] *= self._scales[2]
            if not find_column(self._columns[6:], "grid.*"):
                rows[:, 6] += _true_north(rows[:, 1], rows[:, 2], self._wkt)
        return self.checked(Poses(rows))

    def checked(self, poses: Poses) -> Poses:
        """A rail vehicle points along its way, which shows up radians and other conventions."""
        if not self._has_attitude:
            return poses
        rows = poses.rows[np.unique(poses.time_s // 1, return_index=True)[1]]
        step = np.diff(rows[:, 2] + 1j * rows[:, 1])
        driven = (abs(step) > 2) & (np.diff(rows[:, 0]) < 2)
        if driven.sum() <= 2:
            return poses
        course, heading = np.angle(step)[driven], rows[:-1, 6][driven]
        # Forwards or backwards. Counted from east, a heading is mirrored about the north-east.
        crab, from_east = (
            np.degrees(np.median(np.arcsin(abs(np.sin(course - each)))))
            for each in (heading, np.pi / 2 - heading)
        )
        is_yaw = find_column(self._columns[6:], ".*yaw.*")
        only_seems_to_reverse = (
            is_yaw
            and from_east < 5
            and np.median(np.cos(course - heading)) < 0 < np.median(np.sin(course + heading))
        )
        if crab > min(_MOST_CRAB_DEG, from_east + _SURER_DEG) or only_seems_to_reverse:
            raise InputError(
                f"{self.path}: the heading does not point along the way that was driven. Give a "
                "`heading` in degrees clockwise from north, not a yaw from east, and a sensor that "
                "is turned as mount.yaw_deg."
            )
        return poses


class NoPosesYet(InputError):
    """A file that a logger may be about to fill."""


def _looks_whole(row: str, row_before: str, separator: str) -> bool:
    """A row with no line end may be cut in mid-number, by a logger at work or a power cut."""
    cells, before = row.split(separator), row_before.split(separator)
    return len(cells) == len(before) > 1 and len(cells[-1]) >= len(before[-1])


def _true_north(x: Array, y: Array, crs: str) -> Array:
    """Radians clockwise from grid north."""
    longitude, latitude = convert(crs, WGS84, x, y)
    (x0, y0), (x1, y1) = (convert(WGS84, crs, longitude, latitude + step) for step in (0, 1e-4))
    return np.arctan2(x1 - x0, y1 - y0)


class PoseFeed:
    """Follows a file forwards in time, and waits for it while it is being written."""

    def __init__(self, file: PoseFile, patience_s: float, stop: Event) -> None:
        self._file, self._chunks = file, file.chunks()
        self._patience_s, self._stop = patience_s, stop
        self.held = next(filter(None, self._chunks))
        self._grew_at = time.monotonic() - self._age_s()

    def _age_s(self) -> float:
        return max(time.time() - self._file.path.stat().st_mtime, 0)

    def _read_on(self, keep_from_s: float) -> bool:
        if (more := next(self._chunks)) is None:
            return False
        kept = self.held.around(keep_from_s - _KEEP_S, np.inf)
        self.held = self._file.checked(Poses(np.vstack([kept.rows, more.rows])))
        self._grew_at = max(self._grew_at, time.monotonic() - self._age_s())
        return True

    def next_unread_s(self, since_s: float) -> float:
        """The end of the poses at hand, with more read if none is later than `since_s`."""
        if self.held.time_s[-1] <= since_s:
            self._read_on(since_s)
        return float(self.held.time_s[-1])

    def between(self, start_s: float, end_s: float, *, slack_s: float = 0.0) -> Poses:
        """As `Poses.around`. The last `slack_s` is not waited for."""
        keep_from_s = min(start_s, self.held.time_s[-1])
        while self.held.time_s[-1] < end_s:
            if not self._read_on(keep_from_s) and (
                self.held.time_s[-1] > end_s - slack_s
                or time.monotonic() - self._grew_at > self._patience_s
                or self._stop.wait(_POLL_S)
            ):
                break
        return self.held.around(start_s, end_s)
