"""The errors that users can cause and mend."""


class InputError(ValueError):
    """Bad data. The message is one line that names the file, the place and the cause."""


class LimitError(InputError):
    """A job past a stated limit. The message says which limit, and what to change."""
