"""Which crossings are to be screened."""

import re
import tomllib
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from gis_gradecross.core.errors import GradecrossWarning, InputError
from gis_gradecross.core.types import Array
from gis_gradecross.inventory.database import Inventory
from gis_gradecross.read.tables import column_key
from gis_gradecross.services.client import Client
from gis_gradecross.services.fra import fetch_rows

_STATES = tomllib.loads((files(__package__) / "states.toml").read_text("utf-8"))
_NUMBER = r"([-+]?\d+(?:\.\d*)?)\s*°?\s*"
_PLACE = rf"\(?{_NUMBER}([NS]?)[\s,;]+{_NUMBER}([EW]?)\)?"

Position = str | tuple[float, float]
"""Latitude and longitude."""


@dataclass(frozen=True)
class Selection:
    """Entries of a database that pass every filter which is given, and any `places`."""

    state: str | None = None
    county: str | None = None
    ids: tuple[str, ...] = ()
    extent: tuple[float, ...] | None = None
    """West, south, east and north, in degrees."""
    places: tuple[tuple[float, float], ...] = ()

    @classmethod
    def parse(
        cls,
        state: str | None,
        county: str | None,
        crossings: str | Iterable[str],
        extent: str | Sequence[float] | None,
        at: Position | Iterable[Position],
    ) -> "Selection":
        """Check the options as typed."""
        ids = [crossings] if isinstance(crossings, str) else map(str, crossings)
        places: list[Any] = [at] if isinstance(at, str) else list(at)
        if places and all(isinstance(each, int | float) for each in places):
            places = [",".join(map(str, places))]
        return cls(
            _state(str(state)) if state else None,
            county and str(county).strip(),
            tuple(
                dict.fromkeys(
                    part.strip() for each in ids for part in each.split(",") if part.strip()
                )
            ),
            _extent(extent) if extent is not None and len(extent) else None,
            tuple(dict.fromkeys(map(_place, places))),
        )

    @property
    def has_filter(self) -> bool:
        """Whether it names entries of a database."""
        return bool(self.state or self.county or self.ids or self.extent)

    @property
    def options(self) -> dict[str, Any]:
        """As they would be typed."""
        return {
            "state": self.state,
            "county": self.county,
            "crossing": ",".join(self.ids),
            "extent": ",".join(map(str, self.extent or ())),
            "at": [f"{north},{east}" for north, east in self.places],
        }

    def fetch(self, client: Client) -> pd.DataFrame:
        """FRA's entries, with their neighbours, whose crossings would else pass for unlisted."""
        if not (rows := self._rows(client)):
            raise InputError("FRA's inventory lists no such crossing. Check the ids or the place.")
        table = pd.DataFrame(rows)  # A column whose cells are all empty is not sent.
        return table.assign(**{name: table.get(name) for name in ("latitude", "longitude")})

    def _rows(self, client: Client) -> list[dict[str, str]]:
        if self.ids:
            names = dict.fromkeys(_id_key(name).upper() for name in self.ids)
            found = [
                row
                for rows in client.each(lambda name: fetch_rows(client, crossingid=name), names)
                for row in rows
            ]
            counties = sorted({row["countycode"] for row in found if "countycode" in row})
            around = client.each(lambda code: fetch_rows(client, countycode=code), counties)
            rows = [row for rows in around for row in rows]
            known = {row["crossingid"] for row in rows}
            return rows + [row for row in found if row["crossingid"] not in known]
        if self.state:
            state = {"statename": _STATES[self.state][1].upper()}
            county = _without_county(self.county or "").upper()
            # Where FRA spells the county otherwise, it is picked from the whole state.
            own = county.isascii() and county and fetch_rows(client, **state, countyname=county)
            return own or fetch_rows(client, **state)
        if not self.extent:
            raise InputError(f"--county {self.county}: give its state too, as in --state KY.")
        west, south, east, north = np.add(self.extent, [-0.01, -0.01, 0.01, 0.01]).round(6)
        within = f"within_box(geocoded_lat_long, {north}, {west}, {south}, {east})"
        return fetch_rows(client, **{"$where": within})

    def chosen(self, inventory: Inventory) -> Array:
        """The positions of the selected entries in a database."""
        name = inventory.source.path.name
        rows = inventory.attributes(fields=["inventory_id", "state", "county", "county_code"])
        keep = pd.Series(True, rows.index)
        if self.state:
            keep &= self._in_state(rows, name)
        if self.county:
            keep &= self._in_county(rows[keep], name).reindex(rows.index, fill_value=False)
        if self.extent:
            low, high = np.reshape(self.extent, (2, 2))
            keep &= ((inventory.degrees >= low) & (inventory.degrees <= high)).all(axis=1)
        if self.ids:
            keys = rows["inventory_id"].map(_id_key)
            listed = set(keys[keep])
            if unknown := [each for each in self.ids if _id_key(each) not in listed]:
                raise InputError(f"--crossing {', '.join(unknown[:10])}: not in {name}. Check it.")
            keep &= keys.isin([_id_key(each) for each in self.ids])
        if not (keep.any() or self.places):
            raise InputError(f"{name}: lists no crossing there. Check the state or the extent.")
        return np.flatnonzero(keep)

    def _in_state(self, rows: pd.DataFrame, name: str) -> pd.Series | bool:
        fips, title = _STATES[self.state or ""]
        codes = _fips(rows["county_code"]).str[:2].replace("00", None)
        states = _keys(rows["state"], column_key).fillna(codes)
        if states.isna().all():
            message = f"{name}: names no states, so all of it is taken to be in {title}."
            warnings.warn(message, GradecrossWarning, stacklevel=2)
            return True
        _note_left_out(name, rows[states.isna()], "state")
        return states.isin([*map(column_key, [self.state or "", title]), fips, fips.lstrip("0")])

    def _in_county(self, rows: pd.DataFrame, name: str) -> pd.Series:
        wanted, names = self.county or "", rows["county"].dropna().unique()
        if wanted.isdecimal():
            keys = _fips(rows["county_code"]).replace("00000", None)
            found = keys.str.endswith(wanted.zfill(3)).fillna(False)
        else:
            keys = _keys(rows["county"], _county_key)
            found = keys.isin([_county_key(wanted)])
        if not found.any():
            like = get_close_matches(wanted.upper(), [each.upper() for each in names])
            cure = f"Did you mean {' or '.join(like)}?" if like else "Check the name and the state."
            if not len(names):
                cure = "It has no column of county names; give the county's FIPS code."
            raise InputError(f"--county {wanted}: no such county in {name}. {cure}")
        _note_left_out(name, rows[keys.isna()], "county code" if wanted.isdecimal() else "county")
        return found.astype(bool)


