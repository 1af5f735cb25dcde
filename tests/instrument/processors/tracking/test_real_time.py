"""Tracking and detection while the scene plays by the clock."""

import csv
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from muxcam.instrument import Bench, Video, patterns, record, sense_video
from muxcam.instrument.core import Instants
from muxcam.instrument.files.boxes import read_boxes
from muxcam.instrument.processors.tracking import Detection, Tracking
from support import photo

GROUND = 0.35 + 0.3 * photo(150, 240, "aero")
SMALL_RIG = {
    "camera": {"shape": (150, 150)},
    "optics": {"circle_mirrors": 300, "mirrors_per_pixel": 2.2, "shift_px": (0, 0)},
}


def scene(*paths, ground=GROUND):
    """Each path is (frames, 2) of x and y, with NaN where its disc is absent. The first is white, the next black."""
    pictures = np.repeat(ground[None], len(paths[0]), 0)
    for path, grey in zip(paths, (0.95, 0.05), strict=False):
        for picture, centre in zip(pictures, path, strict=True):
            if np.isfinite(centre).all():
                cv2.circle(picture, np.rint(centre).astype(int), 14, grey, -1)
    return pictures


def centre(track):
    return np.array(track.box.centre[::-1])


@cache
def filmed(kind):
    """A disc that swings at up to 240 pixels a second, from rest: the frames, and its centre at any time."""

    def path(times_s):
        return np.stack([120 + 60 * np.cos(4 * times_s), 75 + 30 * np.cos(3 * times_s)], -1)

    with Bench.open("sim:testbed", scene_fps=60, **SMALL_RIG) as bench:
        calibration = bench.calibrate()
        bench.set_scene(scene(path(np.arange(150) / 60)))
        run = bench.prepare(Video(30) if kind == "schedule" else patterns.refine(32, 10), calibration)
        frames = list(run.frames(run.frames_in(2), continuous=True))
        corner = np.subtract(bench.rig.stage.picture()[1], frames[0].sensing.origin)[::-1]
    return frames, lambda time_s: path(np.asarray(time_s) - frames[0].times_s[0]) + corner


@pytest.mark.parametrize(("kind", "live"), [("schedule", False), ("schedule", True), ("passes", False)])
def test_a_fast_target_is_followed_at_thirty_instants_a_second(kind, live):
    frames, truth = filmed(kind)
    tracking = Tracking((*(truth(frames[0].times_s[0]) - 14), 28, 28))
    tracks = list(map(tracking.process_instant, Instants(30, live).all(frames)))
    errors = [np.linalg.norm(centre(track) - truth(track.time_s)) for track in tracks]
    assert len(tracks) >= 59
    assert np.median(errors) < 8
    assert max(errors) < 20


def test_slow_passes_are_followed_between_their_middles():
    frames, truth = filmed("passes")
    tracking = Tracking((*(truth(frames[0].times_s.mean()) - 14), 28, 28))
    tracks = list(map(tracking.process, frames))
    assert [track.time_s for track in tracks] == pytest.approx([frame.times_s.mean() for frame in frames])
    assert max(np.linalg.norm(centre(track) - truth(track.time_s)) for track in tracks) < 12


def test_a_mover_is_found_live_with_no_box():
    frames, truth = filmed("schedule")
    results = list(map(Detection().process_instant, Instants(30, live=True).all(frames)))[30:]
    assert np.mean([len(each.tracks) == 1 for each in results]) > 0.9
    assert (
        np.median([np.linalg.norm(centre(t) - truth(t.time_s)) for each in results for t in each.tracks.values()]) < 8
    )


@pytest.mark.parametrize("name", ["camera", "ascent"])
def test_an_object_with_dark_and_light_parts_is_one(name):
    pictures = np.tile(0.1 + 0.5 * photo(150, 200, "aero"), (50, 1, 1))
    for number, picture in enumerate(pictures[10:]):
        picture[90:126, 10 + 3 * number :][:, :30] = photo(36, 30, name)
    results = list(map(Detection().process, sense_video(pictures, patterns.designed(16, 10))))
    assert np.mean([len(each.tracks) == 1 for each in results[15:]]) > 0.8


