"""The data-consistency step between the network's stages, which alone knows the camera."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ....core import FloatArray, Matrix, Posterior, Shape
from ....core.solvers import BlockSolver

Corrector = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Gives two changes that would each bring pictures back to their readings: the smoothest, and the smallest."""

SHARP_VARIANCE = 0.003
"""The error that the smallest change expects in a picture of ordinary contrast, and weighs against the noise."""

_COARSE_STEPS = 2


def corrector(batch: Sequence[Posterior], device: torch.device) -> Corrector:
    """For frames that share their sensing and the profile of their noise. Gradients pass where the solves allow."""
    solvers = [_solvers(each) for each in batch if each.fitted is each.blocks]
    if solvers and all(solver.factors for pair in solvers for solver in pair):
        return _in_torch(batch, solvers, device)
    singles = list(map(_for_blocks, batch, solvers) if solvers else map(_for_coarse_sensor, batch))

    def correct(pictures: Tensor) -> tuple[Tensor, Tensor]:
        found = [single(picture) for single, picture in zip(singles, pictures.cpu().numpy(), strict=True)]
        smooth, sharp = torch.from_numpy(np.stack(found, 1, dtype=np.float32)).to(device)
        return smooth, sharp

    return correct


def passes_gradients(posterior: Posterior) -> bool:
    return posterior.fitted is posterior.blocks and all(solver.factors for solver in _solvers(posterior))


def _solvers(posterior: Posterior) -> list[BlockSolver]:
    matrix, noise = posterior.statistics.matrix, posterior.statistics.noise
    return [matrix.solver(noise, natural=True), matrix.solver(noise.over(SHARP_VARIANCE))]


def _for_blocks(posterior: Posterior, solvers: list[BlockSolver]) -> Callable[[FloatArray], list[FloatArray]]:
    sensing, readings = posterior.blocks.sensing, posterior.blocks.readings

    def correct(picture: FloatArray) -> list[FloatArray]:
        residual = readings - sensing.forward(picture)
        return [sensing.from_blocks(solve(residual, rough=True)) for solve in solvers]

    return correct


def _for_coarse_sensor(posterior: Posterior) -> Callable[[FloatArray], list[FloatArray]]:
    """The smallest change stands for both, as the smoothest would take a whole linear solve at every stage."""
    frame, spread = posterior.frame, float(np.sqrt(SHARP_VARIANCE * posterior.statistics.contrast.mean()))
    ridge = frame.sensing.regularised(frame.uncertainty(), spread)
    return lambda picture: [ridge.descent(frame.readings, _COARSE_STEPS)(picture) - picture] * 2


def _in_torch(batch: Sequence[Posterior], solvers: list[list[BlockSolver]], device: torch.device) -> Corrector:
    sensing = batch[0].blocks.sensing

    def on_grid(by_frame: Sequence[FloatArray]) -> Tensor:
        """Blocks that were not measured get zeros, and so no correction."""
        grid = np.zeros((len(batch), *sensing.grid, by_frame[0].shape[1]), np.float32)
        grid[:, *sensing.positions.T] = by_frame
        return torch.from_numpy(grid).flatten(0, 2).to(device)

    readings, solves = on_grid([each.blocks.readings for each in batch]), []
    rows = _as_tensor(sensing.matrix, device)
    for alike in zip(*solvers, strict=True):
        vectors, gains, pictures = zip(*(solver.factors for solver in alike), strict=True)
        solves.append(
            (torch.from_numpy(vectors[0]).to(device), on_grid(gains), torch.from_numpy(pictures[0]).to(device))
        )

    def correct(pictures: Tensor) -> tuple[Tensor, Tensor]:
        residual = torch.addmm(readings, to_blocks(pictures, sensing.block), rows.T, alpha=-1)
        smooth, sharp = (from_blocks((residual @ v * g) @ p, sensing.grid, sensing.block) for v, g, p in solves)
        return smooth, sharp

    return correct


@lru_cache(maxsize=2)
def _as_tensor(matrix: Matrix, device: torch.device) -> Tensor:
    # Outside inference mode, so that training can use it too.
    with torch.inference_mode(False):
        return torch.tensor(matrix.dense(), device=device)


def to_blocks(pictures: Tensor, block: Shape) -> Tensor:
    """(batch, height, width) to (batch * blocks, h * w)."""
    tiled = pictures.reshape(-1, block[0], pictures.shape[2] // block[1], block[1])
    return tiled.transpose(1, 2).reshape(-1, block[0] * block[1])


def from_blocks(blocks: Tensor, grid: Shape, block: Shape) -> Tensor:
    return blocks.reshape(-1, *grid, *block).transpose(2, 3).flatten(3).flatten(1, 2)
