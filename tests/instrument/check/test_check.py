import inspect
import re
import tomllib
from contextlib import ExitStack
from functools import wraps

import numpy as np
import pytest
from benches import SMALL_CAMERA

from muxcam.drivers import devices
from muxcam.instrument import Bench
from muxcam.instrument.bench.starters import starter, starter_names
from muxcam.instrument.check import check, check_devices
from muxcam.simulator.emulators import emulate
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.basler import BaslerEmulator
from muxcam.simulator.emulators.boards import SerialEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator, Dlpc900VideoEmulator
from muxcam.simulator.emulators.meters import KeithleyEmulator, TruevoltEmulator
from muxcam.simulator.emulators.micromanager import MicroManagerEmulator
from muxcam.simulator.emulators.monitor import MonitorEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator
from muxcam.simulator.emulators.opencv import WebcamEmulator
from muxcam.simulator.emulators.spectrometers.avantes import AvantesEmulator
from muxcam.simulator.emulators.spectrometers.ocean import OceanEmulator

EMULATORS = {
    "alp": AlpEmulator,
    "avantes": AvantesEmulator,
    "basler": BaslerEmulator,
    "dlpc900": Dlpc900Emulator,
    "dlpc900-video": Dlpc900VideoEmulator,
    "keithley": KeithleyEmulator,
    "micromanager": MicroManagerEmulator,
    "monitor": MonitorEmulator,
    "nidaq": NiDaqEmulator,
    "ocean": OceanEmulator,
    "opencv": WebcamEmulator,
    "serial": SerialEmulator,
    "truevolt": TruevoltEmulator,
}
RIGS = [name for name in starter_names() if "-" in name and ":" not in name]
SMALL_DMD = {"shape": (200, 240)}
MYLAB = """
import time
from collections import deque
import numpy as np

shown = [(0.0, np.zeros((20, 20)))]

class Projector:
    shape = (20, 20)
    def __init__(self, lag_s=0.0):
        self.lag_s = lag_s
    def show(self, mirrors):
        shown.append((time.perf_counter() + self.lag_s, mirrors / 255))

class Camera:
    shape, full_scale = (10, 10), 255
    def __init__(self, stale=0, gamma=1.0, integrates=True):
        self.queue, self.gamma, self.integrates = deque([np.zeros(self.shape)] * stale), gamma, integrates
    def snap(self, exposure_s):
        mirrors = next(image for due, image in reversed(shown) if due <= time.perf_counter())
        light = mirrors.reshape(10, 2, 10, 2).mean((1, 3)) * (exposure_s / 0.02 if self.integrates else 0.6)
        self.queue.append(np.minimum(3 + 250 * light**self.gamma, 255))
        time.sleep(0.002)
        return self.queue.popleft()
"""


@pytest.fixture
def emulated():
    with ExitStack() as stack:
        yield lambda modulator, detector, **physics: stack.enter_context(
            emulate(modulator, detector, **(SMALL_CAMERA if "camera" in detector.physics else {}) | physics)
        )


def problems(findings):
    return {finding.name: f"{finding.value}. {finding.advice}" for finding in findings if finding.grade != "good"}


def simulated(preset, calibration=None, **physics):
    base = SMALL_CAMERA | {"dmd": SMALL_DMD} if preset == "testbed" else {}
    changes = {key: base.get(key, {}) | physics.get(key, {}) for key in base | physics}
    with Bench.open(f"sim:{preset}", **changes) as bench:
        return bench.calibrate() if calibration == "new" else problems(check_devices(bench, calibration))


@pytest.mark.parametrize("preset", ["sim:testbed", "sim:swir", "sim:photodiode"])
def test_the_presets_are_ready(cli, preset):
    out = cli("check", preset).succeeded()
    assert out.endswith("The bench is ready.\n")
    assert all(name in out for name in ("Light", "Trigger cable", "Trigger rate", "Linearity"))


