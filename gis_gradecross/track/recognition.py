"""Whether there is a railway along a line, and where.

A small network says how much each place beside the line looks like the centre of a track. The
railway is the smooth course with the most evidence. It may also be absent for part of the way, but
as railways do not come and go, that takes a long run of evidence against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib.resources import files

import numpy as np
import shapely
from scipy import ndimage, special

from gis_gradecross.core.classifiers import Network
from gis_gradecross.core.limits import MAP_ERROR_M
from gis_gradecross.core.types import Array
from gis_gradecross.terrain.cells import Cells
from gis_gradecross.terrain.corridor import Corridor
from gis_gradecross.terrain.frame import Frame
from gis_gradecross.track.following import RUN_ON_M, cheapest_path, mapped_frame
from gis_gradecross.track.network import PARALLEL_M
from gis_gradecross.track.sections import CONTEXT_M, Sections, sections_of

_SPARE_M = 3.0
"""Searched beyond the map's error, so that a track at the limit is not seen from its edge."""
_ON_LINE_M = 5.5
"""A line this near to its track needs no moving: following the rails does the rest."""

# Costs, in log-odds for each station.
_ODDS_RANGE = (-4.0, 4.0)
_EVEN_ODDS = -0.6
"""The most that even ground counts against a railway: it may be paved over, or buried."""
_VOUCHED_ODDS = 1.0
_ON_LINE_ODDS = 1.7
_OFF_LINE_ODDS = 1.0
"""The map is evidence too. A yard or a weedy track shows too faintly to be believed without it."""
_OFF_LINE_COST = 0.5
_SWERVE_M = 0.35
_END_COST = 22.0
_LEAST_EVIDENCE = 15.0
"""In all. Over a short line, much else can look faintly like a railway."""

_TRUSTED_M = 8.0
_EVEN_M = 0.03
_STREET_SHARE = 0.5
"""A street is this much more even than the land around it; a level field is not."""
_STEEPEST_GRADE = 0.045
_VOUCHED_M = 150.0


class Ground(IntEnum):
    """What the network tells apart."""

    OTHER = 0
    RAILWAY = 1
    TOO_TALL = 2
    """A railway whose heights are feet, read as metres."""
    TOO_FLAT = 3
    """A railway whose heights are metres, read as feet."""


@dataclass(frozen=True)
class Railway:
    """What was found along a line, with one entry for each station."""

    line: shapely.LineString
    """The track; the given line itself, if that is on it."""
    places: Array
    """As x + iy."""
    is_seen: Array
    """The railway is there, or lies on both sides of a short piece that does not show it."""
    odds: Array
    """Log-odds of a track, from that station alone; NaN where there is no ground."""
    too_tall: Array
    too_flat: Array
    """Log-odds of these kinds of `Ground` against a true railway; NaN where none shows."""

    @property
    def shows(self) -> Array:
        """Where a track bed itself was seen, rather than inferred."""
        return self.is_seen & (self.odds > -_ON_LINE_ODDS)

    def along(self, frame: Frame, s: Array, flags: Array) -> Array:
        """One flag for each station, at some places in a frame."""
        return np.interp(s, frame.locate(self.places.real, self.places.imag)[0], flags) >= 0.5

    @property
    def score(self) -> float:
        """How much the line looks like railway, as mean log-odds. Above 0, it does."""
        known = self.odds[np.isfinite(self.odds)]
        return float(known.mean()) if len(known) else _ODDS_RANGE[0]


