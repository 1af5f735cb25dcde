import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from muxcam.instrument import InputError, Reconstruction, patterns, reconstruct, sense
from muxcam.instrument.files.weights import save_tensors
from muxcam.instrument.processors.reconstruction.unrolled import SHIPPED
from support import ROOT, photo, psnr

FIXTURES = ROOT / "tests" / "fixtures"
UNROLLED, RECONNET = (FIXTURES / f"{method}-format-1.safetensors" for method in ("unrolled", "reconnet"))


def test_the_shipped_weights_fit_in_15_megabytes():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED["unrolled"].parent.iterdir()) <= 15e6


@pytest.mark.parametrize(
    "path", [UNROLLED, RECONNET, FIXTURES / "unrolled-large-format-1.safetensors"], ids=lambda path: path.stem
)
def test_format_1_files_still_give_the_pictures_that_they_gave(path, monkeypatch):
    # The network's own picture, without the steps after it, which are free to improve.
    monkeypatch.setattr(
        "muxcam.instrument.processors.reconstruction.unrolled._change", lambda picture, linear: picture - linear.canvas
    )
    monkeypatch.setattr("muxcam.instrument.processors.reconstruction.unrolled.Blend.forward", lambda *_: 1)
    processor = Reconstruction(weights=path, denoiser="none" if path == RECONNET else None)
    assert path.stem.startswith(processor.method)
    picture = processor.process(sense(photo(16), patterns.gaussian(8, 16)))
    np.testing.assert_allclose(picture, np.load(path.with_suffix(".npy")), atol=0.01)


def test_a_users_reconnet_takes_its_patterns_as_mirrors_show_them():
    signed = patterns.gaussian(8, 16)
    shown = patterns.from_matrix(patterns.encode(signed).displayed.dense())
    plain, through_mirrors = (
        reconstruct(sense(photo(32), chosen), weights=RECONNET, denoiser="none") for chosen in (signed, shown)
    )
    assert psnr(through_mirrors, plain.clip(0, 1)) > 35


def test_a_users_reconnet_refuses_another_block_size():
    with pytest.raises(InputError, match="are for 8x8 blocks"):
        reconstruct(sense(photo(32), patterns.gaussian(16, 16)), weights=RECONNET)


@pytest.mark.parametrize("source", [UNROLLED, RECONNET], ids=lambda path: path.stem)
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("missing", "no file"),
        ("empty", "cut short"),
        ("truncated", "cut short"),
        ("pickled", "not a .safetensors"),
        ("foreign", "another program"),
        ("newer", "Upgrade muxcam"),
        ("nan", "damaged"),
        ("layer lost", "does not hold the layers"),
        ("all lost", "does not hold the layers"),
    ],
)
def test_bad_files_are_refused(source, fault, words, tmp_path):
    path, tensors = tmp_path / "poids é.safetensors", load_file(source)
    notes = {"muxcam": source.stem.split("-")[0], "format": "1"}
    name = sorted(tensors)[0]
    {
        "missing": lambda: None,
        "empty": path.touch,
        "truncated": lambda: path.write_bytes(source.read_bytes()[:-50]),
        "pickled": lambda: torch.save(tensors, path),
        "foreign": lambda: save_file(tensors, path),
        "newer": lambda: save_file(tensors, path, notes | {"format": "2"}),
        "nan": lambda: save_file(tensors | {name: tensors[name] * np.nan}, path, notes),
        "layer lost": lambda: save_file({k: v for k, v in tensors.items() if k != name}, path, notes),
        "all lost": lambda: save_file({"x": torch.zeros(1)}, path, notes),
    }[fault]()
    with pytest.raises(InputError, match=words):
        Reconstruction(weights=path)


def test_weights_for_the_other_network_are_refused():
    with pytest.raises(InputError, match="is for reconnet, not for unrolled"):
        Reconstruction("unrolled", weights=RECONNET)


def test_a_changed_bit_in_saved_weights_is_noticed(tmp_path):
    save_tensors(path := tmp_path / "w.safetensors", "unrolled", load_file(UNROLLED), {})
    Reconstruction(weights=path)
    content = bytearray(path.read_bytes())
    content[-4] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="checksum"):
        Reconstruction(weights=path)
