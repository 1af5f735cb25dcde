"""Goes through a bench and says what is wrong with it, in a lab user's words."""

from .procedure import check, check_devices

__all__ = ["check", "check_devices"]
