"""What holds for every command: outputs are guarded, and options are read as people type them."""

import inspect
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
from benches import write_bench

from muxcam.calibration import Calibration
from muxcam.instrument import Recording, patterns, record, sense_video
from muxcam.instrument.cli.app import build_app
from muxcam.instrument.cli.command import Command
from muxcam.instrument.files.scenes import open_scene
from support import photo, require


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


@pytest.fixture
def run(tmp_path):
    record(sense_video([photo(64)] * 3, patterns.hadamard(16, 60)), tmp_path / "run.h5")
    return "run.h5"


def test_every_command_is_under_the_guard_and_every_output_is_a_destination():
    for command in commands(typer.main.get_command(build_app())):
        assert isinstance(command, Command)
        kinds = {name: str(each.annotation) for name, each in inspect.signature(command.callback).parameters.items()}
        outputs = {name for name, kind in kinds.items() if "Destination" in kind}
        assert {option.name for option in command.params if "--output" in option.opts} <= outputs
        assert bool(outputs) == ("force" in kinds), command.name


@pytest.mark.parametrize(
    "command",
    [
        "reconstruct run.h5 --method linear -o mine.npy",
        "reconstruct run.h5 --method linear -o mine.tif",
        "reconstruct run.h5 --method linear -o mine.mp4",
        "export run.h5 -o mine.mat",
        "integral run.h5 -o mine.npy",
        "track run.h5 --box 10,10,30,30 -o mine.csv",
        "patterns hadamard --block 8 -o mine.csv",
        "sense builtin:camera -o mine.h5",
        "repair run.h5 -o mine.h5",
        "init sim:testbed -o mine.toml",
    ],
)
def test_nothing_is_replaced_without_force(cli, run, command):
    (mine := Path(command.split()[-1])).write_text("mine")
    cli(*command.split()).refused(str(mine), "--force")
    assert mine.read_bytes() == b"mine"
    cli(*command.split(), "--force").succeeded()
    assert mine.read_bytes() != b"mine"
    assert {path.name for path in Path().iterdir()} == {run, mine.name}


def test_a_numbered_picture_that_was_never_named_is_kept_and_none_is_written(cli, run):
    Path("img_1.png").write_text("mine")
    cli("reconstruct", run, "--method", "linear", "-o", "img.png").refused("img_1.png")
    assert [path.name for path in Path().glob("*.png")] == ["img_1.png"]


def test_an_input_is_never_replaced_whatever_it_is_called(cli):
    np.save("scene.npy", photo(32))
    np.save("phi.npy", patterns.gaussian(8, 16).matrix.values)
    Path("link.npy").hardlink_to("phi.npy")
    for name in ("phi.npy", "./sub/../phi.npy", "link.npy"):
        Path("sub").mkdir(exist_ok=True)
        cli("patterns", "phi.npy", "-o", name, "--force").refused("also an input")


def test_a_calibration_is_kept_when_another_program_holds_its_file_open(cli, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if Path(target).name == "cal.h5":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    write_bench(Path("bench.toml"), "photodiode")
    Path("cal.h5").write_text("open elsewhere")
    monkeypatch.setattr(Path, "replace", as_on_windows)
    cli("calibrate", "bench.toml", "-o", "cal.h5", "--force").refused("hold it open", "saved as cal-2.h5")
    assert Path("cal.h5").read_text() == "open elsewhere"
    Calibration.load("cal-2.h5")


@pytest.mark.parametrize("suffix", ["mp4", "npy", "tif", "png"])
def test_a_full_disk_is_reported_and_the_earlier_result_stays(suffix, tmp_path):
    require(sys.platform != "win32", "needs a limit on the size of files")
    noise = np.random.default_rng(0).random((40, 128, 128))
    record(sense_video(noise, patterns.hadamard(16, 200)), tmp_path / "run.h5")
    (tmp_path / f"out.{suffix}").write_text("earlier")
    script = """if True:
        import resource, signal, sys, numpy as np
        from muxcam.instrument.cli import main
        from muxcam.instrument.files import pictures
        if sys.argv[1] == "out.mp4":
            # So that the video is the first thing not to fit.
            pictures.for_viewing = lambda stream, _: (pictures.to_bytes(picture, (0, 1)) for picture in stream)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
        main(["reconstruct", "run.h5", "--method", "linear", "--force", "-o", sys.argv[1]])
    """
    command = [sys.executable, "-B", "-c", script, f"out.{suffix}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "Error:" in done.stderr
    assert "Errno" not in done.stderr
    assert (tmp_path / f"out.{suffix}").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("output", ["out.png", "out.mp4"])
def test_a_lamp_that_comes_on_late_does_not_wash_pictures_out(cli, output):
    record(sense_video([photo(64) * 0.02] * 12 + [photo(64)] * 2, patterns.hadamard(16, 128)), "run.h5")
    cli("reconstruct", "run.h5", "--method", "linear", "-o", output).succeeded()
    dim, bright = (
        (cv2.imread(f"out_{n:02}.png", 0) / 255 if output == "out.png" else list(open_scene(output))[n])
        for n in (0, 13)
    )
    assert np.mean(bright > 0.99) < 0.02
    assert dim.mean() / bright.mean() == pytest.approx(0.02, abs=0.015)


@pytest.mark.parametrize(
    "command",
    ["track run.h5 --box 1,1,20,20 --tracker fct --tracker kcf -o b.csv", "reconstruct run.h5 -o a.npy --output b.npy"],
)
def test_an_option_that_is_given_twice_is_refused(cli, run, command):
    cli(*command.split()).refused("2 times")


@pytest.mark.parametrize("rate", ["10%", "10 %", "0,1", "10,0%", ".1", "1e-1"])
def test_a_rate_as_people_type_it(cli, rate):
    np.save("scene.npy", photo(33))
    cli("sense", "scene.npy", "--rate", rate, "--patterns", "Hadamard", "--block", "32", "-o", "run.h5").succeeded()
    with Recording("run.h5") as run:
        assert run[0].sensing.exposures == 102


def test_names_may_have_any_case(cli, run):
    assert "tv method" in cli("reconstruct", run, "--method", "TV", "--strength", "1,5", "-o", "out.npy").succeeded()
    cli("patterns", "hadamard", "--block", "4", "--encoding", "Offset", "-o", "masks.npy").succeeded()
