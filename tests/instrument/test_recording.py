import errno
import io
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest

from muxcam.instrument import Flag, InputError, Recorder, Recording, patterns, record, sense, sense_video
from muxcam.instrument.recording import Setup, journal
from support import photo

CHOSEN = patterns.gaussian(8, 20)


def numbered_frames(count):
    """Every reading of frame n is n."""
    first = sense(photo(40), CHOSEN)
    return [replace(first, readings=np.full_like(first.readings, n), index=n) for n in range(count)]


def numbers_in(path):
    with Recording(path) as run:
        assert all(np.all(frame.readings == frame.index) for frame in run)
        return [frame.index for frame in run]


def test_frames_come_back_whole_with_a_segment_for_each_setting(tmp_path):
    grey = list(sense_video([photo(40)] * 2, CHOSEN, noise=0.1))
    colour = replace(sense(np.dstack([photo(128)] * 3), patterns.hadamard(128, 3000)), flags=Flag.SATURATED)
    record([*grey, colour], path := tmp_path / "grabación 1.h5", Setup({"note": "=1+1 é"}, CHOSEN))
    with Recording(path) as run:
        assert [len(segment) for segment in run.segments] == [2, 1]
        assert run.segments[0].settings == {"note": "=1+1 é"}
        assert np.array_equal(run.segments[0].patterns.matrix.values, CHOSEN.matrix.values)
        for given, found in zip([*grey, colour], run, strict=True):
            for name in ("readings", "variance", "times_s", "flags", "index"):
                assert np.array_equal(getattr(given, name), getattr(found, name))
            canvas = photo(*given.sensing.canvas_shape)
            assert np.array_equal(given.sensing.forward(canvas), found.sensing.forward(canvas))


def test_a_recording_is_replaced_only_by_force_and_only_by_a_frame(tmp_path):
    record(numbered_frames(2), path := tmp_path / "run.h5")
    with pytest.raises(InputError, match="--force"):
        Recorder(path)
    Recorder(path, force=True).close()
    assert numbers_in(path) == [0, 1]
    record(numbered_frames(1), path, force=True)
    assert numbers_in(path) == [0]


class Spy(io.BytesIO):
    """Notes the file as it would be if the program died halfway through each write, or just after it."""

    def __init__(self):
        super().__init__()
        self.states = []

    def write(self, data):
        for part in (data[: len(data) // 2], data[len(data) // 2 :]):
            super().write(part)
            self.states.append(self.getvalue())
        return len(data)


def test_a_kill_at_any_write_loses_no_saved_frame(tmp_path, monkeypatch):
    disk, states = Spy(), []
    monkeypatch.setattr("muxcam.instrument.recording.writer.JournaledFile", lambda _: journal.JournaledFile(disk))
    with Recorder(tmp_path / "unused.h5") as recorder:
        for frame in numbered_frames(4):
            saved, disk.states = recorder.saved, []
            recorder.write(frame)
            states += [(saved, state) for state in disk.states if saved]
    assert len(states) > 50
    for saved, state in states:
        (tmp_path / "killed.h5").write_bytes(state)
        assert numbers_in(tmp_path / "killed.h5") in (list(range(saved)), list(range(saved + 1)))


def test_a_killed_program_leaves_its_frames(tmp_path):
    script = """if True:
        import itertools, sys, numpy as np
        from muxcam.instrument import Recorder, patterns, sense_video
        recorder = Recorder(sys.argv[1])
        for frame in sense_video(itertools.repeat(np.ones((64, 64))), patterns.gaussian(8, 20)):
            recorder.write(frame)
            print(recorder.saved, flush=True)
    """
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "run.h5"], stdout=subprocess.PIPE) as child:
        for _ in range(70):
            child.stdout.readline()
        child.kill()
        reported = int((child.stdout.read().split() or [70])[-1])
    with Recording(tmp_path / "run.h5") as run:
        assert len(run) >= reported
        assert np.array_equal(run[-1].readings, run[0].readings)


@pytest.mark.parametrize("room", [60_000, 61_111, 90_000])
def test_a_full_disk_keeps_what_was_saved(room, tmp_path, monkeypatch):
    put = journal.JournaledFile._put

    def put_within_room(self, offset, data):
        put(self, offset, data[: max(0, room - offset)])
        if offset + len(data) > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(journal.JournaledFile, "_put", put_within_room)
    recorder = Recorder(tmp_path / "run.h5")
    with pytest.raises(OSError, match="keeps the"), recorder:
        list(map(recorder.write, numbered_frames(100)))
    assert numbers_in(tmp_path / "run.h5") == list(range(recorder.saved))
    with h5py.File(tmp_path / "run.h5") as plain:
        assert len(plain["segments/0/readings"]) == recorder.saved


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-3000], lambda data: data[:100], lambda data: b"", lambda data: b"1,2"]
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    record(numbered_frames(5), path := tmp_path / "run.h5")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        numbers_in(path)


def test_a_flipped_bit_in_the_readings_is_noticed(tmp_path):
    record(numbered_frames(5), path := tmp_path / "run.h5")
    path.write_bytes(path.read_bytes().replace(np.float32([3, 3]).tobytes(), np.float32([3, 3.5]).tobytes(), 1))
    with pytest.raises(InputError, match="damaged"), Recording(path) as run:
        run[3]


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"format": "muxcam calibration"}, "is a muxcam calibration"),
        ({"format": ""}, "import"),
    ],
)
def test_other_formats_are_named(attributes, words, tmp_path):
    record(numbered_frames(1), path := tmp_path / "run.h5")
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)
    with pytest.raises(InputError, match=words):
        Recording(path)


def test_more_frames_than_the_limit_are_refused_before_any_is_read(tmp_path):
    record(numbered_frames(1), path := tmp_path / "run.h5")
    with h5py.File(path, "r+") as file:
        for name in ("readings", "variance", "flags", "times_s", "index"):
            file[f"segments/0/{name}"].resize(10**11, 0)
    with pytest.raises(InputError, match="limit"):
        Recording(path)
