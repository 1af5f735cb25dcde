"""BVH clips, camera calibrations and joint tables."""

import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.instrument import InputError, pose
from muxcam.instrument.pose.bvh import LANDMARKS, read_motion
from muxcam.instrument.pose.joints import read_first_pose

CMU_NAMES = {"Hips": "root", "Spine": "upperback", "Neck": "lowerneck", "Head": "head"} | {
    side + name: side[0].lower() + bone
    for side in ("Left", "Right")
    for name, bone in zip(
        ("UpLeg", "Leg", "Foot", "ToeBase", "Arm", "ForeArm", "Hand"),
        ("femur", "tibia", "foot", "toes", "humerus", "radius", "hand"),
        strict=True,
    )
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text, suffix, encoding="utf-8"):
        path = folder / f"données 1{suffix}"
        path.write_bytes(text.encode(encoding))
        return path

    folder = tmp_path_factory.mktemp("files")
    return save


def with_rows(text, change, period_s=1 / 60):
    rows = change(text.partition("Frame Time")[2].splitlines()[1:])
    return f"{text.partition('MOTION')[0]}MOTION\nFrames: {len(rows)}\nFrame Time: {period_s}\n" + "\n".join(rows)


def test_bvh_is_read_in_millimetres_with_z_up_and_channels_in_order(clip, saved):
    turned = "1 2 3 90 90 0" + " 0" * 54
    points = read_motion(saved(with_rows(clip.read_text(), lambda rows: [turned] * 2), ".bvh")).points_mm[0]
    # The left hip's offset (9, -9, 2) cm, turned about Y and then about Z, is (9, 2, -9).
    np.testing.assert_allclose(points[LANDMARKS.index("LHip")], [-60, 100, 40], atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: re.sub(r"(?<=ROOT )\w+|(?<=JOINT )\w+", lambda name: CMU_NAMES.get(name[0], name[0]), text),
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("JOINT ", "JOINT rig:"),
        lambda text: with_rows(text, lambda rows: [row for row in rows for _ in range(2)], 1 / 120),
        lambda text: with_rows(text, lambda rows: ["0 " * 60, *rows]),
    ],
    ids=["CMU bone names", "Windows", "120 Hz", "T-pose first"],
)
def test_other_forms_of_a_clip_give_the_same_motion(clip, saved, change):
    changed = read_motion(saved(change(clip.read_text()), ".bvh"))
    np.testing.assert_allclose(changed.points_mm, read_motion(clip).points_mm, atol=0.05)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "", "ends too soon"),
        (lambda text: text[:900], "Line \\d+"),
        (lambda text: text[:-30], "values, but the skeleton has 60 channels"),
        (lambda text: text.replace("Frames: 24", "Frames: 30"), "promises 30"),
        (lambda text: text.replace("0.0166667", "0"), "Frame Time"),
        (lambda text: text.replace("OFFSET 9 -9 2", "OFFSET 9 nan 2"), "'nan' is not a usable number"),
        (lambda text: text.replace("Zrotation", "Wrotation", 1), "Wrotation"),
        (lambda text: text.replace("LeftForeArm", "Wing"), "no lradius or leftforearm"),
    ],
)
def test_a_malformed_clip_names_its_fault(clip, saved, change, words):
    with pytest.raises(InputError, match=words):
        read_motion(saved(change(clip.read_text()), ".bvh"))


@given(st.integers(0, 600), st.sampled_from(["", "}", "{", "-1", "1e99", "End", "JOINT"]))
def test_a_damaged_clip_is_read_or_refused(clip, saved, place, word):
    words = re.split(r"(\s+)", with_rows(clip.read_text(), lambda rows: rows[:3]))
    words[2 * place % (len(words) - 1)] = word
    with suppress(InputError):
        assert np.isfinite(read_motion(saved("".join(words), ".bvh")).points_mm).all()


def test_cameras_survive_their_file(film, tmp_path):
    pose.write_cameras(film.cameras, tmp_path / "rig.toml")
    with (tmp_path / "rig.toml").open("a") as file:
        file.write("\n[metadata]\nadjusted = false\n")
    for read, written in zip(pose.read_cameras(tmp_path / "rig.toml"), film.cameras, strict=True):
        assert (read.name, read.shape) == (written.name, written.shape)
        np.testing.assert_allclose(read.project(film.truth), written.project(film.truth))


@pytest.mark.parametrize(
    ("key", "line", "words"),
    [
        ("matrix", "", "has no matrix"),
        ("matrix", "matrix = [[500, 0, 0], [0, 500, 0], [320, 240, 1]]", "transpose"),
        ("rotation", "rotation = [90, 0, 45]", "radians"),
        ("distortions", "distortions = [0, 0]", "4 or 5 or 8 numbers"),
        ("size", "size = [1e6, 1e6]", "limit"),
        ("size", "size = [", "not valid TOML"),
        ("name", 'name = "cam02"', "same name"),
    ],
)
def test_a_faulty_calibration_names_its_fault(simulated, saved, key, line, words):
    text = re.sub(f"{key} = .*", line, (simulated / "calibration.toml").read_text(), count=1)
    with pytest.raises(InputError, match=words):
        pose.read_cameras(saved(text, ".toml"))


@pytest.mark.parametrize(("name", "same_axes"), [("a.csv", False), ("a.trc", False), ("a.trc", True)])
def test_joints_survive_their_file(film, tmp_path, name, same_axes):
    pose.write_joints(film.truth, tmp_path / name, same_axes=same_axes)
    np.testing.assert_allclose(pose.read_joints(tmp_path / name, same_axes), film.truth, atol=0.01)


def test_trc_is_in_metres_with_y_up(film, tmp_path):
    pose.write_joints(film.truth, tmp_path / "a.trc", fps=50)
    table = np.loadtxt(tmp_path / "a.trc", skiprows=5)
    np.testing.assert_allclose(table[1, :5], [2, 0.02, *film.truth[1, 0, [1, 2, 0]] / 1000], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: "Séance du matin\n\n" + text.replace(",", "\t"), "utf-16"),
        (lambda text: text.replace(",L", ",left_").replace(",R", ", Right ").replace("x_mm", "X (mm)"), "utf-8"),
    ],
)
def test_a_first_pose_as_people_save_it(film, simulated, saved, change, encoding):
    path = saved(change((simulated / "first_pose.csv").read_text()), ".csv", encoding)
    np.testing.assert_allclose(read_first_pose(path), film.truth[0])


def test_a_first_pose_needs_only_the_limbs(film, simulated, saved):
    text = re.sub(r"0,(Hip|Neck|Head),.*\n", "", (simulated / "first_pose.csv").read_text())
    notes = []
    assert np.linalg.norm(read_first_pose(saved(text, ".csv"), notes=notes) - film.truth[0], axis=1).max() < 120
    assert len(notes) == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: re.sub("0,LKnee.*\n", "", text), "no position for LKnee"),
        (lambda text: text.replace("_mm", ""), "with its unit"),
        (lambda text: text.replace("_mm", "_m"), "Check the units"),
        (lambda text: text.replace("\n0,", "\n40,"), "starts at frame 40"),
        (lambda text: text + "0,LKnee,1,2,3\n", "LKnee has two positions"),
        (lambda text: text.replace("0,Neck,", "0,Neck,x"), "line 3"),
    ],
)
def test_a_faulty_first_pose_names_its_fault(simulated, saved, change, words):
    with pytest.raises(InputError, match=words):
        read_first_pose(saved(change((simulated / "first_pose.csv").read_text()), ".csv"))
