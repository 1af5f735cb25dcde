"""What can go wrong on a bench. Every message names the cause and the remedy."""


class BenchError(Exception):
    """The base of every expected failure of a bench, its settings or its calibration."""


class SettingsError(BenchError):
    """A setting is mistyped, or is more than the device can do."""


class DeviceError(BenchError):
    """A device failed or answered nonsense."""


class DeviceNotFoundError(DeviceError):
    """The device, or the library that reaches it, is not there."""


class DeviceBusyError(DeviceError):
    """Another program holds the device, or this user may not open it."""


class DeviceDisconnectedError(DeviceError):
    """The device went away while in use."""


class DeviceTimeoutError(DeviceError):
    """The device did not answer in time."""


class TriggerError(DeviceError):
    """Triggers do not arrive, or readings keep falling out of step with the patterns."""


class LightError(BenchError):
    """There is too little light, or too much."""
