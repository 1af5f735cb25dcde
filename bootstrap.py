"""Sets up .venv with the tested versions, on any system, and then runs the tests or a muxcam command.

python bootstrap.py demo
python bootstrap.py test
python bootstrap.py install
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def path_is_too_long() -> bool:
    """Windows stops at 260 characters unless told otherwise, and a path within torch has 167."""
    if sys.platform != "win32" or len(str(VENV / "Lib" / "site-packages")) + 1 + 167 < 260:
        return False
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SYSTEM\CurrentControlSet\Control\FileSystem") as key:
            return not winreg.QueryValueEx(key, "LongPathsEnabled")[0]
    except OSError:
        return True


def avoid_cuda(pip_install: list[str]) -> None:
    """On Linux, PyPI's torch brings several GB of CUDA. A machine with no NVIDIA GPU gets PyTorch's CPU build."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    (torch,) = re.findall(r"^torch==\S+", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    wanted = [*pip_install, "--no-deps", f"{torch}+cpu"]
    # A lab's own mirror may have it.
    if subprocess.call(wanted, stderr=subprocess.DEVNULL) and subprocess.call([*wanted, "--index-url", CPU_WHEELS]):
        print("PyTorch's CPU build could not be fetched, so the usual one is used. It may be several GB.", flush=True)


def install(extras: str) -> None:
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    done = VENV / f"installed{extras}-{wanted.hexdigest()[:12]}"
    if done.exists():
        return
    if path_is_too_long():
        sys.exit(f"{ROOT} is too long a path for Windows to install torch in. Move it, for example to C:\\muxcam.")
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing muxcam in {VENV}. The first time takes a few minutes.", flush=True)
    pip_install = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
    avoid_cuda(pip_install)
    if subprocess.call([*pip_install, "-c", "constraints.txt", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed: see pip's message above.")
    done.touch()


def main(command: str = "--help", *arguments: str) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("muxcam needs Python 3.11 or later.")
    install("[test]" if command in ("test", "install") else "")
    if command == "install":
        return 0
    if command == "test":
        return subprocess.call([str(PYTHON), "-m", "pytest", "-n", "auto", "--maxprocesses=4", *arguments], cwd=ROOT)
    return subprocess.call([str(PYTHON), "-m", "muxcam.instrument.cli", command, *arguments])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
