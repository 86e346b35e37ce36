"""Errors whose message is meant for the user."""


class InputError(Exception):
    """The input cannot be processed. The message is one line that names the file and the cause."""


class SettingsError(InputError):
    """A setting is out of range or contradicts another."""
