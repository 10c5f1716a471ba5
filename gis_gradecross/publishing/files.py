"""The last steps of every command that makes or changes results: from layers to files."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from gis_gradecross.core.errors import GradecrossWarning
from gis_gradecross.core.measures import named_units
from gis_gradecross.core.types import Begin
from gis_gradecross.inventory.database import Inventory
from gis_gradecross.inventory.files import OSM_CHANGE, write_inventory_files
from gis_gradecross.publishing.matching import is_same, match_again, match_with
from gis_gradecross.reporting.exports import EXPORTS, write_exports
from gis_gradecross.reporting.pages import PDF, write_pages
from gis_gradecross.results.tables import Results
from gis_gradecross.reviews.field_checks import apply_field_checks
from gis_gradecross.reviews.keeping import with_peoples_work
from gis_gradecross.reviews.own_columns import put_back
from gis_gradecross.screening.outcomes import with_screening, write_screening_csv
from gis_gradecross.store.folder import ResultsFolder
from gis_gradecross.store.geopackage import read_reviewed
from gis_gradecross.store.sheets import write_crossings_csv
from gis_gradecross.store.styles import write_raster_styles


def publish(
    folder: ResultsFolder,
    results: Results,
    inventory: Inventory | None = None,
    *,
    write_survey: Callable[[Path], None] | None = None,
    pdf: bool = False,
    units: str | None = None,
    all_rules: bool = False,
    exports: Collection[str] = (),
    begin: Begin | None = None,
) -> Results:
    """Apply people's work, match the database, and commit every file that follows from that.

    `write_survey` fills the draft with the files that only scans can make, such as rasters; without
    it, the folder keeps those that it has. Any other file of ours that is not written again goes.
    With no `inventory`, results that were matched before are matched with the same database.
    """
    chosen, pdf = None if units is None else named_units(units), pdf or folder.had(PDF)
    exports = [name for name, (path, _) in EXPORTS.items() if name in exports or folder.had(path)]
    pages = {"units": units, "all_rules": all_rules}  # From which QGIS makes the same pages again.
    with folder.drafting() as draft:
        if write_survey:
            write_survey(draft)
            write_raster_styles(draft)
        survey = folder.drafted()

        # As late as can be, since people go on reviewing during a run.
        stored = read_reviewed(folder.path) if folder.has_results else None
        before = apply_field_checks(with_peoples_work(results, stored))
        if inventory is None:
            results, inventory = match_again(before)
        else:
            results = match_with(before, inventory)
        results = with_screening(replace(results, meta={**results.meta, "pages": pages}))
        database = results.meta.get("inputs", {}).get("inventory")
        folder.disown(database)
        keep = [] if write_survey else [*folder.manifest.survey]
        if inventory is None and database and "inventory" in results.layers:
            keep += _copies_that_still_agree(folder, before, results)

        results = put_back(results)
        write_crossings_csv(draft, results)
        write_screening_csv(draft, results)
        write_inventory_files(draft, results, inventory)
        rasters = draft if write_survey else folder.path
        write_pages(
            draft, results, rasters=rasters, pdf=pdf, units=chosen, all_rules=all_rules, begin=begin
        )
        write_exports(draft, results, exports, chosen)
        folder.commit(results, keep=keep, survey=survey)
    return results


def _copies_that_still_agree(folder: ResultsFolder, before: Results, now: Results) -> list[str]:
    """Without the database, what was made from it can only be kept as it is, or removed."""
    copies = [
        name for name in folder.manifest.digests if "_corrected" in name or name == OSM_CHANGE
    ]
    decided = [
        each["inventory"][["source_row", "correction", "geometry"]] for each in (before, now)
    ]
    if not copies or (is_same(*decided) and is_same(before["corrections"], now["corrections"])):
        return copies
    warnings.warn(
        f"{now.meta['inputs']['inventory']} is gone or has changed, so {copies[0]} could not "
        "follow the reviews and was removed. Run `gradecross reconcile` to make it again.",
        GradecrossWarning,
        stacklevel=3,
    )
    return []
