"""The largest inputs that muxcam takes. Each is checked before the memory is taken."""

from ...drivers.errors import InputError

MAX_BLOCK_SIDE = 2048
MAX_MATRIX_VALUES = 2**28
MAX_DENSE_EXPOSURES = 16384
MAX_PICTURE_PIXELS = 2**26
MAX_FRAME_READINGS = 2**26
MAX_FRAMES = 10**8
MAX_ARRAY_BYTES = 2**32
MAX_TEXT_BYTES = 2**28


def check_limit(what: str, size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise InputError(f"{what} is {size:,}, and the limit is {limit:,}. {remedy}")
