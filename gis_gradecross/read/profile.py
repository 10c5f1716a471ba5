"""A road profile, surveyed or designed: stations, elevations and any vertical curves."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.types import Array
from gis_gradecross.core.units import METRES_PER
from gis_gradecross.read.tables import column_key, read_table, to_numbers

_STATION = "station|stations|sta|stn|chainage|ch|distance|dist|offset|s|x"
_ELEVATION = "elevation|elevations|elev|el|height|level|altitude|alt|rl|z|h|y"
_CURVE = "curvelength|lengthofcurve|lengthofverticalcurve|vclength|lvc|vcl|vc|curve"
_CURVE_OF_PVI = "length|l"
_OTHER_CURVES = r"(profile|vertical)?(curve)?(k|kvalue|radius|length(in|out|1|2))(m|ft)?"
_PREFIX = "(?:road|pvi|vpi|vip|profile|vertical)?"
_UNNAMED = ["station", "elevation", "curve length"]
"""The columns of a Civil 3D profile file, which has no header."""
_UNITS = {
    "m": "m|metres?|meters?",
    "cm": "cm",
    "mm": "mm",
    "us-ft": "usft|ftus|usfeet|ussurvey(?:ft|feet|foot)",
    "ft": "ft|feet|foot|['’′]",
    "in": 'in|inch|inches|["”″]',
}
_ANY_UNIT = "|".join(_UNITS.values())
_STEEPEST_GRADE = 1.0
_CURVE_STEPS = 200
_OVERLAP_M = 0.02
"""Curves that follow each other directly may overlap by their rounding."""


@dataclass(frozen=True)
class SurveyedProfile:
    """Metres, in order of station. Station 0 is the middle of the tracks."""

    station_m: Array
    elevation_m: Array
    unit_is_assumed: bool = False
    """Neither the file nor the caller gave one."""
    station_unit_m: float = 1.0


def read_profile(
    path: str | Path, unit: str | None = None, track_station: str | float | None = None
) -> SurveyedProfile:
    """Read a profile. `unit` is that of figures that state none; otherwise it is metres.

    `track_station` is written as the file writes its stations.
    """
    if unit is not None and unit not in METRES_PER:
        raise InputError(f"There is no unit {unit!r}. Choose from {', '.join(METRES_PER)}.")
    table = _read_landxml(path) if Path(path).suffix.lower() == ".xml" else _read_rows(path)
    columns = _columns(path, table)
    table = table.loc[(table[list(columns)] != "").any(axis=1), list(columns)]
    own = [stated or _marked_unit(path, table[name]) for name, stated in columns.items()]
    stated = next(filter(None, own), None)
    station_unit_m, elevation_unit_m = (
        METRES_PER[each or unit or stated or "m"] for each in own[:2]
    )
    for curve in list(columns)[2:]:
        table = table.assign(**{curve: table[curve].str.strip().replace(["", "-"], "0")})
    station, elevation, *lengths = _numbers(path, table)
    station_m = station * station_unit_m - _track_m(track_station, station_unit_m)
    length_m = np.zeros(len(table))
    if lengths:
        length_m = lengths[0] * METRES_PER.get(own[2] or "", station_unit_m)
    order = np.argsort(station_m, kind="stable")
    station_m, elevation_m = station_m[order], elevation[order] * elevation_unit_m
    _check(path, station_m, elevation_m, length_m[order], table.index[order])
    curved = _with_curves(station_m, elevation_m, length_m[order])
    return SurveyedProfile(*curved, not (unit or stated), station_unit_m)


def _read_rows(path: str | Path) -> pd.DataFrame:
    return read_table(
        path,
        lambda names: bool(_column(names, _STATION) and _column(names, _ELEVATION)),
        expected="a station and an elevation column, such as station_m,elevation_m",
        unnamed=_UNNAMED,
    )


def _read_landxml(path: str | Path) -> pd.DataFrame:
    """The one design profile of a LandXML file, as a table."""
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ValueError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Export it again.") from error
    profiles = root.findall(".//{*}ProfAlign")
    points = [each for profile in profiles for each in profile if (each.text or "").strip()]
    if len(profiles) != 1 or any(not re.search(r"\b(PVI|ParaCurve)$", each.tag) for each in points):
        raise InputError(
            f"{path}: must hold one design profile, with symmetric parabolic curves only. Export "
            "that profile alone, or a table of its elevations at short intervals."
        )
    system = root.find(".//{*}Units/*[@linearUnit]")
    unit = "" if system is None else system.attrib["linearUnit"].replace("millimeter", "mm")
    rows = [[*f"{each.text} ?".split()[:2], each.get("length", "")] for each in points]
    return pd.DataFrame(rows, range(1, len(rows) + 1), [f"{name} {unit}" for name in _UNNAMED])


def _column(names: list[str], words: str) -> tuple[str, str | None] | None:
    """The column with the most telling of some names, and the unit that it states."""
    for word in words.split("|"):
        for name in names:
            if match := re.fullmatch(rf"{_PREFIX}{word}(?:in)??({_ANY_UNIT})?", column_key(name)):
                return name, _unit_called(match[1] or "")
    return None


def _unit_called(word: str) -> str | None:
    return next((unit for unit, forms in _UNITS.items() if re.fullmatch(forms, word)), None)


def _columns(path: str | Path, table: pd.DataFrame) -> dict[str, str | None]:
    """Those of station, elevation and any curve length, with the units in their names."""
    names = list(table)
    others = [name for name in names if re.fullmatch(_OTHER_CURVES, column_key(name))]
    is_design = any(re.search("pvi|vpi|vip", column_key(name)) for name in names)
    curve = _column([n for n in names if n not in others], _CURVE + f"|{_CURVE_OF_PVI}" * is_design)
    for name in others:
        is_filled = to_numbers(_bare(table[name])).fillna(0) != 0
        if is_filled.any() and (not curve or "length" in column_key(name)):
            raise InputError(
                f"{path}: its vertical curves are given by {name!r}. Give each as one `curve "
                "length`, or give the road's elevations at short intervals."
            )
    columns = dict(filter(None, [_column(names, _STATION), _column(names, _ELEVATION), curve]))
    for name, other in product(columns, names):
        is_repeat = other.startswith(f"{name} (column ") and (table[other] != "").any()
        if is_repeat and not table[other].equals(table[name]):
            raise InputError(
                f"{path}: has several columns called {name!r}. Give each profile a file of its own."
            )
    return columns


def _marked_unit(path: str | Path, cells: pd.Series) -> str | None:
    """The unit written after the figures, as in 51.63'."""
    marks = cells.str.lower().str.extract(rf"\d\s*({_ANY_UNIT})\s*$")[0].dropna()
    if len(units := {_unit_called(mark) for mark in marks}) > 1:
        raise InputError(f"{path}: {cells.name} mixes units. Write all of it in one.")
    return next(iter(units), None)


