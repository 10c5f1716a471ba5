"""From margins and their uncertainty to verdicts, and the reasons for them in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gis_gradecross.catalogue import Vehicle
from gis_gradecross.safety.hangup import Contact, Lanes, worst_contacts

DANGEROUS, MARGINAL, CLEAR, UNKNOWN = "dangerous", "marginal", "clear", "unknown"
_GRAVEST_FIRST = (DANGEROUS, UNKNOWN, MARGINAL, CLEAR)
_PART_IN_WORDS = {"wheelbase": "between its axles", "front": "at its nose", "rear": "at its tail"}


@dataclass(frozen=True)
class Judgement:
    """How one vehicle fares."""

    vehicle: Vehicle
    contacts: Sequence[Contact]
    untrusted: str | None = None
    """Why no measurement can be trusted, if so."""
    unseen: str | None = None
    """What was not observed, if anything that `clear` needs."""

    def verdict_of(self, contact: Contact) -> str:
        """The verdict of one part. Some of the road can prove danger; safety takes all of it."""
        if self.untrusted:
            return UNKNOWN
        if contact.margin_m < -contact.uncertainty_m:
            return DANGEROUS
        if self.unseen:
            return UNKNOWN
        return CLEAR if contact.margin_m > contact.uncertainty_m else MARGINAL

    @property
    def deciding(self) -> Contact | None:
        """The part with the gravest verdict, and of those the least margin."""
        return min(
            self.contacts,
            key=lambda contact: (_GRAVEST_FIRST.index(self.verdict_of(contact)), contact.margin_m),
            default=None,
        )

    @property
    def wheelbase(self) -> Contact | None:
        return next((contact for contact in self.contacts if contact.part == "wheelbase"), None)

    @property
    def verdict(self) -> str:
        return self.verdict_of(self.deciding) if self.deciding else UNKNOWN

    @property
    def reason(self) -> str:
        contact, name = self.deciding, self.vehicle.name
        if contact is None or self.verdict == UNKNOWN:
            return f"No verdict: {self.untrusted or self.unseen or 'too little road was seen'}."
        by = f"{abs(contact.margin_m) * 100:.0f} ± {contact.uncertainty_m * 100:.0f} cm"
        where = _PART_IN_WORDS[contact.part]
        if self.verdict == CLEAR:
            return f"Clear for the {name} vehicle, by {by} {where}."
        if self.verdict == DANGEROUS:
            more = f" It may be worse: {self.unseen}." if self.unseen else ""
            return f"The {name} vehicle grounds {where}, by {by}.{more}"
        outcome = "clears" if contact.margin_m > 0 else "grounds"
        return f"Too close to call: the {name} vehicle {outcome} {where} by {by}."


def judge(
    lanes: Lanes,
    vehicle: Vehicle,
    approaches: tuple[str, str],
    *,
    untrusted: str | None = None,
    unseen: str | None = None,
) -> Judgement:
    """Sweep a vehicle over the lanes. `approaches` names the low stations' side, then the high."""
    for name, seen_m in zip(approaches, observed_beyond_rails_m(lanes), strict=True):
        if seen_m < vehicle.length_m - lanes.step_m:
            unseen = (
                f"the {name} approach was seen for {max(seen_m, 0):.0f} m beyond the rail, and "
                f"the vehicle is {vehicle.length_m:.0f} m long"
            )
    return Judgement(vehicle, worst_contacts(lanes, vehicle), untrusted, unseen)


def observed_beyond_rails_m(lanes: Lanes) -> tuple[float, float]:
    """How far every lane is seen without a break, before the first rail and after the last."""
    gap = np.isnan(lanes.height_m)
    station_m, step_m = lanes.station_m, lanes.step_m
    before = np.where(gap & (station_m <= 0), station_m + step_m, station_m[0]).max(axis=1)
    after = np.where(gap & (station_m >= 0), station_m - step_m, station_m[-1]).min(axis=1)
    return float((lanes.first_rail_m - before).min()), float((after - lanes.last_rail_m).min())
