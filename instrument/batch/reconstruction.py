"""Finds the recordings that a batch is given, and reconstructs them."""

from collections.abc import Iterable
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

from natsort import natsorted

from .. import __version__
from ..core import InputError
from ..files.output import RECORDING_SUFFIXES, Destination, Guard
from ..files.pictures import save_pictures
from ..files.recording import Recording, Sampling
from ..processors.reconstruction import Reconstruction
from .jobs import Job, Report, fingerprint
from .workers import Workers

FORMATS = ("npy", "tif", "mp4")


def reconstruct_all(
    sources: Iterable[Path | str],
    folder: Path | str,
    method: str | None = None,
    kind: str = "npy",
    workers: Workers | None = None,
    force: bool = False,
    **options: Any,
) -> Report:
    """One file in `folder` for each recording. `sources` are recordings, wildcards, or folders to search.

    Results that are finished are kept. Any other file is replaced only with `force`, which makes every result again.
    `options` are those of `Reconstruction`.
    """
    if (kind := kind.lower()) not in FORMATS:
        raise InputError(f"There is no format '{kind}'. Choose from {', '.join(FORMATS)}.")
    if options.get("weights") is not None:
        options["weights"] = Path(options["weights"]).resolve()
    options = {name: value for name, value in sorted(options.items()) if value is not None}
    method = Reconstruction(method, **options).method
    folder = Path(folder).resolve()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the results.")
    jobs: dict[str, Job] = {}
    for path, name in (found := find_files(sources)).items():
        output = folder / name.with_suffix(f".{kind}")
        key = fingerprint(path.resolve(), method, list(options), *options.values(), __version__)
        job = Job(str(path), output, partial(_reconstruct, path.resolve(), method, options), key)
        # Compared without case, as Windows would.
        other = jobs.setdefault(str(output).casefold(), job)
        if other.key != key:
            raise InputError(f"{other.name} and {path} would both be saved as {output}. Give the folder above them.")
        if job.foreign and not force:
            raise InputError(
                f"{output} already exists, and is not the result of this recording with these options. Choose another "
                "folder, or give `force=True` to replace it."
            )
    guard = Guard(force=True)
    guard.protect([*found, options.get("weights")])
    for job in jobs.values():
        Destination(job.output, guard).claim()
    if force:
        for job in jobs.values():
            job.mark(finished=False)
    return (workers or Workers(1)).run(list(jobs.values()), "Reconstructing")


def _reconstruct(path: Path, method: str, options: dict[str, Any], output: Path) -> None:
    with Recording(path) as run:
        processor, frames = Reconstruction(method, **options), Sampling(run)
        pictures = processor.video(run, frames.fps) if frames.is_video else processor.process_all(run)
        save_pictures(pictures, len(frames), Destination(output, force=True), frames.fps, frames.about(method))


def find_files(sources: Iterable[Path | str], suffixes: tuple[str, ...] = RECORDING_SUFFIXES) -> dict[Path, Path]:
    """Each file, and its name below the folder that was given. `sources` are files, wildcards, or folders to search."""
    found: dict[Path, Path] = {}
    for source in map(Path, sources):
        # A Windows shell leaves wildcards to the program.
        paths = [source] if source.exists() else natsorted(map(Path, glob(str(source))))  # noqa: PTH207
        if not paths:
            raise InputError(f"There is no file or folder at {source}.")
        for path in paths:
            if not path.is_dir():
                found.setdefault(path, Path(path.name))
                continue
            for file in natsorted(path.rglob("*")):
                name = file.relative_to(path)
                if file.suffix.lower() in suffixes and file.is_file() and not any(p[0] == "." for p in name.parts):
                    found.setdefault(file, name)
    if not found:
        raise InputError(f"No files that end in {', '.join(suffixes)} were found there.")
    return found
