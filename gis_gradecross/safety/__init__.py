"""Vehicles, hang-up, rules and remedies."""
