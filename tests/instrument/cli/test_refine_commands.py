"""muxcam design, muxcam integral and muxcam track."""

import csv
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from tracking_support import SHAPE, SIDE, clip, diagonal, sensed

from muxcam.instrument import Flag, record
from support import as_options, photo

PATH = diagonal(6)
BOX = f"{PATH[0][0]},{PATH[0][1]},{SIDE},{SIDE}"


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def spoilt(frame):
    return replace(frame, variance=frame.variance + np.inf, flags=Flag.OUT_OF_STEP)


@pytest.fixture
def run(cli):
    record(sensed(clip(PATH)), "run.h5")
    return "run.h5"


def test_track_writes_a_row_for_each_frame_and_a_video(cli, run):
    cli("track", run, "--box", BOX, "-o", "é x/boxes.csv", "--video", "boxes.mp4").succeeded()
    rows = rows_of("é x/boxes.csv")
    assert list(rows[0]) == ["frame", "x", "y", "w", "h", "status", "confidence"]
    found = [[float(row[name]) for name in ("frame", "x", "y", "w", "h")] for row in rows]
    np.testing.assert_allclose(found, [(n, *corner, SIDE, SIDE) for n, corner in enumerate(PATH)], atol=3)
    video = cv2.VideoCapture("boxes.mp4")
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == len(PATH)
    _, green, red = video.read()[1][3 * (PATH[0][1] + 20), 3 * PATH[0][0]].astype(int)
    video.release()
    assert green > red + 80


def test_track_reports_flagged_frames_and_a_loss(cli):
    frames = sensed(clip([PATH[0], *PATH[:3], None]))
    record([spoilt(frames[0]), frames[1], spoilt(frames[2]), *frames[3:]], "run.h5")
    outcome = cli("track", "run.h5", "--box", BOX, "--tracker", "struck", "-o", "boxes.csv", "--video", "v.mp4")
    outcome.succeeded()
    assert [row["status"] for row in rows_of("boxes.csv")] == ["skipped", "tracked", "skipped", "tracked", "lost"]
    for words in ("2 flagged frames", "taken to be in frame 1", "lost in 1 frame, first in frame 4"):
        assert words in outcome.err


def test_track_fails_when_no_frame_can_be_used(cli):
    record(map(spoilt, sensed(clip(PATH[:2]))), "run.h5")
    cli("track", "run.h5", "--box", BOX, "-o", "boxes.csv").refused("any frame", "out of step")


def test_track_refuses_bad_input_and_leaves_no_file(cli, run):
    for changes, words in (
        (("--box", "500,20,40,40"), "outside the frame"),
        (("--box", "20,20,0,40"), "too small"),
        (("--box", "20,20,40"), "not four numbers"),
        (("--tracker", "best"), "correlation, struck"),
        (("--method", "best"), "no reconstruction method"),
        (("--video", "v.gif"), ".mp4"),
        (("-o", run), "must end in"),
    ):
        cli("track", run, *as_options({"--box": BOX, "-o": "boxes.csv"} | dict([changes]))).refused(words)
    assert [path.name for path in Path().iterdir()] == [run]


def test_integral_writes_sums_box_filters_and_haar_features(cli, run):
    pictures = clip(PATH)
    cli("integral", run, "-o", "sums.npy").succeeded()
    sums = np.load("sums.npy")
    assert (sums.shape, sums.dtype) == ((len(PATH), *SHAPE), np.float32)
    np.testing.assert_allclose(sums, pictures.cumsum(1).cumsum(2), atol=12)
    cli("integral", run, "--box-filter", "15x21", "-o", "boxes.npy").succeeded()
    assert np.load("boxes.npy")[2, 40, 50] == pytest.approx(pictures[2, 33:48, 40:61].mean(), abs=0.02)
    cli("integral", run, "--haar", "edge-x", "--size", 16, "-o", "haar.npy").succeeded()
    expected = pictures[0, 32:48, 52:60].mean() - pictures[0, 32:48, 60:68].mean()
    assert np.load("haar.npy")[0, 40, 60] == pytest.approx(expected, abs=0.05)


def test_integral_warns_of_flagged_frames_and_refuses_bad_options(cli):
    good, bad = sensed(clip(PATH[:2]))
    record([good, spoilt(bad)], "run.h5")
    assert "1 flagged frame" in cli("integral", "run.h5", "-o", "sums.npy").err
    assert np.isnan(np.load("sums.npy")).mean((1, 2)).tolist() == [0, 1]
    for options, words in (
        (("--box-filter", 0), "size in pixels"),
        (("--box-filter", 500), "does not fit"),
        (("--box-filter", 7, "--haar", "edge-x"), "not both"),
        (("--size", 7), "only for --haar"),
        (("--haar", "ring"), "edge-x, edge-y"),
    ):
        cli("integral", "run.h5", "-o", "out.npy", *options).refused(words)


@pytest.mark.parametrize("method", ["whole-frame", "published"])
def test_a_users_design_can_be_used_for_sensing(cli, method):
    np.save("scene.npy", photo(64))
    design = ("design", "scene.npy", "--method", method, "--block", 8, "--count", 6)
    outcome = cli(*design, "-o", "phi.npy", "--dual", "dual.npy")
    outcome.succeeded()
    assert ("The prior's shape" in outcome.out) == (method == "published")
    assert np.load("phi.npy").shape == np.load("dual.npy").shape == (6, 64)
    cli("sense", "scene.npy", "--patterns", "phi.npy", "-o", "run.h5").succeeded()
    cli("integral", "run.h5", "-o", "sums.npy").succeeded()
    np.testing.assert_allclose(np.load("sums.npy")[0], photo(64).cumsum(0).cumsum(1), atol=6)
    cli(*design, "-o", "phi.npy").refused("already exists")
    cli(*design, "-o", "scene.npy", "--force").refused("also an input")
