"""Seeded frames from simulated benches, clean and with one fault each. The tests take a sample of the same."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
import pywt.data

from muxcam.instrument import Bench, Frame, Reconstruction, patterns
from muxcam.instrument.core import DenseMatrix, Flag
from muxcam.instrument.training.synthetic_targets import synthetic_target

# The presets with smaller fields, which are quicker to simulate.
RIGS = {
    "photodiode": {"dmd": {"shape": (64, 96)}, "light": {"photons_per_mirror_s": 4e9}},
    "testbed": {
        "dmd": {"shape": (200, 240)},
        "optics": {"circle_mirrors": 180, "halo_mirrors": 20},
        "camera": {"shape": (128, 144)},
    },
    "swir": {"dmd": {"shape": (240, 260)}, "optics": {"circle_mirrors": 220}, "camera": {"shape": (24, 24)}},
}
FAULTS = ("stray light", "lamp step", "spike", "drop-out", "drift", "flicker", "room flicker", "triggers")
MILD = ("stray light", "lamp step", "spike")


@dataclass(frozen=True)
class Case:
    rig: str
    family: str
    encoding: str
    count: int
    seed: int

    @classmethod
    def draw(cls, seed: int, rig: str | None = None) -> "Case":
        random = np.random.default_rng([seed, 0])
        rig, family, encoding = (
            rig or random.choice(list(RIGS)),
            *(random.choice(each) for each in (("designed", "hadamard"), ("differential", "offset"))),
        )
        return cls(
            str(rig),
            str(family),
            str(encoding),
            int(random.choice([43, 109] if rig == "photodiode" else [20, 43])),
            seed,
        )

    @property
    def exposures(self) -> int:
        return 2 * self.count if self.encoding == "differential" else self.count

    def scene(self, varied: bool = False) -> np.ndarray:
        """A part of a photograph. If `varied`, half are charts, and it may be dim."""
        random, side = np.random.default_rng([self.seed, 1]), 32 if self.rig == "photodiode" else 220
        photo = _photo(int(random.integers(3)))
        size = int(random.integers(max(64, side), 512))
        top, left = random.integers(513 - size, size=2)
        scene = cv2.resize(photo[top : top + size, left : left + size], (side, side), interpolation=cv2.INTER_AREA)
        if varied and random.random() < 0.5:
            scene = cv2.resize(synthetic_target(random, max(side, 96)), (side, side), interpolation=cv2.INTER_AREA)
            # A chart of points may have none here.
            scene[side // 2, side // 2] = 1
        return scene * np.float32(10 ** random.uniform(-1.5, 0) if varied and random.random() < 0.5 else 1)

    def video(self) -> tuple[np.ndarray, float]:
        """The pictures of one pass and their rate: an object that crosses a still scene, or a pan."""
        random, ground = np.random.default_rng([self.seed, 3]), self.scene()
        side, count, angle = len(ground), int(random.choice([6, 40])), random.uniform(0, 2 * np.pi)
        distance = np.exp(random.uniform(np.log(0.2), np.log(20 if side > 32 else 8)))
        patch = np.zeros_like(ground)
        cv2.circle(patch, (side // 2,) * 2, side // 6 if random.random() < 0.6 else side, 1, -1)
        pictures = []
        for along in np.linspace(-distance / 2, distance / 2, count):
            shift = np.array([[1, 0, along * np.cos(angle)], [0, 1, along * np.sin(angle)]])
            cover, moved = (
                cv2.warpAffine(each, shift, (side, side), borderMode=cv2.BORDER_REFLECT) for each in (patch, ground.T)
            )
            pictures.append(ground * (1 - cover) + moved * cover)
        return np.array(pictures), count / (np.ptp(self.frame(ground).times_s) + 1e-3)

    def frame(self, scene: np.ndarray, **changes) -> Frame:
        sections = {
            name: RIGS[self.rig].get(name, {}) | value for name, value in changes.items() if isinstance(value, dict)
        }
        bench = Bench.open(f"sim:{self.rig}", **RIGS[self.rig] | changes | sections)
        bench.detector._random = np.random.default_rng(self.seed)
        bench.set_scene(scene)
        return next(
            bench.prepare(
                _patterns(self.family, self.count, self.encoding), _calibration(self.rig), survey=False
            ).frames(1)
        )

    def fault(self, kind: str, mild: bool = False) -> dict:
        """Simulator settings. Mild faults are those that must be mended, and not merely noticed."""
        random = np.random.default_rng([self.seed, 2])
        at, later = sorted(random.choice(self.exposures, 2, replace=False).tolist())[:: random.choice([1, -1])]

        def size(low: float, high: float) -> float:
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        sign = float(random.choice([1, -1]))
        burst = list(range(at, at + int(random.integers(1, 5))))
        return {
            "stray light": {"faults": {"room_steps": [(at, size(1e-4, 0.01 if mild else 0.1))]}},
            "lamp step": {"faults": {"lamp_steps": [(at, 1 + sign * (0.05 if mild else size(0.002, 0.2)))]}},
            "spike": {"faults": {"spikes": [(at, size(0.002, 0.2))]}},
            "drop-out": {"faults": {"dropouts": burst}},
            "drift": {
                "light": {"drift": size(0.005, 0.1), "drift_period_s": size(2, 20) * self.exposures * _period_s(self)}
            },
            "flicker": {"light": {"flicker": size(0.003, 0.1)}},
            "room flicker": {"light": {"room": size(3e-4, 0.03), "room_flicker": 0.5}},
            "triggers": {
                "faults": {"lost_triggers": burst} if sign > 0 else {"lost_triggers": [at], "extra_triggers": [later]}
            },
        }[kind]


def picture(frame: Frame, method: str = "linear") -> np.ndarray:
    return _method(method).process(frame)


def clean_outcome(case: Case) -> tuple[bool, float]:
    """Whether a frame with no fault is flagged, and what its assessment costs in dB."""
    frame = case.frame(scene := case.scene(varied=True))
    untouched = replace(frame.frozen(), flags=Flag.NONE)
    return not frame.good, score(picture(untouched), frame, scene) - score(
        picture(frame), frame, scene
    ) if frame.good else 0


def fault_outcomes(case: Case, kinds: tuple[str, ...] = FAULTS, mild: bool = False) -> dict[str, float | None]:
    """For each fault, its cost in dB against the clean frame, or None if the frame is flagged."""
    clean, found = case.frame(scene := case.scene()), {}
    for kind in kinds:
        frame, free = case.frame(scene, **case.fault(kind, mild)), kind == "drift" or (kind == "lamp step" and not mild)
        scores = [score(picture(each), each, scene, free) for each in (clean, frame)]
        found[kind] = scores[0] - scores[1] if frame.good else None
    return found


def motion_outcome(case: Case, method: str = "linear") -> float | None:
    """The gain in dB over subtracting the pairs, against the scene at mid-pass, or None if the frame is flagged."""
    video, fps = case.video()
    frame, middle = case.frame(video, scene_fps=fps), video[len(video) // 2 - 1 : len(video) // 2 + 1].mean(0)
    scores = [score(picture(each, method), frame, middle) for each in (frame, pairs_subtracted(frame))]
    return scores[0] - scores[1] if frame.good else None


def middle(found: np.ndarray, frame: Frame, scene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of a picture and of its scene that lie well inside the field."""
    if frame.sensing.channels == 1:
        return found, scene
    shape = RIGS["swir" if frame.sensing.coarse else "testbed"]["dmd"]["shape"]
    top, left = np.subtract(shape, scene.shape) // 2 - frame.sensing.origin
    return found[top + 50 : top + 170, left + 50 : left + 170], scene[50:170, 50:170]


