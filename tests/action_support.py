"""Small clips and a model of them, for the tests of actions and of batch work."""

import os
import tempfile
from functools import cache

import cv2
import numpy as np

from muxcam.instrument import InputError, patterns, sense_video
from muxcam.instrument.actions import train
from muxcam.instrument.actions.puppets import puppet_clip, write_puppets
from muxcam.instrument.processors.smashed import classify

SHAPE = (64, 80)
LABELS = ("star", "walk", "wave")
PATTERNS = patterns.designed(16, 10)


def write_clips(folder, labels=LABELS, people=3, frames=24):
    return write_puppets(folder, labels, people, frames, SHAPE)


@cache
def model_for(chosen=PATTERNS):
    with tempfile.TemporaryDirectory() as folder:
        return train(write_clips(folder, people=4), chosen).model


def stranger(action, frames=28, person=11):
    """Pictures and true boxes of someone whom no model has seen."""
    return puppet_clip(action, person, frames, SHAPE)


def sensed(pictures, chosen=PATTERNS, noise=0.0):
    return list(sense_video(pictures, chosen, noise))


def label_of(pictures, model):
    return classify(sensed(pictures, model.patterns), model).label


def centre_errors(boxes, truth):
    apart = np.asarray(boxes) - truth
    return np.hypot(*(apart[:, :2] + apart[:, 2:] / 2).T)


def blob(across, down=0.0, frames=16, start=0):
    """A disc that crosses the picture at this many pixels a frame."""
    pictures = np.full((frames, 48, 48), 0.2, np.float32)
    for number, picture in enumerate(pictures):
        centre = 24 + start + (number - frames / 2) * np.array([across, down])
        cv2.circle(picture, np.rint(centre).astype(int).tolist(), 8, 0.9, -1)
    return pictures


def write_name(output):
    """A job, which workers in other processes import from here. Its output's name says how it goes wrong."""
    if output.stem == "bad":
        raise InputError("It is bad.")
    if output.stem == "bug":
        raise KeyError("oops")
    if output.stem == "fatal" or (output.stem == "kill" and not output.with_suffix(".killed").exists()):
        output.with_suffix(".killed").touch()
        output.with_name(f".partial-{os.getpid()}-{output.name}").touch()
        os._exit(9)
    output.write_text(f"{output.stem} {os.getpid()}")
