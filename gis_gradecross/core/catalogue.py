"""Vehicles and geometric rules, from the tables of `data/*.toml` or of a user's config file."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from importlib.resources import files
from itertools import accumulate
from typing import Any, TypeVar

from gis_gradecross.core.errors import InputError
from gis_gradecross.core.rigs import Underside, Unit
from gis_gradecross.core.units import parse_length_m

LONGEST_VEHICLE_M = 60.0
"""The road is not read far enough from the track for more."""
_LONGEST_BARE_M = 35.0
"""A longer wheelbase without a unit is likelier to be feet."""
_WIDTHS_M = (1.0, 8.0)
_OF_A_UNIT = (
    "wheelbase_m",
    "clearance_m",
    "front_overhang_m",
    "front_clearance_m",
    "rear_overhang_m",
    "rear_clearance_m",
)


@dataclass(frozen=True)
class Vehicle:
    """One body on two axles, or a rig of `units`. Clearances are heights on level ground."""

    name: str
    title: str
    wheelbase_m: float
    clearance_m: float
    front_overhang_m: float = 0.0
    front_clearance_m: float | None = None
    rear_overhang_m: float = 0.0
    rear_clearance_m: float | None = None
    source: str = "The user's own"
    width_m: float = 2.55
    """Of the underside."""
    track_width_m: float = 2.0
    """Between the middles of the left and right wheels."""
    extra_length_m: float = 0.0
    """Too high to ground, but in need of room, as the tractor of a trailer that is given alone."""
    units: tuple[Unit, ...] = ()
    """Of a rig, front first. The wheelbase, overhangs and clearances then describe the lowest."""

    def __post_init__(self) -> None:
        if self.length_m > LONGEST_VEHICLE_M + 1e-6:
            raise InputError(
                f"Vehicle {self.name!r} is {self.length_m:g} m long; 1 to {LONGEST_VEHICLE_M:g} m "
                "can be checked. A bare number is metres: write feet as 38ft."
            )
        for width_m in self.width_m, self.track_width_m:
            if not _WIDTHS_M[0] <= width_m <= _WIDTHS_M[1]:
                raise InputError(
                    f"Vehicle {self.name!r} has a width or a track width of {width_m:g} m; give "
                    f"{_WIDTHS_M[0]:g} to {_WIDTHS_M[1]:g} m. Write feet as 8.5ft."
                )

    @classmethod
    def rig(cls, name: str, title: str, units: Sequence[Unit], **others: Any) -> "Vehicle":
        """A chain of units, front first."""
        between = [
            (underside.clearance_m, n)
            for n, unit in enumerate(units)
            for part, underside in unit.parts
            if part == "wheelbase"
        ]
        if not between:
            raise InputError(f"Vehicle {name!r} needs a unit with a clearance or an underside.")
        clearance_m, n = min(between)
        lowest: dict[str, Any] = {key: getattr(units[n], key) for key in _OF_A_UNIT}
        lowest["clearance_m"] = clearance_m
        return cls(name, title, **lowest, **others, units=tuple(units))

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Vehicle":
        """The vehicle of a row of `vehicles`, in which a null is None."""
        values = {f.name: row[f.name] for f in fields(cls) if row.get(f.name) is not None}
        units = [_read_unit(table) for table in json.loads(values.pop("units", "[]"))]
        return cls(**values, units=tuple(units))

    def fields(self) -> dict[str, Any]:
        """Its row of `vehicles`."""
        row = asdict(self)
        units = json.dumps(row["units"], ensure_ascii=False) if self.units else None
        return row | {"length_m": self.overall_length_m, "units": units}

    @cached_property
    def chain(self) -> tuple[Unit, ...]:
        """Its units; one, if it is not a rig."""
        return self.units or (Unit(self.name, *(getattr(self, key) for key in _OF_A_UNIT)),)

    @cached_property
    def fronts_m(self) -> list[float]:
        """How far the front support of each unit is behind the first axle, when in line."""
        return list(accumulate((unit.coupling_m for unit in self.chain[:-1]), initial=0.0))

    @cached_property
    def length_m(self) -> float:
        """Of all that is checked."""
        placed = list(zip(self.fronts_m, self.chain, strict=True))
        nose_m = min(front_m - unit.front_overhang_m for front_m, unit in placed)
        return max(front_m + unit.tail_m for front_m, unit in placed) - nose_m

    @property
    def overall_length_m(self) -> float:
        return self.length_m + self.extra_length_m


@dataclass(frozen=True)
class Rule:
    """A limit on an approach. Distances run along the road from the nearest rail."""

    name: str
    title: str
    end_m: float
    start_m: float = 0.0
    max_height_m: float | None = None
    max_gradient_percent: float | None = None
    source: str = "The user's own"
    country: str | None = None
    """Where a shipped rule holds. Elsewhere the pages leave it out."""

    def __post_init__(self) -> None:
        if (self.max_height_m is None) == (self.max_gradient_percent is None):
            raise InputError(
                f"Rule {self.name!r} needs one of max_height and max_gradient_percent."
            )
        if self.end_m <= self.start_m:
            raise InputError(f"Rule {self.name!r} must end farther from the rail than it starts.")


Entry = TypeVar("Entry", Vehicle, Rule)


def shipped_tables(kind: str) -> dict[str, dict[str, Any]]:
    """The tables of `data/vehicles.toml` or `data/rules.toml`, by name."""
    return tomllib.loads((files(__package__) / "data" / f"{kind}.toml").read_text("utf-8"))[kind]


def read_entries(kind: type[Entry], tables: Mapping[str, Mapping[str, Any]]) -> tuple[Entry, ...]:
    """Build vehicles or rules from tables whose lengths carry their own units."""
    entries: list[Any] = []
    for name, table in tables.items():
        named = {"name": name, "title": name, **table}
        is_rig = kind is Vehicle and bool(table.get("units"))
        entries.append(_read_rig(named) if is_rig else _read(kind, named))
    return tuple(entries)


def _read_rig(table: dict[str, Any]) -> Vehicle:
    name = table["name"]
    if given := [key for key in table if f"{key.removesuffix('_m')}_m" in _OF_A_UNIT]:
        raise InputError(
            f"Vehicle {name!r} is a rig, so its {given[0]} belongs to one of its units. Give all "
            "of them in the config file."
        )
    try:
        units = [
            _read_unit({"name": f"unit {n}", **each})
            for n, each in enumerate(_listed(table, "units"), 1)
        ]
    except InputError as error:
        raise InputError(f"Vehicle {name!r}: {error}") from error
    return _read(Vehicle, table | {"units": units}, Vehicle.rig)


def _read_unit(table: Mapping[str, Any]) -> Unit:
    undersides = tuple(_read(Underside, each) for each in _listed(table, "undersides"))
    return _read(Unit, {**table, "undersides": undersides})


def _listed(table: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    tables = table.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise InputError(f"Write {key} as a list of tables, each under [[...{key}]] or in braces.")
    return tables


def _read(kind: Any, table: Mapping[str, Any], build: Any = None) -> Any:
    known = [field.name for field in fields(kind)]
    wheelbase = str(table.get("wheelbase", "0")).strip()
    if wheelbase[-1:] in "0123456789." and parse_length_m(wheelbase) > _LONGEST_BARE_M:
        raise InputError(
            f"{table.get('name')!r} has a wheelbase of {wheelbase}. A bare number is metres: write "
            f"feet as 38ft, or {wheelbase}m if that is what you mean."
        )
    values = {}
    for key, value in table.items():
        if (length := f"{key.removesuffix('_m')}_m") in known:
            values[length] = None if value is None else parse_length_m(value)
        else:
            values[key] = value
    try:
        return (build or kind)(**values)
    except TypeError as error:
        keys = ", ".join(field.removesuffix("_m") for field in known if field != "name")
        which = f"{kind.__name__} {table['name']!r}" if "name" in table else "An underside"
        raise InputError(f"{which} has a missing or unknown key. The keys are {keys}.") from error