def score(found: np.ndarray, frame: Frame, scene: np.ndarray, any_brightness: bool = False) -> float:
    """PSNR. One frame cannot tell a brighter lamp from a brighter scene, so the brightness may be left free."""
    found, scene = middle(found, frame, scene)
    found = found * (scene.mean() / found.mean() if any_brightness else 1)
    return float(-10 * np.log10(np.mean((found - scene) ** 2)))


def pairs_subtracted(frame: Frame) -> Frame:
    """What a lab's own script would do."""
    rows, readings, variance = frame.sensing.matrix.dense(), frame.readings, frame.variance
    sensing = replace(frame.sensing, matrix=DenseMatrix(rows[::2] - rows[1::2], frame.sensing.block), model_error=0.0)
    variance = frame.uncertainty()
    return Frame(sensing, readings[:, ::2] - readings[:, 1::2], variance[:, ::2] + variance[:, 1::2])


def _period_s(case: Case) -> float:
    return {"testbed": 1 / 120, "swir": 1 / 200}.get(case.rig, 3e-4)


@cache
def _photo(number: int) -> np.ndarray:
    return (pywt.data.camera, pywt.data.ascent, pywt.data.aero)[number]() / np.float32(255)


@cache
def _patterns(family: str, count: int, encoding: str) -> patterns.PatternSet:
    return patterns.named(family, 32, count).shown_as(encoding)


@cache
def _calibration(rig: str):
    return Bench.open(f"sim:{rig}", **RIGS[rig]).calibrate()


_method = cache(Reconstruction)
