"""Drawn scenes of the kinds that labs point a camera at: text, targets, points, beams, fringes, speckle, shapes."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from ..core import ByteArray, FloatArray

_OVERSAMPLING = 2


def synthetic_target(generator: Generator, side: int = 192) -> FloatArray:
    """(side, side) in 0..1."""
    canvas = np.zeros((_OVERSAMPLING * side,) * 2, np.uint8)
    kinds = (_bars, _chequers, _beams, _speckle, *(_text,) * 2, *(_points, _fringes, _shapes) * 3)
    draw = kinds[generator.integers(len(kinds))]
    draw(canvas, generator)
    if generator.random() < 0.5:
        turn = cv2.getRotationMatrix2D((len(canvas) / 2,) * 2, generator.uniform(-45, 45), 1)
        canvas = cv2.warpAffine(canvas, turn, canvas.shape, borderMode=cv2.BORDER_REFLECT)
    picture = cv2.resize(canvas.astype(np.float32) / 255, (side, side), interpolation=cv2.INTER_AREA)
    if generator.random() < 0.5:
        picture = cv2.GaussianBlur(picture, (0, 0), generator.uniform(0.3, 1.0))
    if generator.random() < (0.3 if draw is _points else 0.5):
        picture = generator.uniform(0, 0.2) + generator.uniform(0.4, 0.8) * picture
    return np.asarray(1 - picture if draw is not _points and generator.random() < 0.4 else picture, np.float32)


def _text(canvas: ByteArray, generator: Generator) -> None:
    baseline = 0
    while baseline < len(canvas):
        size = float(np.exp(generator.uniform(-0.3, 1.4)))
        baseline += int(size * generator.uniform(28, 45))
        words = "".join(generator.choice(list(string.ascii_letters + string.digits + 8 * " "), 40))
        font, thickness = int(generator.choice([0, 2, 3, 4])), max(1, round(size * generator.uniform(1.5, 3)))
        cv2.putText(canvas, words, (0, baseline), font, size, 255, thickness, cv2.LINE_AA)


def _bars(canvas: ByteArray, generator: Generator) -> None:
    for _ in range(generator.integers(8, 30)):
        width, count = int(np.exp(generator.uniform(0.8, 3.2))), generator.choice([3, 3, 5, 9])
        top, left = generator.integers(len(canvas), size=2)
        view = canvas if generator.random() < 0.5 else canvas.T
        group = view[top : top + max(5, count) * width, left : left + 2 * count * width]
        group[:] = 255 * (np.arange(group.shape[1]) // width % 2)


def _chequers(canvas: ByteArray, generator: Generator) -> None:
    squares = np.indices(canvas.shape) // np.exp(generator.uniform(1.5, 4.2))
    canvas[:] = 255 * (squares.sum(0) % 2)


def _speckle(canvas: ByteArray, generator: Generator) -> None:
    field = generator.standard_normal((*canvas.shape, 2), np.float32)
    light = np.square(cv2.GaussianBlur(field, (0, 0), np.exp(generator.uniform(-0.5, 2.2)))).sum(2)
    canvas[:] = (60 * light / light.mean()).clip(0, 255)


def _points(canvas: ByteArray, generator: Generator) -> None:
    largest = generator.choice([1, 2, 4, 10])
    for centre in generator.integers(len(canvas), size=(int(np.exp(generator.uniform(1.5, 6))), 2)):
        cv2.circle(canvas, centre.tolist(), int(generator.integers(largest)) + 1, int(generator.integers(80, 256)), -1)


def _beams(canvas: ByteArray, generator: Generator) -> None:
    light, places = np.zeros(canvas.shape), np.arange(len(canvas))
    for _ in range(generator.integers(2, 9)):
        widths = np.exp(generator.uniform(2, 4.3) + generator.normal(0, 0.2, (2, 1)))
        light += np.outer(*np.exp(-0.5 * ((places - generator.integers(len(canvas), size=(2, 1))) / widths) ** 2))
    canvas[:] = 255 * light / light.max()


def _fringes(canvas: ByteArray, generator: Generator) -> None:
    def smooth(knots: int) -> FloatArray:
        field = generator.standard_normal((knots, knots), np.float32)
        return np.asarray(cv2.resize(field, canvas.shape, interpolation=cv2.INTER_CUBIC))

    knots, period = int(generator.integers(3, 7)), np.exp(generator.uniform(1.8, 4.6))
    rough = float(generator.choice([0, 0.3, 1, 1]))
    bend = rough * generator.uniform(0, 0.6) * len(canvas) / knots
    path = np.arange(len(canvas), dtype=np.float32) + bend * smooth(knots)
    waves = np.sin(path * np.float32(2 * np.pi / period) + rough * generator.random() * smooth(16))
    canvas[:] = (128 + 30 * rough * smooth(4) + waves * (generator.uniform(20, 100) + 25 * rough * smooth(5))).clip(
        0, 255
    )


def _shapes(canvas: ByteArray, generator: Generator) -> None:
    for size in np.sort(np.exp(generator.uniform(2, 5, generator.integers(15, 120))))[::-1]:
        centre, grey, kind = generator.integers(len(canvas), size=2), int(generator.integers(256)), generator.random()
        corners = (centre + size * generator.uniform(-1, 1, (3, 2))).astype(np.int32)
        if kind < 0.5:
            axes = (size * generator.uniform(0.2, 1, 2)).astype(int).tolist()
            thickness = -1 if kind < 0.35 else int(generator.integers(2, 8))
            cv2.ellipse(canvas, centre.tolist(), axes, generator.uniform(0, 180), 0, 360, grey, thickness)
        elif kind < 0.7:
            cv2.rectangle(canvas, corners[0].tolist(), corners[1].tolist(), grey, -1)
        elif kind < 0.85:
            cv2.fillPoly(canvas, [corners], grey)
        else:
            cv2.line(canvas, corners[0].tolist(), corners[1].tolist(), grey, int(generator.integers(2, 8)))
