"""Finding, installing and running the `gradecross` program."""
