"""Networks as safetensors files, which hold numbers only and cannot run code."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..core import InputError, check_version
from .output import Target, destination

FORMAT = 1

Weights = Mapping[str, Tensor]


def save_tensors(path: Target, kind: str, tensors: Weights, notes: Mapping[str, str]) -> None:
    """`kind` is the method that the weights are for, or what else the file is."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with destination(path).writing() as partial:
        partial.write_bytes(save(plain, {**notes, "muxcam": kind, "format": str(FORMAT), "checksum": _checksum(plain)}))


def read_notes(path: Path) -> dict[str, str]:
    """The file's notes, of which "muxcam" is its kind."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Weights come from muxcam train.")
    try:
        with safe_open(path, "pt") as file:
            notes: dict[str, str] = file.metadata() or {}
    except SafetensorError:
        raise InputError(f"{path} is cut short, or is not a .safetensors file from muxcam train.") from None
    if "muxcam" not in notes:
        raise InputError(f"{path} holds another program's network. Give weights from muxcam train.")
    check_version(int(notes["format"]) if notes.get("format", "").isdigit() else FORMAT + 1, FORMAT, path)
    return notes


def load_tensors(path: Path, *kinds: str) -> dict[str, Tensor]:
    notes = read_notes(path)
    if (found := notes["muxcam"]) not in kinds:
        raise InputError(f"{path} is for {found}, not for {kinds[0]}. Choose another file or method.")
    with safe_open(path, "pt") as file:
        # Copied, because Windows cannot replace a file while it is mapped.
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    if not all(torch.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{path} is damaged: it holds NaN or infinite values. Train again, or restore a copy.")
    if "checksum" in notes and notes["checksum"] != _checksum(tensors):
        raise InputError(f"{path} is damaged: it does not match its checksum. Train again, or restore a copy.")
    return {name: tensor.float() if tensor.dtype == torch.float16 else tensor for name, tensor in tensors.items()}


def _checksum(tensors: Weights) -> str:
    return str(zlib.crc32(save(dict(tensors))))


def load_into(state: Weights, tensors: Weights, path: object) -> None:
    """Copies a file's tensors into those of a network or an optimiser."""

    def layout(of: Weights) -> dict[str, object]:
        return {name: (tensor.shape, tensor.dtype) for name, tensor in of.items()}

    if layout(tensors) != layout(state):
        raise InputError(f"{path} does not hold the layers of this network. Give weights from muxcam train.")
    for name, tensor in state.items():
        tensor.detach().copy_(tensors[name])
