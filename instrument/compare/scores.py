"""PSNR and SSIM, with the registration that a picture from a bench needs."""

import cv2
import numpy as np

from ..core import FloatArray, InputError, suppressed

# In pixels, of the reference: left out of the search for its place, and out of the score.
_SEARCH_RIM, _SCORE_RIM = 20, 8
_BLUR_PX = 2.0
_SMALLEST_PX = 12


def score(picture: FloatArray, reference: FloatArray) -> tuple[float, float]:
    """PSNR in dB, and SSIM (Wang et al., 2004). White is 1, and the picture is clipped to that."""
    from skimage.metrics import structural_similarity  # It is slow to load.

    picture, reference = np.nan_to_num(picture).clip(0, 1).astype(float), reference.astype(float)
    window = min(11, (min(picture.shape[:2]) - 1) | 1)
    options = {
        "gaussian_weights": True,
        "use_sample_covariance": False,
        "channel_axis": 2 if picture.ndim == 3 else None,
    }
    similarity = structural_similarity(picture, reference, data_range=1, win_size=window, **options)
    return float(-10 * np.log10(np.mean((picture - reference) ** 2) + 1e-20)), float(similarity)


def registered(picture: FloatArray, reference: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Both grey. The picture on the reference's pixels, with its tone and shading fitted, and both less a rim.

    It may be turned by quarters or mirrored, lie anywhere in a larger field, and be slightly skewed or scaled.
    """
    if min(*reference.shape, *picture.shape) < _SMALLEST_PX:
        raise InputError(f"Pictures need at least {_SMALLEST_PX} pixels a side to be registered.")
    picture, reference = np.nan_to_num(picture).astype(np.float32), reference.astype(np.float32)
    picture = picture / (np.abs(picture).max() or 1)
    search, rim = min(_SEARCH_RIM, min(reference.shape) // 6), min(_SCORE_RIM, min(reference.shape) // 12)
    core, inner = reference[search:-search, search:-search], reference[rim:-rim, rim:-rim]
    blur_px = min(_BLUR_PX, min(reference.shape) / 64)
    views = [np.rot90(side, turns).copy() for side in (picture, picture.T) for turns in range(4)]
    if not (views := [each for each in views if np.all(np.greater_equal(each.shape, core.shape))]):
        raise InputError("The reference is larger than the picture. Give it at the scale that the camera saw.")
    places = [_best_place(cv2.GaussianBlur(each, (0, 0), blur_px), core) for each in views]
    view, (_, (x, y)) = max(zip(views, places, strict=True), key=lambda pair: pair[1][0])
    warp = np.array([[1, 0, x - search + rim], [0, 1, y - search + rim]], np.float32)
    # It gives up on a picture that is little like the reference, which then keeps the place that was found.
    with suppressed(cv2.error):
        smooth, criteria = (
            cv2.GaussianBlur(view, (0, 0), blur_px),
            (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 200, 1e-6),
        )
        warp = cv2.findTransformECC(inner, smooth, warp.copy(), cv2.MOTION_AFFINE, criteria, None, 5)[1]
    moved = cv2.warpAffine(view, warp, inner.shape[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP).astype(float)
    down, across = (
        2 * index / (side - 1) - 1 for index, side in zip(np.indices(inner.shape), inner.shape, strict=True)
    )
    shades = (1, moved, down, across, down**2, across**2)
    design = np.column_stack([np.ones(moved.size), *((moved * each).ravel() for each in shades)])
    return (design @ np.linalg.lstsq(design, inner.ravel())[0]).reshape(inner.shape), inner


def _best_place(picture: FloatArray, part: FloatArray) -> tuple[float, tuple[int, int]]:
    """By normalised correlation. A little grain keeps that defined where the picture is blank."""
    grain = 0.003 * np.random.default_rng(0).standard_normal(picture.shape, np.float32)
    _, best, _, corner = cv2.minMaxLoc(cv2.matchTemplate(picture + grain, part, cv2.TM_CCOEFF_NORMED))
    return best, corner
