import shutil

import cv2
import numpy as np
import pytest

from muxcam.instrument import Recording, pose
from muxcam.instrument.files.pictures import save_video, to_bytes
from muxcam.instrument.files.scenes import open_scene
from support import as_options

QUICK = ("--particles", 60, "--layers", 6)


def refilm(path, change, fps=60):
    pictures = [to_bytes(picture, (0, 1)) for picture in open_scene(path, colour=True)]
    path.unlink()
    save_video(change(pictures), path, fps)


def remove(folder, pattern):
    for path in list(folder.glob(pattern)):
        path.unlink()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_simulate_films_the_clip_with_noise_and_at_one_percent(simulated, film):
    with pose.open_sequence(simulated) as sequence, Recording(simulated / "cam01.h5") as recording:
        assert [camera.shape for camera in sequence.cameras] == [(490, 656)] * 4
        assert (len(sequence), sequence.fps, len(recording), recording[0].sensing.exposures) == (8, 60, 8, 10)
        for camera, picture, empty in zip(sequence.cameras, sequence[7], sequence.backgrounds, strict=True):
            change = np.abs(picture - empty).max(2)
            columns, rows = np.rint(camera.project(film.truth[7])).astype(int).T
            assert np.median(change[rows, columns]) > 0.15, "the true joints lie on the subject"
            assert 0.01 < np.median(change) < 0.06


def test_simulate_keeps_an_existing_folder_and_refuses_a_bad_clip(cli, clip, folder):
    cli("pose", "simulate", clip, "-o", folder).refused("--force")
    cli("pose", "simulate", folder / "truth.csv", "-o", "new").refused("not a valid BVH")
    cli("pose", "simulate", clip, "--start", 99, "-o", "new").refused("frames 0 to 23")
    outcome = cli("pose", "simulate", clip, "--start", 23, "--frames", 5, "--count", 3, "-o", folder, "--force")
    assert "Saved 1 frame" in outcome.succeeded()
    assert "only 1 frame" in outcome.err


@pytest.mark.parametrize("likelihood", ["full", "block"])
def test_track_needs_no_truth_and_writes_every_output(cli, folder, film, tmp_path, likelihood):
    truth = (folder / "truth.csv").read_text()
    remove(folder, "truth.csv")
    outputs = ("-o", "out/joints.csv", "--trc", "joints.trc", "--overlay", "seen.mp4")
    outcome = cli("pose", "track", folder, "--likelihood", likelihood, "--frames", 4, *outputs, *QUICK)
    assert "4 frames" in outcome.succeeded()
    assert not outcome.err
    lines = (tmp_path / "out/joints.csv").read_text().splitlines()
    assert lines[0] == "frame,joint,x_mm,y_mm,z_mm,status"
    assert [line.split(",")[:2] for line in lines] == [line.split(",")[:2] for line in truth.splitlines()[:61]]
    joints = pose.read_joints("out/joints.csv")
    assert np.linalg.norm(joints[3] - film.truth[3], axis=1).mean() < 30
    np.testing.assert_allclose(pose.read_joints("joints.trc"), joints, atol=0.02)
    overlay = open_scene(tmp_path / "seen.mp4", colour=True)
    column, row = np.rint(film.cameras[0].project(joints[3, 10:12].mean(0)) * 720 / 656 * 3 + 1).astype(int)
    assert len(overlay) == 4
    assert overlay.read(3)[row - 3 : row + 4, column - 3 : column + 4, 2].max() > 0.8, "the left shin is blue"


def test_own_videos_with_a_trc_file_and_no_background(cli, folder, film):
    shutil.rmtree(folder / "background")
    remove(folder, "*.csv")
    pose.write_joints(film.truth[:1], folder / "markers.trc")
    for number in range(1, 5):
        (folder / f"cam0{number}.mp4").rename(folder / f"Take 2 - view {number}.MP4")
    outcome = cli("pose", "track", folder, "--likelihood", "compressive", "--measurements", 5000, "-o", "a.csv", *QUICK)
    assert "M = 5000" in outcome.succeeded()
    assert "estimated" in outcome.err
    assert np.linalg.norm(pose.read_joints("a.csv")[7] - film.truth[7], axis=1).mean() < 45


def test_videos_can_be_sensed_by_a_block_camera_and_a_lost_subject_is_reported(cli, folder):
    for path in folder.glob("*.mp4"):
        empty = cv2.imdecode(np.fromfile(folder / "background" / f"{path.stem}.png", np.uint8), 1)[..., ::-1]
        refilm(path, lambda pictures, empty=empty: [*pictures[:2], empty])
    outcome = cli("pose", "track", folder, "--likelihood", "block", "--rate", 0.005, "-o", "a.csv", *QUICK)
    outcome.succeeded()
    assert "5 patterns" in outcome.err
    assert "Warning: The tracker lost the subject in frame 2." in outcome.err


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: refilm(folder / "cam03.mp4", lambda pictures: pictures[:5]), "cam03.mp4 has 5"),
        (lambda folder: refilm(folder / "cam03.mp4", list, fps=30), "different frame rates"),
        (lambda folder: edit(folder / "calibration.toml", "[656, 490]", "[1312, 980]"), "calibration does not fit"),
        (lambda folder: remove(folder, "cam02.mp4"), "for cam02"),
        (lambda folder: shutil.copy(folder / "cam01.mp4", folder / "cam05.mp4"), "no camera for cam05.mp4"),
        (lambda folder: (folder / "cam04.mp4").write_bytes(b"not a video"), "cam04.mp4 cannot be read"),
        (lambda folder: remove(folder, "*.toml"), "--calibration"),
        (lambda folder: remove(folder, "first_pose.csv"), "--first-pose"),
        (shutil.rmtree, "no folder"),
    ],
)
def test_a_faulty_folder_names_its_fault(cli, folder, tmp_path, spoil, words):
    spoil(folder)
    cli("pose", "track", folder, "-o", "joints.csv").refused(words)
    assert not (tmp_path / "joints.csv").exists()


@pytest.mark.parametrize(
    ("option", "name"), [("-o", "truth.csv"), ("-o", "first_pose.csv"), ("--overlay", "cam01.mp4")]
)
def test_no_output_replaces_an_input(cli, folder, option, name):
    cli("pose", "track", folder, "--force", *as_options({"-o": "joints.csv", option: folder / name})).refused(
        "an input"
    )


def test_a_codecs_padding_is_accepted_with_a_note(folder):
    edit(folder / "calibration.toml", "[656, 490]", "[656, 496]")
    with pose.open_sequence(folder) as sequence:
        assert sequence.cameras[0].shape == (490, 656)
        assert "padding" in sequence.notes[0]
