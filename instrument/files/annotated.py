"""Pictures in formats that carry their axes, times, wavelengths and origin, and that say what made them."""

import html
import json
import mmap
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from scipy.io import savemat

from .. import __version__
from ..core import Bands, FloatArray, InputError, Shape, check_limit
from .output import Destination

_MARK = b"made by muxcam: "
_MOST_MAT_BYTES = 2**31 - 2**20


@dataclass(frozen=True)
class About:
    made: Mapping[str, Any] = field(default_factory=dict)
    """Such as the recording, the method and the user's notes. Anything that JSON can hold."""
    times_s: Sequence[float] = ()
    bands: Bands | None = None
    origin: Shape = (0, 0)
    mirrors_per_pixel: int = 1
    coordinates: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def stamp(self) -> str:
        """One line of ASCII, which `read_stamp` finds in a file of any kind."""
        text = json.dumps({"version": __version__, **self.made}, default=str)
        return _MARK.decode() + "".join(f"\\u{ord(each):04x}" if each in "<>&" else each for each in text)

    @property
    def wavelengths_nm(self) -> list[float]:
        return [float(each) for each in self.bands.labels] if self.bands and self.bands.unit == "nm" else []

    def arrays(self) -> dict[str, Any]:
        names = [str(each) for each in self.bands.labels] if self.bands and not self.wavelengths_nm else []
        given = {"times_s": self.times_s, "wavelengths_nm": self.wavelengths_nm, "bands": names, "origin": self.origin}
        return {name: value for name, value in given.items() if len(value)} | {
            "mirrors_per_pixel": self.mirrors_per_pixel
        }


def append_stamp(path: Path, about: About) -> None:
    """As an MP4 box of free space. A reader of .npy stops at the array's end, and so passes over it too."""
    text = about.stamp.encode()
    with path.open("ab") as file:
        file.write(struct.pack(">I4s", 8 + len(text), b"free") + text)


def read_stamp(path: Path) -> dict[str, Any] | None:
    """None if the file is no result of muxcam's."""
    if not path.is_file() or not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (start := data.rfind(_MARK)) < 0:
            return None
        text = data[start + len(_MARK) : start + 2**20].decode("latin-1")
    try:
        return dict(json.JSONDecoder().raw_decode(html.unescape(text))[0])
    except (ValueError, TypeError):
        return None


def save_ome(first: FloatArray, pictures: Iterator[FloatArray], count: int, output: Destination, about: About) -> None:
    """With the axes time, band, row and column. Positions are in mirrors."""
    bands = first.shape[2] if first.ndim == 3 else 1
    metadata: dict[str, Any] = {"axes": "TCYX", "Description": about.stamp}
    if about.bands and len(about.bands) == bands:
        names = [
            f"{each:g} {about.bands.unit}".strip() if isinstance(each, float) else str(each)
            for each in about.bands.labels
        ]
        metadata["Channel"] = {"Name": names}
    if about.wavelengths_nm:
        metadata["Channel"] |= {"EmissionWavelength": about.wavelengths_nm, "EmissionWavelengthUnit": ["nm"] * bands}
    plane: dict[str, object] = dict(zip(("PositionY", "PositionX"), about.origin, strict=True))
    plane |= dict.fromkeys(("PositionYUnit", "PositionXUnit"), "reference frame")
    metadata["Plane"] = {name: [value] * (count * bands) for name, value in plane.items()}
    if len(about.times_s) == count:
        metadata["Plane"]["DeltaT"] = np.repeat(about.times_s, bands).tolist()
        metadata |= {"TimeIncrement": float(np.median(np.diff(about.times_s)))} if count > 1 else {}
    planes = (plane for picture in pictures for plane in np.moveaxis(np.atleast_3d(picture), -1, 0))
    with output.writing() as partial:
        shape, is_big = (count, bands, *first.shape[:2]), count * first.nbytes > 2**31
        options = {"photometric": "minisblack", "metadata": metadata, "bigtiff": is_big, "ome": True}
        tifffile.imwrite(partial, planes, shape=shape, dtype=first.dtype, **options)  # type: ignore[arg-type]


def save_hdf5(first: FloatArray, pictures: Iterator[FloatArray], count: int, output: Destination, about: About) -> None:
    with output.writing() as partial, partial.open("w+b") as disk, h5py.File(disk, "w") as file:
        dataset = file.create_dataset("pictures", (count, *first.shape), first.dtype)
        for number, picture in enumerate(pictures):
            dataset[number] = picture
        file.update(about.arrays())
        file.attrs["about"] = about.stamp
        for name, values in about.coordinates.items():
            file[f"coordinates/{name.replace('/', '_')}"] = values


def save_mat(first: FloatArray, pictures: Iterator[FloatArray], count: int, output: Destination, about: About) -> None:
    check_limit(
        "The size of a .mat file in bytes", count * first.nbytes, _MOST_MAT_BYTES, "Save .h5, which MATLAB reads."
    )
    coordinates = {
        "coordinate_names": np.array(list(about.coordinates), object),
        "coordinates": list(about.coordinates.values()),
    }
    contents = {"pictures": np.array(list(pictures)), **about.arrays(), **(coordinates if about.coordinates else {})}
    with output.writing() as partial:
        savemat(partial, {**contents, "about": about.stamp})


def save_envi(pictures: Iterable[FloatArray], headers: Sequence[Destination], about: About) -> None:
    """A header and an .img file for each picture."""
    images = [header.beside(f"{header.path.stem}.img").claim() for header in headers]
    for picture, header, image in zip(map(np.atleast_3d, pictures), headers, images, strict=True):
        if picture.dtype.kind == "c":
            raise InputError("Complex pictures cannot be saved as ENVI. Save .npy, .h5 or .mat.")
        fields: dict[str, object] = dict(zip(("lines", "samples", "bands"), picture.shape, strict=True))
        fields |= {
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": 4,
            "interleave": "bip",
            "byte order": 0,
        }
        if about.wavelengths_nm:
            fields |= {
                "wavelength units": "Nanometers",
                "wavelength": f"{{{', '.join(map(str, about.wavelengths_nm))}}}",
            }
        with image.writing() as partial:
            partial.write_bytes(picture.astype("<f4").tobytes())
        with header.writing() as partial:
            partial.write_text(
                "\n".join(["ENVI", f"; {about.stamp}", *(f"{k} = {v}" for k, v in fields.items()), ""]), "ascii"
            )
