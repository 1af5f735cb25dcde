"""The manual's triggered example, on a library that the simulator stands behind, and with each usual mistake."""

import logging
import re
from pathlib import Path

import pytest

from support import ROOT

EXAMPLE = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs/rigs/own-devices.md").read_text(encoding="utf-8"))[-1]
MAKER = """
from benches import small_bench
from muxcam.drivers import Playlist, Timing

rig = small_bench().rig
rig.detector.batch = 1

class Dmd:
    shape, hold, halt = rig.modulator.limits.shape, rig.modulator.show, rig.modulator.stop
    def new_sequence(self, bits, on_s, period_s):
        self.images, self.bits, self.timing = [], bits, Timing(on_s, period_s)
    def append(self, image):
        self.images.append(image)
    def play(self, loop):
        rig.modulator.load(Playlist.of(self.images, self.bits), self.timing)
        rig.modulator.start(loop)

class Camera:
    shape, single_frame, abort = rig.detector.limits.shape, rig.detector.snap, rig.detector.stop
    def __init__(self, serial_number):
        pass
    def wait_for_triggers(self, exposure_s, delay_s):
        rig.detector.arm(Timing(exposure_s, exposure_s + delay_s, delay_s), None)
    def next_frame(self, timeout_s):
        return next(iter(rig.detector.read(timeout_s).values), None)
"""
BENCH = '[modulator]\nclass = "mylab:Projector"\n[detector]\nclass = "mylab:Camera"\nserial_number = "A123"\n'


@pytest.fixture
def lab(cli):
    def write(old="", new="", keys=""):
        assert old in EXAMPLE
        for name, text in (("maker.py", MAKER), ("mylab.py", EXAMPLE.replace(old, new)), ("bench.toml", BENCH + keys)):
            Path(name).write_text(text, encoding="utf-8")
        return "bench.toml"

    return write


def test_the_example_keeps_the_contract(cli, lab):
    out = cli("check", lab(), "--contract").succeeded()
    assert out.count("ok    Contract") == 12
    assert "in step at 100 per second" in out
    assert out.endswith("The bench is ready.\n")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Readings(frame[None])", "Readings(frame)", "Camera.read returned uint16 values of shape (128, 144)"),
        ("Readings(frame[None])", "Readings(frame.T[None])", "of shape (readings, 128, 144)"),
        ("Readings(frame[None])", "frame[None]", "must return Readings"),
        ("Readings(frame[None])", "Readings(frame[None], [0.0, 1.0])", "times_s of shape (2,)"),
        ("return self.camera.single_frame", "self.camera.single_frame", "Camera.snap returned object"),
        ("self.limits = DetectorLimits", "self.limit = DetectorLimits", "must set self.limits"),
        ("self.left -= 1", "pass", "Armed for 5 readings, it gave more"),
        ("if progress:", "if False:", "must call its progress function"),
        ('raise DeviceError("The camera is not armed.")', "pass", "After stop, read must raise DeviceError"),
    ],
)
def test_each_mistake_is_named(cli, lab, old, new, words):
    cli("check", lab(old, new), "--contract").refused(words)


def test_the_report_of_a_crash_has_no_secret(cli, lab):
    crash = 'raise RuntimeError(f\'No login at {self.keys} in {__import__("pathlib").Path.home() / "lab"}\')'
    source = lab("self.left -= 1", crash, "password = \"hunter2\"\nserver = 'a:pä\\ss@lab'\npin = 918273\n")
    text = Path("mylab.py").read_text().replace("serial_number):", "serial_number, **keys):\n        self.keys = keys")
    Path("mylab.py").write_text(text)
    with pytest.raises(RuntimeError, match="hunter2"):
        cli("check", source, "--report", "report.txt")
    report = Path("report.txt").read_text(encoding="utf-8")
    assert all(part in report for part in ("A123", "ok    Light", "RuntimeError: No login", "mylab.py", "snap of"))
    assert not any(secret in report for secret in ("hunter2", "ss@lab", "918273", str(Path.home() / "lab")))
    assert logging.getLogger("muxcam").level == logging.NOTSET
