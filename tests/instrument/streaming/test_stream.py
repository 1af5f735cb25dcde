import errno
import sys
import threading

import numpy as np
import pytest
from live_support import (
    CHOICES,
    PATIENCE_S,
    FailsAtTwo,
    Held,
    Level,
    calibration_of,
    is_stopped,
    live_bench,
    prepared,
    until,
)

from muxcam.instrument import InputError, Reconstruction, Recorder, Recording
from muxcam.instrument.files.recording.journal import JournaledFile
from muxcam.instrument.streaming import Arrival, DiskTooSlowError, Player, Stream


def test_a_slow_processor_skips_to_the_newest_and_hears_of_the_gap():
    with Stream() as stream:
        slow = stream.add(held := Held())
        for number in range(6):
            stream.push(Arrival(number, number))
        held.release.set()
        stream.wait()
    assert held.heard == [0, ("gap", 4), 5]
    assert (slow.processed, slow.skipped, slow.latest.number) == (2, 4, 5)


def test_only_a_processor_that_needs_continuity_hears_of_gaps():
    class Forgetful(Held):
        needs_continuity = False

    with Stream() as stream:
        stream.add(held := Forgetful())
        for number in range(4):
            stream.push(Arrival(number, number))
        held.release.set()
        stream.wait()
    assert held.heard == [0, 3]


def test_the_recorder_gets_every_frame_while_a_processor_is_stuck(tmp_path):
    with live_bench() as bench, Stream() as stream:
        slow, recorder = stream.add(held := Held()), stream.record(tmp_path / "run.h5")
        threading.Thread(
            target=lambda: (until(lambda: recorder.saved == 8 and stream.latest.number == 7), held.release.set())
        ).start()
        stream.acquire(prepared(bench), 8)
        assert is_stopped(bench)
    with Recording(tmp_path / "run.h5") as run:
        assert [frame.index for frame in run] == list(range(8))
    assert held.heard == [0, ("gap", 6), 7]
    assert slow.skipped == 6


def test_a_failure_is_reported_once_and_the_rest_go_on(tmp_path, caplog):
    with live_bench(realtime=False) as bench, Stream() as stream:
        bad, good, recorder = stream.add(FailsAtTwo()), stream.add(Level()), stream.record(tmp_path / "run.h5")
        stream.acquire(prepared(bench), 6)
    assert (bad.processed, good.processed, recorder.saved) == (2, 6, 6)
    assert isinstance(bad.error, ZeroDivisionError)
    (message,) = caplog.messages
    assert "'FailsAtTwo' stopped: ZeroDivisionError" in message
    assert "live_support.py, line" in message


def test_a_processor_that_exits_is_a_failure_too():
    class Exits(Level):
        def process(self, frame):
            sys.exit(0)

    with Stream(failed=(failed := []).append) as stream:
        worker = stream.add(Exits())
        stream.replay(range(3))
    assert failed == [worker]


def test_a_replay_gives_the_results_of_the_run(tmp_path):
    live, again = [], []
    with live_bench(realtime=False) as bench, Stream() as stream:
        stream.add(Reconstruction("linear"), live.append)
        stream.record(tmp_path / "run.h5")
        stream.acquire(prepared(bench), 5)
    with Recording(tmp_path / "run.h5") as run, Stream() as stream:
        stream.add(Reconstruction("linear"), again.append)
        stream.replay(run)
    assert [result.number for result in live] == [result.number for result in again] == list(range(5))
    np.testing.assert_array_equal([result.value for result in live], [result.value for result in again])
    assert not np.array_equal(live[0].value, live[1].value)


def test_numbers_and_times_run_on_through_a_change_of_settings(tmp_path):
    with live_bench(realtime=False) as bench, Stream() as stream:
        stream.record(tmp_path / "run.h5")
        stream.acquire(prepared(bench), 2)
        stream.acquire(bench.prepare(CHOICES["photodiode"].load(), calibration_of("photodiode"), exposure_s=3e-3), 3)
    with Recording(tmp_path / "run.h5") as run:
        assert [len(segment) for segment in run.segments] == [2, 3]
        assert [frame.index for frame in run] == list(range(5))
        assert run[2].times_s[0] >= run[1].times_s[1]


def test_a_disk_that_cannot_keep_up_stops_the_run_and_loses_nothing(tmp_path, monkeypatch):
    disk, write = threading.Event(), Recorder.write
    monkeypatch.setattr(Recorder, "write", lambda *arguments: disk.wait(PATIENCE_S) and write(*arguments))
    with live_bench() as bench, Stream() as stream:
        stream.record(tmp_path / "run.h5", backlog_bytes=6000)
        with pytest.raises(DiskTooSlowError, match="faster local disk"):
            stream.acquire(prepared(bench))
        assert is_stopped(bench)
        disk.set()
    with Recording(tmp_path / "run.h5") as run:
        assert len(run) == stream.frames >= 4


def test_a_processor_that_writes_into_its_frame_cannot_spoil_the_recording(tmp_path, monkeypatch):
    class Vandal(Level):
        def process(self, frame):
            frame.readings[:] = 0
            spoilt.set()

    spoilt, write = threading.Event(), Recorder.write
    monkeypatch.setattr(Recorder, "write", lambda *arguments: spoilt.wait(PATIENCE_S) and write(*arguments))
    with live_bench(realtime=False) as bench, Stream() as stream:
        stream.add(Vandal())
        stream.record(tmp_path / "run.h5")
        stream.acquire(prepared(bench), 1)
    with Recording(tmp_path / "run.h5") as run:
        assert run[0].readings.any()


def test_the_virtual_clock_waits_for_the_disk(tmp_path):
    with live_bench(realtime=False) as bench, Stream() as stream:
        recorder = stream.record(tmp_path / "run.h5", backlog_bytes=1)
        stream.acquire(prepared(bench), 12)
    assert recorder.saved == 12


def test_a_full_disk_stops_the_run_and_keeps_what_was_saved(tmp_path, monkeypatch):
    commit = JournaledFile.commit

    def filling(file):
        if recorder.saved >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        commit(file)

    monkeypatch.setattr(JournaledFile, "commit", filling)
    with live_bench() as bench:
        recorder = (stream := Stream()).record(tmp_path / "run.h5")
        with pytest.raises(OSError, match="No space left"), stream:
            stream.acquire(prepared(bench))
        assert is_stopped(bench)
    with Recording(tmp_path / "run.h5") as run:
        assert len(run) == recorder.saved >= 2


def test_one_recording_at_a_time(tmp_path):
    with Stream() as stream:
        stream.record(tmp_path / "a.h5")
        with pytest.raises(InputError, match="already recording"):
            stream.record(tmp_path / "b.h5")
    assert not list(tmp_path.iterdir())


def test_playing_gives_every_frame_and_scrubbing_the_newest():
    with Stream() as stream:
        stream.add(held := Held())
        player = Player(int, 30, 1e6, stream)
        until(lambda: stream.latest)
        for number in (9, 20, 26):
            player.seek(number)
        until(lambda: stream.latest.number == 26)
        held.release.set()
        player.play()
        until(lambda: not player.playing)
        player.close()
    assert held.heard == [0, ("gap", 25), 26, 27, 28, 29]


def test_an_unreadable_frame_pauses_the_player_and_the_others_still_play():
    with Stream() as stream:
        player = Player(lambda number: 1 / (number - 2), 5, 1e6, stream)
        player.play()
        until(lambda: player.error)
        assert (player.position, player.playing, stream.latest.number) == (2, False, 1)
        player.play()
        until(lambda: stream.latest.number == 4 and player.error is None)
        player.close()
