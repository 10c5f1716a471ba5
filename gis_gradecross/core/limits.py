"""The numbers that decide a verdict, each with its unit and its reason.

Those that a user may change are in `settings.py`, and the vehicles are in `data/vehicles.toml`.
"""

# Whether data is fit

LEAST_DENSITY_PER_M2 = 1.0
"""Ground points, or raster cells. With fewer, a crest can lie between two of them unseen."""
DETECTABLE_DENSITY_PER_M2 = 0.08
DETECTABLE_CELL_M = 2.5
"""With sparser points or coarser cells a crossing would pass unseen, so nothing is surveyed."""
MINOR_SHARE = 0.1
"""A source that supplies less of a place than this only patches it, and does not set its grade."""
LEAST_DETAIL = 0.1
"""A raster's roughness from metre to metre, over that across three. Measured terrain has 0.25 to
0.8; once resampled from twice its cell size, or smoothed, it has about 0.06."""
TRACK_SPACING_M = 4.3
"""Between the centres of neighbouring tracks, where that was not measured."""
LEAST_BESIDE_M = 11.0
"""With less ground on either side of the track, too little of a road shows for it to be noticed."""
SEAM_STEP_M = 0.04
STRIP_STEP_M = 0.12
"""No road is measured across a greater step between two surveys. A point cloud may have more, since
its flight strips differ by some centimetres, and are levelled in fitting the road."""
TOO_TALL_ODDS = 1.5
TOO_FLAT_ODDS = -2.0
"""Mean log-odds from which heights are held to be in the wrong unit. A rough or soft terrain model
can look a little too tall, but true feet never look too flat."""
MAP_ERROR_M = 25.0
"""The track is sought this far from its mapped line: twice the US rail network's stated error."""
LEAST_FOLLOWED_M = 5.0
"""If the trace is lost nearer to the track than this, what was measured is not a road at all."""
BRIDGED_M = 2.4
"""Road this near to a ground point counts as observed: a parked car hides no crest."""
FAINT_WAY_M = 0.02
"""What may be a side road, but was not traced, rules out `clear` if its bare ground has a crest or
a sag greater by this than the through road's. That is about the least bound on a clearance."""
NARROWEST_ROAD_M = 2.0
WIDEST_ROAD_M = 40.0
"""Kerb to kerb: from a lane that a car just fits, to eight lanes and a median."""

# The bound on a clearance

EDGE_ERROR_M = (0.3, 1.5)
"""The least and the most by which a road's edge is doubted, as it shows sharply or hardly."""
BOUND_SIGMAS = 1.96
"""Standard deviations in a bound that holds 19 times in 20."""
SHAPE_ERROR_M = 0.008
"""For shape that is finer than the fitted surface."""
SHAPE_ERROR_PER_CELL = 0.02
"""Metres more for each metre of a raster's cell, as its maker has smoothed the crest."""
SHAPE_ERROR_PER_GAP = 0.04
"""Metres more for each metre by which points lie over 1 m apart, for crests between them."""
SHAPE_ERROR_SHARE = 0.05
"""Of the needed clearance: a steep road turns an error in its course into one of height, and the
very tip of a sharp crest is smoothed."""

# Turns and waiting

OVERRUN_M = 1.25
"""A vehicle whose wheels must leave the road by more cannot make the turn. Drivers do mount a
verge, and a turn that is wrongly ruled out could hide a hang-up, so this is generous."""
TURN_ERROR_SHARE = 0.25
"""Of what a turn needs beyond the through road, added to the bound: the line that a driver takes
through a turn is a guess."""
TRAIN_OVERHANG_M = 1.8
"""A waiting vehicle that is nearer to the rail is in a train's way. US practice takes 6 ft."""

# Whether two crossings, or two entries of a database, are the same

SAME_PLACE_M = 5.0
"""Within one survey. No two roads cross nearer than this, and a rejection reaches no farther."""
REMEASURED_M = 10.0
"""Between two surveys, whose sensors and traces place one crossing differently."""
SAME_ENTRY_M = 250.0
"""Between two editions of a database, as far as a correction moves an entry by default."""
