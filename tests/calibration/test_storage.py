import dataclasses

import h5py
import numpy as np
import pytest
from benches import calibration_of

from muxcam.calibration import Calibration, CalibrationError


@pytest.fixture
def saved(tmp_path):
    calibration_of().save(path := tmp_path / "calibración 1.h5")
    return path


@pytest.mark.parametrize("preset", ["testbed", "photodiode"])
def test_a_calibration_comes_back_whole(preset, tmp_path):
    calibration_of(preset).save(tmp_path / "cal.h5")
    loaded = Calibration.load(tmp_path / "cal.h5")
    np.testing.assert_equal(dataclasses.asdict(loaded), dataclasses.asdict(calibration_of(preset)))


def test_it_is_replaced_only_by_force(saved):
    with pytest.raises(CalibrationError, match="force=True"):
        calibration_of("photodiode").save(saved)
    assert Calibration.load(saved).optics is not None
    calibration_of("photodiode").save(saved, force=True)
    assert Calibration.load(saved).optics is None


def test_a_newer_format_is_refused(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(CalibrationError, match="Upgrade"):
        Calibration.load(saved)


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"text"])
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(CalibrationError, match="damaged"):
        Calibration.load(saved)
