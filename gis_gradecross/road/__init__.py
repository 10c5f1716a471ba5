"""Isolating the road and fitting its surface."""
