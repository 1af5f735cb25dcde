import csv
from collections import namedtuple
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import Flag, InputError, patterns, sense
from muxcam.instrument.streaming import Readout, Result
from muxcam.instrument.streaming.readout import readout_of
from muxcam.instrument.streaming.results import ResultFiles
from muxcam.instrument.streaming.tasks import parse_tasks
from support import photo


@pytest.fixture(scope="module")
def frame():
    return sense(photo(32), patterns.hadamard(8, rate=1))


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("reconstruct", "reconstruct", (None,)),
        (" Reconstruct = linear", "reconstruct", ("linear",)),
        ("track=1, 2.5 ,30 40", "track", ((1, 2.5, 30, 40), None)),
        ("track=1,2,30,40,kcf", "track", ((1, 2, 30, 40), "kcf")),
        ("box-filter=12,edge-x", "box-filter", (12, "edge-x")),
    ],
)
def test_forms(text, name, arguments):
    (task,) = parse_tasks([text])
    assert (task.name, task.arguments) == (name, arguments)


def test_paths_keep_their_spaces_and_commas_and_repeats_are_numbered(tmp_path):
    first, second = parse_tasks([f"recognise={tmp_path}/é a,b=c.h5", "recognise=other.h5"])
    assert first.inputs == [tmp_path / "é a,b=c.h5"]
    assert (first.name, second.name) == ("recognise", "recognise-2")


@pytest.mark.parametrize("text", ["", "track", "track=1,2,3", "track=a,b,c,d", "box-filter=1.5", "recognise", "a.py"])
def test_a_wrong_form_lists_the_right_ones(text):
    with pytest.raises(InputError, match=r"FILE\.py:CLASS"):
        parse_tasks([text])


@given(st.text("track=box-filter,.:0123 py\\", max_size=24))
def test_any_text_gives_a_task_or_a_message(text):
    try:
        (task,) = parse_tasks([text])
    except InputError:
        return
    assert task.name


def test_a_users_own_class_is_found_in_its_file(tmp_path, frame, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "nowhere")
    path = tmp_path / "my lab" / "own_processors.py"
    path.parent.mkdir()
    path.write_text(
        "from muxcam.instrument import Processor\nclass Count(Processor):\n"
        "    def process(self, frame): return frame.sensing.channels\n"
    )
    count, missing = parse_tasks([f"{path}:Count", f"{path}:Missing"])
    assert count.build(*count.arguments).process(frame) == 16
    with pytest.raises(InputError, match="no class 'Missing'"):
        missing.build(*missing.arguments)
    with pytest.raises(InputError, match="no Python file"):
        parse_tasks(["absent.py:Count"])


@dataclass
class Pair:
    a: float
    b: str


@pytest.mark.parametrize(
    ("value", "values"),
    [
        (np.float32(0.5), {"value": 0.5}),
        (None, {}),
        (Pair(1.0, "x"), {"a": 1.0, "b": "x"}),
        (namedtuple("Point", "x y")(1, 2), {"x": 1, "y": 2}),
        (np.array([3, 4]), {"value0": 3, "value1": 4}),
    ],
)
def test_results_become_rows(value, values):
    assert readout_of(value).values == values


def test_a_result_that_cannot_be_kept_says_what_can():
    with pytest.raises(InputError, match=r"ndarray.*dictionary"):
        readout_of({"spectrum": np.ones(3)})


def test_the_files_are_whole_after_every_result(tmp_path, frame):
    pictures = np.random.default_rng(0).random((12, 3, 4), np.float32)
    with ResultFiles(tmp_path / "run.1-x") as files:
        for count, picture in enumerate(pictures, 1):
            flagged = replace(frame, flags=Flag.DARK if count == 2 else Flag.NONE)
            files(Result(2 * count, flagged, 0, Readout(picture, {"=name": "@label", "step": -1})))
            np.testing.assert_array_equal(np.load(tmp_path / "run.1-x.npy"), pictures[:count])
        with pytest.raises(InputError, match="change size"):
            files(Result(99, frame, 0, Readout(pictures[0].T)))
        with pytest.raises(InputError, match="same names"):
            files(Result(99, frame, 0, Readout(pictures[0], {"new": 1})))
        rows = list(csv.reader((tmp_path / "run.1-x.csv").read_text().splitlines()))
    assert rows[:3] == [
        ["frame", "'=name", "step", "flags"],
        ["2", "'@label", "-1", "good"],
        ["4", "'@label", "-1", "dark"],
    ]
    assert len(rows) == 1 + len(np.load(tmp_path / "run.1-x.npy")) == 13
    with pytest.raises(InputError, match="already exists"):
        ResultFiles(tmp_path / "run.1-x")
