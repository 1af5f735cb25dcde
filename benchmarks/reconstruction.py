"""Still pictures from an ideal camera."""

from itertools import product

import cv2
import numpy as np
import pywt.data
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter

from muxcam.instrument import Frame, Reconstruction, Sensing, patterns, reconstruct, sense
from muxcam.instrument.training.synthetic_targets import synthetic_target

from . import data
from .data import COUNTS, RATES
from .measures import psnr
from .suite import figure, table


def mean_psnr(method: str, chosen: patterns.PatternSet, folder: str = "set11", noise: float = 0.0) -> float:
    scenes = data.pictures(folder).values()
    frames = (sense(scene, chosen, noise, seed) for seed, scene in enumerate(scenes))
    return np.mean(list(map(psnr, Reconstruction(method).process_all(frames), scenes)))


def by_rate(method: str, make, floor: float, folder: str = "set11") -> tuple:
    """The floor is for 10%."""
    scores = (figure(mean_psnr(method, make(count), folder), floor if count == 109 else None) for count in COUNTS)
    return f"`{method}`", *scores


def designed(count: int) -> patterns.PatternSet:
    return patterns.designed(33, count)


@table("Gaussian matrices", *RATES, decimals=2)
def gaussian():
    """Mean PSNR in dB on Set11, by measurement rate. Blocks are 33x33, the measurement matrices are those that were
    published with ReconNet, and there is no noise. ISTA-Net+ was run with its authors' weights."""
    floors = {"unrolled-large": 28.3, "unrolled": 27.9, "tv": 24.0, "wavelet": 24.0, "reconnet": 23.5, "linear": 23.2}
    yield from (by_rate(method, data.reconnet_matrix, floor) for method, floor in floors.items())
    yield "ISTA-Net++, as published", None, None, "28.34"
    yield "ISTA-Net+", "17.45", "21.56", "26.49", "32.44"
    yield "ReconNet, in the dissertation's table 3.1", "17.27", "19.99", "22.68", "25.54"
    yield "TVAL3, in the same table", "11.31", "18.39", "22.84", "27.84"


@table("Designed or learnt patterns", *RATES, "Urban100, 10%", decimals=2)
def designed_patterns():
    """The same with `designed` patterns, beside networks that learn their own. OPINE-Net+ was run with its authors'
    weights. OCTUF+ takes about 15 times the arithmetic of `unrolled`. Set11 has been scored after each training run, so
    Urban100 is the untouched set."""
    for method, floors in {"unrolled-large": (29.6, 24.8), "unrolled": (29.4, 24.6), "linear": (26.6, 22.0)}.items():
        yield *by_rate(method, designed, floors[0]), figure(mean_psnr(method, designed(109), "urban100"), floors[1])
    yield "OCTUF+, as published", "21.94", "26.54", "30.73", "36.10", "27.28"
    yield "OPINE-Net+", "20.02", "25.52", "29.81", "34.81"


@table("Method", "Noise of 10 grey levels", "20", "30", "Photon noise, 10%", "25%", decimals=2)
def noise():
    """Mean PSNR in dB on Set11 with noise. The first three columns are the dissertation's figure 3.4, at 10%. In the
    last two, one 64x64 block is read through pairs of Hadamard masks, and a white pixel gives 1,000 photons in each
    exposure. Every method is told the noise."""
    scenes, counted = [data.middle_square(picture, 64) for picture in data.pictures("set11").values()], []
    for rate in (0.1, 0.25):
        masks = patterns.encode(patterns.hadamard(64, rate=rate).shown_as("differential", bits=1)).displayed
        sensing, random = Sensing.ideal(masks, (64, 64)), np.random.default_rng(0)
        counts = [random.poisson(1000 * sensing.forward(scene)).astype(np.float32) for scene in scenes]
        counted.append([Frame(sensing, count / 1e3, count / 1e6) for count in counts])
    for method, floor in {"unrolled": 26.1, "tv": 23.1, "reconnet": 22.8, "linear": 22.5}.items():
        first, *others = (mean_psnr(method, data.reconnet_matrix(109), noise=level / 255) for level in (10, 20, 30))
        photons = (np.mean(list(map(psnr, Reconstruction(method).process_all(each), scenes))) for each in counted)
        yield f"`{method}`", figure(first, floor), *others, *photons


def both(scene: np.ndarray, frame: Frame) -> tuple[float, float]:
    return psnr(reconstruct(frame), scene), psnr(reconstruct(frame, "linear"), scene)


