"""Scans, tracks and tables in, true metres out."""
