"""Find railway crossings in lidar and tell which vehicles would hang up on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Type checkers read the imports. At run time each name is imported on first use, so that
# `gradecross --help` does not wait for the scientific stack.
if TYPE_CHECKING:
    from gis_gradecross.catalogue import Rule as Rule
    from gis_gradecross.catalogue import Vehicle as Vehicle
    from gis_gradecross.comparison import compare as compare
    from gis_gradecross.demonstration import demo as demo
    from gis_gradecross.errors import GradecrossError as GradecrossError
    from gis_gradecross.errors import GradecrossWarning as GradecrossWarning
    from gis_gradecross.errors import InputError as InputError
    from gis_gradecross.errors import OutputError as OutputError
    from gis_gradecross.inventories import check_inventory as check_inventory
    from gis_gradecross.inventories import reconcile as reconcile
    from gis_gradecross.inventory.options import InventoryOptions as InventoryOptions
    from gis_gradecross.mount import Mount as Mount
    from gis_gradecross.pipeline import inspect as inspect
    from gis_gradecross.profiles import ProfileResult as ProfileResult
    from gis_gradecross.profiles import profile as profile
    from gis_gradecross.reporting import report as report
    from gis_gradecross.settings import Settings as Settings
    from gis_gradecross.settings import load_settings as load_settings
    from gis_gradecross.sight.options import SightOptions as SightOptions
    from gis_gradecross.simulation import Simulated as Simulated
    from gis_gradecross.simulation import simulate_survey as simulate_survey
    from gis_gradecross.store.geopackage import read_results as read_results
    from gis_gradecross.store.results import Results as Results
    from gis_gradecross.streaming import stream as stream
    from gis_gradecross.training import Trained as Trained
    from gis_gradecross.training import train as train

_NAMES_IN = {
    "catalogue": ["Rule", "Vehicle"],
    "comparison": ["compare"],
    "demonstration": ["demo"],
    "errors": ["GradecrossError", "GradecrossWarning", "InputError", "OutputError"],
    "inventories": ["check_inventory", "reconcile"],
    "inventory.options": ["InventoryOptions"],
    "mount": ["Mount"],
    "pipeline": ["inspect"],
    "profiles": ["ProfileResult", "profile"],
    "reporting": ["report"],
    "settings": ["Settings", "load_settings"],
    "sight.options": ["SightOptions"],
    "simulation": ["Simulated", "simulate_survey"],
    "store.geopackage": ["read_results"],
    "store.results": ["Results"],
    "streaming": ["stream"],
    "training": ["Trained", "train"],
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