@pytest.mark.parametrize("name", RIGS)
def test_each_starter_file_opens_its_devices_and_passes(cli, tmp_path, emulated, name):
    modulator, detector = (EMULATORS[driver]() for driver in name.rsplit("-", 1))
    rig = emulated(modulator, detector)
    cli("init", name).succeeded()
    tables = tomllib.loads((tmp_path / "bench.toml").read_text())
    # Only where the devices are is changed.
    rig.write(tables["modulator"] | modulator.table, tables["detector"] | detector.table)
    assert cli("check", rig.path).succeeded().endswith("The bench is ready.\n")


@pytest.mark.parametrize("name", RIGS)
def test_starter_files_suggest_every_key_and_only_real_ones(name, monkeypatch):
    tables = tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", starter(name)))
    for role, drivers in (("modulator", devices.MODULATORS), ("detector", devices.DETECTORS)):
        kind = drivers[tables[role]["driver"]]
        assert set(tables[role]) == {"driver", *inspect.signature(kind).parameters}
        # A constructor with the same keys and types, which opens nothing.
        monkeypatch.setattr(kind, "__init__", wraps(kind.__init__)(lambda self, **keys: None))
        assert isinstance(getattr(devices, f"open_{role}")(tables[role]), kind)


def test_both_missing_devices_are_named(cli, emulated):
    rig = emulated(Dlpc900Emulator(), NiDaqEmulator())
    rig.modulator.permitted, rig.detector.holder = False, "NI MAX"
    cli("check", rig.path).refused("TI's GUI", "Another program is using the NI device")


def test_a_missing_vendor_library(cli, emulated):
    rig = emulated(AlpEmulator(), NiDaqEmulator())
    cli("check", rig.write({"library": "absent.dll"})).refused("ALP library is missing")


def test_trigger_cable_unplugged_is_told_apart_from_darkness(emulated):
    found = problems(check(emulated(AlpEmulator(), KeithleyEmulator(), faults={"trigger_cable": False}).path))
    assert list(found) == ["Trigger cable"]


@pytest.mark.parametrize(
    ("detector", "physics", "claimed", "key"),
    [
        (lambda: TruevoltEmulator(dead_time_s=0.003), {}, {}, "dead_time_s"),
        (BaslerEmulator, {"camera": SMALL_CAMERA["camera"] | {"fastest_hz": 90}}, {"fastest_hz": 125}, "fastest_hz"),
    ],
    ids=["truevolt", "pylon"],
)
def test_triggers_too_fast_and_the_advice_cures_it(emulated, detector, physics, claimed, key):
    rig = emulated(AlpEmulator(), detector(), **physics)
    found = problems(check(rig.write(detector=claimed)))
    assert found["Trigger rate"].startswith("too fast")
    advised = float(re.search(rf"{key} = ([\d.]*\d)", found["Trigger rate"])[1])
    assert not problems(check(rig.write(detector={key: advised})))


def test_a_noisy_trigger_cable():
    with Bench.open("sim:photodiode") as bench:
        for trigger in range(50, 5000, 23):
            bench.rig.detector.inject("extra", trigger)
        assert "every rate" in problems(check_devices(bench))["Trigger rate"]


@pytest.mark.parametrize(
    ("preset", "physics", "name", "words"),
    [
        ("testbed", {"light": {"photons_per_mirror_s": 1e7}}, "Light", "saturated"),
        ("testbed", {"light": {"photons_per_mirror_s": 0}}, "Light", "dark"),
        ("testbed", {"camera": {"dark_dn": 0}, "dmd": {"leakage": 0}}, "Black level", "read 0"),
        ("photodiode", {"light": {"photons_per_mirror_s": 2e8}}, "Light", "saturated"),
        ("photodiode", {"light": {"photons_per_mirror_s": 0}}, "Light", "dark"),
        ("photodiode", {"light": {"photons_per_mirror_s": 1e6}}, "Light", "noisy"),
        ("photodiode", {"photodiode": {"compression": 0.45}}, "Linearity", "non-linear"),
    ],
)
def test_one_fault_gives_one_finding(preset, physics, name, words):
    found = simulated(preset, **physics)
    assert list(found) == [name]
    assert words in found[name]


@pytest.mark.parametrize(
    ("preset", "physics"),
    [
        ("testbed", {"light": {"flicker": 0.1, "drift": 0.05, "room": 0.1}}),
        ("photodiode", {"light": {"flicker": 0.1, "drift": 0.05, "room": 0.1}}),
        ("photodiode", {"photodiode": {"bandwidth_hz": 300, "response": "samples"}}),
    ],
)
def test_an_unsteady_lamp_or_a_slow_amplifier_is_no_fault(preset, physics):
    assert not simulated(preset, **physics)


