"""Measurement matrices, whose rows are pictures of one block flattened by row: stored, or as a fast transform."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from scipy import sparse

from ...drivers.arrays import FloatArray, IntArray, Shape
from . import prior
from .bases import Basis, BasisName, Subset, basis
from .caches import cached_by_size
from .coefficients import Coefficients
from .content import Content
from .limits import MAX_BLOCK_SIDE, MAX_MATRIX_VALUES, check_limit
from .noise import Noise
from .solvers import BlockSolver, Features, Operator
from .transform_solver import TransformSolver
from .whitening import StoredSolver, Whitening

# Up to here, factorising a stored matrix takes a few seconds at most.
_SMALL_ROWS, _SMALL_VALUES = 2200, 2**23
_PROBE_PIXELS = 2**17


class Matrix(Content):
    """A (rows, h * w) matrix A, with its factorisations. Each kind overrides what it can do faster."""

    block: Shape

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def apply(self, blocks: FloatArray) -> FloatArray:
        """(k, h * w) to (k, rows)."""

    @abstractmethod
    def adjoint(self, weights: FloatArray) -> FloatArray:
        """(k, rows) to (k, h * w)."""

    @abstractmethod
    def row(self, index: int) -> FloatArray:
        """One row as a picture, (h, w)."""

    @abstractmethod
    def select(self, rows: IntArray) -> Self:
        """These rows only, in this order."""

    @property
    @abstractmethod
    def energies(self) -> FloatArray:
        """(rows,): the squared length of each."""

    @property
    @abstractmethod
    def is_masks(self) -> bool:
        """Whether it has no negative values, so that mirrors could show it as it is."""

    @property
    @abstractmethod
    def is_two_level(self) -> bool:
        """Whether each row has just two values."""

    @abstractmethod
    def features(self, profile: FloatArray | None = None) -> Features:
        """For noise with this profile over the rows, or even noise."""

    @abstractmethod
    def feature_matrix(self) -> "Matrix":
        """What each of the `features` of even noise measures."""

    @abstractmethod
    def solver(self, noise: Noise, natural: bool = False, seen: FloatArray | float = 1.0) -> BlockSolver:
        """For natural pictures, or else for independent pixels of variance `seen`, which may be (blocks, 1)."""

    @abstractmethod
    def detail_variances(self) -> FloatArray:
        """(rows,): of the readings of a natural block less its mean."""

    @cached_property
    def flat_response(self) -> FloatArray:
        """(rows,): the readings of a block of ones."""
        return self.apply(np.ones((1, self.block[0] * self.block[1]), np.float32)).ravel().astype(float)

    @property
    def typical_power(self) -> float:
        """A middling eigenvalue of A Aᵀ."""
        return float(np.median(self.energies))

    def noise(self, variance: FloatArray) -> Noise:
        return Noise.of(variance, self.flat_response, self.energies > 0)

    def span(self, profile: FloatArray) -> FloatArray:
        """Pictures (k, h, w) whose outer products add up to about the projection onto the rows."""
        count = -(-_PROBE_PIXELS // (self.block[0] * self.block[1]))
        probes = np.random.default_rng(0).standard_normal((count, self.block[0] * self.block[1]), np.float32)
        kept = self.solver(Noise(np.zeros(1), profile))(self.apply(probes))
        return np.asarray(kept.reshape(-1, *self.block) / np.sqrt(count))

    def adjoint_through(self, linear_map: Operator) -> Operator:
        """From weights (rows,) to `linear_map` of their adjoint, (h, w)."""
        return lambda weights: linear_map(self.adjoint(weights[None]).reshape(self.block))

    def by_column(self) -> "Matrix":
        """With each row's values filled into the block by column."""
        values = self.dense().reshape(len(self), *self.block[::-1]).swapaxes(1, 2)
        return DenseMatrix(values.reshape(len(self), -1), self.block)

    def dense(self) -> FloatArray:
        pixels = self.block[0] * self.block[1]
        check_limit("The number of matrix values", len(self) * pixels, MAX_MATRIX_VALUES, "Use fewer patterns.")
        values = np.empty((len(self), pixels), np.float32)
        for index in range(len(self)):
            values[index] = self.row(index).ravel()
        return values

    def stored(self) -> "DenseMatrix":
        return _stored(self)

    def stored_if_small(self) -> "Matrix":
        """A small matrix is quicker stored whole, and can then hold exactly what the mirrors showed."""
        small = len(self) <= _SMALL_ROWS and len(self) * self.block[0] * self.block[1] <= _SMALL_VALUES
        return self.stored() if small else self

    @staticmethod
    def from_parts(parts: Mapping[str, Any]) -> "Matrix":
        """The reverse of `parts`. Raises ValueError if they do not fit together."""
        height, width = map(int, parts["block"])
        check_limit("The side of a block", max(height, width), MAX_BLOCK_SIDE, "The file may be damaged.")
        if "matrix" in parts:
            if parts["matrix"].shape[1:] != (height * width,) or not np.isfinite(parts["matrix"]).all():
                raise ValueError("its matrix does not fit its block, or is not finite")
            return DenseMatrix(parts["matrix"], (height, width))
        functions, rows = parts["functions"], int(parts["rows"])
        check_limit("The number of patterns", rows, 2 * MAX_BLOCK_SIDE**2, "The file may be damaged.")
        if np.any((functions < 0) | (functions >= height * width)):
            raise ValueError("its patterns do not fit its block")
        mix = sparse.csr_array((parts["mix_weight"], (parts["mix_row"], parts["mix_column"])), (rows, len(functions)))
        return TransformMatrix(parts["basis"], (height, width), functions, mix)


