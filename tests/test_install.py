"""Installs as users do, outside the checkout."""

import os
import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support import ROOT, require

FOLDERS = ("drivers", "simulator", "calibration", "instrument")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_built_from_a_git_url_is_whole_and_runs_the_demo(tmp_path):
    require(shutil.which("git"), "needs git")
    clone, site = tmp_path / "clone", tmp_path / "site"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, clone / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, clone)
    for step in ("init", "add .", "-c user.name=test -c user.email= -c commit.gpgsign=false commit -m test"):
        run("git", *step.split(), cwd=clone)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--no-build-isolation")
    run(*pip, "wheel", *offline, "--no-cache-dir", f"git+{clone.as_uri()}", cwd=tmp_path)
    run(*pip, "install", *offline, "--no-compile", "--target", site, *tmp_path.glob("*.whl"))

    for file in (file for folder in FOLDERS for file in (clone / folder).rglob("*") if file.is_file()):
        assert (site / "muxcam" / file.relative_to(clone)).exists()
    code = "import muxcam.instrument.cli as cli; print(cli.__file__); cli.main(['demo'])"
    said = run(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert said.startswith(str(site))
    assert float(said.split("circle: ")[1].split()[0]) > 28
    assert (tmp_path / "muxcam-demo" / "demo.png").exists()
    contract = ("-m", "muxcam.instrument.cli", "check", "sim:swir", "--contract")
    assert "ok    Contract" in run(sys.executable, *contract, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})


@pytest.mark.parametrize(
    ("platform", "gpu", "statuses", "expected"),
    [
        ("linux", None, [0, 0], ["+cpu", "."]),
        ("linux", None, [1, 0, 0], ["+cpu", "/cpu", "."]),
        ("linux", None, [1, 1, 0], ["+cpu", "/cpu", "."]),
        ("linux", "nvidia-smi", [0], ["."]),
        ("darwin", None, [0], ["."]),
    ],
)
def test_bootstrap_asks_for_torch_without_cuda_where_it_is_of_no_use(tmp_path, platform, gpu, statuses, expected):
    script, asked = runpy.run_path(str(ROOT / "bootstrap.py"))["install"], []
    script.__globals__.update(
        VENV=tmp_path,
        PYTHON=tmp_path,
        sys=SimpleNamespace(platform=platform),
        shutil=SimpleNamespace(which=lambda _: gpu),
        subprocess=SimpleNamespace(
            DEVNULL=None, call=lambda words, **_: asked.append(words) or statuses[len(asked) - 1]
        ),
    )
    script("")
    assert [words[-1][-4:] for words in asked] == expected
