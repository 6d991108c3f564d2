"""The error that users can mend."""


class InputError(ValueError):
    """A file or value that cannot be used. The message names it, the place and the cause."""