@dataclass(frozen=True, eq=False)
class DenseMatrix(Matrix):
    values: FloatArray
    """(rows, h * w), float32."""
    block: Shape

    def __len__(self) -> int:
        return len(self.values)

    def parts(self) -> dict[str, Any]:
        return {"block": self.block, "matrix": self.values}

    def apply(self, blocks: FloatArray) -> FloatArray:
        return blocks @ self.values.T

    def adjoint(self, weights: FloatArray) -> FloatArray:
        return weights @ self.values

    def row(self, index: int) -> FloatArray:
        return np.asarray(self.values[index].reshape(self.block))

    def select(self, rows: IntArray) -> Self:
        return replace(self, values=self.values[rows])

    def dense(self) -> FloatArray:
        return self.values

    def stored(self) -> Self:
        return self

    @cached_property
    def energies(self) -> FloatArray:
        return np.asarray(np.vecdot(self.values, self.values))

    @property
    def is_masks(self) -> bool:
        return bool(self.values.min() >= 0)

    @property
    def is_two_level(self) -> bool:
        values = self.values
        return bool(np.all((values == values.min(1, keepdims=True)) | (values == values.max(1, keepdims=True))))

    @property
    def typical_power(self) -> float:
        powers = self.features(natural=False).powers
        return float(np.median(powers[powers > 1e-7 * powers[0]]))

    def features(self, profile: FloatArray | None = None, natural: bool = True) -> Whitening:
        return _whitening(self, (np.ones(len(self)) if profile is None else profile).tobytes(), natural)

    def feature_matrix(self) -> Matrix:
        return DenseMatrix(self.features().patterns, self.block)

    def solver(self, noise: Noise, natural: bool = False, seen: FloatArray | float = 1.0) -> BlockSolver:
        return StoredSolver(self.features(noise.profile, natural), noise, seen)

    def span(self, profile: FloatArray) -> FloatArray:
        white = self.features(profile, natural=False)
        return white.pictures.reshape(-1, *self.block) if white.keeps_pictures else super().span(profile)

    def adjoint_through(self, linear_map: Operator) -> Operator:
        mapped = np.stack([linear_map(row) for row in self.values.reshape(-1, *self.block)])
        return lambda weights: np.tensordot(weights, mapped, 1)

    def detail_variances(self) -> FloatArray:
        detail = self.values - self.values.mean(1, keepdims=True)
        correlated = prior.apply(detail.reshape(-1, *self.block)).reshape(detail.shape)
        return np.asarray(np.vecdot(detail, correlated))


