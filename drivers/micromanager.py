"""Any camera that Micro-Manager has an adapter for, through pymmcore."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from .arrays import Pixels
from .errors import BenchError, DeviceDisconnectedError, DeviceError, DeviceNotFoundError, SettingsError
from .events import suppressed, trace
from .interfaces import Detector, DetectorLimits, Readings, Timing
from .polling import armed, poll
from .timing import check_exposure, with_rolling_shutter

try:
    import pymmcore
except ImportError:
    raise DeviceNotFoundError('pymmcore is missing. Install it with: pip install "muxcam[micromanager]"') from None

Properties = dict[str, str]

_USUAL_FOLDER = Path(os.environ.get("PROGRAMFILES", "/opt")) / "Micro-Manager-2.0"
_LABEL = "Camera"
_FAILURES = (RuntimeError, ValueError, IndexError, OSError)
_ENDLESS = 2**31 - 1
_MOST_IN_A_BATCH = 8
_THREAD_END_S = 0.3
_SHORTEST_MS, _LONGEST_MS = 0.01, 10_000.0
_WHOLE_MS = tuple((np.unique(np.geomspace(1, _LONGEST_MS, 100).round()) / 1e3).tolist())


class MicroManagerCamera(Detector):
    """Adapters share no name for a trigger, and no way to ask about timing, so the bench file gives both.

    The core's own time stamps and frame numbers are made on arrival, so they are not used.
    """

    def __init__(
        self,
        adapter: str | None = None,
        device: str | None = None,
        config: Path | None = None,
        folder: Path = _USUAL_FOLDER,
        properties: Properties | None = None,
        triggered: Properties | None = None,
        untriggered: Properties | None = None,
        region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None,
        full_scale: PositiveFloat | None = None,
        readout_s: NonNegativeFloat = 0.04,
        dead_time_s: NonNegativeFloat = 0.04,
        arming_s: NonNegativeFloat = 0.2,
    ) -> None:
        if (adapter is None) != (device is None) or (adapter is None) == (config is None):
            raise SettingsError("In [detector], a Micro-Manager camera needs either adapter and device, or config.")
        self._core: pymmcore.CMMCore | None = pymmcore.CMMCore()
        self._arming_s, self._triggered = arming_s, triggered or {}
        self._untriggered: Properties = {}
        self._left: int | None = None
        self._has_run = False
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._load(folder, config, adapter or "", device or "", properties or {})
            self._set(properties or {})
            self._mode = self._untriggered = self._read_back(self._triggered) | (untriggered or {})
            # Both are tried now, so that a mistake shows at once.
            self._set(self._triggered)
            if self._triggered and self._read_back(self._untriggered) == self._untriggered:
                raise SettingsError("In [detector], untriggered must give the properties that turn the trigger off.")
            self._set(self._untriggered)
            with self._explained() as core:
                top, left = self._crop(core, region)
                limits = self._ask_limits(core, full_scale, dead_time_s)
                name = f"{core.getDeviceLibrary(self._label)} {core.getDeviceName(self._label)}"
            on_failure.pop_all()
        self.limits, self.snap_overhead_s = with_rolling_shutter(limits, readout_s), dead_time_s
        # Gain and the like have no common names either, so every property counts. Some may be secret.
        digest = hashlib.sha256(repr(sorted((properties or {}).items())).encode()).hexdigest()[:4]
        self.identity = f"Micro-Manager {name}, from {top},{left}, properties {digest}"

    def arm(self, timing: Timing, count: int | None) -> None:
        if not self._triggered:
            super().arm(timing, count)
        if timing.delay_s:
            raise SettingsError("Micro-Manager cannot delay an exposure. Leave delay_s out of [acquisition].")
        self._prepare(self._triggered, timing.exposure_s)
        with self._explained() as core:
            core.clearCircularBuffer()
            # Without the last argument, a full buffer is emptied, and nothing says so.
            core.startSequenceAcquisition(count or _ENDLESS, 0, True)
        # No adapter says when it is ready, and an earlier trigger would be lost.
        time.sleep(self._arming_s)
        self._left, self._has_run = count or _ENDLESS, True

    def read(self, timeout_s: float) -> Readings:
        left = armed(self._left)
        with self._explained() as core:
            poll(lambda: core.getRemainingImageCount() or core.isBufferOverflowed(), timeout_s)
            count = min(core.getRemainingImageCount(), left, _MOST_IN_A_BATCH)
            if not count and left and core.isBufferOverflowed():
                raise DeviceError(
                    "The computer fell so far behind the camera that frames were lost. Close other programs."
                )
            frames = [core.popNextImage() for _ in range(count)]
        self._left = left - count
        return Readings(np.array(frames)) if frames else Readings.none(self.limits.shape)

    def snap(self, exposure_s: float) -> Pixels:
        self._prepare(self._untriggered, exposure_s)
        with self._explained() as core:
            core.snapImage()
            return np.array(core.getImage())

    def stop(self) -> None:
        self._left = None
        with suppressed(BenchError), self._explained() as core:
            if core.isSequenceRunning():
                core.stopSequenceAcquisition()

    def close(self) -> None:
        self.stop()
        # A run that ended by itself leaves the adapter's thread to finish, and unloading it then crashes the program.
        time.sleep(_THREAD_END_S * self._has_run)
        self._has_run = False
        # Some cameras keep their mode, and the next program expects to find no trigger.
        with suppressed(BenchError):
            self._set(self._untriggered)
        with suppressed(BenchError), self._explained() as core:
            core.reset()
        self._core = None

    def _load(self, folder: Path, config: Path | None, adapter: str, device: str, properties: Properties) -> None:
        if not folder.is_dir():
            raise DeviceNotFoundError(f"Micro-Manager is not in {folder}. Install it, or set folder in [detector].")
        core = self._core
        assert core is not None
        core.enableStderrLog(False)
        core.setDeviceAdapterSearchPaths([str(folder)])
        try:
            with _on_path(folder):
                if config:
                    core.loadSystemConfiguration(str(config))
                else:
                    core.loadDevice(_LABEL, adapter, device)
                    for key, value in properties.items():
                        if core.hasProperty(_LABEL, key) and core.isPropertyPreInit(_LABEL, key):
                            core.setProperty(_LABEL, key, value)
                    core.initializeDevice(_LABEL)
                    core.setCameraDevice(_LABEL)
        except _FAILURES as error:
            raise DeviceNotFoundError(
                f"Micro-Manager cannot open the camera: {_reason(error)} {_offers(core, adapter)}Check that it works "
                "in Micro-Manager itself, and close that. Its Help, About must show the same device API version as "
                f"pymmcore has: {core.getAPIVersionInfo()}."
            ) from None
        self._label = core.getCameraDevice()
        if not self._label:
            raise DeviceNotFoundError(f"{config} names no camera.")

    def _crop(self, core: pymmcore.CMMCore, region: tuple[int, int, int, int] | None) -> tuple[int, int]:
        core.clearROI()
        if region:
            top, left, height, width = region
            rows, columns = core.getImageHeight(), core.getImageWidth()
            if top + height <= rows and left + width <= columns:
                core.setROI(left, top, width, height)
            if list(core.getROI()) != [left, top, width, height]:
                raise SettingsError(
                    f"The camera cannot take the region {list(region)}. Its sensor is {rows}x{columns}, and may allow "
                    "only steps of 4, 8 or 16 pixels."
                )
        left, top, _, _ = core.getROI()
        return top, left

    def _ask_limits(self, core: pymmcore.CMMCore, full_scale: float | None, dead_time_s: float) -> DetectorLimits:
        if core.getNumberOfComponents() != 1:
            raise SettingsError(
                "The camera gives colour frames. Choose a grey PixelType in the properties of [detector]."
            )

        def taken_ms(wanted_ms: float) -> float:
            with suppressed(*_FAILURES):
                core.setExposure(wanted_ms)
            return float(core.getExposure())

        least_ms, most_ms = _SHORTEST_MS, _LONGEST_MS
        if core.hasProperty(self._label, "Exposure") and core.hasPropertyLimits(self._label, "Exposure"):
            least_ms = max(least_ms, core.getPropertyLowerLimit(self._label, "Exposure"))
            most_ms = min(most_ms, core.getPropertyUpperLimit(self._label, "Exposure"))
        taken_ms(10.0)
        least_ms = max(least_ms, taken_ms(least_ms))
        whole = taken_ms(np.ceil(least_ms) + 1.37).is_integer()
        offered = tuple(each for each in _WHOLE_MS if whole and least_ms <= 1e3 * each <= most_ms)
        shortest_s, longest_s = (offered[0], offered[-1]) if offered else (least_ms / 1e3, most_ms / 1e3)
        return DetectorLimits(
            (core.getImageHeight(), core.getImageWidth()),
            full_scale or 2 ** core.getImageBitDepth() - 1,
            shortest_s=shortest_s,
            longest_s=longest_s,
            gap_s=dead_time_s,
            triggered=bool(self._triggered),
            exposures_s=offered,
            capacity=_ENDLESS,
        )

    def _prepare(self, mode: Properties, exposure_s: float) -> None:
        check_exposure(self.limits, exposure_s)
        self.stop()
        if mode is not self._mode:
            self._mode = {}
            self._set(mode)
            self._mode = mode
        with self._explained() as core:
            core.setExposure(1e3 * exposure_s)
            taken_s = core.getExposure() / 1e3
        trace("set the exposure to %g s: %g s", exposure_s, taken_s)
        # An adapter may ignore a value, and raise nothing. A rolling shutter rounds it to whole rows.
        if abs(taken_s - exposure_s) > 0.02 * exposure_s + 20e-6:
            raise SettingsError(f"The camera took an exposure of {exposure_s * 1e3:g} ms for {taken_s * 1e3:g} ms.")

    def _read_back(self, properties: Mapping[str, str]) -> Properties:
        with self._explained() as core:
            if unknown := [key for key in properties if not core.hasProperty(self._label, key)]:
                known = ", ".join(core.getDevicePropertyNames(self._label))
                raise SettingsError(f"The camera has no property '{unknown[0]}'. It has: {known}.")
            return {key: core.getProperty(self._label, key) for key in properties}

    def _set(self, properties: Properties) -> None:
        """In their order, reading each back."""
        for key, value in properties.items():
            with self._explained() as core:
                if not _same(self._read_back({key: value})[key], value):
                    with suppressed(*_FAILURES):
                        core.setProperty(self._label, key, value)
                    core.waitForDevice(self._label)
                taken, offers = core.getProperty(self._label, key), core.getAllowedPropertyValues(self._label, key)
            trace("set %s to %s: %s", key, value, taken)
            if not _same(taken, value):
                choices = f" It offers: {', '.join(offers)}." if offers else ""
                raise SettingsError(f"The camera cannot set '{key}' to '{value}', and keeps '{taken}'.{choices}")

    @contextmanager
    def _explained(self) -> Iterator[pymmcore.CMMCore]:
        if self._core is None:
            raise DeviceDisconnectedError("The Micro-Manager camera is closed. Open the bench again.")
        try:
            yield self._core
        except _FAILURES as error:
            raise DeviceError(f"The Micro-Manager camera failed: {_reason(error)} Check its cable and power.") from None


@contextmanager
def _on_path(folder: Path) -> Iterator[None]:
    """On Windows, an adapter finds its maker's libraries there."""
    usual = os.environ.get("PATH", "")
    os.environ["PATH"] = f"{folder}{os.pathsep}{usual}"
    try:
        yield
    finally:
        os.environ["PATH"] = usual


def _offers(core: pymmcore.CMMCore, adapter: str) -> str:
    """Only the adapter that was named is loaded to ask, because others may search the network."""
    with suppressed(*_FAILURES):
        if adapter in core.getDeviceAdapterNames():
            return f"The adapter has these devices: {', '.join(core.getAvailableDevices(adapter))}. "
    return ""


def _same(taken: str, wanted: str) -> bool:
    """Numbers come back with other decimals."""
    try:
        return bool(np.isclose(float(taken), float(wanted), rtol=1e-3))
    except ValueError:
        return taken == wanted


def _reason(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") + "."
