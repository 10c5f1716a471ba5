"""The layers of the GeoPackage, declared in `layers/*.toml`."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

FORMAT_VERSION = 1

DTYPES = {"text": "string", "real": "float64", "integer": "Int64", "boolean": "boolean"}


@dataclass(frozen=True)
class Field:
    """A column: `kind` is a key of `DTYPES`."""

    kind: str
    about: str


@dataclass(frozen=True)
class Layer:
    """A layer, or a plain table when `geometry` is None."""

    name: str
    geometry: str | None
    about: str
    fields: dict[str, Field]


def _declared_layers() -> dict[str, Layer]:
    sources = sorted((files(__package__) / "layers").iterdir(), key=lambda source: source.name)
    return {
        name: Layer(
            name,
            layer.get("geometry"),
            layer["about"],
            {field: Field(*spec) for field, spec in layer["fields"].items()},
        )
        for source in sources
        for name, layer in tomllib.loads(source.read_text("utf-8")).items()
    }


LAYERS = _declared_layers()
