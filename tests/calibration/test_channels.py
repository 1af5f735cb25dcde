import numpy as np
from scipy import sparse

from muxcam.calibration.channels import Channels
from muxcam.drivers import Placement


def test_a_saturated_pixel_marks_every_channel_that_uses_it():
    weights = sparse.csr_array(np.array([[1, 0.5, 0, 0], [0, 0.5, 1, 0]], np.float32))
    channels = Channels(Placement((1, 1)), np.array([[0, 0], [0, 1]]), weights, 100, *np.zeros((3, 2)))
    values, saturated = channels.bin(100 * np.eye(4, dtype=np.uint16).reshape(4, 2, 2))
    assert values.tolist() == [[100, 0], [50, 50], [0, 100], [0, 0]]
    assert saturated.tolist() == [[True, False], [True, True], [False, True], [False, False]]
