"""The layer schema, and the output folder in and out."""
