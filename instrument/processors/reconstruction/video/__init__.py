"""Video."""

from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "weights" / "video.safetensors"
