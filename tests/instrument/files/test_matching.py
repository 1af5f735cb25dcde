"""Readings that do not quite belong to their patterns are mended, or refused with the reason."""

import numpy as np
import pytest
from mistakes import MISTAKES, outcome, outcome_and_doubt, scene_of

from muxcam.instrument import Bands, InputError, import_readings, patterns, reconstruct
from muxcam.instrument.patterns.orders import HADAMARD_ORDERS, hadamard_order
from support import photo, psnr

SCENE = photo(32)
NATURAL = patterns.hadamard(32, rate=1, order="natural")
MASKS = np.random.default_rng(1).integers(0, 2, (400, 1024)).astype(float)


def read(chosen=NATURAL, scene=SCENE, noise=0.02):
    values = chosen.matrix.dense().astype(float) @ scene.ravel()
    return values + np.random.default_rng(0).normal(0, noise, len(values))


def in_pairs(signed, total=SCENE.sum()):  # noqa: B008
    return np.column_stack([total + signed, total - signed]).ravel() / 2


def quality(frames, scene=SCENE):
    return psnr(reconstruct(frames[0], "linear", anyway=True), scene)


@pytest.mark.parametrize(
    ("readings", "note"),
    [
        (np.r_[3.0, read()], "1 reading before the first pattern"),
        (np.r_[0, 0, read()[:-2]], "2 readings before the first pattern"),
        (np.delete(read(), 300), "1 reading lost at about number"),
        (np.insert(read(), 64, 0), "1 reading too many at about number"),
        (np.insert(read(), 700, read()[700]), "1 reading too many at about number 701"),
        (np.roll(read(), -3), "the first 3 readings at the end"),
        (np.roll(in_pairs(read()), -1), "the first 1 reading at the end"),
        (np.r_[read(), 7], "1 spare reading"),
        (in_pairs(read()), "positive and negative readings in turn"),
        (in_pairs(-read()), "the negative reading first"),
        (np.delete(in_pairs(read()), 701), "1 reading lost at about number 70"),
        ((read() + SCENE.sum()) / 2, "through the masks"),
        (read().repeat(5) + np.tile([9, 0, 0, 0, 0], 1024), "5 samples for each pattern"),
        (np.tile(read(), 3), "3 scans in a row"),
        (in_pairs(read()) * np.linspace(1, 0.8, 2048), "a lamp that drifts by 22%"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_usual_mistake_is_mended_and_named(readings, note):
    frames = import_readings(readings, NATURAL)
    assert note in "; ".join(frames.notes)
    assert quality(frames) > 36


@pytest.mark.parametrize(
    ("readings", "options", "message"),
    [
        (read(patterns.hadamard(32, rate=1, order="cake")), {}, "sequence='cake'"),
        (in_pairs(read())[:1024], {}, "kind='pairs'"),
        (in_pairs(read()), {"kind": "signed"}, "kind='pairs'"),
        ((read() + SCENE.sum()) / 2, {"kind": "signed"}, "kind='masks'"),
        (np.r_[read()[0], np.random.default_rng(0).permutation(read()[1:])], {}, "no sign of belonging"),
    ],
    ids=["order", "pairs", "pairs as signed", "masks as signed", "shuffled"],
)
def test_what_goes_against_the_user_is_refused_with_what_would_fit(readings, options, message):
    with pytest.raises(InputError, match=message):
        import_readings(readings, NATURAL, **options)


def test_foreign_masks_are_refused_unless_the_check_is_off():
    readings = MASKS[::-1] @ SCENE.ravel()
    with pytest.raises(InputError, match="check=False"):
        import_readings(readings, patterns.from_matrix(MASKS))
    assert import_readings(readings, patterns.from_matrix(MASKS), check=False).match.fit == "not checked"


def test_spare_masks_are_left_out():
    frames = import_readings(MASKS[:350] @ SCENE.ravel(), patterns.from_matrix(MASKS))
    assert (frames.sensing.exposures, frames.notes) == (350, ("50 spare masks at the end",))


@pytest.mark.parametrize("count", [256, 1024])
@pytest.mark.parametrize("order", HADAMARD_ORDERS)
def test_the_order_is_found_from_the_readings(order, count):
    frames = import_readings(
        read(patterns.hadamard(32, count, order=order)), patterns.hadamard(32, count), find_sequence=True
    )
    assert frames.notes == (f"{order} order",)


def test_an_order_that_the_readings_cannot_show_is_asked_for():
    with pytest.raises(InputError, match="Give `sequence`"):
        import_readings(read(scene=np.random.default_rng(0).random((32, 32))), NATURAL, find_sequence=True)


def test_zigzag_is_jpegs_order():
    assert np.transpose(np.divmod(hadamard_order((4, 4), "zigzag")[:7], 4)).tolist() == [
        [0, 0],
        [0, 1],
        [1, 0],
        [2, 0],
        [1, 1],
        [0, 2],
        [0, 3],
    ]


def test_swapped_axes():
    chosen, scene = patterns.gaussian(16, 60), photo(64)
    blocks = scene.reshape(4, 16, 4, 16).transpose(0, 2, 3, 1).reshape(4, 4, 256)
    frames = import_readings(blocks @ chosen.matrix.dense().T, chosen)
    assert "swapped" in frames.notes[0]
    assert quality(frames, scene) > 20
    masks = np.random.default_rng(0).integers(0, 2, (300, 480))
    with pytest.raises(InputError, match="fit a 16x30 block"):
        import_readings(masks @ SCENE[:16, :30].ravel(), patterns.from_matrix(masks, (30, 16)))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_seeded_mistakes_are_never_silently_wrong(mistake):
    assert all(loss is None or loss < 3 for loss in (outcome(seed, mistake) for seed in (1, 3, 4, 6, 9)))


def test_seeded_correct_imports_are_left_alone():
    assert all(loss is not None and loss < 0.1 for loss in map(outcome, range(20)))


@pytest.mark.parametrize(
    "spoil",
    [lambda y: y + 0.3 * y.mean(), lambda y: y * np.linspace(1, 1.03, 400), lambda y: y * (1 + (np.arange(400) == 77))],
    ids=["offset", "drift", "spike"],
)
def test_an_offset_a_drift_and_a_spike_cost_little(spoil):
    clean = read(patterns.from_matrix(MASKS), noise=0.15)
    errors = [
        np.var(reconstruct(import_readings(y, patterns.from_matrix(MASKS))[0], "linear") - SCENE)
        for y in (clean, spoil(clean))
    ]
    assert errors[1] < 1.15 * errors[0]


def test_noise_is_found_from_spare_readings_pair_sums_and_rounding():
    many = patterns.from_matrix(np.random.default_rng(0).integers(0, 2, (400, 256)))
    assert import_readings(read(many, photo(16), 0.3) + 40, many).noise == pytest.approx(0.3, rel=0.2)
    speckle = scene_of("speckle", 32, np.random.default_rng(0))
    pairs = in_pairs(read(scene=speckle, noise=0), speckle.sum()) + np.random.default_rng(0).normal(0, 0.1, 2048)
    assert import_readings(pairs, NATURAL, kind="pairs").noise == pytest.approx(0.1 * 2**0.5, rel=0.15)
    assert import_readings(np.rint(2 * MASKS @ SCENE.ravel()), patterns.from_matrix(MASKS)).noise >= 12**-0.5 - 1e-6


def test_each_reading_may_have_its_own_noise_and_a_reference():
    random = np.random.default_rng(0)
    noise, lamp = np.where(np.arange(1024) % 50 == 7, 100, 0.02), random.uniform(0.7, 1.3, 1024)
    readings = (read() + noise * random.standard_normal(1024)) * lamp / lamp.mean()
    frames = import_readings(readings, NATURAL, noise=noise, reference=lamp, check=False)
    np.testing.assert_allclose(frames[0].variance[0], noise**2, rtol=1e-5)
    assert quality(frames) > 32


def test_complex_readings_give_a_complex_picture():
    field = SCENE * np.exp(2j * SCENE.T)
    picture = reconstruct(import_readings(NATURAL.matrix.dense() @ field.ravel(), NATURAL, noise=0)[0], "direct")
    np.testing.assert_allclose(picture, field, atol=1e-4)


@pytest.mark.parametrize("turned", [False, True])
def test_bands_make_one_picture(turned):
    cube = SCENE[..., None] * np.arange(1, 6)
    readings = NATURAL.matrix.dense() @ cube.reshape(-1, 5)
    (frame,) = import_readings(
        readings.T if turned else readings, NATURAL, noise=0, bands=Bands("band", tuple("abcde"))
    )
    np.testing.assert_allclose(reconstruct(frame, "direct"), cube, atol=1e-3)


@pytest.mark.parametrize("order", ["natural", "sequency", "frequency"])
def test_masks_under_a_drifting_lamp_are_not_taken_for_pairs(order):
    random, chosen = np.random.default_rng(0), patterns.hadamard(32, rate=1, order=order)
    scene = scene_of("photograph", 32, random)
    readings = (1 + chosen.matrix.dense()) / 2 @ scene.ravel() + random.normal(0, scene.std(), 1024)
    (frame,) = import_readings(readings * (1 + 0.03 * np.sin(np.linspace(0, 2 * np.pi, 1024))), chosen, kind="masks")
    assert psnr(reconstruct(frame, "linear"), scene) > psnr(reconstruct(frame.frozen(), "linear"), scene) + 10


@pytest.mark.parametrize("seed", [271, 294, 308, 501, 568, 966, 997])
def test_a_scene_that_imitates_a_drift_or_pairs_is_left_alone(seed):
    assert outcome(seed) < 0.1


@pytest.mark.parametrize("offset", [0.002, 0.01, 0.3])
def test_a_dark_offset_does_not_become_a_bright_corner(offset):
    readings = (1 + NATURAL.matrix.dense()) / 2 @ SCENE.ravel() + np.random.default_rng(0).normal(0, 0.05, 1024)
    (frame,) = import_readings(readings + offset * readings[0], NATURAL, kind="masks")
    assert psnr(reconstruct(frame, "linear"), SCENE) > 40


def test_a_tilted_wavefront_is_no_spike():
    field = SCENE * np.exp(1j * np.pi * (np.arange(32) // 8))[:, None] * np.exp(0.7j)
    (frame,) = import_readings(NATURAL.matrix.dense() @ field.ravel(), NATURAL, noise=0.1, check=False)
    assert psnr(np.abs(reconstruct(frame, "linear")), SCENE) > 35


@pytest.mark.parametrize(("seed", "order"), [(3027, "zigzag"), (3113, "frequency"), (3127, "sequency")])
def test_an_order_that_is_likelier_but_not_certain_is_named(seed, order):
    assert order in outcome_and_doubt(seed, "order")[1]
