"""`gradecross:inspect`."""

from __future__ import annotations

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
)

from .base import Command
from .inputs import ScansParameter, VectorParameter, inventory_options, lines_option, scan_paths
from .reconcile import add_inventory
from .vehicles import add_own_vehicle, offer_vehicles


class Inspect(Command):
    """Finds the road crossings in lidar scans or terrain models of a railway, and tells which
    vehicles would hang up on each. With a crossing database, it also checks and corrects that.

    The results folder gets a GeoPackage, height rasters, a web map and a report.

    To measure crossings that you added or moved in review, run it again with the same folder.
    Your reviews are kept, and only the track around those crossings is analysed again.
    """

    TITLE = "Inspect crossings"

    def declare_ground(self) -> None:
        """Add the parameters that say what to read."""
        self.add(
            ScansParameter("SCANS", "Scans"),
            "LAS, LAZ or COPC point clouds, or elevation rasters: layers, files, folders or "
            "addresses. Also an ept.json, a STAC catalogue or a virtual point cloud.",
        )
        self.add(
            VectorParameter("TRACK", "Track", optional=True),
            "Rail centrelines, or the vehicle's trajectory: SBET, or CSV with time, x, y and z. "
            "A scan that is dense enough to show the rails needs neither.",
        )

    def declare(self) -> None:
        self.declare_ground()
        self.add(
            VectorParameter("ROADS", "Roads", optional=True), "Road centrelines, if you have them."
        )
        add_inventory(self, optional=True)
        self.add_text_option(
            "VEHICLE",
            "Vehicle that decides the verdict",
            "Every vehicle is checked, whichever decides. The default has a wheelbase of 36 ft and "
            "a clearance of 5 in. For one of a settings file, name it there or under More options.",
            advanced=False,
        )
        offer_vehicles(self.parameterDefinition("VEHICLE"))
        for name, title in ("TRAIN_SPEED", "Train speed"), ("ROAD_SPEED", "Road speed"):
            about = "For sight lines, where the database has none: 60mph or 100kmh."
            self.add_text_option(name, title, about, advanced=False)
        self.add(
            ScansParameter("SURFACE", "Surface models", optional=True),
            "With a terrain model as the scan, these show what is in the way of a sight line.",
        )
        self.add_text_option("EYE_HEIGHT", "Driver's eye height", "Metres, or 7.6ft.")
        self.add_text_option("TARGET_HEIGHT", "Height that must be seen", "Above the rails.")
        self.add_text_option("TRUCK_LENGTH", "Length that must get across", "Metres, or 65ft.")
        add_own_vehicle(self)
        self.add_option(
            QgsProcessingParameterCrs("CRS", "CRS of the scans", optional=True),
            "For scans that state none, or a wrong one.",
        )
        self.add_text_option(
            "Z_UNIT", "Unit of height in the scans", "Likewise: m, ft, us-ft, cm or mm."
        )
        self.add_text_option("SURVEY_DATE", "Survey date", "YYYY-MM-DD, in place of GPS time.")
        self.add_option(
            QgsProcessingParameterFile("MODEL", "Detector", optional=True),
            "From `gradecross train`.",
        )
        self.add_option(
            QgsProcessingParameterFile("CONFIG", "Settings file", optional=True),
            "Settings and vehicles, as TOML.",
        )
        folder = QgsProcessingParameterFile.Behavior.Folder
        self.add_option(
            QgsProcessingParameterFile("REVIEWS_FROM", "Carry reviews from", folder, optional=True),
            "The results of an earlier survey, whose reviews and own columns come along.",
            advanced=False,
        )
        self.add_option(
            QgsProcessingParameterNumber("JOBS", "Workers", optional=True, minValue=1),
            "The default is one for every core.",
        )

    def arguments(self, parameters: dict, context: QgsProcessingContext) -> list[str]:
        return [
            *scan_paths(parameters.get("SCANS"), context),
            f"--out={self.folder}",
            *(f"--surface={path}" for path in scan_paths(parameters.get("SURFACE") or [], context)),
            *lines_option("track", parameters.get("TRACK"), context, self.folder),
            *lines_option("roads", parameters.get("ROADS"), context, self.folder),
            *inventory_options(parameters.get("INVENTORY"), context, self.folder),
        ]
