"""Every driver keeps the contract of `muxcam check --contract`. With --bench FILE, so must that bench's devices."""

from pkgutil import resolve_name

import pytest
from benches import SMALL_CAMERA

from muxcam.instrument.check.contract import RULES, Trial
from muxcam.simulator.emulators import emulate

# By name, because a lab's own computer may lack what the emulators need.
ALP, DLPC900, VIDEO = ("alp:AlpEmulator",), ("dlpc900:Dlpc900Emulator",), ("dlpc900:Dlpc900VideoEmulator", 5)
EMULATED = {
    "dlpc900-pylon": (DLPC900, ("basler:BaslerEmulator",)),
    "dlpc900-serial": (DLPC900, ("boards:SerialEmulator",)),
    "dlpc900_dual-nidaq_burst": ((*DLPC900, 4), ("nidaq:NiDaqEmulator", "burst")),
    "alp-truevolt_34465a": (ALP, ("meters:TruevoltEmulator", "34465A")),
    "alp-truevolt_34461a": (ALP, ("meters:TruevoltEmulator", "34461A")),
    "alp-keithley": (ALP, ("meters:KeithleyEmulator",)),
    "alp-nidaq": (ALP, ("nidaq:NiDaqEmulator",)),
    "alp-serial_sketch_in_simavr": (ALP, ("boards:SimavrEmulator",)),
    "dlpc900-keithley": ((*DLPC900, 5), ("meters:KeithleyEmulator",)),
    "dlpc900-opencv": (DLPC900, ("opencv:WebcamEmulator",)),
    "dlpc900-pylon_rolling": ((*DLPC900, 5), ("basler:BaslerEmulator", None, False, 0.01)),
    "alp-micromanager_rolling": (ALP, ("micromanager:MicroManagerEmulator", 0.02)),
    "dlpc900-micromanager_whole_ms": ((*DLPC900, 5), ("micromanager:MicroManagerEmulator", 0.0, True)),
    "dlpc900_video-pylon": (VIDEO, ("basler:BaslerEmulator",)),
    "dlpc900_video-nidaq": (VIDEO, ("nidaq:NiDaqEmulator",)),
    "alp-avantes": (ALP, ("spectrometers.avantes:AvantesEmulator",)),
    "alp-ocean": (ALP, ("spectrometers.ocean:OceanEmulator",)),
    "dlpc900-nidaq_colour": (DLPC900, ("nidaq:NiDaqEmulator", "sample", True, False, ("red", "green", "blue"))),
    "alp-serial_colour_in_simavr": (ALP, ("boards:SimavrEmulator", 0, ("red", "green", "blue"))),
    "monitor-opencv": (("monitor:MonitorEmulator",), ("opencv:WebcamEmulator",)),
}
SIMULATED = ["sim:swir", "sim:photodiode"]
LAB_CLASSES = """
from muxcam.simulator import PRESETS, Rig

rig = Rig(PRESETS["photodiode"])

class Projector:
    shape, show = rig.modulator.limits.shape, rig.modulator.show

class Diode:
    shape, full_scale, snap = (1, 1), rig.detector.limits.full_scale, rig.detector.snap
"""


def pytest_generate_tests(metafunc):
    real = metafunc.config.getoption("--bench")
    metafunc.parametrize(
        "source", [real] if real else [*SIMULATED, *EMULATED, "lab_classes"], indirect=True, scope="module"
    )


@pytest.fixture(scope="module")
def source(request, tmp_path_factory):
    if request.param == "lab_classes":
        path = tmp_path_factory.mktemp("lab") / "bench.toml"
        path.with_name("contract_lab.py").write_text(LAB_CLASSES)
        path.write_text('[modulator]\nclass = "contract_lab:Projector"\n[detector]\nclass = "contract_lab:Diode"')
        yield path
        return
    if request.param not in EMULATED:
        yield request.param
        return
    modulator, detector = (
        resolve_name(f"muxcam.simulator.emulators.{name}")(*options) for name, *options in EMULATED[request.param]
    )
    with emulate(modulator, detector, **(SMALL_CAMERA if "camera" in detector.physics else {})) as emulated:
        yield emulated.path


@pytest.fixture(scope="module")
def trial(source):
    with Trial(source) as opened:
        yield opened


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_contract(trial, rule):
    trial.apply(rule)
