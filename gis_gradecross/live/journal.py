"""What a stream has found, kept on disk as it goes, so that a power cut loses nothing."""

import os
import pickle
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyproj import CRS

from gis_gradecross import __version__
from gis_gradecross.errors import InputError
from gis_gradecross.findings import Crossing, Findings, Row
from gis_gradecross.live import track
from gis_gradecross.settings import Settings
from gis_gradecross.store.results import Results
from gis_gradecross.store.tabulate import INHERIT_M, tabulate

_JOURNAL = "findings.pickle"
_BY_WEIGHT = ["unknown", "clear", "marginal", "dangerous"]
_OVERLAPPING_STRETCHES = 2


@dataclass(frozen=True)
class Found:
    """A crossing, the date of its survey, and the number of the stretch that found it."""

    crossing: Crossing
    day: str | None
    stretch: int

    @property
    def place(self) -> complex:
        return complex(self.crossing.x, self.crossing.y)


class Journal:
    """The findings of a run, and of the live runs that it carries on."""

    def __init__(self, folder: Path, crs: CRS, settings: Settings, *, live: bool) -> None:
        self.folder, self.crs, self._settings = folder, crs, settings
        self.live = live
        self.found: list[Found] = []
        self.stretches = 0
        self._track: list[Row] = []
        self._candidates: list[Row] = []
        # The sensor may be mounted anew between two runs.
        self._header = (
            live,
            __version__,
            crs.to_wkt(),
            repr(replace(settings, mount=Settings.mount)),
        )
        self._whole_bytes = 0
        if live:
            self._carry_on()

    def _carry_on(self) -> None:
        entries = self._entries()
        header = next(entries, (False,))
        if not header[0]:
            self._whole_bytes = 0
        elif header != self._header:
            raise InputError(
                f"{self.folder.parents[1]}: holds a live run with other settings, another CRS or "
                "another version, which this one would replace. Choose another --out."
            )
        else:
            for entry in entries:
                self._apply(*entry)

    def _entries(self) -> Iterator[Any]:
        """As many as are whole."""
        damage = OSError, EOFError, pickle.UnpicklingError, ValueError
        with suppress(*damage), (self.folder / _JOURNAL).open("rb") as file:
            while True:
                entry = pickle.load(file)
                self._whole_bytes = file.tell()
                yield entry

    @property
    def is_begun(self) -> bool:
        return self._whole_bytes > 0

    def is_news(self, crossing: Crossing) -> bool:
        """False for a crossing that is known, unless a later pass gives a weightier verdict."""
        return all(
            self.stretches - old.stretch >= _OVERLAPPING_STRETCHES
            and _BY_WEIGHT.index(crossing.fields["verdict"])
            > _BY_WEIGHT.index(old.crossing.fields["verdict"])
            for old in self.found
            if abs(old.place - complex(crossing.x, crossing.y)) < INHERIT_M
        )

    def add(self, findings: Findings, day: str | None) -> None:
        """Note the findings of one stretch. Its crossings are on the disk when this returns."""
        if not self.is_begun:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            self._append(self._header, sync=True)
        slim = replace(findings, crossings=[replace(c, contact=None) for c in findings.crossings])
        self._append((slim, day), sync=bool(findings.crossings))
        self._apply(slim, day)

    def _append(self, entry: Any, *, sync: bool) -> None:
        with (self.folder / _JOURNAL).open("ab") as file:
            file.truncate(self._whole_bytes)  # A power cut may have left half an entry.
            self._whole_bytes += file.write(pickle.dumps(entry))
            if sync:
                file.flush()
                os.fsync(file.fileno())

    def _apply(self, findings: Findings, day: str | None) -> None:
        for crossing in findings.crossings:
            new = Found(crossing, day, self.stretches)
            self.found = [old for old in self.found if abs(old.place - new.place) >= INHERIT_M]
            self.found.append(new)
        track.extend(self._track, findings.track)
        self._candidates += findings.candidates
        self.stretches += 1

    def results(self, earlier: Results | None) -> tuple[Results, dict[str, Crossing]]:
        """Every layer, as `tabulate` gives them."""
        crossings = [found.crossing for found in self.found]
        findings = Findings(track.once(self._track), crossings, self._candidates)
        return self._tabulated(findings, earlier)

    def row_of(self, crossing: Crossing, earlier: Results | None) -> Row:
        """The crossing's row of `crossings`, with plain values for its fields."""
        results, _ = self._tabulated(Findings([], [replace(crossing, details={})]), earlier)
        table = results.crossings.drop(columns="geometry")
        return dict(table.astype(object).where(table.notna(), None).to_dict("records")[0])

    def _tabulated(
        self, findings: Findings, earlier: Results | None
    ) -> tuple[Results, dict[str, Crossing]]:
        days = {found.place: found.day for found in self.found}
        return tabulate(
            [findings],
            self.crs,
            self._settings,
            earlier=earlier,
            survey_date_at=lambda x, y: days[complex(x, y)],
        )
