"""An Ocean spectrometer through seabreeze. It cannot tell of a lost trigger, so it runs free and is stepped."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from pydantic import PositiveInt

from ..arrays import Pixels
from ..bands import checked_labels
from ..errors import DeviceBusyError, DeviceDisconnectedError, DeviceError, DeviceNotFoundError, DeviceTimeoutError
from ..events import suppressed, trace
from ..interfaces import Detector, DetectorLimits
from ..timing import check_exposure, whole_us
from .choosing import chosen

try:
    # Below seabreeze's own list_devices, which also asks the network and resets every spectrometer.
    import usb.core
    from seabreeze.pyseabreeze import SeaBreezeDevice, SeaBreezeError
    from seabreeze.pyseabreeze.transport import USBTransport, USBTransportDeviceInUse, USBTransportError
except ImportError:
    raise DeviceNotFoundError('seabreeze is missing. Install it with: pip install "muxcam[ocean]"') from None

_FREE_RUNNING = 0
_LONGEST_S = 10.0
# Some models scale their counts, and a clipped one then falls a rounding short of the top.
_USABLE = 0.999


class Ocean(Detector):
    """Readings are raw counts, since seabreeze's corrections hide saturation. Calibration corrects them."""

    def __init__(self, serial: str | None = None, stale_spectra: PositiveInt = 2) -> None:
        self._stale_spectra, self._exposure_us = stale_spectra, 0
        with _explained(), ExitStack() as on_failure:
            self._device = _opened(serial)
            on_failure.callback(self.close)
            self._spectrometer = spectrometer = self._device.f.spectrometer
            spectrometer.set_trigger_mode(_FREE_RUNNING)
            wavelengths = spectrometer.get_wavelengths()
            self._lit = _uncovered(len(wavelengths), spectrometer.get_electric_dark_pixel_indices())
            bands = checked_labels(wavelengths[self._lit])
            least_us, most_us = spectrometer.get_integration_time_micros_limits()
            self.limits = DetectorLimits(
                (1, len(bands)),
                _USABLE * spectrometer.get_maximum_intensity(),
                shortest_s=least_us / 1e6,
                longest_s=min(_LONGEST_S, (most_us - 1) / 1e6),
                triggered=False,
                bands=bands,
            )
            on_failure.pop_all()
        self.identity = f"Ocean {self._device.model} {self._device.serial_number}"

    def snap(self, exposure_s: float) -> Pixels:
        check_exposure(self.limits, exposure_s)
        started_s = time.perf_counter()
        with _explained():
            if (exposure_us := whole_us(exposure_s)) != self._exposure_us:
                self._spectrometer.set_integration_time_micros(exposure_us)
                self._exposure_us = exposure_us
                trace("exposure %d us", exposure_us)
            # The device holds a finished spectrum, and is part of the way through the next.
            counts = [self._spectrometer.get_intensities() for _ in range(self._stale_spectra + 1)][-1]
        self.snap_overhead_s = max(0.0, time.perf_counter() - started_s - exposure_s)
        return np.asarray(np.minimum(counts[None, self._lit], self.limits.full_scale))

    def close(self) -> None:
        with suppressed(usb.core.USBError):
            self._device.close()


def _opened(serial: str | None) -> Any:
    """A serial number can be read only from a device that is open."""
    try:
        handles = list(USBTransport.list_devices())
    except RuntimeError:
        raise DeviceNotFoundError("libusb is missing. The page on Ocean rigs says how to install it.") from None
    for handle in handles:
        # seabreeze waits for the newest exposure, but an older and longer one may still be under way.
        handle.pyusb_device.default_timeout = round(1e3 * _LONGEST_S) + 1000
    devices = [SeaBreezeDevice(handle) for handle in handles]
    try:
        for device in devices:
            device.open()
        return devices.pop(chosen("Ocean", [device.serial_number for device in devices], serial))
    finally:
        for unwanted in devices:
            unwanted.close()


def _uncovered(count: int, covered: list[int]) -> slice:
    """The longest run with no covered pixel. Those beyond the covered ones see no light either."""
    edges = np.array([-1, *sorted(covered), count])
    widest = int(np.diff(edges).argmax())
    return slice(edges[widest] + 1, edges[widest + 1])


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except USBTransportDeviceInUse:
        raise DeviceBusyError("Another program is using the spectrometer. Close OceanView and the like.") from None
    except usb.core.USBTimeoutError:
        raise DeviceTimeoutError("The spectrometer sends no spectrum. Unplug it and plug it in again.") from None
    except (usb.core.USBError, USBTransportError) as error:
        raise DeviceDisconnectedError(
            f"The spectrometer cannot be reached ({error}). Check its cable, run seabreeze_os_setup once, and open "
            "the bench again."
        ) from None
    except SeaBreezeError as error:
        raise DeviceError(f"The spectrometer failed: {error}") from None
