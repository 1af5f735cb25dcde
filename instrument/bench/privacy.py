"""Keeps the passwords of a lab's own devices out of recordings and reports.

Any text may be a secret, whatever its key is called. So text is kept only under keys that are known to be harmless.
"""

import re
from typing import Any
from urllib.parse import quote

LEFT_OUT = "(left out)"

_SECRET = re.compile(r"pass|pw|secret|token|key|auth|cred|licen[cs]e|login|code|otp|(?<![a-z])pin(?![a-z])")
_HARMLESS = re.compile(
    r"(.*[_\s-])?(class|driver|serial|serial_number|port|channel|model|mode|format|range|units?|trigger)"
)
_SHORTEST_SECRET = 3
_PLAIN = re.compile(r"[\w .:/+-]*")


def without_secrets(value: Any, key: str = "", known_keys: bool = False) -> Any:
    """With `known_keys`, as in the tables of muxcam's own drivers, only a key that names a secret is left out."""
    key = key.lower()
    if _SECRET.search(key) and not isinstance(value, bool):
        return LEFT_OUT
    if isinstance(value, dict):
        return {name: without_secrets(item, name, known_keys) for name, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, key, known_keys) for item in value]
    if (
        isinstance(value, str)
        and not known_keys
        and not (_HARMLESS.fullmatch(key) and _PLAIN.fullmatch(value) and "//" not in value)
    ):
        return LEFT_OUT
    return value


def secrets_of(value: Any, shared: Any) -> set[str]:
    """As text, all that `without_secrets` took out of `value` to give `shared`."""
    if isinstance(value, dict | list):
        keys = value.keys() if isinstance(value, dict) else range(len(value))
        kept = [key for key in keys if isinstance(value, list) or shared == LEFT_OUT or key in shared]
        return {text for key in kept for text in secrets_of(value[key], shared if shared == LEFT_OUT else shared[key])}
    return {str(value)} if shared == LEFT_OUT else set()


def redacted(text: str, secrets: set[str]) -> str:
    """For messages that may quote a setting, plainly or as Python or a URL writes it."""
    forms = {form for secret in secrets for form in (secret, repr(secret)[1:-1], ascii(secret)[1:-1], quote(secret))}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, LEFT_OUT) if len(form) >= _SHORTEST_SECRET else text
    return text
