"""The error type that is shown to users."""


class InputError(ValueError):
    """Bad usage or input. The message is one line that names the file, the cause and the remedy."""
