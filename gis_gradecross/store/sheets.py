"""CSV files that people open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from gis_gradecross.results.tables import Results
from gis_gradecross.store.atomic import replacing

CROSSINGS_CSV = "crossings.csv"
DEGREE_DECIMALS = 7
DECIMALS = 4

_FORMULA = r"^(?![-+]?\d+(?:\.\d+)?$)(?=[\t\r]|\s*[-+=@])"


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table whose text stays text.

    A cell or heading that a spreadsheet would run as a formula gets a leading apostrophe. Numbers
    whose headings end in `latitude` or `longitude` get 7 decimals, which is about a centimetre.
    """
    sheet = pd.DataFrame({name: _cells(str(name), column) for name, column in table.items()})
    sheet.columns = _as_text(sheet.columns.to_series())
    with replacing(path) as draft:
        # Without a byte-order mark, Excel garbles accents.
        sheet.to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _cells(name: str, column: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        return _as_text(column)
    if name.endswith(("latitude", "longitude")):
        return column.map(f"{{:.{DEGREE_DECIMALS}f}}".format, na_action="ignore")
    return column.round(DECIMALS) if pd.api.types.is_float_dtype(column) else column


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").str.replace(_FORMULA, "'", regex=True)


def with_degrees(points: pd.DataFrame) -> pd.DataFrame:
    """A layer of points as a plain table with WGS 84 `latitude` and `longitude`."""
    degrees = points.geometry.to_crs("EPSG:4326")
    return points.drop(columns="geometry").assign(latitude=degrees.y, longitude=degrees.x)


def write_crossings_csv(folder: Path, results: Results) -> None:
    """Write the `crossings` layer to `crossings.csv`."""
    write_csv(folder / CROSSINGS_CSV, with_degrees(results.crossings))
