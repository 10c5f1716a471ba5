"""The catalogue's vehicles, as a list to choose from."""

from __future__ import annotations

import re

from qgis.core import QgsProcessingParameterDefinition

from ..about import BUNDLED_VEHICLES, FOLDER
from .base import Command


def add_own_vehicle(command: Command) -> None:
    """Add the parameters of a vehicle that is in no catalogue."""
    command.add_text_option("WHEELBASE", "Wheelbase of your own vehicle", "Metres, or 38ft.")
    command.add_text_option("CLEARANCE", "Clearance of your own vehicle", "Metres, or 5in.")


def offer_vehicles(parameter: QgsProcessingParameterDefinition | None, *own: str) -> None:
    """Show a text parameter as a list. A script can still give any vehicle of a settings file."""
    path = FOLDER / BUNDLED_VEHICLES
    if parameter is not None and path.exists():
        # The Python of older QGIS cannot read TOML.
        titles = re.findall(
            r'^\[vehicles\.[\w-]+\]\ntitle = "(.*)"', path.read_text("utf-8"), re.MULTILINE
        )
        parameter.setMetadata(
            {"widget_wrapper": {"value_hints": list(dict.fromkeys([*own, *titles]))}}
        )
