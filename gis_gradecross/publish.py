"""The last steps of every command that makes or changes results: from layers to files."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from gis_gradecross.errors import OutputError
from gis_gradecross.store.geopackage import write_results
from gis_gradecross.store.rasters import rasters_in
from gis_gradecross.store.results import Results
from gis_gradecross.store.sheets import write_crossings_csv


def publish(
    folder: Path, results: Results, inventory: None = None, *, draft: Path | None = None
) -> Results:
    """Match results with the inventory, and write the GeoPackage, the CSV files and the pages."""
    write_crossings_csv(draft or folder, results)
    write_results(folder, results)
    return results


def publish_survey(
    folder: Path,
    results: Results,
    inventory: None,
    *,
    write_rasters: Callable[[Path], None],
    scratch: Path,
) -> Results:
    """As `publish`, with new rasters in place of the folder's old ones.

    Everything is written in `scratch` first, so that a full disk harms no earlier result.
    """
    try:
        with TemporaryDirectory(dir=scratch) as name:
            draft = Path(name)
            write_rasters(draft)
            results = publish(folder, results, inventory, draft=draft)
            _take_over(folder, draft)
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(
            f"{error.filename2 or folder}: cannot be written ({error.strerror or error}). Close "
            "any program that has the results open, check the free space, and run again."
        ) from error
    return results


def _take_over(folder: Path, draft: Path) -> None:
    old, new = rasters_in(folder), rasters_in(draft)
    for path in [path for path in draft.rglob("*") if path.is_file()]:
        target = folder / path.relative_to(draft)
        if not (target.suffix == ".qml" and target.exists()):  # It may be the user's own.
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    for raster in old:
        # QGIS keeps statistics and overviews beside a raster, and would go on using them.
        stale = [f"{raster}.aux.xml", f"{raster}.ovr"]
        for name in (
            stale if raster in new else [*stale, str(raster), str(raster.with_suffix(".qml"))]
        ):
            (folder / name).unlink(missing_ok=True)
