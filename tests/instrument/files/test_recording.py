import errno
import os
import stat
import subprocess
import sys
import threading
from dataclasses import replace

import h5py
import numpy as np
import pytest

from muxcam.instrument import Flag, InputError, Recorder, Recording, patterns, record, sense, sense_video
from muxcam.instrument.files.output import Destination, Guard
from muxcam.instrument.files.recording import Setup, journal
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
    with pytest.raises(InputError, match="force=True"):
        Recorder(path)
    Recorder(path, force=True).close()
    assert numbers_in(path) == [0, 1]
    record(numbered_frames(1), path, force=True)
    assert numbers_in(path) == [0]


def test_a_kill_at_any_write_loses_no_saved_frame(tmp_path, monkeypatch):
    put, states = journal.JournaledFile._put, []

    def put_in_halves(self, offset, data):
        for start, stop in ((0, len(data) // 2), (len(data) // 2, len(data))):
            put(self, offset + start, data[start:stop])
            if recorder.saved:
                states.append((recorder.saved, recorder.path.read_bytes()))

    monkeypatch.setattr(journal.JournaledFile, "_put", put_in_halves)
    with Recorder(tmp_path / "run.h5") as recorder:
        list(map(recorder.write, numbered_frames(4)))
    assert len(states) > 50
    for saved, state in states:
        (tmp_path / "killed.h5").write_bytes(state)
        assert numbers_in(tmp_path / "killed.h5") in (list(range(saved)), list(range(saved + 1)))


def test_frames_reach_the_disk_during_a_run_without_the_writer_waiting(tmp_path, monkeypatch):
    synced, disk_is_free = threading.Semaphore(0), threading.Event()

    def slow_sync(handle):
        if not stat.S_ISDIR(os.fstat(handle).st_mode):
            synced.release()
            assert disk_is_free.wait(60)

    monkeypatch.setattr(os, "fsync", slow_sync)
    first, *others = numbered_frames(4)
    with Recorder(tmp_path / "run.h5") as recorder:
        recorder.write(first)
        assert synced.acquire(timeout=60)
        list(map(recorder.write, others))
        assert recorder.saved == 4
        disk_is_free.set()
        assert synced.acquire(timeout=60)


def test_a_run_can_be_read_while_it_is_recorded(tmp_path):
    script = """if True:
        import itertools, sys, numpy as np
        from muxcam.instrument import Recorder, patterns, sense_video
        recorder = Recorder(sys.argv[1])
        for frame in sense_video(itertools.repeat(np.ones((64, 64))), patterns.gaussian(8, 20)):
            frame.readings[:] = frame.index
            recorder.write(frame)
            if frame.index == 0:
                print(flush=True)
    """
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "run.h5"], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            lengths = set()
            while len(lengths) < 30 and child.poll() is None:
                with Recording(tmp_path / "run.h5") as run:
                    lengths.add(len(run))
                    assert all(run[n].good and run[n].readings[0, 0] == n for n in (0, len(run) // 2, len(run) - 1))
            assert len(lengths) == 30
        finally:
            child.kill()


def test_two_writers_with_force_keep_both_runs(tmp_path):
    record(numbered_frames(1), path := tmp_path / "run.h5")
    notes = []
    first, second = (Recorder(Destination(path, Guard(True, notes.append))) for _ in range(2))
    with first, second:
        for frame in numbered_frames(5):
            first.write(frame)
            second.write(frame)
    assert numbers_in(path) == numbers_in(second.path) == list(range(5))
    assert second.path.name == "run-2.h5"
    assert "run-2.h5" in str(notes[0])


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
    ("attributes", "words"),
    [
        ({"format_version": 3}, "Upgrade"),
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
        for name in ("readings", "variance", "flags", "times_s", "index", "checksums"):
            file[f"segments/0/{name}"].resize(10**11, 0)
    with pytest.raises(InputError, match="limit"):
        Recording(path)