def crossing(rows=(70, 80)):
    across = np.append([np.nan] * 10, np.linspace(15, 225, 50))
    return np.column_stack([across, np.full(60, rows[0])]), np.column_stack([240 - across, np.full(60, rows[1])])


@pytest.mark.parametrize("rows", [(40, 110), (70, 80)])
@pytest.mark.parametrize(
    "chosen", [patterns.designed(33, 10), patterns.hadamard((150, 240), 400)], ids=["blocks", "one"]
)
def test_objects_keep_their_numbers_as_they_cross(chosen, rows):
    paths = crossing(rows)
    results = list(map(Detection().process, sense_video(scene(*paths), chosen, noise=0.02)))
    assert not any(each.tracks for each in results[:10])
    assert {number for each in results for number in each.tracks} == {1, 2}
    for path in paths:
        nearest = [
            min((np.linalg.norm(centre(track) - path[n]), number) for number, track in results[n].tracks.items())
            for n in (15, 25, 48, 57)
        ]
        assert len({number for _, number in nearest}) == 1
        assert max(nearest)[0] < 8


@pytest.mark.parametrize("light", [1, 1e-9])
def test_noise_and_a_changing_lamp_are_no_objects(light):
    lamp = light * (1 + 0.3 * np.sin(np.arange(60) / 5) + 0.5 * (np.arange(60) > 40))
    frames = sense_video(lamp[:, None, None] * GROUND, patterns.designed(33, 10), noise=0.3 * light)
    assert not any(each.tracks for each in map(Detection().process, frames))


def rows_of(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_finds_someone_who_is_there_from_the_start_and_scores_the_track(cli):
    path = np.column_stack([np.linspace(30, 210, 40), np.full(40, 75)])
    record(sense_video(scene(path), patterns.designed(33, 10)), "run.h5")
    np.savetxt("truth.txt", np.column_stack([path - 13, np.full((40, 2), 28)]), "%d", "\t")
    said = cli(
        "track", "run.h5", "--detect", "-o", "found.csv", "--video", "found.mp4", "--truth", "truth.txt"
    ).succeeded()
    assert "1 object in 40 frames" in said
    assert len(rows := rows_of("found.csv")) >= 38
    assert {row["object"] for row in rows} == {"1"}
    said = cli("track", "run.h5", "--truth", "truth.txt", "-o", "own.csv", "--plot", "plot.png").succeeded()
    assert "100.0% are within 20 pixels" in said
    assert Path("plot.png").stat().st_size > 5000
    said = cli("track", "run.h5", "--truth", "truth.txt", "--offset", "0,60", "-o", "off.csv").succeeded()
    assert "100.0% are within" not in said
    cli("track", "run.h5", "--truth", "truth.txt", "--box", "66,61,28,28", "-o", "no.csv").refused(
        "add 50,0 to --offset"
    )
    cli("track", "run.h5", "-o", "no.csv").refused("--box", "--detect")


def test_several_boxes_are_numbered_in_their_order(cli):
    paths = [path[10:30] for path in crossing((40, 110))]
    record(sense_video(scene(*paths), patterns.designed(33, 10)), "run.h5")
    cli("track", "run.h5", "--box", "1,26,28,28", "--box", "211,96,28,28", "-o", "boxes.csv").succeeded()
    for row, path in zip(rows_of("boxes.csv")[-2:], paths, strict=True):
        assert float(row["x"]) + float(row["w"]) / 2 == pytest.approx(path[-1, 0], abs=8)


@pytest.mark.parametrize(
    "text",
    [
        "11,21,30,40\r\n0,0,0,0\r\n13,23,30,40\r\n",
        "11\t21\t30\t40\nNaN\tNaN\tNaN\tNaN\n13\t23\t30\t40",
        "Width;Height;X;Y\n30;40;10;20\n0;0;0;0\n30,0;40;12;22\n",
        "frame,x,y,w,h\n2,12,22,30,40\n1,,,,\n0,10,20,30,40\n",
    ],
)
def test_true_boxes_are_read_as_they_are_written(text, tmp_path):
    (path := tmp_path / "truth.csv").write_bytes(text.encode())
    wanted = [[10, 20, 30, 40], [np.nan] * 4, [12, 22, 30, 40], [np.nan] * 4]
    np.testing.assert_array_equal(read_boxes(path, np.arange(4)), wanted)
