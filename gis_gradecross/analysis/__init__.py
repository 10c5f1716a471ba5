"""The method, applied to one stretch of track. No file is read or written here."""

from gis_gradecross.analysis.stretch import inspect_stretch, unsurveyed

__all__ = ["inspect_stretch", "unsurveyed"]
