"""A folder of results, read and reviewed without the program."""
