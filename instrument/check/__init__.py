"""Goes through a bench and says what is wrong with it, in a lab user's words."""

from .contract import check_contract
from .procedure import check, check_devices
from .report import reported

__all__ = ["check", "check_contract", "check_devices", "reported"]
