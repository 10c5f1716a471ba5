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
    parameters = {role.upper(): path for role, path in meta.get("inputs", {}).items()}
    if (vehicle := meta.get("settings", {}).get("vehicle")) != "custom":
        parameters["VEHICLE"] = vehicle
    for own in file.rows("vehicles"):
        if own["name"] == vehicle == "custom":
            parameters.update(WHEELBASE=str(own["wheelbase_m"]), CLEARANCE=str(own["clearance_m"]))
    with suppress(OSError, ValueError):
        parameters.update(json.loads(_path(file.folder, command).read_text("utf-8")))
    return {**parameters, "OUTPUT": str(file.folder), "RESULTS": str(file.folder)}


def _path(folder: Path, command: str) -> Path:
    return folder / f".qgis-{command}.json"
