"""Readings and matrices as labs save them."""

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.linalg import hadamard

from muxcam.instrument import Flag, InputError
from muxcam.instrument.files.importing.from_files import import_files, read_positions
from muxcam.instrument.files.importing.pairs import in_turn
from muxcam.instrument.files.tables import Table, read_tables

RANDOM = np.random.default_rng(0)
PHI, Y = RANDOM.normal(size=(7, 16)).round(4), RANDOM.normal(size=7).round(4)


def text(values, delimiter=",", decimal=".", above="", newline="\n", form="{}"):
    rows = (delimiter.join(form.format(v).replace(".", decimal) for v in row) for row in np.atleast_2d(values.T).T)
    return above + newline.join(rows) + newline


def save_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["run/data"], file["run/note"] = values, "lamp on"


def save_mat73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data"] = np.atleast_2d(values).T
        file["data"].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def as_text(encoding="utf-8", **style):
    return lambda path, values: path.write_bytes(text(values, **style).encode(encoding))


FORMS = {
    "plain.npy": np.save,
    "transposed.npy": lambda path, values: np.save(path, np.atleast_2d(values).T),
    "big endian.npy": lambda path, values: np.save(path, values.astype(">f8")),
    "several.npz": lambda path, values: np.savez(path, values, exposure=0.01, note="lamp on"),
    "old.mat": lambda path, values: savemat(path, {"data": values, "gain": 3, "note": "lamp on"}),
    "new.mat": save_mat73,
    "nested.h5": save_hdf5,
    "commas.csv": as_text(),
    "one row.csv": lambda path, values: path.write_text(text(np.atleast_2d(values))),
    "tabs.txt": as_text(delimiter="\t", newline="\r\n"),
    "spaces.dat": as_text(delimiter="   ", form="{: .7e}"),
    "european.csv": as_text(
        delimiter=";", decimal=",", above="Messung vom 3.4.2026\nSpannung (µV)\n", encoding="cp1252"
    ),
    "marked.csv": as_text("utf-8-sig", newline="\n\n"),
    "unicode.txt": as_text("utf-16", delimiter="\t", above="Run 12, 5 ms\n\n"),
    "quoted.csv": as_text(decimal=",", form='"{}"'),
    "comments.txt": as_text(delimiter=" ", above="# gain 10 20\n% 4 runs\n"),
}


@pytest.fixture
def clean(tmp_path):
    np.save(tmp_path / "phi.npy", PHI)
    np.save(tmp_path / "y.npy", Y)
    return tmp_path / "y.npy", tmp_path / "phi.npy"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form, tmp_path):
    for name, values in (("y", Y), ("phi", PHI)):
        FORMS[form](tmp_path / f"données {name} {form}", values)
    (frame,), chosen = import_files(tmp_path / f"données y {form}", tmp_path / f"données phi {form}", noise=0)
    assert np.array_equal(frame.readings, [Y.astype(np.float32)])
    assert np.array_equal(chosen.matrix.values, PHI.astype(np.float32))


@given(
    st.integers(2, 6),
    st.integers(1, 5),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", ".")]),
    st.sampled_from(["{:.4f}", "{:.4e}", "{:+.2E}"]),
    st.sampled_from(["", "Photodiode run 7\n", "Signal\n[V]\n\n"]),
    st.integers(-9, 9),
)
def test_any_table_can_be_read_back(tmp_path_factory, rows, cols, marks, form, above, power):
    values = np.random.default_rng(rows * cols).normal(size=(rows, cols)) * 10.0**power
    (path := tmp_path_factory.mktemp("table") / "table.txt").write_text(text(values, *marks, above, form=form))
    written = [[float(form.format(value)) for value in row] for row in values]
    assert any(np.array_equal(table.values, written) for table in read_tables(path))


def test_a_column_of_times_is_left_out(clean):
    (path := clean[0].with_suffix(".csv")).write_text(
        text(np.c_[np.arange(7) * 0.02, Y], above="Time (s),Signal (V)\n")
    )
    (frame,), _ = import_files(path, clean[1])
    assert np.array_equal(frame.readings, [Y.astype(np.float32)])


def test_a_file_that_reads_two_ways_names_the_ambiguity(clean):
    (path := clean[0].with_suffix(".csv")).write_text("".join(f"{n % 3 + 1},{n}25\n" for n in range(7)))
    with pytest.raises(InputError, match=r"ambiguous.*`decimal="):
        import_files(path, clean[1])
    assert import_files(path, clean[1], decimal="comma")[0][0].readings[0, 1] == 2.125

    np.savez(path := clean[0].with_suffix(".npz"), dark=0 * Y, signal=Y)
    with pytest.raises(InputError, match=r"'dark' or as 'signal'.*`variable`"):
        import_files(path, clean[1])
    assert import_files(path, clean[1], variable="signal")[0][0].readings.any()


def test_times_are_left_out_wherever_their_heading_puts_them(clean):
    (path := clean[0].with_suffix(".csv")).write_text(text(np.c_[Y, np.arange(7) ** 2], above="volts,time_s\n"))
    assert len(import_files(path, clean[1])[0]) == 1
    path.write_text(text(np.arange(7), above="time_s\n"))
    with pytest.raises(InputError, match="only numbers"):
        import_files(path, clean[1])


