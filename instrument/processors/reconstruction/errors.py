"""Each pixel's standard error: the noise that reaches it, and the detail that was not measured.

Both come from Monte Carlo runs of the linear estimate, on noise alone and on scenes drawn from the prior. A real scene
keeps its unmeasured detail near its edges, so that part follows the picture's own roughness. Motion has lowered the
readings' weights, and so counts through both.
"""

import cv2
import numpy as np

from ...core import FloatArray, Posterior, Shape, prior

_DRAWN_PIXELS = 4096
# These come from a quantile regression, for 94.5% of errors within two standard errors, on 1,470 pictures of training
# photographs and charts, with seven kinds of patterns, rates of 1% to 100% and three levels of noise.
# Shares of: the picture's roughness, the prior's own figure at the picture's brightness and contrast, and the noise.
_SHARES = (0.117, 0.78, 0.87)
# Powers of the descriptors in `_variance`, for the unmeasured detail.
_POWERS = (0.84, 1.31, -0.31)
# A factor on the variance of a picture that is not the linear estimate.
_NONLINEAR = 0.75


def standard_errors(posterior: Posterior, canvas: FloatArray, is_direct: bool) -> FloatArray:
    """Of `canvas`, which was made from this posterior's frame. `is_direct` if no prior held its noise down."""
    frame, linear = posterior.blocks, posterior.canvas
    if not is_direct:
        return np.asarray(np.sqrt(_variance(posterior, canvas) + (1e-6 * np.abs(canvas).max()) ** 2))
    sensing, count = frame.sensing, len(posterior.statistics.features.noise)
    noise = np.mean(
        [sensing.to_blocks(sensing.least_squares(each, frame.variance)) ** 2 for each in _noises(posterior)], (0, 2)
    )
    # Least squares leaves at zero whatever the patterns do not see.
    unseen = linear - sensing.least_squares(sensing.forward(linear), frame.variance)
    unknown = _variance(posterior, linear) * max(0, 1 - count / (sensing.block[0] * sensing.block[1]))
    return np.asarray(np.sqrt(_by_pixel(posterior, noise) + unknown + 0.6 * _blurred(unseen**2, 1.0)))


def _variance(posterior: Posterior, canvas: FloatArray) -> FloatArray:
    sensing, statistics = posterior.blocks.sensing, posterior.statistics
    solve, random = statistics.matrix.solver(statistics.noise, natural=True), np.random.default_rng(1)
    draws = []
    for noise in _noises(posterior):
        scene = prior.sample(sensing.block, random).reshape(1, -1)
        found = solve(np.repeat(sensing.matrix.apply(scene), sensing.channels, 0), rough=True)
        errors = (np.mean(each**2, 1) for each in (found - scene, solve(noise, rough=True)))
        draws.append([*errors, *_slopes_and_curves(found, sensing.block)])
    missed, passed, slopes, curves = np.mean(draws, 0)
    ratio, roughness = missed / slopes, _roughness(canvas[None])[0]
    cell_px = float(np.sqrt(sensing.block[0] * sensing.block[1] / max(1.0, statistics.gains.sum(1).mean())))
    own_slopes, own_curves = _slopes_and_curves(sensing.to_blocks(posterior.canvas), sensing.block)
    descriptors = (
        # The side of the area that has one useful reading.
        cell_px / np.e,
        # How much finer the measured detail is than the prior's.
        np.clip(own_curves.mean() / own_slopes.mean() * slopes.mean() / curves.mean(), 0.1, 3),
        # How poorly the patterns suit natural pictures.
        np.clip(ratio.mean() / cell_px**2, 1e-2, 1e2),
    )
    near, usual, noisy = _SHARES
    unmeasured = near * _by_pixel(posterior, ratio) * _blurred(roughness, 0.4 * cell_px + 0.3)
    unmeasured += (
        usual * _by_pixel(posterior, missed * np.sqrt(statistics.contrast)) * np.abs(_blurred(canvas, cell_px))
    )
    variance = np.prod(np.power(descriptors, _POWERS)) * unmeasured + noisy * _by_pixel(posterior, passed)
    is_linear = np.mean((canvas - posterior.canvas) ** 2) <= 1e-3 * (ratio.mean() * roughness.mean() + passed.mean())
    return np.asarray(variance * (1 if is_linear else _NONLINEAR))


def _slopes_and_curves(blocks: FloatArray, block: Shape) -> tuple[FloatArray, FloatArray]:
    """(blocks,): the mean squares of their first and second derivatives."""
    pictures = blocks.reshape(-1, *block)
    curves = sum(map(_roughness, _gradients(pictures)), np.zeros_like(pictures))
    return _roughness(pictures).mean((1, 2), float) + 1e-100, curves.mean((1, 2), float) + 1e-100


def _noises(posterior: Posterior) -> FloatArray:
    """Draws of the readings' noise. Few blocks and small ones need several."""
    frame = posterior.blocks
    count = 1 + _DRAWN_PIXELS // (frame.sensing.block[0] * frame.sensing.block[1] * min(4, frame.sensing.channels))
    sigma = np.sqrt(np.where(np.isfinite(frame.variance), frame.uncertainty(), 0))
    return np.asarray(sigma * np.random.default_rng(0).standard_normal((count, *sigma.shape)), np.float32)


def _by_pixel(posterior: Posterior, by_block: FloatArray) -> FloatArray:
    sensing = posterior.blocks.sensing
    return sensing.from_blocks(np.repeat(by_block[:, None], sensing.block[0] * sensing.block[1], 1))


def _roughness(pictures: FloatArray) -> FloatArray:
    return sum((each**2 for each in _gradients(pictures)), np.zeros_like(pictures))


def _gradients(pictures: FloatArray) -> list[FloatArray]:
    return [np.gradient(pictures, axis=axis) for axis in (1, 2) if pictures.shape[axis] > 1]


def _blurred(picture: FloatArray, sigma_px: float) -> FloatArray:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), min(sigma_px, max(picture.shape))))
