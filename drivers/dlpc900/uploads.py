"""Which patterns share an image. USB takes 63 kB/s, so what compresses badly costs minutes."""

from dataclasses import dataclass

from ..arrays import Shape
from ..playlist import Playlist
from .images import PLANES, encode, pack

STORED_PLANES = 400
_WORTH_SAVING_BYTES = 50_000


@dataclass(frozen=True)
class Upload:
    patterns: range
    parts: tuple[bytes, ...]
    """The encoded image, in a part for each controller."""

    @classmethod
    def of(cls, playlist: Playlist, patterns: range, shape: Shape, controllers: int) -> "Upload":
        return cls(patterns, tuple(map(encode, pack(playlist, patterns, shape).split(controllers))))

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))


def full_images(playlist: Playlist) -> list[range]:
    step = PLANES // playlist.bits
    return [range(start, min(start + step, len(playlist))) for start in range(0, len(playlist), step)]


def plan_uploads(playlist: Playlist, shape: Shape, controllers: int) -> list[Upload]:
    """Full images, except that spare memory goes to parting grey patterns which compress well only apart.

    Fringes along the rows and along the columns take 0.1 s each, and 99 s in one image.
    """

    def parted(upload: Upload) -> list[Upload]:
        whole = upload.patterns
        cuts = range(1, len(whole)) if upload.size > _WORTH_SAVING_BYTES else ()
        ways = [[Upload.of(playlist, part, shape, controllers) for part in (whole[:cut], whole[cut:])] for cut in cuts]
        return min([[upload], *ways], key=lambda way: sum(_WORTH_SAVING_BYTES + part.size for part in way))

    uploads = [Upload.of(playlist, patterns, shape, controllers) for patterns in full_images(playlist)]
    for upload in sorted(uploads, key=lambda upload: -upload.size):
        if playlist.bits == 8 and len(uploads) < STORED_PLANES // PLANES:
            place = uploads.index(upload)
            uploads[place : place + 1] = parted(upload)
    return uploads
