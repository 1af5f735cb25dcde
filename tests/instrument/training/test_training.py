import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from muxcam.instrument import InputError, Reconstruction, patterns, reconstruct, sense
from muxcam.instrument.core import Posterior
from muxcam.instrument.files.weights import save_tensors
from muxcam.instrument.processors.reconstruction import reconnet, unrolled
from muxcam.instrument.processors.reconstruction.unrolled.conditioning import Conditioning
from muxcam.instrument.processors.reconstruction.unrolled.network import UnrolledNetwork
from muxcam.instrument.training import Recipe, blend, cameras, checkpoint_path, examples, train
from muxcam.instrument.training import training_set as data
from muxcam.instrument.training.crops import crops
from muxcam.instrument.training.optimiser import Soap
from muxcam.instrument.training.synthetic_targets import synthetic_target
from support import ROOT, photo, psnr

TINY = ROOT / "tests" / "fixtures" / "unrolled-format-1.safetensors"
PHOTOS = [photo(128), photo(128, name="ascent"), photo(128, name="aero")]
SMALL = patterns.gaussian(8, 16)


def gained(curve, name):
    return curve[-1].scores[name] - curve[0].scores[name]


def test_the_unrolled_network_learns(tmp_path):
    curve = train(PHOTOS, tmp_path / "w.safetensors", Recipe(patterns=SMALL, start=TINY, steps=60, learning_rate=0.01))
    assert curve[-1].step == 60
    assert gained(curve, "clean") > 0.1
    frame = sense(photo(), SMALL)
    assert psnr(reconstruct(frame, weights=tmp_path / "w.safetensors"), photo()) > psnr(
        reconstruct(frame, weights=TINY), photo()
    )
    assert [path.name for path in tmp_path.iterdir()] == ["w.safetensors"]


def test_training_goes_on_from_the_shipped_weights(tmp_path):
    train(PHOTOS, tmp_path / "w.safetensors", Recipe(patterns=SMALL, steps=2))
    frame = sense(photo(), SMALL)
    assert 35 < psnr(reconstruct(frame, weights=tmp_path / "w.safetensors"), reconstruct(frame).clip(0, 1)) < 120


@pytest.mark.parametrize("initialisation", ["transpose", "random"])
def test_reconnet_learns_from_the_papers_initialisations(initialisation, tmp_path):
    recipe = Recipe("reconnet", SMALL, "scratch", steps=40, initialisation=initialisation, learning_rate=0.01)
    assert gained(train(PHOTOS, tmp_path / "w.safetensors", recipe), "blocks") > 5


def test_the_first_layer_alone_can_be_trained(tmp_path):
    recipe = Recipe("reconnet", SMALL, steps=40, initialisation="random", first_layer_only=True, learning_rate=0.02)
    assert gained(train(PHOTOS, tmp_path / "w.safetensors", recipe), "blocks") > 5
    assert torch.equal(load_file(tmp_path / "w.safetensors")["wide"], reconnet.shipped_network(272).wide)


@pytest.mark.parametrize("bits", [1, 8])
def test_learned_patterns_suit_the_scenes_and_the_mirrors(bits, tmp_path):
    random = np.random.default_rng(0)
    stripes = [np.tile(random.random(64), (64, 1)) for _ in range(4)]
    recipe = Recipe("patterns", SMALL.shown_as(bits=bits), TINY, steps=50, learning_rate=0.15)
    assert gained(train(stripes, tmp_path / "phi.npy", recipe), "patterns") > 1
    levels = 255 * np.load(tmp_path / "phi.npy")
    assert levels.shape == (16, 64)
    np.testing.assert_allclose(levels, levels.round().clip(-255, 255), atol=1e-3)
    assert (np.unique(levels).size == 2) == (bits == 1)


