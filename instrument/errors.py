"""The error for input that cannot be used. Bench errors are in `muxcam.drivers`."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message names the cause and the remedy."""