def charts() -> list[np.ndarray]:
    random, (rows, cols) = np.random.default_rng(5), np.indices((132, 132))
    aero, stairs = (data.middle_square(picture / 255, 132) for picture in (pywt.data.aero(), pywt.data.ascent()))
    text = np.full(rows.shape, 20, np.uint8)
    for line in range(1, 8):
        cv2.putText(text, f"USAF {line}951 x{line}", (2, 18 * line), cv2.FONT_HERSHEY_PLAIN, 1, 240, 1, cv2.LINE_AA)
    return [
        aero,
        0.04 * aero,
        *(gaussian_filter(stairs, width) for width in (0, 1, 2, 4, 8)),
        0.1 + 0.8 * cols / 132,
        np.exp(-((rows - 60) ** 2 + (cols - 70) ** 2) / (2 * 22**2)),
        0.5 + 0.4 * np.sin((cols + 0.3 * rows) / 3.1),
        (rows // 9 + cols // 9) % 2 * 0.8 + 0.1,
        cols // (3 + rows // 25) % 2 * 1.0,
        (random.random(text.shape) < 0.003) * 1.0,
        random.random(text.shape),
        text / 255,
    ]


def any_camera(seed: int) -> tuple[np.ndarray, Frame]:
    random, photographs = np.random.default_rng(seed), list(data.pictures("urban100").values())
    family = str(random.choice(["hadamard", "hadamard", "fourier", "designed", "gaussian", "bernoulli"]))
    block = int(random.choice([16, 20, 32, 40] if family in ("gaussian", "bernoulli") else [16, 33, 50, 64, 100, 128]))
    chosen = patterns.named(family, block, rate=float(random.choice([0.02, 0.04, 0.1, 0.25, 0.5, 1])))
    encoding = random.choice(["signed", "signed", "offset", "differential"])
    shown = chosen.matrix if encoding == "signed" else patterns.encode(chosen.shown_as(encoding)).displayed
    scene = data.middle_square(photographs[seed % len(photographs)], block * max(1, 100 // block))
    sensing = Sensing.ideal(shown.stored_if_small(), scene.shape)
    sigma = random.choice([0.001, 0.01, 0.05]) * block * shown.row(len(shown) - 1).std()
    return scene, Frame(sensing, random.normal(sensing.forward(scene), sigma), sigma**2)


@table(
    "Scenes", "Cases", "Mean gain, dB", "Least gain, dB", "The same, where `linear` is under 60 dB", "Lose over 0.1 dB"
)
def against_linear():
    """What the default gains over `linear`. The photographs are Urban100's, through any family, with blocks of 16 to
    128 and rates of 2% to 100%. The charts are text, bars, gratings, points, speckle, and blurred or dark pictures,
    through three families at four rates and five noise levels. The network was trained on charts of similar kinds."""
    drawn = []
    for family, count in product(("gaussian", "designed", "hadamard"), COUNTS):
        chosen = patterns.named(family, 33, count)
        levels = np.linalg.norm(chosen.matrix.dense(), axis=1).mean() * np.array([0, 0.01, 0.05, 0.3, 1])
        drawn += [both(scene, sense(scene, chosen, level)) for scene, level in product(charts(), levels)]
    photographs = [both(*any_camera(seed)) for seed in range(60)]
    for name, scores, floors in (("Photographs", photographs, (-0.1, -0.1)), ("Charts", drawn, (-2, -0.7))):
        default, linear = np.transpose(scores)
        gains = default - linear
        least = map(figure, np.round([gains.min(), gains[linear < 60].min()], 2), floors)
        yield name, len(gains), gains.mean(), *least, np.sum(gains < -0.1)


@table("Scenes", *RATES, "50%", "100%", decimals=0)
def standard_errors():
    """The share of pixels, in %, that lie within two standard errors of the truth. It would be 95 for Gaussian errors.
    The default method is used, with designed and Hadamard patterns at two noise levels."""
    random, processor = np.random.default_rng(1000), Reconstruction()

    def coverage(scene: np.ndarray, chosen: patterns.PatternSet, level: float) -> float:
        frame = sense(scene, chosen, level * float(np.sqrt(np.median(chosen.matrix.energies))))
        picture = processor.process(frame)
        return 100 * np.mean(np.abs(picture - scene) <= 2 * processor.errors(frame, picture))

    for name, scenes, limits in (
        ("Set11", [picture[64:192, 64:192] for picture in data.pictures("set11").values()], (90, 98)),
        ("22 charts", [synthetic_target(random, 128) for _ in range(22)], (83, 99.5)),
    ):
        cells = []
        for rate in (0.01, 0.04, 0.1, 0.25, 0.5, 1):
            cameras = product((patterns.designed(32, rate=rate), patterns.hadamard(128, rate=rate)), (0.003, 0.03))
            cells.append(figure(np.mean([coverage(scene, *each) for each in cameras for scene in scenes]), *limits))
        yield name, *cells


@table("Method", "All bands together", "Band by band", decimals=2)
def spectra():
    """PSNR in dB of the Jasper Ridge cube, 64x64 pixels by 198 bands, from noisy Hadamard readings at 25%."""
    cube = loadmat(data.path("spectral", "jasperRidge2_R198.mat"))["Y"].reshape(198, 100, 100, order="F")
    cube = np.moveaxis(cube[:, 18:82, 18:82] / np.float32(5000), 0, -1)
    frame = sense(cube, patterns.hadamard(64, 1024), noise=6.4)
    for method, floor in {"unrolled": 33, "linear": 31.5}.items():
        processor = Reconstruction(method)
        apart = np.dstack(list(processor.process_all(frame.planes())))
        yield f"`{method}`", figure(psnr(processor.process(frame), cube), floor), psnr(apart, cube)
