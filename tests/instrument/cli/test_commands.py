"""The bench and file commands, as a user types them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from benches import calibration_of, write_bench
from PIL import Image
from scipy.io import loadmat
from scipy.linalg import hadamard

from muxcam.instrument import Bench, Recording, assessed, patterns
from muxcam.instrument.files.scenes import open_scene
from support import photo, psnr

SCENE = np.rint(255 * photo(50, 70)).astype(np.uint8)


@pytest.fixture
def scene(tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "my scène.png")
    return "my scène.png"


def linear(cli, recording):
    cli("reconstruct", recording, "--method", "linear", "-o", "out.npy", "--force").succeeded()
    return np.load("out.npy")


def test_the_demo_never_replaces_a_users_recording(cli, scene):
    cli("sense", scene, "-o", "d/run.h5").succeeded()
    cli("demo", "-o", "d").refused("--force")


def test_help_loads_no_heavy_library():
    code = "import sys; from muxcam.instrument.cli.app import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "PySide6", "pyqtgraph", "numba", "sklearn", "matplotlib", "pypylon"} & set(loaded)


@pytest.mark.parametrize("preset", ["sim:testbed", "sim:swir", "sim:photodiode"])
def test_a_written_bench_file_is_its_preset(cli, preset):
    cli("init", preset, "-o", "bench.toml").succeeded()
    assert Bench.open("bench.toml").rig.settings == Bench.open(preset).rig.settings
    cli("init", preset, "-o", "bench.toml").refused("--force")


def test_calibrate_acquire_and_reconstruct(cli, scene):
    write_bench(Path("bench.toml"))
    assert "Verdict: good" in cli("calibrate", "bench.toml", "-o", "cal.h5").succeeded()
    assert Path("cal-report.png").exists()
    options = ["--patterns", "designed", "--rate", "0.04", "--frames", "2", "--scene", scene, "-o", "run.h5"]
    assert "86 exposures" in cli("acquire", "bench.toml", "--calibration", "cal.h5", *options).succeeded()
    summary = json.loads(cli("info", "run.h5", "--json").succeeded())
    assert summary["frames"] == 2
    top, left = np.subtract((75, 85), summary["segments"][0]["origin"])
    assert psnr(linear(cli, "run.h5")[1, top : top + 50, left : left + 70], SCENE / 255) > 19

    before = Path("cal.h5").read_bytes(), Path("run.h5").read_bytes()
    cli("calibrate", "bench.toml", "-o", "cal.h5").refused("--force")
    cli("acquire", "bench.toml", "--calibration", "cal.h5", *options).refused("--force")
    write_bench(Path("dark.toml"), light={"photons_per_mirror_s": 0})
    cli("calibrate", "dark.toml", "-o", "cal.h5", "--force").refused("dark", "lamp")
    cli("acquire", "dark.toml", "--calibration", "cal.h5", *options, "--force").refused("lamp")
    assert before == (Path("cal.h5").read_bytes(), Path("run.h5").read_bytes())


def test_a_recording_keeps_its_references_and_what_was_found(cli):
    calibration_of("photodiode").save("cal.h5")
    write_bench(Path("bench.toml"), "photodiode", faults={"room_steps": [[40, 0.005]]})
    cli("acquire", "bench.toml", "--calibration", "cal.h5", "--encoding", "offset", "-o", "run.h5").succeeded()
    with Recording("run.h5") as run:
        assert run[0].references.lit.sum() > 4
        assert run[0].findings.stray_light > 0
        assert assessed(run[0]).findings == pytest.approx(run[0].findings, rel=0.01)
    assert "stray light" in cli("info", "run.h5").succeeded()


@pytest.mark.parametrize("stop", ["unplugged", "Ctrl-C"])
def test_a_run_that_stops_early_keeps_its_frames(cli, stop, monkeypatch):
    calibration_of("photodiode").save("cal.h5")
    write_bench(Path("bench.toml"), "photodiode", faults={"disconnections": [120]})
    if stop == "Ctrl-C":
        monkeypatch.setattr("muxcam.simulator.detector.DeviceDisconnectedError", KeyboardInterrupt)
    outcome = cli("acquire", "bench.toml", "--calibration", "cal.h5", "--count", "10", "--frames", "9", "-o", "run.h5")
    assert outcome.status
    assert "4 frames" in outcome.err
    with Recording("run.h5") as run:
        assert len(run) == 4


def test_a_labs_own_classes_run_but_a_recording_never_imports_them(cli):
    Path("mylab.py").write_text(
        """if True:
        import numpy as np
        state, random = {"scene": 1.0, "closed": 0}, np.random.default_rng(0)
        class Projector:
            def __init__(self, side): self.shape = (side, side)
            def show(self, mirrors): state["mirrors"] = mirrors / 255
            def close(self): state["closed"] += 1
        class Meter:
            shape, full_scale = (1, 1), 2.0
            def snap(self, exposure_s): return random.normal(0.1 + np.mean(state["mirrors"] * state["scene"]), 1e-5)
        """
    )
    Path("lab.toml").write_text('[modulator]\nclass = "mylab:Projector"\nside = 16\n[detector]\nclass = "mylab:Meter"')
    with Bench.open("lab.toml") as bench:
        state = sys.modules.pop("mylab").state
        calibration = bench.calibrate(ask=lambda step: state.update(scene=float(step == "white")))
        state["scene"] = photo(16)
        bench.prepare(patterns.hadamard(16, 256), calibration).record("run.h5")
    assert state["closed"] == 1
    assert psnr(linear(cli, "run.h5")[0], photo(16)) > 40
    assert "mylab" not in sys.modules


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[simulator.optics]\nrotaton_deg = 3", ["rotaton_deg", "rotation_deg"]),
        ("[simulater]", ["simulater", "simulator"]),
        ("[simulator]\nseed = 'one'", ["seed", "integer"]),
        ("[simulator.light]\nflicker = 0,05", ["decimal point"]),
        ("[modulator]\ndriver = 'dlpc90'\n[detector]\ndriver = 'serial'", ["dlpc900"]),
        ("[modulator]\nclass = 'nolab:Thing'\n[detector]\nclass = 'nolab:Thing'", ["nolab"]),
    ],
)
def test_a_mistyped_bench_file_gets_one_message(cli, content, words):
    Path("bench.toml").write_text(content)
    cli("calibrate", "bench.toml", "-o", "cal.h5").refused(*words)
    assert not Path("cal.h5").exists()


@pytest.mark.parametrize(
    "command",
    [
        "calibrate gone.toml -o out.h5",
        "acquire sim:testbed --calibration gone.h5 -o out.h5",
        "sense gone.png -o out.h5",
        "sense builtin:camera --patterns gone.npy -o out.h5",
        "import gone.csv --matrix gone.npy -o out.h5",
        "info gone.h5",
        "reconstruct gone.h5 -o out.npy",
    ],
)
def test_a_missing_file_is_named(cli, command):
    cli(*command.split()).refused("gone.")
    assert not list(Path().iterdir())


def test_sense_export_and_import_agree_on_y_equals_phi_x(cli, scene):
    cli("patterns", "gaussian", "--block", "33", "--rate", "0.1", "-o", "phi.npy").succeeded()
    cli("sense", scene, "--patterns", "gaussian", "--rate", "0.1", "-o", "run.h5").succeeded()
    cli("export", "run.h5", "-o", "run.mat").succeeded()
    phi, exported = np.load("phi.npy"), loadmat("run.mat")
    blocks = np.pad(SCENE / 255, ((0, 16), (0, 29))).reshape(2, 33, 3, 33).swapaxes(1, 2)
    np.testing.assert_allclose(exported["readings"].reshape(2, 3, 109), blocks.reshape(2, 3, -1) @ phi.T, atol=1e-4)
    assert np.array_equal(exported["matrix"], phi)
    picture = linear(cli, "run.h5")
    assert (picture.shape, picture.dtype) == ((1, 50, 70), np.float32)

    np.save("y.npy", exported["readings"].reshape(2, 3, 109))
    np.save("matlab.npy", phi.reshape(-1, 33, 33).swapaxes(1, 2).reshape(109, -1))
    cli("import", "y.npy", "--matrix", "matlab.npy", "--order", "F", "--noise", "0", "-o", "in.h5").succeeded()
    np.testing.assert_allclose(linear(cli, "in.h5")[:, :50, :70], picture, atol=1e-3)

    np.save("short.npy", phi[:100])
    assert "9 spare readings" in cli("import", "y.npy", "--matrix", "short.npy", "-o", "in.h5", "--force").succeeded()
    with Recording("in.h5") as run:
        assert len(run) == 1


def test_single_pixel_data_needs_no_matrix_file(cli):
    signs, scene = hadamard(64)[:63], photo(8).ravel()
    np.savetxt("pairs.txt", np.c_[(1 + signs) / 2 @ scene, (1 - signs) / 2 @ scene].ravel())
    options = ["import", "pairs.txt", "--matrix", "hadamard", "--block", "8", "--readings", "pairs", "--noise", "0"]
    assert "natural order" in cli(*options, "-o", "run.h5").succeeded()
    assert psnr(linear(cli, "run.h5").ravel(), scene) > 30


def test_patterns_as_pictures_for_a_dmd(cli):
    options = ["--block", "4", "--count", "3", "--bits", "1", "--mirrors-per-pixel", "2", "--dmd", "20x30"]
    cli("patterns", "hadamard", *options, "--images", "shown").succeeded()
    pictures = [np.asarray(Image.open(path)) for path in sorted(Path("shown").iterdir())]
    assert [picture.shape for picture in pictures] == [(20, 30)] * 6
    assert np.array_equal(pictures[2] ^ pictures[3], np.pad(np.ones((16, 24), bool), ((0, 4), (0, 6))))
    cli("patterns", "hadamard", *options, "--images", "shown").refused("not empty")


@pytest.mark.parametrize("output", ["out.png", "out.tif", "out.mp4"])
def test_pictures_in_every_format(cli, output):
    np.save("video.npy", [photo(66), photo(66, name="ascent")])
    cli("sense", "video.npy", "--rate", "0.5", "-o", "run.h5").succeeded()
    cli("reconstruct", "run.h5", "--method", "linear", "-o", f"pictures/{output}").succeeded()
    saved = open_scene("pictures" if output == "out.png" else f"pictures/{output}")
    for picture, original in zip(saved, np.load("video.npy"), strict=True):
        assert np.corrcoef(picture.ravel(), original.ravel())[0, 1] > 0.9
