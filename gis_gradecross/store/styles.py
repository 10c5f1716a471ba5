"""The QML styles: stored with the results for QGIS, and read for the colours of the pages."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

RASTER_FOLDERS = ("height", "contact", "difference")  # each is also the name of its rasters' style

_STYLES = files("gis_gradecross.styles")


@dataclass(frozen=True)
class Symbol:
    """How one class of a layer is drawn. Colours are `#rrggbbaa`; `shape` is a QGIS marker name."""

    label: str
    fill: str
    stroke: str
    stroke_mm: float
    dashed: bool
    shape: str | None
    size_mm: float


@dataclass(frozen=True)
class Style:
    """A layer's symbols by the value of `field`; that under ``""`` is for all other values."""

    field: str | None
    symbols: dict[str, Symbol]


@dataclass(frozen=True)
class ColourBand:
    """The colour, `#rrggbbaa`, of raster values up to and including `upper`."""

    upper: float
    colour: str


@cache
def qml(name: str) -> str:
    """The QML of a layer, or of the `height` or `contact` rasters."""
    return (_STYLES / f"{name}.qml").read_text("utf-8")


def has_style(name: str) -> bool:
    return (_STYLES / f"{name}.qml").is_file()


def write_raster_styles(folder: Path) -> None:
    """Put a `.qml` beside each raster of a draft, where QGIS looks for it."""
    for name in RASTER_FOLDERS:
        for raster in [*(folder / name).rglob("*.tif"), *(folder / name).glob("*.vrt")]:
            raster.with_suffix(".qml").write_text(qml(name), "utf-8")


@cache
def layer_style(name: str) -> Style:
    """The classes of a layer whose QML has a single symbol or categories."""
    (renderer,) = ElementTree.fromstring(qml(name)).iter("renderer-v2")
    drawn = {symbol.get("name"): symbol for symbol in renderer.iterfind("symbols/symbol")}
    categories = [category.attrib for category in renderer.iter("category")]
    return Style(
        renderer.get("attr"),
        {
            category["value"]: _symbol(drawn[category["symbol"]], category["label"])
            for category in categories or [{"value": "", "symbol": "0", "label": ""}]
        },
    )


@cache
def raster_bands(name: str) -> list[ColourBand]:
    """The colour bands of a raster style, lowest first."""
    items = [item.attrib for item in ElementTree.fromstring(qml(name)).iter("item")]
    return [ColourBand(float(i["value"]), f"{i['color']}{int(i['alpha']):02x}") for i in items]


def _symbol(symbol: ElementTree.Element, label: str) -> Symbol:
    options = {
        option.attrib["name"]: option.get("value", "")
        for option in symbol.iterfind("layer[1]/Option/Option")
    }
    stroke = "line" if symbol.get("type") == "line" else "outline"
    return Symbol(
        label=label,
        fill=_hex(options.get("color", "0,0,0,0")),
        stroke=_hex(options[f"{stroke}_color"]),
        stroke_mm=float(options[f"{stroke}_width"]),
        dashed=options.get(f"{stroke}_style", "solid") != "solid",
        shape=options.get("name"),
        size_mm=float(options.get("size", 0)),
    )


def _hex(rgba: str) -> str:
    return "#" + bytes(int(channel) for channel in rgba.split(",")[:4]).hex()
