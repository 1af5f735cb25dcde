import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from muxcam.instrument import InputError, patterns
from muxcam.instrument.files.pattern_sources import load_patterns

FAMILIES = ["designed", "designed-coarse", "gaussian", "bernoulli", "hadamard", "fourier"]
BENT = np.linspace(0, 1, 256) ** 1.2


@pytest.mark.parametrize(("rate", "count"), [(0.01, 10), (0.04, 43), (0.1, 109), (0.25, 272), (1, 1089)])
def test_the_customary_rates(rate, count):
    assert patterns.count_for(33, rate=rate) == count


@pytest.mark.parametrize("options", [{"rate": 10}, {"rate": 1e-6}, {"count": 1090}, {"count": 5, "rate": 0.1}])
def test_impossible_counts_are_refused(options):
    with pytest.raises(InputError):
        patterns.designed(33, **options)


@pytest.mark.parametrize("family", ["designed", "gaussian"])
@pytest.mark.parametrize(("block", "count"), [(33, 109), ((5, 8), 40), (70, 30)])
def test_rows_are_orthonormal_and_fewer_are_the_first_of_more(family, block, count):
    rows = patterns.named(family, block, count).matrix.dense()
    np.testing.assert_allclose(rows @ rows.T, np.eye(count), atol=1e-4)
    np.testing.assert_allclose(patterns.named(family, block, 7).matrix.dense(), rows[:7], atol=1e-4)


@pytest.mark.parametrize("family", ["hadamard", "fourier"])
@pytest.mark.parametrize("block", [8, (5, 6)])
def test_a_whole_transform_is_complete(family, block):
    rows = patterns.named(family, block, rate=1).matrix.dense()
    assert np.linalg.matrix_rank(rows) == len(rows)


def test_hadamard_orders():
    natural, sequency, frequency = (
        patterns.hadamard(8, 64, order=order).matrix.dense() for order in ("natural", "sequency", "frequency")
    )
    assert np.array_equal(natural, hadamard(64))
    assert np.count_nonzero(np.diff(sequency), axis=1).tolist() == list(range(64))
    pictures = frequency.reshape(64, 8, 8)
    changes = [np.count_nonzero(np.diff(line), axis=1) for line in (pictures[:, 0], pictures[:, :, 0])]
    assert np.all(np.diff(np.hypot(*changes)) >= 0)


@given(
    st.sampled_from(FAMILIES), st.sampled_from(["offset", "differential"]), st.sampled_from([1, 8]), st.integers(3, 9)
)
def test_the_displayed_matrix_is_what_the_mirrors_pass(family, encoding, bits, side):
    exposures = patterns.encode(patterns.named(family, side, side).shown_as(encoding, bits), BENT)
    tiles = np.array([exposures.tile(index).ravel() for index in range(len(exposures))])
    assert len(tiles) == (side + 1 if encoding == "offset" else 2 * side)
    assert bits == 8 or set(np.unique(tiles)) <= {0, 255}
    np.testing.assert_allclose(exposures.displayed.dense(), BENT[tiles], atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("encoding", ["offset", "differential"])
def test_the_signed_patterns_can_be_made_from_the_exposures(family, encoding):
    chosen = patterns.named(family, 12, 20)
    shown, signed = patterns.encode(chosen.shown_as(encoding), BENT).displayed.dense().T, chosen.matrix.dense().T
    assert np.linalg.norm(shown @ np.linalg.lstsq(shown, signed)[0] - signed) < 0.01 * np.linalg.norm(signed)


@pytest.mark.parametrize(("family", "exact"), [("hadamard", True), ("fourier", False)])
def test_a_large_block_is_matrix_free_and_counts_its_quantizing_error(family, exact):
    exposures = patterns.encode(patterns.named(family, 256, rate=0.1))
    assert np.abs(exposures.tile(777) / 255 - exposures.displayed.row(777)).max() < 0.0025
    assert (exposures.quantizing_error < 1e-9) == exact


def test_a_matrix_past_the_limit_is_refused_before_it_is_made():
    with pytest.raises(InputError, match="limit"):
        patterns.gaussian(1024, rate=0.1)


@pytest.mark.parametrize("first", [0, 1])
def test_an_order_file_may_count_from_0_or_1(first, tmp_path):
    order = np.random.default_rng(0).permutation(16)
    np.savetxt(tmp_path / "order.txt", order + first, "%d")
    chosen = load_patterns("hadamard", 4, 5, sequence=str(tmp_path / "order.txt"))
    assert np.array_equal(chosen.matrix.dense(), hadamard(16)[order[:5]])
