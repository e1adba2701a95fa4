"""The exceptions that simstudy raises on purpose."""


class InputError(ValueError):
    """Bad input. The message names the file, the setting or cell, and the cure."""
