import os
import threading
from dataclasses import replace

import psutil
import pytest
from live_support import Witness, until

from muxcam.instrument import InputError, Processor, patterns, sense
from muxcam.instrument.streaming import Host
from support import photo


@pytest.fixture(scope="module")
def frames():
    return [sense(photo(16), patterns.hadamard(8, count)) for count in (4, 5)]


def test_a_hosted_processor_behaves_as_it_would_here(frames, capfd):
    with Host() as host:
        witness = host.load(Witness)
        first, second = witness.process(frames[0]), witness.process(frames[0])
        witness.gap(3)
        third = witness.process(frames[1])
        with pytest.raises(InputError, match=r"KeyError: 'oops' \(live_support.py, line"):
            witness.process("raise")
        fresh = host.load(Witness).process(frames[1])
        with pytest.raises(InputError, match="another processor"):
            witness.process(frames[0])
        assert psutil.Process(first["pid"]).nice() != psutil.Process().nice() or psutil.Process().nice() == 19
    assert first["sum"] == float(frames[0].readings.sum())
    assert [answer["same"] for answer in (first, second, third)] == [False, True, False]
    assert (third["missed"], fresh["missed"]) == (3, 0)
    assert fresh["pid"] == first["pid"] != os.getpid()
    assert not psutil.pid_exists(first["pid"])
    assert "a word for the terminal" in capfd.readouterr().err


def test_a_processor_that_hangs_or_crashes_costs_only_its_process(frames):
    def hang():
        with pytest.raises(InputError):
            stuck.process("hang")

    with Host(urgent=True) as host:
        stuck = host.load(Witness)
        before = stuck.process(frames[0])
        (waiter := threading.Thread(target=hang)).start()
        until(host._turn.locked)
        successor = host.load(Witness)
        assert successor.process(frames[0])["pid"] != before["pid"]
        waiter.join()
        with pytest.raises(InputError, match="ended with status 7"):
            successor.process("crash")


def test_a_class_from_a_notebook_works_and_its_bug_keeps_its_traceback(frames):
    cell = {"__name__": "__main__", "Processor": Processor}
    exec(compile("class Mine(Processor):\n def process(self, frame):\n  return 1 / frame.index", "cell", "exec"), cell)
    with Host() as host:
        mine = host.load(cell["Mine"])
        assert mine.process(replace(frames[0], index=4)) == 0.25
        with pytest.raises(InputError, match="ZeroDivisionError") as caught:
            mine.process(frames[0])
    assert "line 3, in process" in caught.value.__notes__[0]
