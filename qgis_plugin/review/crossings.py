"""The page on which crossings are accepted, rejected, moved and added."""

from __future__ import annotations

from functools import partial
from typing import Callable

from qgis.core import QgsGeometry, QgsPointXY
from qgis.PyQt.QtWidgets import QComboBox

from ..about import PluginError
from ..results.file import Row
from . import wording
from .items import SAME_PLACE_M, VERDICTS, CrossingItem
from .page import Host, Page
from .profile import ProfileView, lane_of, worst_pose
from .table import ItemTable

ON_THE_TRACK_M = 15.0
"""The program measures no place that is farther from the track."""

_DECISIONS = {name: name for name in ("accepted", "rejected", "moved", "added")}
_COLUMNS = {
    "Verdict": lambda crossing: crossing.state,
    "Crossing": lambda crossing: crossing.title,
    "Margin": lambda c: wording.margin(c.fields) if c.state != "unknown" else "",
    "Review": lambda crossing: f"{crossing.decision or ''}{' ✎' * bool(crossing.note)}",
}


class CrossingsPage(Page):
    """The vehicle that is chosen stays chosen from one crossing to the next."""

    def __init__(self, dock: Host) -> None:
        self.vehicle, self.profile = QComboBox(), ProfileView()
        table = ItemTable(_COLUMNS, dict(zip(VERDICTS, VERDICTS)), _DECISIONS)
        super().__init__(dock, table, self.vehicle, self.profile)
        self._vehicles: dict[str, Row] = {}
        self.vehicle.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.vehicle.currentIndexChanged.connect(self.refresh)
        self.add_buttons(
            ("A", "Accept crossing", "It is a road crossing, whatever its verdict.", self._accept),
            (
                "R",
                "Not a crossing",
                "Reject it: it leaves the ranking and the pages.",
                self._reject,
            ),
            ("M", "Move on map", "Then click where the road meets the track.", self._move),
            ("N", "Add on map", "Then click a crossing that was missed.", self._add),
        )

    def offer_vehicles(self, vehicles: list[Row], deciding: str | None) -> None:
        """The deciding vehicle comes first."""
        by_name = {v["name"]: v for v in sorted(vehicles, key=lambda v: v["name"] != deciding)}
        names_before, self._vehicles = list(self._vehicles), by_name
        if list(by_name) != names_before:
            self.vehicle.blockSignals(True)
            self.vehicle.clear()
            for name, vehicle in by_name.items():
                role = " (decides the verdict)" * (name == deciding)
                self.vehicle.addItem(f"{vehicle['title'] or name}{role}", name)
            self.vehicle.blockSignals(False)

    def frame(self, item: CrossingItem) -> None:
        self.dock.show_place(item.crossing_id if item.is_measured else None, item.point)

    def describe(self, item: CrossingItem | None) -> list[str]:
        name, lane, pose = self.vehicle.currentData(), None, None
        if item and item.is_measured:
            rows = partial(self.dock.file.rows, crossing_id=item.crossing_id)
            pose = worst_pose(rows("clearances"), name)
            lane = lane_of(pose, rows("profiles"), rows("movements"))
        self.profile.show_lane(lane, pose, self._vehicles.get(name))
        if self.dock.page is self:
            self.dock.canvas.highlight(_wheelbase(lane, pose) if lane and pose else None)
        if item is None:
            return []
        return [*wording.contact(pose), *wording.describe(self.dock.file, item, self._vehicles)]

    def keys_for(self, item: CrossingItem | None) -> str:
        return "ARMN" if item else "N"

    def _accept(self) -> None:
        self.decide(self.table.current.accepted(), advance=True)

    def _reject(self) -> None:
        self.decide(self.table.current.rejected(), advance=True)

    def _move(self) -> None:
        crossing = self.table.current
        self._pick(
            "Click where the road meets the track.", lambda to: self.decide(crossing.moved(to))
        )

    def _add(self) -> None:
        def add(at: QgsPointXY) -> None:
            for crossing in self.table.items:
                if crossing.point.distance(at) <= SAME_PLACE_M:
                    raise PluginError(f"{crossing.title} is already there. Accept or move it.")
            review = CrossingItem.added(at)
            self.dock.save(review, review["review_id"])

        self._pick("Click the crossing that was missed.", add)

    def _pick(self, prompt: str, then: Callable[[QgsPointXY], None]) -> None:
        def picked(at: QgsPointXY | None) -> None:
            self.dock.prompt("")
            self.table.view.setFocus()
            if at is not None:
                with self.dock.telling():
                    self._check_on_track(at)
                    then(at)

        self.dock.canvas.pick(picked)
        self.dock.prompt(f"{prompt} Escape cancels.")

    def _check_on_track(self, at: QgsPointXY) -> None:
        point, track = QgsGeometry.fromPointXY(at), self.dock.file.rows("track")
        if not any(run["geometry"].distance(point) <= ON_THE_TRACK_M for run in track):
            raise PluginError(f"That is more than {ON_THE_TRACK_M:g} m from the track.")


def _wheelbase(lane: Row, pose: Row) -> QgsGeometry:
    """The lane from axle to axle."""
    ends = sorted(pose[axle] - lane["start_station_m"] for axle in ("rear_axle_m", "front_axle_m"))
    return QgsGeometry(lane["geometry"].constGet().curveSubstring(*ends))
