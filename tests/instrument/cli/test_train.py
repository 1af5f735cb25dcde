import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from muxcam.instrument.processors.reconstruction import METHODS
from support import photo, psnr

SMALL = ("--patterns", "gaussian", "--block", "8", "--count", "16")


@pytest.fixture
def pictures(tmp_path):
    (folder := tmp_path / "mes scènes [1]").mkdir()
    for number, name in enumerate(("camera", "aero")):
        Image.fromarray(np.uint8(255 * photo(48, name=name))).save(folder / f"{number}.png")
    return folder


@pytest.mark.parametrize("method", ["unrolled", "reconnet"])
def test_trained_weights_reconstruct(cli, pictures, method):
    trained = cli("train", pictures, "--method", method, *SMALL, "--steps", 2, "-o", "w.safetensors")
    assert "after 2 steps" in trained.succeeded()
    assert "Step 2 (100%). Held-out PSNR" in trained.err
    cli("train", pictures, "--method", method, *SMALL, "--steps", 1, "-o", "w.safetensors").refused("--force")
    cli("sense", pictures, *SMALL, "-o", "run.h5").succeeded()
    assert method in cli("reconstruct", "run.h5", "--weights", "w.safetensors", "-o", "out.npy").succeeded()
    assert psnr(np.load("out.npy")[0], photo(48)) > 18


def test_learned_patterns_can_be_sensed(cli, pictures):
    learn = ("--method", "patterns", "--block", 8, "--count", 6, "--bits", 1, "--steps", 2)
    cli("train", pictures, *learn, "-o", "phi.npy").succeeded()
    assert "6 patterns" in cli("sense", pictures, "--patterns", "phi.npy", "-o", "run.h5").succeeded()
    again = ("--method", "patterns", "--patterns", "phi.npy", "--force")
    cli("train", pictures, *again, "-o", "phi.npy").refused("also an input")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--minutes", "0"], "--minutes must be above 0"),
        (["--learning-rate", "nan"], "--learning-rate takes a number"),
        (["--batch", "100000"], "limit is 256"),
        (["--rate", "0.1"], "Give --patterns too"),
        (["--init", "transpose"], "only for --method reconnet"),
        (["--noise", "1"], "only for --method patterns"),
        (["--method", "patterns"], "must end in .npy"),
        (["--method", "reconnet", "--first-layer-only", "--from", "scratch"], "already trained"),
        (["--patterns", "hadamard", "--block", "256"], "takes larger blocks as it is"),
        (["--from", "absent.safetensors"], "no file absent.safetensors"),
        (["--resume"], "no checkpoint"),
        (["--device", "cuda:99"], "no device 'cuda:99'"),
        (["absent"], "no scene at absent"),
        ([*SMALL, "--steps", "9", "--learning-rate", "1e9"], "diverged"),
    ],
)
def test_mistakes_are_refused(cli, pictures, arguments, words):
    cli("train", pictures, *arguments, "-o", "w.safetensors").refused(words)


def test_blank_pictures_are_refused(cli):
    np.save("blank.npy", np.zeros((20, 20)))
    cli("train", "blank.npy", "-o", "w.safetensors").refused("all blank")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reconstructs_colour_video(cli, method):
    video = np.stack([np.dstack([photo(20), photo(20).T, 1 - photo(20)])] * 2)
    np.save("video.npy", video)
    cli("sense", "video.npy", "--colour", "--block", 8, "--rate", 0.5, "-o", "run.h5").succeeded()
    cli("reconstruct", "run.h5", "--method", method, "-o", "out.npy").succeeded()
    assert psnr(np.load("out.npy"), video) > 20


def test_only_the_networks_load_torch():
    script = (
        "import sys, numpy; from muxcam.instrument import *; from muxcam.instrument.cli.app import *; build_app();"
        "reconstruct(sense(numpy.eye(8), patterns.designed(8, 4)), 'tv'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
