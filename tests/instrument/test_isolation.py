"""Nothing leaks from one object to another, into the process, or into a file that people share."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from live_support import live_bench, prepared

from muxcam.instrument import Bench, Recording, import_readings, patterns, sense
from muxcam.instrument.streaming import Stream
from support import photo

LAB = """
import numpy as np
from helper import SIDE
shown, random = [0], np.random.default_rng(0)
class Projector:
    def __init__(self, **options): self.shape, self.options = (SIDE, SIDE), options
    def show(self, mirrors): shown[0] = mirrors / 255
class Meter:
    shape, full_scale = (1, 1), 2.0
    def snap(self, exposure_s): return random.normal(0.1 + np.mean(shown[0]), 1e-5)
"""


def write_lab(folder, side, options=""):
    folder.mkdir()
    (folder / "mylab.py").write_text(LAB)
    (folder / "helper.py").write_text(f"SIDE = {side}")
    (folder / "lab.toml").write_text(
        f'[modulator]\nclass = "mylab:Projector"\n{options}\n[detector]\nclass = "mylab:Meter"'
    )
    return folder / "lab.toml"


@pytest.fixture(autouse=True)
def forget_lab_modules():
    yield
    for name in ("mylab", "helper"):
        sys.modules.pop(name, None)


def test_each_bench_gets_the_modules_beside_its_own_file(tmp_path):
    left, right, path = write_lab(tmp_path / "left", 16), write_lab(tmp_path / "right", 40), list(sys.path)
    with Bench.open(left) as first, Bench.open(right) as second, Bench.open(left) as third:
        assert [bench.modulator.limits.shape[0] for bench in (first, second, third)] == [16, 40, 16]
    assert sys.path == path


def test_a_devices_secrets_stay_out_of_its_recordings(tmp_path):
    secrets = ['password = "hunter2"', 'url = "http://me:hunter2@box"', "pin = 987654321", 'word = {of = ["hunter2"]}']
    with Bench.open(write_lab(tmp_path / "lab", 16, "\n".join([*secrets, "gain = 7.5", 'port = "COM3"']))) as bench:
        calibration = bench.calibrate(ask=lambda _: None)
        calibration.save(tmp_path / "cal.h5")
        bench.prepare(patterns.hadamard(16, 8), calibration).record(tmp_path / "run.h5")
    for name in ("run.h5", "cal.h5"):
        assert not any(secret in (tmp_path / name).read_bytes() for secret in (b"hunter2", b"987654321"))
    with Recording(tmp_path / "run.h5") as run:
        assert all(kept in str(run.segments[0].settings) for kept in ("7.5", "COM3"))


def test_a_callers_array_can_be_reused():
    phi, readings = patterns.gaussian(8, 16).matrix.values.copy(), np.ones(16)
    mine = patterns.from_matrix(phi)
    frame, imported = sense(photo(8), mine), import_readings(readings, mine, noise=0)
    phi[:], readings[:] = 0, 0
    np.testing.assert_allclose(frame.sensing.forward(photo(8)), frame.readings, atol=1e-5)
    assert imported[0].readings.all()


@pytest.mark.parametrize("family", patterns.FAMILIES)
def test_shared_patterns_cannot_be_changed_in_place(family):
    sensing = sense(photo(16), patterns.named(family, 32, 8)).sensing
    for array in (sensing.matrix.values, sensing.positions):
        with pytest.raises(ValueError, match="read-only"):
            array *= 2


def test_importing_muxcam_leaves_other_libraries_logs_alone():
    code = """if True:
        import logging, cv2
        levels = lambda: (cv2.utils.logging.getLogLevel(), logging.getLogger("tifffile").level)
        before = levels()
        import muxcam.instrument.cli, muxcam.instrument.files.scenes
        assert levels() == before
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_streams_that_overlap_put_the_switch_interval_back():
    usual = sys.getswitchinterval()
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def run(entered, awaited):
        with live_bench(realtime=False) as bench, Stream() as stream:
            stream.acquire(prepared(bench), 1, each=lambda _: (entered.set(), awaited.wait(60)))

    first = threading.Thread(target=lambda: (run(first_in, second_in), first_out.set()))
    first.start()
    assert first_in.wait(60)
    run(second_in, first_out)
    first.join()
    assert sys.getswitchinterval() == usual
