"""Files that were cut short or have a changed bit."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from benches import calibration_of
from damage_support import Original, write_examples

from muxcam.calibration import Calibration, CalibrationError
from muxcam.instrument import Flag, InputError, Recording, patterns, record, repair, sense_video
from muxcam.instrument.files.recording import Setup
from support import ROOT, photo


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    return [Original(path) for path in write_examples(tmp_path_factory.mktemp("examples"))]


@pytest.fixture
def run(tmp_path):
    scenes = [photo(64) * (1 + n) / 20 for n in range(20)]
    record(sense_video(scenes, patterns.hadamard(16, 60), noise=0.01), tmp_path / "run.h5")
    return tmp_path / "run.h5"


def flip(path, values):
    content = bytearray(path.read_bytes())
    content[content.index(np.ascontiguousarray(values).tobytes()) + 1] ^= 4
    path.write_bytes(content)


@pytest.mark.parametrize("seed", range(45))
def test_seeded_damage_changes_no_picture_and_repair_saves_all_that_is_left(originals, seed, tmp_path):
    assert originals[seed // 5 % 3].faults(seed, tmp_path) == []


def test_one_bad_bit_costs_one_frame(cli, run):
    with Recording(run) as whole:
        readings = np.array([frame.readings for frame in whole])
    flip(run, readings[7])
    with Recording(run) as damaged:
        assert damaged.flagged == {7: Flag.DAMAGED}
    assert "7 (damaged)" in cli("export", run, "-o", "y.npy").err
    exported = np.load("y.npy").reshape(readings.shape)
    assert np.isnan(exported[7]).all()
    assert np.array_equal(np.delete(exported, 7, 0), np.delete(readings, 7, 0))
    assert "19 frames" in cli("repair", run, "-o", "whole.h5").succeeded()
    with Recording("whole.h5") as repaired:
        assert [frame.index for frame in repaired if frame.good] == [*range(7), *range(8, 20)]
    cli("repair", run, "-o", run, "--force").refused("also an input")


@pytest.mark.parametrize("part", ["matrix", "positions"])
def test_a_bad_bit_in_what_shapes_every_picture_is_refused(run, part):
    with h5py.File(run) as file:
        values = file[f"segments/0/sensing/{part}"][()]
    flip(run, values)
    with pytest.raises(InputError, match="damaged"):
        Recording(run)


@pytest.mark.parametrize("content", [b"", b"1,2", b"\x89HDF\r\n\x1a\n" + bytes(92)])
def test_a_file_with_nothing_left_is_refused(cli, content):
    Path("run.h5").write_bytes(content)
    cli("info", "run.h5").refused("damaged")
    cli("repair", "run.h5", "-o", "whole.h5").refused("run.h5")
    assert not Path("whole.h5").exists()


@pytest.mark.parametrize(("lost", "saved"), [(1, 3), (4096, 3), (30_000, 2)])
def test_a_released_recording_is_repaired_with_its_calibration_and_raw_frames(lost, saved, tmp_path):
    fixture = ROOT / "tests" / "fixtures" / "recording-format-1.h5"
    (tmp_path / "cut.h5").write_bytes(fixture.read_bytes()[:-lost])
    assert repair(tmp_path / "cut.h5", tmp_path / "whole.h5").saved == saved
    with Recording(fixture) as before, Recording(tmp_path / "whole.h5") as after:
        assert all(np.array_equal(a.readings, b.readings) for a, b in zip(before, after, strict=False))
        assert np.array_equal(before.segments[0].raw(1).frames, after.segments[0].raw(1).frames)
        assert after.segments[0].calibration is not None


def test_a_bad_bit_in_a_calibration_is_noticed_and_costs_a_recording_no_frame(run, tmp_path):
    calibration = calibration_of("photodiode")
    calibration.save(tmp_path / "cal.h5")
    with Recording(run) as frames:
        record(frames, tmp_path / "both.h5", Setup(calibration=calibration))
    shutil.copy(tmp_path / "cal.h5", tmp_path / "good.h5")
    for name in ("cal.h5", "both.h5"):
        flip(tmp_path / name, calibration.grey_response)
    Calibration.load(tmp_path / "good.h5")
    with pytest.raises(CalibrationError, match="damaged"):
        Calibration.load(tmp_path / "cal.h5")
    report = repair(tmp_path / "both.h5", tmp_path / "whole.h5")
    assert report.saved == 20
    assert "calibration" in report.notes[0]
