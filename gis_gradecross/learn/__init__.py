"""Fitting the detector: lines to learn from, the lessons they give, and the fitting itself."""
