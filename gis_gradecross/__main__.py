"""`python -m gis_gradecross` is the `gradecross` command."""

from gis_gradecross.cli import main

if __name__ == "__main__":
    main()