def test_a_damaged_first_line_is_not_taken_for_a_title(clean):
    path, content = clean[0].with_suffix(".csv"), text(np.array([Y, Y + 1, Y + 2]))
    path.write_text(content.replace(str(Y[0]), "about 3"))
    with pytest.raises(InputError, match="line 1: 'about 3'"):
        import_files(path, clean[1])
    path.write_text(content.replace(str(Y[0]), "#DIV/0!").replace("-", "\u2212"), "utf-8")
    assert [frame.good for frame in import_files(path, clean[1])[0]] == [False, True, True]


def test_a_damaged_line_is_named(clean):
    (path := clean[0].with_suffix(".csv")).write_text(text(Y).replace(str(Y[3]), "oops"))
    with pytest.raises(InputError, match="line 4: 'oops'"):
        import_files(path, clean[1])


@pytest.mark.parametrize("bad", [np.nan, np.inf, 9.9e37])
def test_a_bad_reading_flags_its_frame(bad, clean):
    np.save(clean[0], [Y, np.r_[bad, Y[1:]]])
    assert [frame.flags for frame in import_files(*clean)[0]] == [Flag.NONE, Flag.MISSING_READINGS]


@pytest.mark.parametrize("form", ["plain.npy", "several.npz", "old.mat", "new.mat", "nested.h5"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_file_is_refused(form, kept, clean, tmp_path):
    FORMS[form](path := tmp_path / form, PHI)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=form):
        import_files(clean[0], path)


def test_pickles_are_not_opened(clean):
    np.save(clean[0], np.array([{}], object))
    with pytest.raises(InputError, match="of numbers"):
        import_files(*clean)


def test_a_huge_array_is_refused_before_it_is_read(clean, tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("y", (10**11, 7), float, chunks=(100, 7))
    with pytest.raises(InputError, match="limit"):
        import_files(tmp_path / "huge.h5", clean[1])


@pytest.mark.parametrize(
    "content", ["0,1\n2,0\n1,1\n", "row;col\n0;1\n2;0\n1;1", "x\ty\n1\t0\n0\t2\n1\t1\n", "0 2 1\n1 0 1\n"]
)
def test_positions_in_any_layout(content, tmp_path):
    (tmp_path / "positions.csv").write_text(content)
    assert read_positions(tmp_path / "positions.csv").tolist() == [[0, 1], [2, 0], [1, 1]]


def paired(count, seed=0):
    """(count, 2): noisy readings of a smooth 16x16 scene through Hadamard masks and their complements."""
    random = np.random.default_rng(seed)
    scene, rows = random.random((16, 16)).cumsum(0).ravel() / 8, hadamard(256)[:count]
    return (np.stack([1 + rows, 1 - rows], 1) / 2 @ scene + random.normal(0, 0.05, (count, 2))).round(3)


def signed(path):
    frames, _ = import_files(path, "hadamard", block=16, sequence="natural", kind="pairs", noise=0)
    return np.array([frame.readings[0] for frame in frames])


@pytest.mark.parametrize("count", [31, 100])
@pytest.mark.parametrize(
    "laid_out",
    [
        lambda pairs: text(pairs.ravel()),
        lambda pairs: text(pairs),
        lambda pairs: text(np.column_stack([np.arange(len(pairs)), pairs]), ";", ",", above="index;U+ (V);U- (V)\n"),
        lambda pairs: text(pairs.T),
        lambda pairs: text(pairs.T.ravel()),
    ],
    ids=["in turn", "two columns", "two named columns", "two rows", "positives first"],
)
def test_pairs_are_found_in_any_layout(laid_out, count, tmp_path):
    pairs = paired(count)
    (tmp_path / "y.csv").write_text(laid_out(pairs))
    assert signed(tmp_path / "y.csv") == pytest.approx(pairs[None] @ [1, -1], abs=1e-3)


@pytest.mark.parametrize("laid_out", [lambda v: v, lambda v: v.reshape(2, -1), lambda v: v.reshape(2, -1).T])
def test_two_frames_of_pairs_are_not_taken_for_positives_and_negatives(laid_out, tmp_path):
    video = np.array([paired(40), paired(40, seed=1)])
    np.save(tmp_path / "y.npy", laid_out(video))
    assert signed(tmp_path / "y.npy") == pytest.approx(video @ [1, -1], abs=1e-3)


@given(st.integers(2, 40), st.integers(0, 999))
def test_pairs_with_no_steady_sum_stay_in_turn(count, seed):
    values = np.random.default_rng(seed).random(2 * count)
    assert np.array_equal(in_turn(Table(values)).values, values)


def test_one_file_may_hold_the_readings_and_their_matrix(tmp_path):
    savemat(tmp_path / "both.mat", {"A": PHI, "y": Y, "side": 4})
    frames, _ = import_files(tmp_path / "both.mat", tmp_path / "both.mat", noise=0)
    assert frames[0].readings[0] == pytest.approx(Y)
