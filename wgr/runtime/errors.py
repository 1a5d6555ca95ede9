"""The error that means the user has something to fix."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names it, the cause and the next step."""
