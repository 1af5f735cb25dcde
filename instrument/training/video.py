"""The objective of the video network. It follows many scenes side by side, and learns from a few pictures at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from .. import patterns
from ..core import ByteArray, DenseMatrix, Estimate, FloatArray, Footprints, Frame, Instants, Sensing
from ..files.output import Destination
from ..files.weights import save_tensors
from ..patterns import schedules
from ..processors.reconstruction.video.network import VideoNetwork
from ..processors.reconstruction.video.sweep import Sweep, neighbours
from .cameras import crop_shape, log_uniform
from .moving_scenes import filled_in, moving_scene
from .training_set import TrainingSet

_STEPS = 3
"""Of a scene, for each picture."""
_PICTURES_AT_ONCE = 3
_CAMERAS, _SCENES = 5, 4
_LIVE_SHARE = 0.55
_FLICKER_WEIGHT = 0.25
_INVISIBLE_ERROR = 3e-5
_OVERHANG_PX = 4


class _Camera(NamedTuple):
    parts: list[Sensing]
    """The frames of its loop."""
    pictures_per_part: int
    sigma: float
    is_timed: bool = True
    """False if each frame is taken in an instant."""


class _Episode(NamedTuple):
    truths: FloatArray
    estimates: list[Estimate]
    live: bool


class VideoObjective:
    def __init__(self, network: VideoNetwork, data: TrainingSet, expected_steps: int, device: torch.device) -> None:
        self._network, self._data = network.to(device), data
        self.parameters: dict[str, Tensor] = dict(network.named_parameters())
        self._clips = list(map(filled_in, data.clips))
        self._cameras = int(np.clip(expected_steps // 200, 1, _CAMERAS))
        random, count = np.random.default_rng(0), 1 + 3 * (self._cameras > 1)
        cameras = {"photodiode": _scheduled(schedules.cycling((128, 128), 60, 667), 0.43)}
        cameras["camera"] = _scheduled(schedules.multiplexed((33, 33), 60, 4), 0.3)
        self._scored = {
            name: _episodes(camera, data.held_out, [], count, 6 * count, True, random)
            for name, camera in cameras.items()
        }

    def losses(self, generator: Generator) -> Iterator[Tensor]:
        running: list[list[Iterator[Tensor]]] = [[] for _ in range(self._cameras)]
        while True:
            if not (scenes := running[generator.integers(len(running))]):
                live, length = generator.random() < _LIVE_SHARE, int(log_uniform((24, 80), generator))
                stills, camera = self._data.training, _draw_camera(generator)
                found = _episodes(camera, stills, self._clips, _SCENES, length, live, generator)
                scenes += [self._losses_of(each, 1 if live else generator.choice([2, 2, 3])) for each in found]
            if (loss := next(scene := scenes[generator.integers(len(scenes))], None)) is None:
                scenes.remove(scene)
            else:
                yield loss

    @torch.no_grad()
    def scores(self) -> dict[str, float]:
        return {
            name: -10 / np.log(10) * float(np.mean([[*self._losses_of(each, 1, 0)] for each in episodes]))
            for name, episodes in self._scored.items()
        }

    def save(self, path: Destination, notes: Mapping[str, str]) -> None:
        save_tensors(path, "video", self.parameters, notes)

    def _losses_of(self, episode: _Episode, sweeps: int, flicker_weight: float = _FLICKER_WEIGHT) -> Iterator[Tensor]:
        """The logarithm of the squared error, which makes easy scenes count as much as hard ones."""
        truths, estimates, earlier = torch.from_numpy(episode.truths), episode.estimates, None
        floor = _INVISIBLE_ERROR * float(truths.square().mean()) / 0.25 + 1e-9
        for _ in range(sweeps):
            sweep, pictures, losses, last = Sweep(self._network, episode.live), [], [], None
            for place, estimate in enumerate(estimates):
                picture = sweep.step(estimate, neighbours(earlier, place) if earlier else None).cpu()
                error = picture - truths[place]
                flicker = 0 if last is None else (error - last).square().mean()
                losses.append((error.square().mean() + flicker_weight * flicker + floor).log())
                pictures.append(picture.detach().numpy())
                last = error
                if len(losses) == _PICTURES_AT_ONCE:
                    yield torch.stack(losses).mean()
                    sweep.detach()
                    losses, last = [], error.detach()
            truths, estimates, earlier = truths.flip(0), estimates[::-1], pictures[::-1]


def _episodes(
    camera: _Camera,
    stills: Sequence[FloatArray],
    clips: Sequence[ByteArray],
    count: int,
    length: int,
    live: bool,
    random: Generator,
) -> list[_Episode]:
    """The scenes go through the camera as the bands of one, which saves most of the work."""
    span, shape = _STEPS * camera.pictures_per_part, camera.parts[0].shape
    length = -(-length // span) * span
    scenes = np.array([moving_scene(stills, clips, shape, _STEPS * length + 1, _STEPS, random) for _ in range(count)])
    for scene in scenes if (side := camera.parts[0].block[0]) < shape[0] else ():
        # Blocks outside the camera's field are dark.
        for view in (scene[:, :: random.choice([1, -1])], scene.mT[:, :: random.choice([1, -1])]):
            view[:, : side * (random.random() < 0.12)] = 0
    frames = []
    for index in range(length // camera.pictures_per_part):
        sensing = camera.parts[index % len(camera.parts)]
        places = (np.arange(sensing.exposures) + 0.5) * span / sensing.exposures * camera.is_timed
        shares = (1 - np.abs(places - np.arange(span + 1)[:, None])).clip(0)
        used = np.flatnonzero(shares.any(1))
        readings = np.array([sum(shares[n] * sensing.forward(each[index * span + n]) for n in used) for each in scenes])
        readings += camera.sigma * random.standard_normal(readings.shape)
        variance, offsets_s = camera.sigma**2 * random.lognormal(0, 0.2), places / _STEPS if camera.is_timed else None
        times_s = np.array([index, index + 1.0]) * camera.pictures_per_part
        frames.append(Frame(sensing, readings, np.array(variance), times_s, offsets_s=offsets_s, schedule_fps=1))
    instants = [each for each in Instants(1, live).all(frames) if each.estimates]
    chosen = [_STEPS * each.index for each in instants]
    return [_Episode(scene[chosen], [each.estimates[n] for each in instants], live) for n, scene in enumerate(scenes)]


def _draw_camera(random: Generator) -> _Camera:
    """The first two kinds are the commonest benches. The rest keep the network fit for any other."""
    noise = log_uniform((0.5, 2), random) if random.random() < 0.75 else log_uniform((0.1, 20), random)
    kind = random.choice(6, p=(0.36, 0.28, 0.1, 0.08, 0.1, 0.08))
    if kind in (0, 2):
        side, share = (128, log_uniform((0.8, 1.25), random)) if kind == 0 else (64, log_uniform((0.6, 8), random))
        return _scheduled(schedules.cycling((side, side), 60, round(share * side**2 / 24.6)), noise * side / 300)
    if kind in (1, 3):
        side, length = (33, 4) if kind == 1 else (int(random.choice([16, 24, 32, 48])), int(random.choice([4, 8, 16])))
        schedule = schedules.multiplexed((side, side), 240 // length, length)
        return _scheduled(schedule, noise * side / 110, random.uniform(0.7, 1.5) * (random.random() < 0.8))
    family, count = str(random.choice(["designed", "hadamard", "gaussian"])), int(log_uniform((8, 120), random))
    chosen = patterns.named(family, 33, count)
    if kind == 5:
        matrix = DenseMatrix(chosen.matrix.dense() / np.sqrt(chosen.matrix.energies.mean(), dtype=np.float32), (33, 33))
        return _Camera([Sensing.ideal(matrix, crop_shape((33, 33)))], 1, noise**2 * 0.003, False)
    shown = patterns.encode(chosen.shown_as("offset" if random.random() < 0.4 else "differential")).displayed
    return _Camera([Sensing.ideal(shown, crop_shape((33, 33)))], int(random.integers(1, 7)), noise * 0.3)


def _scheduled(schedule: schedules.Schedule, sigma: float, blur_px: float = 0.0) -> _Camera:
    matrix = schedule.exposures.displayed
    bank = Sensing.ideal(matrix, matrix.block if min(matrix.block) >= 64 else crop_shape(matrix.block))
    if blur_px:
        window = cv2.GaussianBlur(np.pad(np.ones(matrix.block, np.float32), _OVERHANG_PX), (0, 0), blur_px)
        corners = bank.positions * matrix.block - _OVERHANG_PX
        bank = replace(bank, footprints=Footprints(np.repeat(window[None], len(corners), 0), corners, False))
    return _Camera([bank.select(schedule.rows(part)) for part in schedule.parts], 1, sigma)
