"""The Weizmann actions as folders of clips, and the models that leave out each person.

Finished stages are kept in MUXCAM_WORK, or else in the temporary folder, so the action benchmarks share them.
Delete that folder after changing the code.
"""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from common import DATA
from scipy.io import loadmat

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import patterns
from muxcam.instrument.actions import Clip, Settings, find_clips
from muxcam.instrument.actions.evaluation import fold_models
from muxcam.instrument.actions.training import Trainer
from muxcam.instrument.batch import Workspace
from muxcam.instrument.processors.smashed import ActionModel, ClipRecognition
from muxcam.instrument.processors.smashed.clip import classify_pictures
from muxcam.instrument.processors.smashed.projection import project_video

WORK = Path(os.environ.get("MUXCAM_WORK", Path(tempfile.gettempdir()) / "muxcam-weizmann"))
SHAPES = {"silhouettes": (144, 180), "crops": (64, 64)}
CAMERAS = {
    "full frames": lambda shape: patterns.from_matrix([[1]]),
    "gaussian 100": lambda shape: patterns.gaussian(shape, rate=1 / 100),
    "gaussian 500": lambda shape: patterns.gaussian(shape, rate=1 / 500),
    "designed 1%": lambda shape: patterns.designed(33, rate=0.01),
}


def clips(kind: str) -> list[Clip]:
    if not (WORK / kind).exists():
        for name, pictures in (_silhouettes() if kind == "silhouettes" else _crops()).items():
            action = name.split("_")[1]
            home = WORK / kind / (action if action.startswith("wave") else action.rstrip("12"))
            home.mkdir(parents=True, exist_ok=True)
            np.save(home / f"{name}.npy", pictures)
    return find_clips(WORK / kind)


@cache
def models(camera: str, kind: str = "silhouettes", untaught: tuple[str, ...] = ()) -> dict[Clip, ActionModel]:
    """For each clip, the model that was trained with default settings on the other eight people, without boxes."""
    trainer = Trainer(CAMERAS[camera](SHAPES[kind]), Settings(), Workspace(WORK / "stages"))
    taught = [clip for clip in clips(kind) if clip.label not in untaught]
    by_person = {left_out[0].group: model for left_out, model in fold_models(taught, trainer)}
    return {clip: by_person[clip.group] for clip in clips(kind)}


def pictures(clip: Clip) -> FloatArray:
    return np.load(clip.path) / np.float32(255)


def projected(video: FloatArray, model: ActionModel) -> FloatArray:
    return np.stack(list(project_video(video, model.patterns.matrix, model.bank.cell)))


def answers(
    by_clip: dict[Clip, ActionModel], change: Callable[[FloatArray], FloatArray] = np.asarray
) -> dict[Clip, ClipRecognition]:
    return {clip: classify_pictures(projected(change(pictures(clip)), model), model) for clip, model in by_clip.items()}


def percent_right(found: dict[Clip, ClipRecognition]) -> float:
    return 100 * float(np.mean([answer.label == clip.label for clip, answer in found.items()]))


def _silhouettes() -> dict[str, np.ndarray]:
    masks = loadmat(DATA / "weizmann" / "original_masks.mat")["original_masks"][0, 0]
    return {name: np.ascontiguousarray(255 * np.moveaxis(masks[name], -1, 0), np.uint8) for name in masks.dtype.names}


def _crops() -> dict[str, np.ndarray]:
    strips = {path.stem: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in (DATA / "weizmann/crops64").iterdir()}
    return {name: np.ascontiguousarray(strip.reshape(64, -1, 64).swapaxes(0, 1)) for name, strip in strips.items()}
