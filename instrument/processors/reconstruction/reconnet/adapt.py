"""ReconNet for a matrix that it was not trained on: the convolutions stay, and only the first layer is fitted."""

import numpy as np

from ....arrays import FloatArray
from ....frame import Frame
from ....sensing import DenseMatrix
from .. import linear
from ..linear.spectrum import spectrum
from ..statistics import Statistics, feature_pictures


def fitted_first_layer(frame: Frame, statistics: Statistics) -> FloatArray:
    """The output (blocks, h * w) of the first layer with the least squared error, for this matrix and this noise.

    The fit is to the natural-picture prior, so it has a closed form and needs no training pictures.
    """
    matrix = frame.sensing.matrix
    if not isinstance(matrix, DenseMatrix):
        # Too large to store as a layer, but this is the same map.
        return frame.sensing.to_blocks(linear.estimate(frame))
    profile = statistics.profile.tobytes()
    features = spectrum(matrix, profile)
    centred = frame.readings @ features.to_features - statistics.level * features.flat
    weighted: FloatArray = (centred * statistics.gains).astype(np.float32)
    return weighted @ feature_pictures(matrix, profile) + statistics.level