def _bare(cells: pd.Series) -> pd.Series:
    """Without the unit, and without the plus by which surveyors write station 125.5 as 1+25.5."""
    return cells.str.replace(
        rf"(?i)(?<=\d)(\+(?=\d{{2,3}}(?!\d))|\s*({_ANY_UNIT})\s*$)", "", regex=True
    )


def _numbers(path: str | Path, table: pd.DataFrame) -> Array:
    """A row for each column."""
    cells = pd.concat({name: table[name] for name in table})
    numbers = pd.concat({name: to_numbers(_bare(table[name])) for name in table})
    faults = {
        "Give a number, or remove the row": numbers.isna(),
        # By itself 1,200 is a little over one, but not beside 500.25.
        "Write numbers with no thousands separator, and all with one decimal mark": (
            to_numbers(_bare(cells)).fillna(numbers) != numbers
        ),
    }
    for cure, is_faulty in faults.items():
        if is_faulty.any():
            name, row = is_faulty.idxmax()
            raise InputError(f"{path}: row {row} has {cells[name, row]!r} for {name}. {cure}.")
    return numbers.to_numpy().reshape(table.shape[::-1])


def _track_m(track_station: str | float | None, station_unit_m: float) -> float:
    cell = pd.Series([str(track_station or 0)])
    if np.isnan(station := to_numbers(_bare(cell))[0]):
        raise InputError(f"Cannot read the track's station {cell[0]!r}: give one such as 0+80.")
    return float(station * METRES_PER.get(_marked_unit("", cell) or "", station_unit_m))


def _check(
    path: str | Path, station_m: Array, elevation_m: Array, length_m: Array, rows: pd.Index
) -> None:
    if len(np.unique(station_m)) < 3:
        raise InputError(f"{path}: has fewer than three stations. Give both approaches.")
    if not station_m[0] < 0 < station_m[-1]:
        raise InputError(
            f"{path}: the stations do not run through the track's, which is 0 unless you give "
            "--track-station. The profile must have both approaches."
        )
    if length_m[[0, -1]].any() or (length_m < 0).any():
        raise InputError(
            f"{path}: its curve lengths are negative, or lie at an end of the profile. If the "
            "third column holds something else, name the columns in a first row."
        )
    run_m = np.diff(station_m)
    faults = {
        "make the road steeper than 100%": abs(np.diff(elevation_m))
        > _STEEPEST_GRADE * run_m + 0.1,
        "are too close for their curves": (length_m[1:] + length_m[:-1]) / 2 > run_m + _OVERLAP_M,
    }
    for fault, between in faults.items():
        if between.any():
            at = between.argmax()
            raise InputError(
                f"{path}: rows {rows[at]} and {rows[at + 1]} {fault}. Check them, and the units "
                "of the columns."
            )


def _with_curves(station_m: Array, elevation_m: Array, length_m: Array) -> tuple[Array, Array]:
    """Each curve is a parabola that is centred on its station, and tangent to both grades."""
    curves = np.flatnonzero(length_m > 2 * _OVERLAP_M)
    if not len(curves):
        return station_m, elevation_m
    along = station_m[curves] + np.linspace(-0.5, 0.5, _CURVE_STEPS + 1)[:, None] * length_m[curves]
    dense_m = np.union1d(station_m, along)
    height_m = np.interp(dense_m, station_m, elevation_m)
    for at in curves:
        before, after = np.diff(elevation_m[at - 1 : at + 2]) / np.diff(station_m[at - 1 : at + 2])
        to_end_m = np.maximum(length_m[at] / 2 - abs(dense_m - station_m[at]), 0)
        height_m += (after - before) / (2 * length_m[at]) * to_end_m**2
    return dense_m, height_m