def recognise(
    line: shapely.LineString,
    ground: Cells | Corridor,
    reach_m: float = MAP_ERROR_M,
    *,
    in_feet: bool = False,
    vouched: Sequence[shapely.Point] = (),
) -> Railway:
    """Find the railway within reach of a line that runs roughly along it.

    A corridor must be in the line's `mapped_frame`. `in_feet` says that the heights were read as
    feet. Around `vouched` places, which are known to be on a track, even paving passes for one.
    """
    reach_m += _SPARE_M
    if isinstance(ground, Cells):
        ground = Corridor.along(mapped_frame(line), ground, reach_m + CONTEXT_M + 1)
    frame, sections = ground.frame, sections_of(ground, reach_m)
    logits = recogniser()(sections.features)
    misread = logits[..., Ground.TOO_FLAT if in_feet else Ground.TOO_TALL]
    odds = np.logaddexp(logits[..., Ground.RAILWAY], misread) - logits[..., Ground.OTHER]
    path, is_seen = _nearest_course(sections, _evidence(sections, odds, frame, vouched))
    on_path = np.arange(len(path)), path
    t = ndimage.gaussian_filter1d(sections.t[path], 3, mode="nearest")
    has_ground = sections.is_seen[on_path]
    if np.abs(t[is_seen & has_ground]).max(initial=0) > _ON_LINE_M:
        s = np.r_[0, sections.s[3:-4], frame.end_m].clip(RUN_ON_M, frame.end_m - RUN_ON_M)
        line = shapely.LineString(np.column_stack(frame.xy(s, np.interp(s, sections.s, t))))
    x, y = frame.xy(sections.s, t)
    is_plain = has_ground & is_seen & (odds[on_path] > 0)
    against = np.where(is_plain, logits[on_path].T - logits[on_path][:, Ground.RAILWAY], np.nan)
    return Railway(
        line,
        x + 1j * y,
        is_seen,
        np.where(has_ground, odds[on_path].clip(*_ODDS_RANGE), np.nan),
        against[Ground.TOO_TALL],
        against[Ground.TOO_FLAT],
    )


@cache
def recogniser() -> Network:
    """The network that ships with the package. It gives a logit for each kind of `Ground`."""
    with (files(__package__) / "recogniser.npz").open("rb") as file:
        return Network(**np.load(file, allow_pickle=False))


def _evidence(
    sections: Sections, odds: Array, frame: Frame, vouched: Sequence[shapely.Point]
) -> Array:
    """The log-odds of a track at each place, allowing for track that does not show."""
    s = frame.locate(*shapely.get_coordinates(vouched).T)[0]
    is_vouched = (np.abs(sections.s[:, None] - s) < _VOUCHED_M).any(axis=1, keepdims=True)
    is_even = (sections.unevenness_m < _EVEN_M) & (np.abs(sections.grade) < _STEEPEST_GRADE)
    around_m = np.median(sections.unevenness_m, axis=1, keepdims=True)
    is_street = (sections.unevenness_m < _STREET_SHARE * around_m) & (abs(sections.t) <= _ON_LINE_M)
    least = np.where(is_vouched & is_street, _VOUCHED_ODDS, _EVEN_ODDS)
    trust = special.expit(_TRUSTED_M - np.abs(sections.t))
    odds = odds + _OFF_LINE_ODDS + (_ON_LINE_ODDS - _OFF_LINE_ODDS) * trust
    evidence = odds.clip(np.where(is_even, least, _ODDS_RANGE[0]), _ODDS_RANGE[1])
    evidence -= np.interp(np.abs(sections.t), (2.5, _ON_LINE_M), (0, _OFF_LINE_COST))
    has_ground = sections.is_seen.any(axis=1, keepdims=True)
    return np.where(sections.is_seen, evidence, _EVEN_ODDS * has_ground)


def _nearest_course(sections: Sections, evidence: Array) -> tuple[Array, Array]:
    """The best course, unless for a while it leaves a track on the line for the one beside it."""
    path, is_seen = _course(sections, evidence)
    is_off = np.abs(sections.t) > _ON_LINE_M
    away = np.flatnonzero(is_seen & is_off[path])
    if 0 < len(away) < is_seen.sum() / 2:
        near, near_is_seen = _course(sections, np.where(is_off, _ODDS_RANGE[0], evidence))
        is_beside = np.abs(sections.t[path] - sections.t[near]).max() < PARALLEL_M
        if is_beside and near_is_seen[is_seen].all() and evidence[away, near[away]].mean() > 0:
            return near, near_is_seen
    return path, is_seen


def _course(sections: Sections, evidence: Array) -> tuple[Array, Array]:
    """The column of the track at each station, and whether the railway is there at all."""
    count = len(sections.t)
    swerve = 0.5 * ((sections.t[:, None] - sections.t) / _SWERVE_M) ** 2
    change_cost = np.pad(swerve, (0, 1), constant_values=_END_COST)
    change_cost[count, count] = 0
    path = cheapest_path(np.pad(-evidence, [(0, 0), (0, 1)]), change_cost)
    is_seen, stations = path < count, np.arange(len(path))
    if evidence[stations[is_seen], path[is_seen]].sum() < _LEAST_EVIDENCE:
        cost = -np.where(sections.is_seen, evidence, _ODDS_RANGE[0])
        return cheapest_path(cost, swerve), np.zeros_like(is_seen)
    return np.rint(np.interp(stations, stations[is_seen], path[is_seen])).astype(int), is_seen
