"""Crossing databases: dialects, checks and matching."""
