"""Other packages add methods, trackers, families and drivers, and errors speak the caller's language."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

from muxcam.drivers.devices import DETECTORS, open_detector
from muxcam.instrument import InputError, Reconstruction, patterns, record, sense
from muxcam.instrument.processors.reconstruction import METHODS
from muxcam.instrument.processors.tracking import TRACKERS, Tracking
from support import ROOT, photo

PLUGIN = """
import numpy as np
from muxcam.instrument import patterns
from muxcam.instrument.processors.tracking.correlation import Correlation

def scaled(gain: float = 1.0):
    return lambda posteriors: [gain * posterior.canvas for posterior in posteriors]

def raster(block=4, count=None, rate=None):
    return patterns.from_matrix(np.eye(block * block)[:count])

class Follower(Correlation):
    def __init__(self, integral, box, scale, patience: int = 1):
        super().__init__(integral, box, scale)

class Meter:
    shape, full_scale = (1, 1), 2.0
    def __init__(self, volts: float): self.volts = volts
    def snap(self, exposure_s): return self.volts
"""
POINTS = {"methods": "scaled", "families": "raster", "trackers": "Follower", "detectors": "Meter"}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "labplugin.py").write_text(PLUGIN)
    (info := tmp_path / "labplugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: labplugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "".join(f"[muxcam.{g}]\n{name} = labplugin:{name}\n" for g, name in POINTS.items())
    )
    monkeypatch.syspath_prepend(tmp_path)
    for registry in (METHODS, patterns.FAMILIES, TRACKERS, DETECTORS):
        monkeypatch.setattr(registry, "_entries", dict(registry._entries))


def test_an_installed_package_adds_one_of_each(installed, cli):
    frame = sense(photo(32), patterns.named("raster", 4))
    record([frame], "run.h5")
    cli("reconstruct", "run.h5", "--method", "scaled", "--option", "gain=2", "-o", "out.npy").succeeded()
    np.testing.assert_allclose(np.load("out.npy")[0], 2 * photo(32), atol=1e-3)
    cli("reconstruct", "run.h5", "--method", "scaled", "--option", "gian=2", "-o", "no.npy").refused("'gain'")
    assert Tracking((8, 8, 12, 12), "follower", patience=3).process(frame).status == "tracked"
    assert open_detector({"driver": "meter", "volts": "1.5"}).snap(0.1) == 1.5


def test_an_option_is_named_as_the_caller_would_write_it(cli):
    with pytest.raises(InputError, match="`strength` is only for tv and wavelet"):
        Reconstruction("linear", strength=2)
    record([frame := sense(photo(8), patterns.hadamard(8, 8))], "run.h5")
    with pytest.raises(InputError, match="`force=True`"):
        record([frame], "run.h5")
    cli("reconstruct", "run.h5", "--strength", "2", "-o", "out.npy").refused("--strength is only for")


def test_no_library_message_names_a_flag():
    for folder in ("drivers", "calibration", "instrument"):
        for path in (ROOT / folder).rglob("*.py"):
            if not {"cli", "view"} & set(Path(path).parts):
                texts = [
                    node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Constant)
                ]
                flagged = [node.value for node in texts if re.search(r"(^|[ (])--[a-z]", str(node.value))]
                assert all("muxcam " in text for text in flagged), path
