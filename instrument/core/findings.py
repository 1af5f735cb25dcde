"""What the assessment of a frame found, in a few numbers that a recording keeps."""

from typing import NamedTuple

from .formatting import plural


class Findings(NamedTuple):
    """The disturbances that the assessment found in one frame."""

    noise_ratio: float = 1.0
    """The scatter that is left unexplained, as a multiple of the stated noise. It is never below 1."""
    stray_light: float = 0.0
    """The range of the light that was added to every reading, as a share of a block of white."""
    lamp_change: float = 0.0
    """The range of the lamp's brightness, as a share of its mean."""
    outliers: float = 0.0
    """The number of exposures with a spike or a drop-out."""
    moving_share: float = 0.0
    """The share of the channels in which the scene moved."""
    loss_db: float = 0.0
    """What all these but motion are expected to cost the picture, after their correction."""

    def describe(self) -> str:
        """In words, such as "stray light of 0.3%"."""
        return ", ".join(self.texts().values()) or "still and steady"

    def texts(self) -> dict[str, str]:
        """For each kind of disturbance that was found, its size in words."""
        where = f" in {100 * self.moving_share:.2g}% of the field" * (self.moving_share < 0.995)
        parts = (
            ("stray light", self.stray_light, f"stray light of {100 * self.stray_light:.2g}%"),
            ("a lamp change", self.lamp_change, f"a lamp change of {100 * self.lamp_change:.2g}%"),
            ("outliers", self.outliers, plural(round(self.outliers), "outlier")),
            ("motion", self.moving_share, f"motion{where}"),
            ("excess noise", self.noise_ratio > 1.5, f"{self.noise_ratio:.1f} times the stated noise"),
        )
        return {kind: text for kind, size, text in parts if size}
