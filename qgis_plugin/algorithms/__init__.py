"""The Processing provider. A command is a subclass of `Command`, listed in `provider.py`."""
