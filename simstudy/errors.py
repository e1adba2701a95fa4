"""The exceptions that simstudy raises on purpose."""


class InputError(ValueError):
    """Bad input. The message says where it lies, and how to put it right."""
