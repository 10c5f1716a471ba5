"""The track's frame, the ground, and height grids."""
