"""Every parameter of the simulated bench. The defaults are the testbed's; descriptions say which are assumed."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

Size = tuple[PositiveInt, PositiveInt]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DmdSettings(Section):
    shape: Size = Field(default=(1080, 1920), description="Mirrors: rows, columns.")
    binary_capacity: int = Field(default=170_000, ge=1, description="1-bit patterns in one upload.")
    grey_capacity: int = Field(default=21_000, ge=1, description="8-bit patterns in one upload.")
    binary_shortest_s: float = Field(default=105e-6, gt=0, description="Shortest 1-bit pattern.")
    grey_shortest_s: float = Field(default=4046e-6, gt=0, description="Shortest 8-bit pattern.")
    gap_s: float = Field(default=0.0, ge=0, description="Shortest dark time between patterns.")
    latency_s: float = Field(default=0.0, ge=0, description="From the trigger until the mirrors move.")
    settling_s: float = Field(default=5e-6, ge=0, description="Light lost while the mirrors swing (assumed).")
    leakage: float = Field(
        default=0.003, ge=0, lt=1, description="Share of its light that an off mirror passes (assumed)."
    )
    grey_bend: float = Field(
        default=0.017, gt=-0.25, lt=0.25, description="Shortfall of mid-grey, as a share of on (assumed)."
    )
    upload_s_per_pattern: float = Field(default=0.0, ge=0, description="Time to load one pattern.")


class OpticsSettings(Section):
    mirrors_per_pixel: float = Field(default=1.75, gt=0, description="Mirrors across one sensor pixel.")
    circle_mirrors: float = Field(default=700.0, gt=0, description="Diameter of the image circle on the DMD.")
    rotation_deg: float = Field(default=1.7, description="Turn of the sensor (assumed).")
    flip: bool = Field(default=True, description="Whether the relay makes a mirror image.")
    shift_px: tuple[float, float] = Field(
        default=(6.3, -9.6), description="The circle's centre from the sensor's (assumed)."
    )
    keystone: tuple[float, float] = Field(default=(0.004, -0.003), description="Change of scale at the rim (assumed).")
    distortion: float = Field(default=0.008, description="Radial distortion at the rim (assumed).")
    blur_mirrors: float = Field(default=0.9, ge=0, description="Standard deviation of the relay's blur (assumed).")
    halo: float = Field(default=0.015, ge=0, lt=1, description="Share of the light scattered into a halo (assumed).")
    halo_mirrors: float = Field(default=40.0, gt=0, description="Standard deviation of the halo (assumed).")
    vignetting: float = Field(default=0.12, ge=0, lt=1, description="Loss of light at the rim (assumed).")
    dust: int = Field(default=0, ge=0, description="Specks of dust on the sensor.")


class CameraSettings(Section):
    """Defaults are those of a 12-bit CCD in the EMVA 1288 reference data."""

    shape: Size = Field(default=(480, 640), description="Pixels: rows, columns.")
    full_scale_dn: float = Field(default=4095, gt=0, description="The highest reading: 4095 for 12 bits.")
    quantum_efficiency: float = Field(default=0.452, gt=0, le=1, description="Electrons per photon.")
    gain_dn_per_electron: float = Field(default=0.28, gt=0, description="System gain, K.")
    read_noise_electrons: float = Field(default=10.9, ge=0, description="Temporal dark noise.")
    dark_dn: float = Field(default=14.7, ge=0, description="Black level.")
    dark_current_electrons_per_s: float = Field(default=28.0, ge=0, description="Dark current.")
    dsnu_electrons: float = Field(default=0.55, ge=0, description="Scatter of the pixels' offsets.")
    prnu: float = Field(default=0.0043, ge=0, description="Scatter of the pixels' gains.")
    hot_pixels: int = Field(default=12, ge=0, description="Pixels with a large dark current (assumed).")
    dead_pixels: int = Field(default=6, ge=0, description="Pixels that see no light (assumed).")
    fastest_hz: float = Field(default=120.0, gt=0, description="Highest frame rate.")
    gap_s: float = Field(default=100e-6, ge=0, description="Dead time after an exposure (assumed).")
    timestamps: bool = Field(default=True, description="Whether frames carry the time of their trigger.")


class PhotodiodeSettings(Section):
    """Defaults are those of a TI OPT101, read by a 16-bit converter."""

    responsivity_a_per_w: float = Field(default=0.45, gt=0, description="At 650 nm.")
    gain_v_per_a: float = Field(default=1e6, gt=0, description="Of the transimpedance amplifier.")
    bandwidth_hz: float = Field(default=14e3, gt=0, description="Of the amplifier, a single pole.")
    noise_v: float = Field(default=300e-6, ge=0, description="RMS of the amplifier's output over its whole bandwidth.")
    offset_v: float = Field(default=7.5e-3, description="Output in the dark.")
    clips_v: float | None = Field(default=None, gt=0, description="Where the amplifier clips, if below full scale.")
    coupling_s: float | None = Field(default=None, gt=0, description="Time constant of an AC-coupled amplifier.")
    compression: float = Field(default=1e-4, ge=0, lt=0.5, description="Non-linearity: the shortfall at full scale.")
    full_scale_v: float = Field(default=5.0, gt=0, description="Top of the converter's range (assumed).")
    bits: int = Field(default=16, ge=1, le=32, description="Depth of the converter (assumed).")
    response: Literal["averages", "samples"] = Field(
        default="averages", description="Over the exposure, or at its start."
    )
    fastest_hz: float = Field(default=100e3, gt=0, description="Highest reading rate (assumed).")
    timestamps: bool = Field(default=False, description="Whether readings carry the time of their trigger.")
    bands: tuple[str, ...] = Field(default=(), description="Names of several diodes, such as complement or reference.")
    mismatch: float = Field(default=0.3, ge=0, lt=1, description="How much their gains and offsets differ (assumed).")


class SpectrometerSettings(Section):
    """All are assumed, and are typical of a small CMOS spectrometer."""

    pixels: int = Field(default=512, ge=2, le=4096, description="The number of wavelengths.")
    range_nm: tuple[float, float] = Field(default=(450.0, 750.0), description="The first and the last.")
    efficiency: float = Field(default=8e-6, gt=0, le=1, description="A pixel's electrons per photon from the DMD.")
    ends: float = Field(default=0.3, gt=0, le=1, description="The response at either end, as a share of the peak.")
    gain_dn_per_electron: float = Field(default=0.5, gt=0, description="System gain.")
    read_noise_electrons: float = Field(default=25.0, ge=0, description="Temporal dark noise.")
    dark_dn: float = Field(default=800.0, ge=0, description="Black level, which differs from pixel to pixel.")
    full_scale_dn: float = Field(default=65535, gt=0, description="The highest reading.")
    compression: float = Field(default=0.02, ge=0, lt=0.5, description="Non-linearity: the shortfall at full scale.")
    fastest_hz: float = Field(default=1000.0, gt=0, description="Highest rate of spectra.")


class LightSettings(Section):
    photons_per_mirror_s: float = Field(default=1.25e6, ge=0, description="From white, at 650 nm (assumed).")
    room: float = Field(default=0.0, ge=0, description="Steady stray light, as a share of white with all mirrors on.")
    room_flicker: float = Field(default=0.0, ge=0, le=1, description="Depth of the stray light's mains flicker.")
    drift: float = Field(default=0.0, ge=0, lt=0.5, description="Amplitude of the lamp's slow wander.")
    drift_period_s: float = Field(default=10.0, gt=0, description="Of that wander.")
    flicker: float = Field(default=0.0, ge=0, le=0.5, description="Depth of mains flicker: (max - min) / (max + min).")
    noise: float = Field(default=0.0, ge=0, le=0.2, description="RMS of the lamp's change from reading to reading.")
    beam_mirrors: float | None = Field(
        default=None, gt=0, description="For a single pixel: the standard deviation of a Gaussian beam."
    )
    flicker_hz: float = Field(default=100.0, gt=0, description="Twice the mains frequency.")


class FaultSettings(Section):
    """Each number counts triggers from the start of the first acquisition."""

    room_steps: tuple[tuple[int, float], ...] = Field(
        default=(), description="[trigger, share of white]: stray light that is added from then on."
    )
    lamp_steps: tuple[tuple[int, float], ...] = Field(
        default=(), description="[trigger, factor]: the lamp's brightness is multiplied from then on."
    )
    spikes: tuple[tuple[int, float], ...] = Field(
        default=(), description="[trigger, share of white]: light that is added to that one reading."
    )
    dropouts: tuple[int, ...] = Field(default=(), description="Triggers whose readings get no light.")
    knocks: tuple[tuple[int, float], ...] = Field(
        default=(), description="[trigger, pixels]: the picture moves across the camera, and stays there."
    )
    defocus: tuple[tuple[int, float], ...] = Field(
        default=(), description="[trigger, mirrors]: the relay gains this much blur from then on."
    )
    lost_triggers: tuple[int, ...] = Field(default=(), description="Triggers that never reach the detector.")
    extra_triggers: tuple[int, ...] = Field(default=(), description="Triggers that are followed by a false one.")
    failed_readings: tuple[int, ...] = Field(default=(), description="Readings that are corrupted in transfer.")
    disconnections: tuple[int, ...] = Field(default=(), description="Triggers at which the detector is unplugged.")
    trigger_cable: bool = Field(default=True, description="False leaves the trigger cable unplugged.")


class SimulatorSettings(Section):
    """The physics of a simulated bench. `muxcam init sim:testbed` lists every setting with its meaning and unit."""

    seed: int = Field(default=0, ge=0, description="For noise and for the sensor's fixed patterns.")
    realtime: bool = Field(default=False, description="Pace the devices by the wall clock, not a virtual one.")
    scene_fps: float | None = Field(
        default=None, ge=0, description="The speed of a video, if not its own. 0 freezes it while each frame is taken."
    )
    dmd: DmdSettings = DmdSettings()
    optics: OpticsSettings | None = None
    camera: CameraSettings | None = None
    photodiode: PhotodiodeSettings | None = None
    spectrometer: SpectrometerSettings | None = None
    light: LightSettings = LightSettings()
    faults: FaultSettings = FaultSettings()

    def changed(self, **changes: Any) -> Self:
        """A validated copy. A dictionary changes just the named keys of its section."""
        values = self.model_dump()
        for key, change in changes.items():
            merge = isinstance(change, dict) and isinstance(values.get(key), dict)
            values[key] = values[key] | change if merge else change
        return self.model_validate(values)

    def misaligned(self, seed: int) -> Self:
        """Another rig of the same kind: turned any way, and with its own scale, shift, distortion and focus."""
        assert self.optics is not None, "a photodiode has no alignment"
        random = np.random.default_rng(seed)
        optics = {
            "mirrors_per_pixel": self.optics.mirrors_per_pixel * random.uniform(0.95, 1.05),
            "rotation_deg": random.uniform(-180, 180),
            "flip": bool(random.integers(2)),
            "shift_px": tuple(random.uniform(-80, 80, 2) / self.optics.mirrors_per_pixel),
            "keystone": tuple(random.uniform(-0.01, 0.01, 2)),
            "distortion": random.uniform(-0.015, 0.015),
            "blur_mirrors": self.optics.blur_mirrors * random.uniform(0.7, 1.4),
        }
        return self.changed(seed=seed, optics=optics)


PRESETS = {
    "testbed": SimulatorSettings(optics=OpticsSettings(), camera=CameraSettings()),
    # No small infrared sensor's figures were at hand, so all of these are assumed.
    "swir": SimulatorSettings(
        optics=OpticsSettings(mirrors_per_pixel=12.4, rotation_deg=-3.1, shift_px=(0.7, -1.2), blur_mirrors=3.5),
        camera=CameraSettings(
            shape=(64, 64),
            full_scale_dn=16383,
            quantum_efficiency=0.7,
            gain_dn_per_electron=0.12,
            read_noise_electrons=60,
            dark_dn=300,
            dark_current_electrons_per_s=2e5,
            dsnu_electrons=200,
            prnu=0.02,
            hot_pixels=3,
            dead_pixels=3,
            fastest_hz=200,
        ),
        light=LightSettings(photons_per_mirror_s=1.8e5),
    ),
    "photodiode": SimulatorSettings(
        dmd=DmdSettings(shape=(768, 1024), binary_shortest_s=44e-6, grey_shortest_s=3450e-6, latency_s=10e-6),
        photodiode=PhotodiodeSettings(),
        light=LightSettings(photons_per_mirror_s=3.5e7),
    ),
}
PRESETS |= {
    "colour": PRESETS["photodiode"].changed(photodiode={"bands": ("red", "green", "blue")}),
    "both-arms": PRESETS["photodiode"].changed(photodiode={"bands": ("signal", "complement")}, light={"noise": 0.005}),
    "reference": PRESETS["photodiode"].changed(photodiode={"bands": ("signal", "reference")}, light={"noise": 0.005}),
    "spectrometer": PRESETS["photodiode"].changed(
        photodiode=None, spectrometer={}, light={"photons_per_mirror_s": 4e6}
    ),
}
