"""Noise-aware linear reconstruction: the posterior mean under the natural-picture prior. It needs no training."""

from dataclasses import replace

import numpy as np

from ....arrays import FloatArray
from ....frame import Frame
from ....sensing import DenseMatrix
from . import blocks, coarse, overlap, transform

__all__ = ["as_block_frame", "estimate"]


def estimate(frame: Frame) -> FloatArray:
    """The canvas of a grey frame."""
    sensing, variance = frame.sensing, frame.uncertainty()
    if sensing.footprints is None:
        return _block_solver(frame, variance)(frame.readings)
    if sensing.footprints.per_pixel:
        return coarse.estimate(sensing, frame.readings, variance)
    return overlap.separate(sensing, frame.readings, variance, _block_solver(frame, variance))[1]


def as_block_frame(frame: Frame, canvas: FloatArray | None = None) -> Frame:
    """A grey frame as ideal block sums would have read it, for processors that work block by block.

    From a coarse sensor this loses detail, because its pixels know more than their blocks' sums do. Those
    sums are read off the frame's `estimate`, which a caller that has it gives as `canvas`.
    """
    sensing = frame.sensing
    if sensing.footprints is None:
        return frame
    ideal = sensing.without_overlap
    if not sensing.footprints.per_pixel:
        variance = frame.uncertainty()
        readings, _ = overlap.separate(sensing, frame.readings, variance, _block_solver(frame, variance))
        return replace(frame, sensing=ideal, readings=readings)
    shares = sensing.footprints.spread(sensing.canvas_shape)
    # Each pixel's variance goes to the blocks that it sees, in proportion.
    density = (shares.T @ (frame.variance.mean(1) / shares.sum(1))).reshape(sensing.canvas_shape)
    by_exposure = frame.variance.mean(0) / max(frame.variance.mean(), np.finfo(np.float32).tiny)
    variance = np.outer(ideal.to_blocks(density).sum(1), by_exposure)
    readings = ideal.forward(estimate(frame) if canvas is None else canvas)
    return replace(frame, sensing=ideal, readings=readings, variance=variance.astype(np.float32))


def _block_solver(frame: Frame, variance: FloatArray) -> overlap.Solver:
    ideal = frame.sensing.without_overlap
    method = blocks if isinstance(ideal.matrix, DenseMatrix) else transform
    solver: overlap.Solver = method.solver(ideal, frame.readings, variance)
    return solver
