"""Kubernetes names, as the remedies' flags take them."""

import re

from unstall.model.errors import UsageError
from unstall.model.remedies import DEADLOCK_TAINT, EXHAUSTED_TAINT, START_TAINT

LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
DOMAIN = rf"(?=[^/]{{1,253}}(?:/|$)){LABEL}(?:\.{LABEL})*"

_TAINT_KEY = rf"(?:{DOMAIN}/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{{0,61}}[A-Za-z0-9])?"
# Those of Kubernetes itself, which are not ours to remove or add.
_RESERVED = ("node.kubernetes.io/", "node-role.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


def taint_key(text: str, flag: str, *, default: str) -> str:
    """Return `text` if it is a taint's key that this flag may take, or raise UsageError."""
    if not re.fullmatch(_TAINT_KEY, text):
        raise UsageError(f"{flag} takes a taint's key, without value or effect, not {text!r}")
    if text.startswith(_RESERVED):
        raise UsageError(f"{flag} cannot be {text}, which belongs to Kubernetes")
    if text != default and text in (START_TAINT, EXHAUSTED_TAINT, DEADLOCK_TAINT):
        raise UsageError(f"{flag} cannot be {text}, which has another meaning to Unstall")
    return text
