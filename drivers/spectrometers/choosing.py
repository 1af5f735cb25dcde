"""Which of the spectrometers on USB to open."""

from collections.abc import Sequence

from ..errors import DeviceNotFoundError, SettingsError


def chosen(maker: str, serials: Sequence[str], wanted: str | None) -> int:
    if wanted in serials:
        return serials.index(wanted)
    if not serials:
        raise DeviceNotFoundError(f"No {maker} spectrometer is on USB. Check its cable, and its USB driver.")
    if wanted is not None:
        raise DeviceNotFoundError(f"No {maker} spectrometer has the serial {wanted}. There is {', '.join(serials)}.")
    if len(serials) > 1:
        raise SettingsError(f"Several spectrometers are on USB. In [detector], set serial to {' or '.join(serials)}.")
    return 0
