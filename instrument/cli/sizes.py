"""Options other than --block that take a side, or a height and width."""

from ..arrays import Shape
from ..errors import InputError
from .options import parse_block


def parse_size(option: str, text: str) -> Shape:
    try:
        size = parse_block(text)
    except InputError:
        size = None
    if not size:
        raise InputError(f"{option} takes a size in pixels such as 24, or HEIGHTxWIDTH such as 24x48, not '{text}'.")
    return size if isinstance(size, tuple) else (size, size)
