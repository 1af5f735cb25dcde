"""What every other part is built on: frames, the linear map behind them, processors and errors."""

from ...drivers.arrays import BoolArray, ByteArray, FloatArray, IntArray, Pixels, Shape, snapshot
from ...drivers.errors import InputError, MuxcamError, check_version
from ...drivers.events import LOG, Flag, Progress, ignore, suppressed
from ...drivers.registry import Registry
from .assessment import Assessment, assess, assessed, corrected
from .findings import Findings
from .footprints import Footprints
from .formatting import describe_flagged, duration, explain, listed, plural
from .frame import COLOUR, COMPLEX, Bands, Frame, References
from .limits import (
    MAX_ARRAY_BYTES,
    MAX_BLOCK_SIDE,
    MAX_DENSE_EXPOSURES,
    MAX_FRAME_READINGS,
    MAX_FRAMES,
    MAX_MATRIX_VALUES,
    MAX_PICTURE_PIXELS,
    MAX_TEXT_BYTES,
    check_limit,
)
from .linear import Posterior, Statistics, completed
from .matrices import DenseMatrix, Matrix, TransformMatrix
from .noise import Noise
from .processor import Closeable, Processor
from .sensing import Sensing
from .spectra import Spectra
from .tally import Tally
from .video import Estimate, Instant, Instants, resampled