def stop_at(step):
    def watch(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return watch


def test_a_stopped_run_resumes_where_it_was(tmp_path):
    output, recipe, seen = tmp_path / "w.safetensors", Recipe("reconnet", SMALL, "scratch", steps=12), []
    with pytest.raises(KeyboardInterrupt):
        train(PHOTOS, output, recipe, watch=stop_at(11))
    assert not output.exists()
    saved = {name: tensor.clone() for name, tensor in load_file(checkpoint_path(output)).items()}
    with pytest.raises(InputError, match="resume=True"):
        train(PHOTOS, output, recipe)
    with pytest.raises(InputError, match="other pictures or settings"):
        train(PHOTOS[::-1], output, recipe, resume=True)
    train(PHOTOS, output, recipe, resume=True, watch=lambda progress: seen.append(progress.step))
    assert seen == [11, 12]
    change = load_file(output)["point"] - reconnet.network.ReconNet(SMALL.matrix).point.detach()
    assert (change - saved["point"]).norm() < 0.2 * saved["point"].norm()


def test_a_run_of_so_many_steps_can_be_repeated(tmp_path):
    for name in "ab":
        train(PHOTOS, tmp_path / f"{name}.safetensors", Recipe(patterns=SMALL, start=TINY, steps=3))
    assert torch.equal(*(load_file(tmp_path / f"{name}.safetensors")["expand"] for name in "ab"))


def test_a_run_by_the_clock_ends(tmp_path):
    assert train(PHOTOS, tmp_path / "w.safetensors", Recipe("reconnet", SMALL, minutes=1e-9))[-1].step == 1


def test_every_kind_of_camera_makes_sound_examples():
    low_rates = [kind for kind in cameras.kinds() if kind.rates[1] < 0.1]
    stream = examples.batches(PHOTOS, low_rates, 2, 0, np.random.default_rng(0), torch.device("cpu"))
    weights = UnrolledNetwork(1, 1, 4, 4)
    for _ in low_rates:
        assert next(stream).squared_errors(weights).max() < 0.2


def test_gradients_pass_where_shot_noise_is_very_uneven():
    kind = cameras.Kind(patterns.hadamard(8, 40).shown_as("differential"), (0.1, 0.1), displayed=True)
    point = np.pad(np.ones((1, 1), np.float32), 50)
    stream = examples.batches([point], [kind], 2, 4, np.random.default_rng(0), torch.device("cpu"))
    for _ in range(6):
        assert next(stream).squared_errors(UnrolledNetwork(1, 1, 4, 4, 4)).requires_grad


def test_the_networks_keep_to_the_device_that_they_are_given():
    # The meta device holds no numbers, but refuses to mix with the CPU just as a GPU does.
    meta = torch.device("meta")
    network = UnrolledNetwork(2, 2, 4, 4).to(meta)
    network(Conditioning.of([Posterior(sense(photo(16), SMALL))], meta)).sum().backward()
    assert {tensor.grad.device for tensor in network.parameters()} == {meta}


def test_the_optimiser_beats_adam_on_a_badly_conditioned_problem():
    generator = torch.Generator().manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(8, 8, generator=generator))[0] * torch.logspace(-1.5, 0, 8)
    target = torch.randn(1, 4, 8, generator=generator)
    ours, theirs = (torch.zeros(1, 4, 8, requires_grad=True) for _ in range(2))
    soap, adam = Soap({"w": ours}), torch.optim.Adam([theirs])
    for rate in np.linspace(0.1, 0, 300).tolist():
        inputs = mixing @ torch.randn(8, 16, generator=generator)
        adam.zero_grad()
        sum(((weights - target) @ inputs).square().mean() for weights in (ours, theirs)).backward()
        adam.param_groups[0]["lr"] = rate
        adam.step()
        soap.step(rate)
    assert (ours - target).norm() < 0.8 * (theirs - target).norm()


def test_crops_and_charts_are_pictures():
    generator = np.random.default_rng(0)
    for drawn in (synthetic_target(generator, 64) for _ in range(30)):
        assert -1e-6 <= drawn.min() < drawn.max() <= 1 + 1e-6
    batch = crops([photo(3), photo(200, 40)], (33, 66), 40, 0.2, generator)
    assert batch.shape == (40, 33, 66)
    assert np.isfinite(batch).all()


def test_held_out_pictures_are_not_trained_on():
    read = data.TrainingSet.read([np.random.default_rng(0).random((41, 8, 8)) / 16])
    assert (len(read), len(read.held_out)) == (41, 3)
    assert not any(np.array_equal(a, b) for a in read.training for b in read.held_out)
    assert max(picture.max() for picture in read.training + read.held_out) == 1


def test_too_many_pixels_are_refused_before_they_are_read():
    with pytest.raises(InputError, match="fewer or smaller pictures"):
        data.TrainingSet.read([np.broadcast_to(np.uint8(1), (10**6, 64, 64))])


def test_a_network_that_grows_starts_with_the_same_pictures():
    small, large = UnrolledNetwork(2, 4, 8, 16, 8, seed=1), UnrolledNetwork(3, 6, 12, 24, 16, seed=2)
    for each in small.parameters():
        each.data += 0.05 * torch.randn(each.shape, generator=torch.Generator().manual_seed(0))
    given = Conditioning.of([Posterior(sense(photo(32), patterns.gaussian(16, 40), 0.05))], torch.device("cpu"))
    large.take_over(small)
    with torch.no_grad():
        assert (small(given) - given.start).abs().max() > 0.01
        assert torch.allclose(large(given), small(given), atol=1e-5)


def test_the_large_network_trains_from_the_small_one_and_its_file_names_it(tmp_path):
    recipe = Recipe("unrolled-large", patterns.gaussian(8, 16), start=unrolled.SHIPPED["unrolled"], steps=1)
    train([photo(128)], tmp_path / "large.safetensors", recipe)
    assert len(load_file(tmp_path / "large.safetensors")["read"]) == 12
    assert Reconstruction(weights=tmp_path / "large.safetensors").method == "unrolled-large"


def test_a_blend_learns_to_leave_out_a_network_that_does_harm(tmp_path, monkeypatch):
    monkeypatch.setattr(blend, "_SIDES_PX", (24,))
    harmful, chosen = UnrolledNetwork(1, 2, 8, 8, 0), patterns.gaussian(8, 16)
    harmful.write.data *= 1000
    save_tensors(tmp_path / "bad.safetensors", "unrolled", harmful.state_dict(), {})
    recipe = Recipe("blend", chosen, start=tmp_path / "bad.safetensors", steps=60, learning_rate=0.05)
    curve = train([photo(128)], tmp_path / "blended.safetensors", recipe)
    assert curve[0].scores["mean gain over linear"] < -1
    frame = sense(scene := photo(24, name="aero"), chosen)
    blended = reconstruct(frame, weights=tmp_path / "blended.safetensors")
    assert psnr(blended, scene) > psnr(reconstruct(frame, "linear"), scene) - 0.1
