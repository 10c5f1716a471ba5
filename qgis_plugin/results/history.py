"""The parameters of the last runs in a folder, to fill in the dialog for the next."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from .file import ResultsFile


def remember(folder: Path, command: str, parameters: dict[str, Any]) -> None:
    """A convenience, which must not fail a run that succeeded."""
    with suppress(OSError):
        _path(folder, command).write_text(json.dumps(parameters, indent=1), "utf-8")


def recall(file: ResultsFile, command: str) -> dict[str, Any]:
    """What the dialog was last given, or else the inputs that the GeoPackage records."""
    meta = file.meta()
    recorded = {**meta.get("inputs", {}), **meta.get("stated", {})}
    parameters = {name.upper(): value for name, value in recorded.items() if value}
    if command == "inspect":
        parameters.update(_vehicle(file, meta.get("settings", {}).get("vehicle")))
        for name, value in meta.get("sight", {}).items():
            option, _, unit = name.rpartition("_")
            parameters.update({option.upper(): f"{value:g}{unit}"} if value else {})
    with suppress(OSError, ValueError):
        parameters.update(json.loads(_path(file.folder, command).read_text("utf-8")))
    return {**parameters, "OUTPUT": str(file.folder), "RESULTS": str(file.folder)}


def _vehicle(file: ResultsFile, name: str | None) -> dict[str, Any]:
    if name != "custom":
        return {"VEHICLE": name}
    (own,) = file.rows("vehicles", name=name)
    ends = [
        f"--{end}-{size}={own[f'{end}_{size}_m']}"
        for end in ("front", "rear")
        for size in ("overhang", "clearance")
        if own[f"{end}_overhang_m"]
    ]
    lengths = {"WHEELBASE": str(own["wheelbase_m"]), "CLEARANCE": str(own["clearance_m"])}
    return {**lengths, "EXTRA": " ".join(ends)}


def _path(folder: Path, command: str) -> Path:
    return folder / f".qgis-{command}.json"
