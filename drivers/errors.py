"""What can go wrong. Every message names the cause and the remedy, with options as Python spells them: `bits=1`."""


class MuxcamError(Exception):
    """The base of every expected failure. Any other exception is a bug."""


class InputError(MuxcamError, ValueError):
    """A file, array or option cannot be used."""


class BenchError(MuxcamError):
    """A failure of a bench, its settings or its calibration."""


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


class SceneError(BenchError):
    """A picture, video or folder cannot be used as a scene."""


def check_version(version: int, newest: int, name: object, error: type[MuxcamError] = InputError) -> int:
    """Of a file's format. Every older one opens."""
    if version > newest:
        raise error(f"{name} has format {version}, and this muxcam reads up to {newest}. Upgrade muxcam.")
    return version
