"""Values that cannot change, and are equal when their content is."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np


class Content(ABC):
    """For frozen dataclasses. Equal values share their cached factorisations, and one segment of a recording."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = view = value.view()
                view.flags.writeable = False

    @abstractmethod
    def parts(self) -> dict[str, Any]:
        """Its arrays, numbers and text, by the names that they have in files."""

    @cached_property
    def digest(self) -> bytes:
        total = hashlib.sha1(usedforsecurity=False)
        for name, value in self._digested().items():
            array = np.ascontiguousarray(value)
            array = array.astype(np.int64) if array.dtype.kind in "iu" else array
            total.update(f"{name}{array.dtype}{array.shape}".encode())
            total.update(array.data)
        return total.digest()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Content) and self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what has been cached."""
        return type(self), tuple(getattr(self, item.name) for item in fields(self))  # type: ignore[arg-type]

    def _digested(self) -> dict[str, Any]:
        return self.parts()
