"""What unrolled gains over linear on patterns, blocks and scenes that it was not trained on, and on real readings."""

import cv2
import numpy as np
from common import DATA, gain, reconnet_matrix, report, set11
from scipy.io import loadmat
from scoring import registered_psnr, set11_file

from muxcam.drivers.arrays import FloatArray
from muxcam.instrument import import_readings, patterns, reconstruct
from muxcam.instrument.files.arrays import read_arrays

ARIZONA = DATA / "real-spc" / "arizona-block"
generator = np.random.default_rng(0)


def unnatural_scenes() -> dict[str, FloatArray]:
    rows, cols = np.indices((132, 132))
    text = np.full((132, 132), 230, np.uint8)
    for line in range(1, 7):
        cv2.putText(text, f"Group {line}, lp/mm", (2, 20 * line), cv2.FONT_HERSHEY_PLAIN, 0.9, 20, 1, cv2.LINE_AA)
    return {
        "text": text / 255,
        "bars": cols // (2 + rows // 22) % 2 * 1.0,
        "points": (generator.random(text.shape) < 0.004) * 1.0,
        "a dark picture": 0.05 * small[0][:132, :132],
    }


small = [picture for picture in set11().values() if len(picture) == 256]
for name, chosen in {
    "Gaussian, 20x20, 10%": patterns.gaussian(20, rate=0.1),
    "Bernoulli, 40x40, 15%": patterns.bernoulli(40, rate=0.15),
    "masks with a fifth of the mirrors on, 28x28, 20%": patterns.from_matrix(generator.random((157, 784)) < 0.2),
    "designed, 22x36, 10%": patterns.designed((22, 36), rate=0.1),
    "Hadamard, one 256x256 block, 10%": patterns.hadamard(256, rate=0.1),
}.items():
    report(name, np.mean([gain(picture, chosen) for picture in small]), "dB", at_least=1)

for name, scene in unnatural_scenes().items():
    cameras = (reconnet_matrix(109), patterns.designed(33, 109))
    gains = [gain(scene, chosen, noise) for chosen in cameras for noise in (0, 0.03, 0.3)]
    report(f"{name}: least over two matrices and three noise levels", round(min(gains), 2) + 0.0, "dB", at_least=0)

positions, scores = read_arrays(ARIZONA / "positions.csv")[0].values, []
for file in sorted(ARIZONA.glob("*_cs_meas_0_10.mat")):
    frame = import_readings(loadmat(file)["cs_meas_0_10"], reconnet_matrix(109), positions)[0]
    original = set11_file(file.name.split("_")[0])
    scores.append([registered_psnr(reconstruct(frame, method), original) for method in ("unrolled", "linear")])
unrolled, linear = np.mean(scores, 0)
report("Arizona block camera: unrolled", unrolled, "dB")
report("Arizona block camera: gain over linear", unrolled - linear, "dB", at_least=0.5)
