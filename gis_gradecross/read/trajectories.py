"""A vehicle's positions: the columns that hold them in a table, and the records of an SBET."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.core.units import FOOT_M, US_FOOT_M
from gis_gradecross.read.clocks import WEEK_S
from gis_gradecross.read.crs import WGS84
from gis_gradecross.read.tables import SPREADSHEET_SUFFIXES, column_key, to_numbers

TABLE_SUFFIXES = {".csv", ".txt", ".tsv", *SPREADSHEET_SUFFIXES}
SBET_SUFFIXES = {".out", ".sbet"}

SBET_FIELDS = 17
_METRES_PER_ENDING = {"usft|ftus": US_FOOT_M, "ft|feet": FOOT_M, "m|met(re|er)s": 1.0}
LENGTH_UNIT = f"({'|'.join(_METRES_PER_ENDING)})?"
_PROJECTED_COLUMNS = "(x|east|easting)" + LENGTH_UNIT, "(y|north|northing)" + LENGTH_UNIT
_DEGREE_COLUMNS = r"(lon|lng|long|longitude)(deg)?", r"(lat|latitude)(deg)?"
TIME_COLUMN = r"(gps)?(t|time|timestamp)(s|sec)?"


def find_column(names: list[str], pattern: str) -> str | None:
    """The first name that fits a pattern, whatever its case and punctuation."""
    return next((name for name in names if re.fullmatch(pattern, column_key(name))), None)


def named_unit_m(name: str) -> float | None:
    """Metres per unit of a column such as `height_ft`, if its name says."""
    endings = _METRES_PER_ENDING.items()
    return next((metres for end, metres in endings if find_column([name], f".+({end})")), None)


def position_columns(names: list[str]) -> tuple[list[str], str | None] | None:
    """The columns of x and y, and their CRS if the names tell it."""
    for patterns, crs in (_PROJECTED_COLUMNS, None), (_DEGREE_COLUMNS, WGS84):
        found = [name for pattern in patterns if (name := find_column(names, pattern))]
        if len(found) == 2:
            return found, crs
    return None


def are_degrees(xy: Array) -> bool:
    """Columns named x and y often hold longitude and latitude."""
    fixes = xy[xy.any(axis=1)]
    return bool(len(fixes) and abs(fixes).max() <= 180 and np.ptp(fixes, axis=0).max() < 10)


def in_order_of_time(times: pd.Series) -> pd.Index:
    """The rows by their seconds or ISO times. One with neither stays after the row above it."""
    seconds = to_numbers(times)
    if seconds.isna().mean() > 0.5:
        moments = pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce")
        seconds = (moments - moments.min()).dt.total_seconds()
    elif seconds.max() <= WEEK_S:  # Seconds of the week start again on Saturday night.
        seconds += WEEK_S * (seconds.dropna().diff() < -0.9 * WEEK_S).cummax()
    return seconds.ffill().sort_values(kind="stable", na_position="first").index


def sbet_degrees(path: Path) -> Array:
    """The longitude and latitude of each record."""
    records = path.stat().st_size // (8 * SBET_FIELDS)
    radians = np.empty((0, 2))
    if records:
        radians = np.memmap(path, "<f8", "r", shape=(records, SBET_FIELDS))[:, [2, 1]]
    if not np.all(abs(radians) <= [2 * np.pi, np.pi / 2]):
        raise InputError(f"{path}: not an SBET file. Export the trajectory as CSV: time,x,y,z.")
    return np.degrees(radians)
