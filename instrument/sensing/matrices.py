"""Matrices whose rows are pictures of one block, flattened by row: stored whole, or as a fast transform."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from ..arrays import FloatArray, IntArray, Shape, freeze
from ..limits import MAX_MATRIX_VALUES, check_limit
from .bases import Basis, BasisName, basis


@dataclass(frozen=True, eq=False)
class DenseMatrix:
    values: FloatArray
    """(rows, h * w), float32."""
    block: Shape

    def __post_init__(self) -> None:
        freeze(self, "values")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_masks(self) -> bool:
        """Whether mirrors could show it as it is."""
        return bool(self.values.min() >= 0)

    def apply(self, blocks: FloatArray) -> FloatArray:
        """(k, h * w) to (k, rows)."""
        return blocks @ self.values.T

    def transpose(self, weights: FloatArray) -> FloatArray:
        """(k, rows) to (k, h * w)."""
        return weights @ self.values

    def row(self, index: int) -> FloatArray:
        """One row as a picture, (h, w)."""
        return np.asarray(self.values[index].reshape(self.block))

    def dense(self) -> FloatArray:
        return self.values


@dataclass(frozen=True, eq=False)
class TransformMatrix:
    """Rows that each combine one function of a basis with the constant one, so that no matrix need be stored."""

    basis_name: BasisName
    block: Shape
    functions: IntArray
    """(k,) distinct indices into the basis."""
    mix: sparse.csr_array
    """(rows, k) weights of those functions."""
    orthogonalised: bool = False
    """Whether the functions are those that Gram-Schmidt makes of the basis. Displayed patterns never are."""

    def __post_init__(self) -> None:
        freeze(self, "functions")

    def __len__(self) -> int:
        return int(self.mix.shape[0])

    @property
    def is_masks(self) -> bool:
        level = self.functions == 0
        return bool(np.all(self.mix @ level >= abs(self.mix) @ ~level))

    @cached_property
    def basis(self) -> Basis:
        plain = basis(self.basis_name, self.block)
        return plain.orthogonalised()[0] if self.orthogonalised else plain

    def apply(self, blocks: FloatArray) -> FloatArray:
        coefficients = self.basis.analyse(blocks.reshape(-1, *self.block)).reshape(len(blocks), -1)
        return np.asarray((self.mix @ coefficients[:, self.functions].T).T, blocks.dtype)

    def transpose(self, weights: FloatArray) -> FloatArray:
        coefficients = np.zeros((len(weights), self.block[0] * self.block[1]))
        coefficients[:, self.functions] = (self.mix.T @ weights.T).T
        blocks = self.basis.synthesise(coefficients.reshape(-1, *self.block))
        return blocks.reshape(len(weights), -1).astype(weights.dtype)

    def row(self, index: int) -> FloatArray:
        terms = slice(self.mix.indptr[index], self.mix.indptr[index + 1])
        picture = np.zeros(self.block, np.float32)
        for weight, function in zip(
            self.mix.data[terms].tolist(), self.functions[self.mix.indices[terms]], strict=True
        ):
            picture += weight * self.basis.function(function) if function else weight
        return picture

    def dense(self) -> FloatArray:
        pixels = self.block[0] * self.block[1]
        check_limit("The number of matrix values", len(self) * pixels, MAX_MATRIX_VALUES, "Use fewer patterns.")
        values = np.empty((len(self), pixels), np.float32)
        for index in range(len(self)):
            values[index] = self.row(index).ravel()
        return values


Matrix = DenseMatrix | TransformMatrix


@lru_cache(maxsize=2)
def stored_if_small(matrix: Matrix) -> Matrix:
    """A small matrix is quicker stored whole, and can then hold exactly what the mirrors showed."""
    small = len(matrix) <= 2200 and len(matrix) * matrix.block[0] * matrix.block[1] <= 2**23
    if small and isinstance(matrix, TransformMatrix):
        return DenseMatrix(matrix.dense(), matrix.block)
    return matrix
