"""How well readings suit their patterns, whatever their scale, offset and noise."""

from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy import sparse

from ...core import BoolArray, DenseMatrix, FloatArray, IntArray, Matrix, TransformMatrix, prior
from ...core.assessment.covariance import Covariance
from ...core.assessment.timeline import Timeline
from ...core.bases import SeparableBasis

_FEW_SHUFFLES, _SHUFFLES = 12, 24
_CORRELATED_ROWS = 400
_DRIFT_DEGREES = (0, 2, 4, 8, 12)
# In nats, for each degree.
_DRIFT_PENALTY = 4.0


class Judge:
    """For one matrix. Readings are (trials, channels, rows), with NaN where there is none."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self._places: tuple[IntArray, IntArray] | None
        if (
            isinstance(matrix, TransformMatrix)
            and isinstance(matrix.basis, SeparableBasis)
            and np.all(np.diff(matrix.mix.indptr) == 1)
        ):
            self._places = np.divmod(matrix.functions[matrix.mix.indices], matrix.block[1])
            self._still = _correlated(matrix, matrix.basis, *self._places)
        else:
            self._places, self._still = None, Timeline(matrix, np.arange(len(matrix)), np.ones(len(matrix)), None).still
        # A row or two that are nearly constant.
        self.all_on = np.flatnonzero(
            matrix.flat_response**2 > 0.8 * matrix.energies * matrix.block[0] * matrix.block[1]
        )
        self.all_on = self.all_on[: 2 * (len(self.all_on) <= 2)]
        self._nuisances = np.column_stack(
            [matrix.flat_response / (np.abs(matrix.flat_response).max() or 1), np.ones(len(matrix))]
        )

    def costs(self, readings: FloatArray) -> FloatArray:
        """(trials,): the negative log likelihood of those present, under the likeliest scene and noise."""
        still, missing = self._still, np.isnan(rows := readings.reshape(-1, readings.shape[-1]))
        # The noise is then free to be anything.
        unit = 1e-6 * (np.abs(rows).max(where=~missing, initial=0) or 1)
        values, design = self._detail(rows) / unit, still.rotation.T @ self._nuisances
        features = values @ still.rotation
        for _ in range(2):
            weights = still.weights(still.likeliest(features**2))
            information = np.einsum("ck,ki,kj->cij", weights, design, design, optimize=True)
            features -= np.vecdot(np.linalg.pinv(information, 1e-13), (features * weights @ design)[:, None]) @ design.T
            if missing.any():
                spikes = still.spike_information(weights)
                features -= (missing * (features * weights @ still.rotation.T) / spikes) @ still.rotation
        scene = still.likeliest(features**2)
        costs = scene.cost + (~missing).sum(1) * np.log(unit)
        if missing.any():
            costs += np.sum(missing * np.log(still.spike_information(still.weights(scene))), 1) / 2
        if self._places is not None:
            costs = np.minimum(costs, self._striped_costs(values, missing) + (~missing).sum(1) * np.log(unit))
        return np.asarray(costs.reshape(readings.shape[:-1]).sum(1))

    def _striped_costs(self, values: FloatArray, missing: BoolArray) -> FloatArray:
        """Edges and gratings make whole rows and columns of the spectrum strong. Each size is predicted from those."""
        assert self._places is not None
        present = ~missing
        present[:, self.all_on] = False
        sizes = np.log(values**2 + 0.02 * np.median(values**2, 1, keepdims=True) + 1)
        sizes = (sizes - (mean := np.sum(sizes * present, 1, keepdims=True) / present.sum(1, keepdims=True))) * present
        predicted = mean + np.zeros_like(sizes)
        for places in self._places:
            members = sparse.csr_array((np.ones(len(places)), (np.arange(len(places)), places)))
            effects = ((sizes @ members)[:, places] - sizes) / ((present @ members)[:, places] + 2)
            predicted, sizes = predicted + effects, (sizes - effects) * present
        costs = [np.sum(student(values, np.exp(predicted / 2 + lift), 3) * present, 1) for lift in (0.2, 0.5)]
        return np.asarray(np.min(costs, 0) + (~missing & ~present).sum(1) * mean[:, 0] / 2)

    def gain(self, readings: FloatArray) -> float:
        """Of (channels, rows): the log evidence for these patterns, beyond what shuffled readings may have."""
        # The all-on reading is large whatever the order of the rest.
        others, random = np.delete(np.arange(readings.shape[1]), self.all_on), np.random.default_rng(0)
        trials = np.repeat(readings[None], 1 + _FEW_SHUFFLES, 0)
        for trial in trials[1:]:
            trial[:, others] = trial[:, random.permutation(others)]
        own, *shuffled = self.costs(trials)
        return float(np.mean(shuffled) - 3 * np.std(shuffled, ddof=1) - own)

    def gain_of_points(self, readings: FloatArray) -> float:
        """The same for a few points, which matching pursuit finds in the first channel."""
        if not isinstance(self.matrix, DenseMatrix):
            return 0.0
        columns, detail = (
            self._detail(self.matrix.values.T.astype(float)) if self.matrix.values.size < 2**22 else None,
            self._detail(readings[:1])[0],
        )
        if columns is None or not detail.any():
            return 0.0
        columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-30
        left, gains = detail.copy(), []
        for count in range(1, min(40, len(detail) // 3)):
            chosen = columns[np.abs(columns @ left).argmax()].copy()
            left -= (left @ chosen) * chosen
            columns -= np.outer(columns @ chosen, chosen)
            columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-9
            gains.append(
                (len(detail) - count) / 2 * np.log(detail @ detail / (left @ left + 1e-300))
                - count * (np.log(len(columns)) - 1)
            )
        return float(max(gains))

    def structure(self, readings: FloatArray) -> float:
        """How much more structure the picture has than with its readings shuffled, in standard deviations.

        This sees points, speckle and stripes, which the prior does not expect.
        """
        detail, random = self._detail(readings[:4]), np.random.default_rng(0)
        own, *shuffled = (
            self._sparsity(each) for each in (detail, *(random.permuted(detail, axis=1) for _ in range(_SHUFFLES)))
        )
        return float(np.max((np.mean(shuffled, 0) - own) / (np.std(shuffled, 0) + 0.3 / np.sqrt(detail.size))))

    def sparsity(self, readings: FloatArray) -> float:
        """The log of the pixels' mean distance from their median, over their standard deviation."""
        return float(self._sparsity(self._detail(readings[:4]))[0])

    def kurtosis(self, readings: FloatArray) -> float:
        detail = self._detail(readings)
        return float(np.mean(np.mean(detail**4, 1) / (np.mean(detail**2, 1) ** 2 + 1e-300)))

    def _sparsity(self, detail: FloatArray) -> FloatArray:
        """Of the pixels, of their steps down and across, and the skew, each lower for more structure."""
        pictures = self.matrix.adjoint((detail / (np.abs(detail).max() or 1)).astype(np.float32)).reshape(
            -1, *self.matrix.block
        )
        pictures = (pictures - pictures.mean((1, 2), keepdims=True)) / (pictures.std((1, 2), keepdims=True) + 1e-30)
        parts = [
            pictures - np.median(pictures),
            *(np.diff(pictures, axis=axis) for axis in (1, 2) if pictures.shape[axis] > 1),
        ]
        return np.array([*(np.log(np.abs(part).mean() + 1e-6) for part in parts), -np.mean(pictures**3) / 3])

    def _detail(self, readings: FloatArray) -> FloatArray:
        """Less the least-squares level and offset, and 0 where missing."""
        present, design = np.isfinite(readings), self._nuisances
        values = np.where(present, readings, 0)
        gram = np.einsum("cn,ni,nj->cij", present, design, design, optimize=True)
        return np.asarray(
            present * (values - np.vecdot(np.linalg.pinv(gram, 1e-12), (values @ design)[:, None]) @ design.T)
        )


