"""Scenes: a picture, a stack, a video, a folder of frames, or a built-in one. Frames are read on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pywt.data
from natsort import natsorted, ns

from ...drivers.errors import SceneError
from ..core import FloatArray, Pixels, Shape, snapshot
from .picture_reader import PICTURE_SUFFIXES, TIFF_SUFFIXES, TiffPages, linear_reader, read_values

BUILT_IN = ("builtin:camera", "builtin:ascent", "builtin:aero", "builtin:moving", "builtin:spectral")
_MOVING_FRAMES, _SPECTRAL_BANDS = 120, 31
_VIDEOS = (".mp4", ".avi", ".mov", ".mkv", ".webm")


@dataclass(frozen=True, eq=False)
class Scene:
    """A sequence of float32 pictures in 0..1: (height, width), or (height, width, 3) if colour was asked for."""

    name: str
    count: int
    read: Callable[[int], FloatArray]
    fps: float = 25.0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> FloatArray:
        return self.read(index)

    def __iter__(self) -> Iterator[FloatArray]:
        return (self.read(index) for index in range(self.count))

    def resized(self, shape: Shape) -> "Scene":
        return replace(self, read=lambda index: cv2.resize(self.read(index), shape[::-1], interpolation=cv2.INTER_AREA))


SceneSource = Scene | Pixels | Path | str


def open_scene(source: SceneSource, colour: bool = False) -> Scene:
    """An array is one picture, (h, w) or (h, w, 3), or a stack of them."""
    if isinstance(source, Scene):
        return source
    if isinstance(source, np.ndarray):
        return _stack(snapshot(source), colour, "The scene array")
    if is_built_in(source):
        return _built_in(str(source).lower(), colour)
    path = Path(source)
    if not path.exists():
        raise SceneError(f"There is no scene at {path}. Give a picture, a video, a folder of frames or {BUILT_IN[0]}.")
    if path.is_dir():
        files = picture_files(path)
        return _scene(path.name, len(files), lambda index: read_values(files[index]), colour)
    if path.suffix.lower() == ".npy":
        return _stack(_loaded(path), colour, path.name)
    if path.suffix.lower() in TIFF_SUFFIXES:
        pages = TiffPages(path)
        return _scene(path.name, len(pages), pages.__getitem__, colour)
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return _scene(path.name, 1, lambda _: read_values(path), colour)
    video = _Video(path)
    return replace(_scene(path.name, video.count, video.read, colour), fps=video.fps)


def open_cube(source: SceneSource, spectra: bool) -> Scene:
    """With bands last, from blue to red. With `spectra`, an array of three axes is one cube, and of four a video."""
    if str(source if isinstance(source, str | Path) else "").lower() == "builtin:spectral":
        source, spectra = _spectral(), True
    elif spectra and isinstance(source, str | Path) and Path(source).suffix.lower() == ".npy":
        source = _loaded(Path(source))
    if spectra and isinstance(source, np.ndarray) and source.ndim > 2 and source.shape[-1] != 3:
        cubes = source.reshape(-1, *source.shape[-3:])
        if cubes.dtype.kind != "f" or not np.isfinite(cubes).all():
            raise SceneError("A spectral scene is (height, width, bands) of finite fractions, where white is 1.")
        return Scene("The cube", len(cubes), cubes.__getitem__)
    scene = open_scene(source, colour=True)
    return replace(scene, read=lambda index: np.atleast_3d(scene.read(index))[..., ::-1])


def _loaded(path: Path) -> Pixels:
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        raise SceneError(f"{path} is not a whole .npy file of numbers.") from None


def _spectral() -> FloatArray:
    """A photograph whose parts have different smooth spectra."""
    photo, places = pywt.data.camera()[::2, ::2] / np.float32(255), np.linspace(0, 1, _SPECTRAL_BANDS, dtype=np.float32)
    peaks = cv2.GaussianBlur(
        np.where(photo < 0.25, 0.9, np.where(photo > 0.68, 0.1, 0.5)).astype(np.float32), (0, 0), 1
    )
    return np.asarray(
        (0.25 + 0.75 * photo[..., None]) * (0.3 + 0.65 * np.exp(-(((places - peaks[..., None]) / 0.25) ** 2)))
    )


def is_built_in(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().startswith("builtin:")


def scene_files(source: object) -> list[Path]:
    """The files that a scene is read from."""
    if not isinstance(source, str | Path):
        return []
    if not (path := Path(source)).is_dir():
        return [path]
    return [
        file for file in path.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES and not file.name.startswith(".")
    ]


def scenes_in(source: SceneSource) -> list[SceneSource]:
    """For a folder: itself and every folder within it that holds pictures, and every video. Otherwise just `source`."""
    if not (isinstance(source, str | Path) and (top := Path(source)).is_dir()):
        return [source]
    within = [path for path in natsorted(top.rglob("*")) if not any(n[0] == "." for n in path.relative_to(top).parts)]
    found = [
        path for path in (top, *within) if (scene_files(path) if path.is_dir() else path.suffix.lower() in _VIDEOS)
    ]
    return [*found] or [source]


def picture_files(folder: Path) -> list[Path]:
    """In the order that a person would count them: 2 before 10."""
    if not (files := scene_files(folder)):
        raise SceneError(f"The folder {folder} holds no pictures ({', '.join(PICTURE_SUFFIXES)}).")
    return natsorted(files, key=lambda path: path.stem, alg=ns.IGNORECASE)


def _scene(name: str, count: int, read: Callable[[int], Pixels], colour: bool) -> Scene:
    return Scene(name, count, linear_reader(read, count, colour, name))


def _stack(values: Pixels, colour: bool, name: str) -> Scene:
    if values.ndim == 2 or (values.ndim == 3 and values.shape[-1] in (3, 4)):
        values = values[None]
    if (
        values.ndim < 3
        or values.shape[3:] not in ((), (3,), (4,))
        or not values.size
        or values.dtype.kind not in "buif"
    ):
        raise SceneError(f"{name} is {values.dtype} of shape {values.shape}, which is neither a picture nor a stack.")
    return _scene(name, len(values), values.__getitem__, colour)


def _built_in(name: str, colour: bool) -> Scene:
    if name not in BUILT_IN:
        raise SceneError(f"There is no scene {name}. The built-in ones are {', '.join(BUILT_IN)}.")
    if name == "builtin:spectral":
        return _stack(_spectral()[..., [-1, _SPECTRAL_BANDS // 2, 0]], colour, name)
    if name != "builtin:moving":
        return _stack(getattr(pywt.data, name.removeprefix("builtin:"))(), colour, name)
    ground, target = pywt.data.aero() // 2 + 40, pywt.data.camera()[70:198, 150:278]

    def read(index: int) -> Pixels:
        angle = 2 * np.pi * index / _MOVING_FRAMES
        top, left = round(192 + 110 * np.sin(angle)), round(192 + 130 * np.cos(angle))
        picture = ground.copy()
        picture[top : top + 128, left : left + 128] = target
        return np.asarray(picture)

    return _scene(name, _MOVING_FRAMES, read, colour)


class _Video:
    """Reads forwards and reopens to go back, because seeking lands on the wrong frame in many formats."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open()
        self.fps = float(self._capture.get(cv2.CAP_PROP_FPS))
        self.fps = self.fps if self.fps > 0 else 25.0
        # Headers often misstate the length.
        self.count = sum(1 for _ in iter(self._capture.grab, False))
        if not self.count:
            raise SceneError(f"{path} cannot be read as a picture or a video.")
        self._open()

    def _open(self) -> None:
        self._capture = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
        self._position = -1

    def read(self, index: int) -> Pixels:
        if index < self._position:
            self._open()
        while self._position < index:
            self._capture.grab()
            self._position += 1
        found, frame = self._capture.retrieve()
        if not found:
            raise SceneError(f"Frame {index} of {self._path} cannot be read.")
        return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
