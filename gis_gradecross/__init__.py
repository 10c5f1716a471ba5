"""Find railway crossings in lidar and tell which vehicles would hang up on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gis_gradecross.errors import GradecrossError as GradecrossError

# Imported on first use, so that `gradecross --help` does not wait for the scientific stack.
_MODULE_OF = {
    "GradecrossError": "errors",
    "Results": "store.results",
    "Settings": "settings",
    "inspect": "pipeline",
    "read_results": "store.geopackage",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
