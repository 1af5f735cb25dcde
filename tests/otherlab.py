"""A lab's own two-method devices, on optics that share no code or formula with the simulator.

Light is traced forwards from mirrors to pixels, through a homography with a ripple, an oval disc of defocus and a
heavy-tailed veil. The field is a rectangle, shaded off its centre, and the greys follow a power law with one bad bit.
"""

import numpy as np
from scipy import signal, sparse

SHAPE = (220, 260)
FIELD = np.s_[14:206, 24:236]


class Optics:
    def __init__(self, mirrors_per_pixel, sensor, turn_deg, offset_px=(0, 0)):
        self.scale, self.sensor, self.turn, self.offset = mirrors_per_pixel, sensor, np.radians(turn_deg), offset_px
        self.random = np.random.default_rng(5)
        self.scene, self.shown = np.ones(SHAPE), np.zeros(SHAPE, np.uint8)
        values = np.arange(256)
        self.grey = (values / 255) ** 1.08 + 0.004 * (values >> 6 & 1)
        self.grey /= self.grey[-1]
        rows, cols = np.indices(SHAPE)
        self.shading = np.zeros(SHAPE)
        self.shading[FIELD] = (np.cos(np.hypot(rows - 90, cols - 150) / 450) ** 4)[FIELD]
        y, x = np.mgrid[-4:4.01:0.125, -4:4.01:0.125]
        disc = np.hypot(y / 1.3 + 0.2 * x, x / 1.9) < 1
        self.defocus = np.pad(disc, ((3, 4), (3, 4))).reshape(9, 8, 9, 8).sum((1, 3)) / disc.sum()
        self.defocus = (self.defocus + self.defocus[::-1, ::-1]) / 2
        y, x = np.mgrid[-40:41, -40:41] * self.scale
        self.veil = (1 + (y**2 + x**2) / 25**2) ** -1.5
        self.veil *= 0.03 / self.veil.sum()
        self.gain = 1 + 0.01 * self.random.standard_normal(sensor)
        self.gain[tuple(side // 2 for side in sensor)] = 0

        # Rays from a fine, jittered grid on each mirror.
        across = 12 if mirrors_per_pixel < 4 else 4
        places = np.repeat(np.arange(rows.size), across)
        pieces = []
        for line in range(across):
            dy = (line + self.random.random(places.size)) / across - 0.5
            dx = (np.tile(np.arange(across), rows.size) + self.random.random(places.size)) / across - 0.5
            row, col = np.rint(self.to_pixels(rows.flat[places] + dy, cols.flat[places] + dx)).astype(int)
            hit = (row >= 0) & (row < sensor[0]) & (col >= 0) & (col < sensor[1])
            entries = np.full(hit.sum(), across**-2.0), ((row * sensor[1] + col)[hit], places[hit])
            pieces.append(sparse.csr_array(entries, (sensor[0] * sensor[1], rows.size)))
        self.rays = sum(pieces)

    def to_pixels(self, rows, cols):
        y, x = rows - 110.0, cols - 130.0
        depth = 1 + 1.5e-4 * y - 1e-4 * x
        y, x = y / depth + 0.5 * np.sin(x / 70), 1.03 * x / depth + 2e-5 * x * y
        place = (x + 1j * y) * np.exp(1j * self.turn) / self.scale
        return np.array(
            [place.imag + self.sensor[0] / 2 + self.offset[0], place.real + self.sensor[1] / 2 + self.offset[1]]
        )

    def frame(self, exposure_s):
        light = signal.fftconvolve(self.scene * self.shading * (0.005 + self.grey[self.shown]), self.defocus, "same")
        image = (self.rays @ light.ravel()).reshape(self.sensor) / self.scale**2
        image = (0.97 * image + signal.fftconvolve(image, self.veil, "same")).clip(0)
        electrons = self.random.poisson(exposure_s * (2e6 * self.scale * self.gain * image + 500))
        counts = 100 + (electrons + self.random.normal(0, 8, self.sensor)) / (3 * self.scale)
        return np.rint(counts).clip(0, 16383).astype(np.uint16)


class Projector:
    shape = SHAPE

    def __init__(self, optics):
        self.optics = optics

    def show(self, mirrors):
        self.optics.shown = mirrors


class Camera:
    full_scale = 16383

    def __init__(self, optics):
        self.shape, self.snap = optics.sensor, optics.frame