def _note_left_out(name: str, rows: pd.DataFrame, lacking: str) -> None:
    if len(rows):
        ids = ", ".join(rows["inventory_id"].head(10))
        ids += f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
        message = f"{name}: gives no {lacking} for {ids}, so they are not screened. Try --extent."
        warnings.warn(message, GradecrossWarning, stacklevel=2)


def _keys(cells: pd.Series, key: Any) -> pd.Series:
    return cells.map({each: key(each) for each in cells.dropna().unique()}).astype("string")


def _fips(cells: pd.Series) -> pd.Series:
    """Five digits. A spreadsheet drops leading zeros, and FRA's old table writes `21C239`."""
    return cells.astype("string").str.replace(r"\.0$|\D", "", regex=True).str.zfill(5)


def _id_key(name: str) -> str:
    """A DOT number is often typed with a dash, or without its leading zeros."""
    key = re.sub(r"[\s-]", "", name).lower()
    return key.zfill(7) if re.fullmatch(r"\d{3,5}[a-z]", key) else key


def _without_county(name: str) -> str:
    return re.sub(r"(?i)\s+(county|parish|borough|co\.?)$", "", name)


def _county_key(name: str) -> str:
    return column_key(re.sub(r"(?i)^saint", "st", _without_county(name)))


def _state(text: str) -> str:
    for code, (fips, title) in _STATES.items():
        if column_key(text) in (code.lower(), fips, column_key(title)):
            return code
    raise InputError(f"--state {text}: give a US state's two letters, such as KY.")


def _place(place: Position) -> tuple[float, float]:
    text = place if isinstance(place, str) else ",".join(f"{float(each):f}" for each in place)
    if found := re.fullmatch(_PLACE, text.strip().upper().replace("\N{MINUS SIGN}", "-")):
        latitude = -abs(float(found[1])) if found[2] == "S" else float(found[1])
        longitude = -abs(float(found[3])) if found[4] == "W" else float(found[3])
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    raise InputError(f"--at {text}: give the latitude, then the longitude: 38.0521,-84.7302.")


def _extent(extent: str | Sequence[float]) -> tuple[float, ...]:
    try:
        west, south, east, north = map(
            float, extent.split(",") if isinstance(extent, str) else extent
        )
        if -180 <= west < east <= 180 and -90 <= south < north <= 90:
            return west, south, east, north
    except ValueError:
        pass
    raise InputError(f"--extent {extent}: give west,south,east,north in degrees.")
