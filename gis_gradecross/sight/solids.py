"""Which of the things that a scan sees from above reach down to the ground."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from gis_gradecross.core.types import Array
from gis_gradecross.sight.masks import closed, count_per_square, crowded, mask_of, spread, square_of
from gis_gradecross.terrain.blocks import CELL_M

STANDING_M = 0.6
"""Lower returns are the ground and its grass."""
HEADROOM_M = 2.2
SHRUB_M = 4.0
"""A hedge or a bush is taken to reach the ground, even if some pulses get through it."""
_HEDGE_M = 5.5
SAPLING_M = 6.5
_EVEN_SHARE = 0.72


@dataclass(frozen=True)
class Tops:
    """The cells with returns above the grass, and the heights of those."""

    cell: Array
    underside_m: Array
    top_m: Array
    has_low: Array
    """There is a return at about a driver's height."""
    spacing_m: float

    def reach_ground(self, on_ground: Array, *, from_side: bool) -> Array:
        """Which are the top of something solid, and not a canopy or a wire."""
        cell, raised = self.cell, self.underside_m > STANDING_M
        small, large = (round(spacings * self.spacing_m / CELL_M) for spacings in (2.2, 8))
        trees = crowded(mask_of(cell[self.top_m > SHRUB_M]), 2 * small + 1, self.spacing_m)
        below_trees = spread(trees, 2 * small + 1).ravel()[cell] | (self.top_m > SHRUB_M)
        shrub = (self.underside_m < HEADROOM_M) | ~below_trees
        shut = ~closed(on_ground, small)
        if from_side:  # High returns beside low ones, with no ground among them, are a wall.
            low = mask_of(cell[raised & (self.underside_m < HEADROOM_M)])
            shrub |= (spread(low, 2 * small + 1) & shut).ravel()[cell]
        covered = closed(mask_of(cell), small + 1)
        # Too high for a shrub and too narrow for a roof: a tall hedge, unless it is a mere wire.
        crown = (self.top_m > _HEDGE_M) | (np.abs(self.underside_m - HEADROOM_M - 0.5) < 0.5)
        crowns = spread(crowded(mask_of(cell[crown]), 2 * small + 1, self.spacing_m), large | 1)
        hedge = spread(~closed(~covered, 2), 2 * small + 1) & ~crowns
        shrub |= (
            hedge.ravel()[cell] & (self.top_m <= _HEDGE_M) & ~(on_ground.ravel()[cell] & from_side)
        )
        wide = spread(~closed(~covered, 3), 3)
        roof = self._even_ones((wide & shut).ravel()[cell])
        thicket = ~closed(on_ground | ~covered, large)
        thicket = spread(thicket, 2 * small + 1) & ~closed(on_ground, 2) & (not from_side)
        # From the air a small tree shows few of its low branches.
        leafy = spread(mask_of(cell[self.has_low]) & wide, 2 * small + 1).ravel()[cell]
        sapling = leafy & (self.top_m < SAPLING_M) & (not from_side)
        return raised & (shrub | roof | thicket.ravel()[cell]) | sapling

    def _even_ones(self, among: Array) -> Array:
        """Neighbouring returns from a roof or a clipped hedge agree; those from a crown do not."""
        steps = np.diff(self.cell, prepend=-9)
        beside = (steps <= 2 * self.spacing_m / CELL_M) & (self.top_m > HEADROOM_M)
        jump_m = np.abs(np.diff(self.underside_m, prepend=0))
        even = beside & (jump_m < 0.25 + 0.5 * CELL_M * steps) & (self.top_m < self.underside_m + 1)
        voters = even & among, beside & (among | ~even)
        votes = (count_per_square(self.cell[chosen]).astype(np.float32) for chosen in voters)
        agreeing, asked = (9 * ndimage.uniform_filter(count, 3).ravel() for count in votes)
        return among & ((agreeing >= _EVEN_SHARE * asked) & (asked > 3.5))[square_of(self.cell)]
