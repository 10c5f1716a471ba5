"""The detector, and its file: a NumPy archive with no pickle in it."""

from dataclasses import asdict, dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

import numpy as np

from gis_gradecross.errors import InputError
from gis_gradecross.learners import Network, SupportVectors

MODEL_VERSION = 1


@dataclass(frozen=True)
class Detector:
    """Every fitted part of the pipeline."""

    tracks: Network
    """Whether a place in a cross-section is the centre of a track."""
    steps: SupportVectors
    """Whether a step along the track is on a road."""
    road: Network
    """Whether a cell near a crossing is carriageway."""
    crossing: Network
    """Whether a traced road is a crossing."""
    paper_steps: SupportVectors
    """The published classifier of steps."""
    paper_window_m: tuple[float, float]
    """Its W, to each side, and its H, along the track."""

    def save(self, file: BinaryIO) -> None:
        """Write the model file."""
        arrays: dict[str, Any] = {
            f"{part}.{name}": array
            for part in _PARTS
            for name, array in asdict(getattr(self, part)).items()
        }
        np.savez_compressed(
            file, version=MODEL_VERSION, paper_window_m=self.paper_window_m, **arrays
        )


_PARTS: dict[str, Any] = {
    part.name: part.type for part in fields(Detector) if part.type in (Network, SupportVectors)
}


def load_detector(path: str | Path | None = None) -> Detector:
    """Read a model file from `train`, or the one that ships with the package."""
    source = Path(path) if path else files(__package__) / "detector.npz"
    try:
        with source.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        if arrays["version"] > MODEL_VERSION:
            raise InputError(f"{source}: made by a newer gradecross. Upgrade, or train it again.")
        parts = {
            part: kind(*(arrays[f"{part}.{field.name}"] for field in fields(kind)))
            for part, kind in _PARTS.items()
        }
        return Detector(**parts, paper_window_m=tuple(arrays["paper_window_m"].tolist()))
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{source}: missing, or not a detector. Give a file that `gradecross train` wrote."
        ) from error
