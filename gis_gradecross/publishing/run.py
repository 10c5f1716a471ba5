"""What a run is given besides its ground, and how it ends, whichever way it was fed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pyproj import CRS

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.findings import Crossing, Findings
from gis_gradecross.core.settings import Settings
from gis_gradecross.core.types import Array, Begin, File, Row
from gis_gradecross.core.urls import without_secrets
from gis_gradecross.detect.model import Detector, load_detector
from gis_gradecross.inventory.database import Inventory, read_inventory
from gis_gradecross.inventory.options import InventoryOptions
from gis_gradecross.inventory.road_names import with_road_names
from gis_gradecross.publishing.files import publish
from gis_gradecross.publishing.guards import check_files
from gis_gradecross.publishing.matching import sight_conditions
from gis_gradecross.publishing.options import settings_options
from gis_gradecross.read.crs import Overrides
from gis_gradecross.read.locations import shown
from gis_gradecross.read.tracks import ROADS, Lines, read_lines
from gis_gradecross.read.vectors import Features, as_file
from gis_gradecross.results.tables import Results
from gis_gradecross.results.tabulate import tabulate
from gis_gradecross.reviews.applying import is_measured, without_strays
from gis_gradecross.reviews.decisions import reviewed_places
from gis_gradecross.reviews.keeping import carried, known_crossings, with_peoples_work
from gis_gradecross.sight.options import SightOptions
from gis_gradecross.sight.tasks import SIGHT_LAYERS, SightTask, plan_sight_tasks
from gis_gradecross.store.folder import ResultsFolder, settle
from gis_gradecross.store.geopackage import read_reviewed


@dataclass(frozen=True)
class Inspection:
    """The checked options of a run."""

    folder: ResultsFolder
    files: Mapping[str, File]
    """Those of `track`, `roads`, `inventory` and `model` that were given, or saved from frames."""
    settings: Settings
    detector: Detector
    overrides: Overrides
    inventory: Inventory | None
    roads: Lines | None
    survey_date: str | None
    other_survey: Results | None
    """From another folder, for what people did in it."""
    metadata: dict[str, Any]
    """What the results record of the run that made them."""

    @classmethod
    def prepare(
        cls,
        folder: ResultsFolder,
        *,
        track: Features | None,
        roads: Features | None,
        inventory: Features | None,
        inventory_options: InventoryOptions | None,
        sight: SightOptions | None,
        settings: Settings | None,
        model: File | None,
        crs: str | CRS | None,
        z_unit: str | None,
        survey_date: str | date | None,
        reviews_from: File | None,
    ) -> "Inspection":
        """Check the options and read the small files, so that a mistake costs no work."""
        given = {"track": track, "roads": roads, "inventory": inventory, "model": model}
        files = {
            role: as_file(each, folder.path, role)
            for role, each in given.items()
            if each is not None
        }
        check_files(folder, files.get("inventory"))
        settings, day = settings or Settings(), iso_date(survey_date, "--survey-date")
        detector, overrides = load_detector(model), Overrides.parse(crs, z_unit)
        database = None
        if files.get("inventory"):
            database = read_inventory(files["inventory"], inventory_options, out=folder.path)
        if reviews_from:
            settle(reviews_from)
        source = read_reviewed(Path(reviews_from)) if reviews_from else None
        metadata = {
            "settings": settings.stored(),
            "inputs": {role: str(path) for role, path in files.items() if path},
            "stated": {"crs": crs and str(crs), "z_unit": z_unit, "survey_date": day},
            "model": detector.identity(),
            "sight": asdict(sight or SightOptions()),
        }
        streets = read_lines(files["roads"], ROADS) if files.get("roads") else None
        return cls(
            folder, files, settings, detector, overrides, database, streets, day, source, metadata
        )

    def recording(self, inputs: Mapping[str, Any], **metadata: Any) -> "Inspection":
        """The same, with more to record."""
        inputs = {**inputs, **self.metadata["inputs"]}
        return replace(self, metadata=self.metadata | metadata | {"inputs": inputs})

    def earlier_results(self, crs: CRS) -> Results:
        """The crossings already in the folder, where their reviews put them, and people's work."""
        stored = (
            read_reviewed(self.folder.path) if self.folder.has_results else Results(crs, {}, {})
        )
        earlier = with_peoples_work(stored).to_crs(crs)
        if self.other_survey:
            earlier = with_peoples_work(earlier, carried(self.other_survey, earlier))
        return earlier

    def tabulate(
        self, findings: Sequence[Findings], earlier: Results
    ) -> tuple[Results, dict[str, Crossing]]:
        """The layers, and each crossing by its id."""
        others = [carried(self.other_survey, earlier)] if self.other_survey else []
        known = earlier.with_layers(crossings=known_crossings(earlier, *others))
        results, crossings = tabulate(findings, known, self.settings, self.survey_date)
        return replace(results, meta={**results.meta, **self.metadata}), crossings

    def finish(
        self,
        findings: Sequence[Findings],
        crs: CRS,
        *,
        roads: Array,
        check_sight: Callable[[list[SightTask]], Mapping[str, list[Row]]],
        write_rasters: Callable[[Mapping[str, Crossing], Path], None],
        problems: Collection[str],
        listed: pd.DataFrame | None = None,
        begin: Begin | None = None,
    ) -> Results:
        """Apply the reviews, check sight, match the database, and write the folder.

        `problems` is read last, since checking sight can add to it. `listed` are the crossings
        to give outcomes, if not the database's entries along the track.
        """
        earlier = self.earlier_results(crs)  # Only now, as people go on reviewing during a run.
        results, crossings = self.tabulate(findings, earlier)
        results = with_peoples_work(results, earlier)
        if self.roads is not None:
            results = with_road_names(results, self.roads)
        is_paper = self.settings.preset == "paper"
        if len(reviewed_places(earlier)[0]) and not is_paper:
            results = without_strays(results, self.settings.min_confidence)
        names = results.crossings.loc[is_measured(results.crossings), "crossing_id"]
        measured = {name: crossings[name] for name in names}
        if listed is not None:
            results = results.with_layers(screening=listed)
        if not is_paper:
            speeds = sight_conditions(results, self.inventory)
            track, rail_offset_m = results["track"].geometry.to_numpy(), self.settings.rail_offset_m
            seen = check_sight(
                list(plan_sight_tasks(track, roads, rail_offset_m, measured, speeds))
            )
            results = results.with_layers(2, **{name: seen.get(name, []) for name in SIGHT_LAYERS})
        meta = {**results.meta, **self._options(), "unreadable": list(problems)}
        results = replace(results, meta=meta)
        return publish(
            self.folder,
            results,
            self.inventory,
            write_survey=partial(write_rasters, measured),
            begin=begin,
        )

    def _options(self) -> dict[str, Any]:
        """`given` has the paths that the user named, and `options` what else they typed."""
        options = settings_options(self.settings, self.folder.state)
        config = {"config": options.pop("config")} if "config" in options else {}
        given, options = self.metadata.get("given", {}), self.metadata.get("options", {}) | options
        return {
            "given": {role: [*map(shown, names)] for role, names in given.items()} | config,
            "options": {name: _as_typed(value) for name, value in options.items() if value},
        }


def _as_typed(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_typed(each) for each in value]
    return value if value is True else without_secrets(str(value))


def iso_date(day: str | date | None, option: str) -> str | None:
    try:
        return (
            date.fromisoformat(str(day).strip()[:10].replace("/", "-")).isoformat() if day else None
        )
    except ValueError as error:
        raise InputError(f"{option} {day}: give the date as YYYY-MM-DD.") from error
