import numpy as np
import pytest
from action_support import PATTERNS, centre_errors, stranger

from muxcam.instrument import InputError
from muxcam.instrument.actions import Clip, find_clips
from muxcam.instrument.actions.subject import find_subject
from muxcam.instrument.actions.surveys import FRAMES_USED, survey
from support import photo


def touch(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.fixture
def clip(tmp_path):
    np.save(tmp_path / "one.npy", stranger("walk", 12)[0])
    return Clip(tmp_path / "one.npy")


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("run/ann_run.avi run/lena_run1.avi run/lena_run2.avi wave1/ann_wave1.avi", "ann lena lena ann"),
        ("Bike/v_Bike_g01_c01.avi Bike/v_Bike_g01_c02.avi Row/v_Row_g02_c01.avi", "g01 g01 g02"),
        ("box/person01_box_d1.avi box/person02_box_d1.avi jog/person01_jog_d3.avi", "person01 person02 person01"),
        ("run/run-10.mp4 run/run-2.mp4 sit/Sit-2.MP4 sit/notes.txt sit/._x.mp4", "2 10 2"),
        ("run/bruno.avi sit/bruno.avi sit/zoë.avi", "bruno bruno zoë"),
    ],
)
def test_groups_come_from_the_names(tmp_path, names, groups):
    assert [clip.group for clip in find_clips(touch(tmp_path, names))] == groups.split()


def test_a_pattern_can_name_the_groups(tmp_path):
    touch(tmp_path, "a/day1_p7.avi b/day2_p8.avi")
    assert [clip.group for clip in find_clips(tmp_path, r"_p(\d)")] == ["7", "8"]
    for pattern, words in (("(", "not one"), ("q", "finds nothing")):
        with pytest.raises(InputError, match=words):
            find_clips(tmp_path, pattern)


@pytest.mark.parametrize(
    ("names", "words"),
    [("a.avi", "holds no folders"), ("a/1.png a/2.png", "folder of its own"), ("nothing/a.avi", "needs no examples")],
)
def test_other_layouts_are_explained(tmp_path, names, words):
    with pytest.raises(InputError, match=words):
        find_clips(touch(tmp_path, names))


@pytest.mark.parametrize("action", ["walk", "wave"])
def test_the_whole_subject_is_found_against_a_plain_ground(action):
    pictures, truth = stranger(action)
    noise = np.random.default_rng(0).normal(0, 0.02, pictures.shape)
    assert np.median(centre_errors(find_subject(0.7 - 0.4 * pictures + noise), truth)) < 2


def test_the_moving_part_is_found_against_clutter():
    pictures, truth = stranger("walk")
    assert np.median(centre_errors(find_subject(pictures + (1 - pictures) * 0.7 * photo(64, 80)), truth)) < 5


def test_noise_has_no_subject():
    assert np.isnan(find_subject(np.random.default_rng(0).normal(0.5, 0.05, (12, 40, 40)))).all()


def test_a_long_clip_is_cut_to_where_its_subject_is(clip):
    np.save(clip.path, np.pad(stranger("walk")[0][:, ::2, ::2], [(200, 10), (0, 0), (0, 0)]))
    found = survey(clip, PATTERNS)
    assert len(found.boxes) == FRAMES_USED
    assert np.isfinite(found.boxes[200 - found.first : 228 - found.first]).all()


def test_a_video_is_resampled_to_the_cameras_rate(clip):
    scene, _ = Clip(clip.path, fps=12.5).scene()
    np.testing.assert_array_equal(list(scene), np.load(clip.path)[::2])


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y,w,h\n0,1.5,2,10,20\n4,9.5,2,10,20\n",
        "\ufeffMy boxes\r\nFrame;X;Y;W;H\r\n4;9,5;2;10;20\r\n0;1,5;2;10;20\r\n",
        "0\t1.5\t2\t10\t20\n4\t9.5\t2\t10\t20\n",
        "frame,height (px),width (px),x_px,y_px,label\n0,20,10,1.5,2,a\n4,20,10,9.5,2,a\n",
    ],
)
def test_given_boxes_are_read_and_interpolated(clip, text):
    clip.boxes_path.write_bytes(text.encode())
    boxes = survey(clip, PATTERNS).boxes
    np.testing.assert_array_equal(boxes[:5], [[1.5 + 2 * number, 2, 10, 20] for number in range(5)])
    assert np.isnan(boxes[5:]).all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("frame,x1,y1,x2,y2\n0,1,2,10,20\n4,9,2,10,20\n", "frame,x,y,w,h"),
        ("1,2,10\n9,2,10\n", "frame,x,y,w,h"),
        ("0,1,2,10,20\n0,9,2,10,20\n", "two rows"),
        ("0,100,2,10,20\n9,100,2,10,20\n", "within the clip"),
    ],
)
def test_bad_boxes_are_refused(clip, text, words):
    clip.boxes_path.write_text(text)
    with pytest.raises(InputError, match=words):
        survey(clip, PATTERNS)