@dataclass(frozen=True, eq=False)
class TransformMatrix(Matrix):
    """Rows that each combine one function of a basis with the constant one, so that no matrix need be stored."""

    basis_name: BasisName
    block: Shape
    functions: IntArray
    """(k,) distinct indices into the basis."""
    mix: sparse.csr_array
    """(rows, k) weights of those functions."""
    orthogonalised: bool = False
    """Whether the functions are those that Gram-Schmidt makes of the basis. Displayed patterns never are."""

    def __len__(self) -> int:
        return int(self.mix.shape[0])

    def parts(self) -> dict[str, Any]:
        mix = self.mix.sorted_indices().tocoo()
        sizes = {"block": self.block, "basis": self.basis_name, "rows": len(self)}
        arrays = {"functions": self.functions, "mix_row": mix.row, "mix_column": mix.col, "mix_weight": mix.data}
        return sizes | arrays | ({"orthogonalised": 1} if self.orthogonalised else {})

    @cached_property
    def basis(self) -> Basis:
        plain = basis(self.basis_name, self.block)
        return plain.orthogonalised[0] if self.orthogonalised else plain

    @cached_property
    def _subset(self) -> Subset:
        return self.basis.subset(self.functions)

    def apply(self, blocks: FloatArray) -> FloatArray:
        coefficients = self._subset.analyse(blocks.reshape(-1, *self.block).astype(float))
        return np.asarray((self.mix @ coefficients.T).T, blocks.dtype)

    def adjoint(self, weights: FloatArray) -> FloatArray:
        blocks = self._subset.synthesise((self.mix.T @ weights.T).T.astype(float))
        return blocks.reshape(len(weights), -1).astype(weights.dtype)

    def row(self, index: int) -> FloatArray:
        terms = slice(self.mix.indptr[index], self.mix.indptr[index + 1])
        picture = np.zeros(self.block, np.float32)
        for weight, column in zip(self.mix.data[terms].tolist(), self.mix.indices[terms], strict=True):
            picture += weight * self.basis.function(self.functions[column]) if self.functions[column] else weight
        return picture

    def select(self, rows: IntArray) -> Self:
        used = np.unique(self.mix[rows].indices)
        return replace(self, functions=self.functions[used], mix=self.mix[rows][:, used])

    def by_column(self) -> Matrix:
        if self.basis_name == "fourier" or self.block[0] != self.block[1]:
            return super().by_column()
        u, v = np.divmod(self.functions, self.block[1])
        return replace(self, functions=v * self.block[1] + u)

    @cached_property
    def energies(self) -> FloatArray:
        """Without the cross term of a function that is not orthogonal to the constant."""
        return np.asarray(self.mix.power(2) @ self.basis.energies.ravel()[self.functions])

    @property
    def is_masks(self) -> bool:
        level = self.functions == 0
        return bool(np.all(self.mix @ level >= abs(self.mix) @ ~level))

    @property
    def is_two_level(self) -> bool:
        return self.basis_name == "walsh"

    def features(self, profile: FloatArray | None = None) -> Coefficients:
        return _coefficients(self, (np.ones(len(self)) if profile is None else profile).tobytes())

    def feature_matrix(self) -> Matrix:
        scales = sparse.diags_array(self.features().prior_variances ** -0.5, format="csr")
        return replace(self, orthogonalised=True, mix=scales)

    def solver(self, noise: Noise, natural: bool = False, seen: FloatArray | float = 1.0) -> BlockSolver:
        return TransformSolver(self.features(noise.profile), noise, natural, float(np.mean(seen)))

    def detail_variances(self) -> FloatArray:
        variances = self.basis.prior_variances.ravel()[self.functions] * (self.functions > 0)
        return np.asarray(self.mix.power(2) @ variances)


@lru_cache(maxsize=2)
def _stored(matrix: Matrix) -> DenseMatrix:
    return DenseMatrix(matrix.dense(), matrix.block)


@cached_by_size(lambda found: len(found.vectors) * found.pixels, 2**24)
def _whitening(matrix: DenseMatrix, profile: bytes, natural: bool) -> Whitening:
    return Whitening(matrix.values.reshape(-1, *matrix.block), np.frombuffer(profile), natural)


@cached_by_size(lambda found: math.prod(found.block), 2**22)
def _coefficients(matrix: TransformMatrix, profile: bytes) -> Coefficients:
    return Coefficients(matrix.basis, matrix.block, matrix.functions, matrix.mix, np.frombuffer(profile))