def test_an_inverting_amplifier(emulated):
    rig = emulated(AlpEmulator(), TruevoltEmulator())
    rig.detector.polarity = -1
    assert "inverted = true" in problems(check(rig.path))["Light"]
    assert not problems(check(rig.write(detector={"inverted": True})))


def test_a_device_unplugged_during_the_check(emulated):
    rig = emulated(AlpEmulator(), SerialEmulator())
    findings = check(rig.path)
    next(finding for finding in findings if finding.name == "Light")
    rig.detector.unplug()
    assert "no longer connected" in problems(findings)["Check"]


@pytest.mark.parametrize(
    ("modulator", "detector", "acquisition", "words"),
    [
        ("", "", "", None),
        ("", "integrates = false", "", None),
        ("", "gamma = 0.45", "", "gamma"),
        ("", "stale = 3", "", "3 frames behind"),
        ("lag_s = 0.25", "", "", "Set delay_s in [acquisition]"),
        ("lag_s = 0.02", "", "delay_s = 0.03", None),
    ],
)
def test_a_labs_own_classes(cli, tmp_path, modulator, detector, acquisition, words):
    module = f"mylab_{tmp_path.name}"
    (tmp_path / f"{module}.py").write_text(MYLAB)
    text = f'[modulator]\nclass = "{module}:Projector"\n{modulator}\n[detector]\nclass = "{module}:Camera"\n{detector}'
    (tmp_path / "bench.toml").write_text(f"{text}\n[acquisition]\n{acquisition}")
    outcome = cli("check", "bench.toml")
    if words:
        outcome.refused(words)
    else:
        assert outcome.succeeded().endswith("The bench is ready.\n")


def test_whether_the_rig_has_moved(cli, tmp_path):
    calibration = simulated("testbed", "new")
    assert not simulated("testbed", calibration)
    assert "moved by 1.7" in simulated("testbed", calibration, optics={"shift_px": (1, 2.5)})["Alignment"]
    assert list(simulated("testbed", calibration, optics={"blur_mirrors": 3.0})) == ["Focus"]
    calibration.save(tmp_path / "cal.h5")
    cli("check", "sim:photodiode", "--calibration", "cal.h5").refused("for another bench")


@pytest.mark.parametrize(
    ("modulator", "detector", "traffic"),
    [
        (Dlpc900Emulator, TruevoltEmulator, ["> 40 RUN_CONTROL 02", "> *IDN?", "34465A"]),
        (Dlpc900Emulator, BaslerEmulator, ["set TriggerMode to On"]),
        (AlpEmulator, SerialEmulator, ["AlpSeqAlloc", "> a5 49"]),
    ],
)
def test_the_report_has_versions_settings_findings_and_traffic(
    cli, tmp_path, emulated, caplog, modulator, detector, traffic
):
    rig = emulated(modulator(), detector(), faults={"trigger_cable": False})
    outcome = cli("check", rig.path, "--report", "report.txt")
    outcome.refused("no triggers arrive")
    assert "Saved the report in report.txt" in outcome.out
    report = (tmp_path / "report.txt").read_text(encoding="utf-8")
    expected = [
        f"numpy {np.__version__}",
        "muxcam 0.",
        f'"driver": "{rig.detector.table["driver"]}"',
        "FAIL  Trigger cable",
    ]
    assert [part for part in (*expected, *traffic) if part not in report] == []
    assert not caplog.records


def test_the_report_is_guarded_and_is_written_for_a_broken_bench_file(cli, tmp_path):
    (tmp_path / "bench.toml").write_text("[modulator")
    cli("check", "bench.toml", "--report", "bench.toml", "--force").refused("also an input")
    cli("check", "bench.toml", "--report", "report.txt").refused("not a TOML file")
    assert "not a TOML file" in (tmp_path / "report.txt").read_text(encoding="utf-8")
    cli("check", "sim:swir", "--report", "report.txt").refused("already exists")