def without_drift(sample: FloatArray) -> FloatArray:
    """(channels, readings), less any slow trend. That would pass for noise, and favour pairs, which do not feel it."""
    found, powers = sample.copy(), legendre.legvander(np.linspace(-1, 1, sample.shape[1]), _DRIFT_DEGREES[-1])
    for row, present in zip(found, np.isfinite(sample), strict=True):
        values, options = row[present], []
        for degree in (each for each in _DRIFT_DEGREES if 8 * each < len(values)):
            design, trend = np.linalg.qr(powers[present, : degree + 1])[0], np.median(values)
            # The coarse patterns' readings are far larger than the rest, so they are clipped.
            for _ in range(4):
                spread = 1.5 * np.median(np.abs(values - trend)) + 1e-6 * np.abs(values).max() + 1e-300
                trend = trend + design @ ((values - trend).clip(-2 * spread, 2 * spread) @ design)
            options.append((student(values - trend, spread, 3).sum() + _DRIFT_PENALTY * degree, degree, trend))
        if options:
            *_, trend = min(options)
            row[present] -= trend - trend.mean()
    return found


def student(values: FloatArray, scale: FloatArray, freedom: int) -> FloatArray:
    """The cost of each under Student's t, on the same footing as a Gaussian's."""
    return np.asarray(np.log(scale) + 0.25 / freedom + (freedom + 1) / 2 * np.log1p((values / scale) ** 2 / freedom))


def _correlated(matrix: TransformMatrix, basis: SeparableBasis, down: IntArray, across: IntArray) -> Covariance:
    """Square waves share their harmonics, which says much about their order. That is kept for the strongest."""
    natural, white = (matrix.mix.data**2 * each[down, across] for each in (basis.prior_variances, basis.energies))
    order = np.lexsort((down, across, -natural))
    core, rest = order[:_CORRELATED_ROWS], order[_CORRELATED_ROWS:]
    powers, vectors = _core(
        basis, *(each[core].tobytes() for each in (down.astype(int), across.astype(int), matrix.mix.data.astype(float)))
    )
    rotation = sparse.block_diag([vectors, sparse.eye_array(len(rest))], "csr")[np.argsort(order)]
    natural, white = np.append(powers.clip(0), natural[rest]), np.append(white[core] @ vectors**2, white[rest])
    order = np.argsort(-natural, kind="stable")
    rotation = sparse.csc_array(rotation)[:, order]
    return Covariance(
        rotation.toarray() if len(order) <= 3 * _CORRELATED_ROWS else rotation, natural[order], white[order]
    )


@lru_cache(maxsize=8)
def _core(basis: SeparableBasis, down: bytes, across: bytes, scales: bytes) -> tuple[FloatArray, FloatArray]:
    """The eigenvalues and eigenvectors of these functions' covariance. All orders of a full scan share them."""
    covariance = np.zeros((len(np.frombuffer(scales)),) * 2)
    for weight, width in prior.as_gaussians():
        part = weight * np.outer(np.frombuffer(scales), np.frombuffer(scales))
        for rows, places in ((basis.down, np.frombuffer(down, int)), (basis.across, np.frombuffer(across, int))):
            apart = np.subtract.outer(np.arange(len(rows)), np.arange(len(rows)))
            part *= (rows @ np.exp(-0.5 * (apart / width) ** 2) @ rows.T)[np.ix_(places, places)]
        covariance += part
    powers, vectors = np.linalg.eigh(covariance)
    return powers, vectors


judge = lru_cache(maxsize=16)(Judge)
