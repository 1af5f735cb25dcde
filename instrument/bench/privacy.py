"""Keeps the passwords of a lab's own devices out of recordings.

Any text may be a secret, whatever its key is called. So text is kept only under keys that are known to be harmless.
"""

import re
from typing import Any

LEFT_OUT = "(left out)"

_SECRET = re.compile(r"pass|pw|secret|token|key|auth|cred|licen[cs]e|login|code|otp|(?<![a-z])pin(?![a-z])")
_HARMLESS = re.compile(r"(.*[_\s-])?(class|serial|serial_number|port|channel|model|mode|format|range|units?|trigger)")
_PLAIN = re.compile(r"[\w .:/+-]*")


def without_secrets(value: Any, key: str = "") -> Any:
    key = key.lower()
    if _SECRET.search(key) and not isinstance(value, bool):
        return LEFT_OUT
    if isinstance(value, dict):
        return {name: without_secrets(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, key) for item in value]
    if isinstance(value, str) and not (_HARMLESS.fullmatch(key) and _PLAIN.fullmatch(value) and "//" not in value):
        return LEFT_OUT
    return value
