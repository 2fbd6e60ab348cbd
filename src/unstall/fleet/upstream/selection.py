"""Evaluates and validates label selectors as the Kubernetes library in Fleet does."""

import re
from collections.abc import Mapping

from unstall.model.meta import LabelSelector, Requirement
from unstall.systems import selectors

_NAME = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_PREFIX = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_LONGEST_PREFIX = 253


def selects(selector: LabelSelector | None, labels: Mapping[str, str]) -> bool:
    """Whether a group's or mapping's selector matches. An absent or invalid one never does."""
    return (
        selector is not None
        and not first_unmet(selector, labels)
        and not validation_error(selector)
    )


def first_unmet(selector: LabelSelector, labels: Mapping[str, str]) -> Requirement | None:
    """Return the first requirement that the labels do not meet, if any."""
    return next(
        (r for r in selectors.requirements(selector) if not selectors.matches((r,), labels)), None
    )


def validation_error(selector: LabelSelector) -> str:
    """Return why the selector is invalid, or ""."""
    for each in selectors.requirements(selector):
        takes_values = selectors.TAKES_VALUES.get(each.operator)
        if takes_values is None:
            return f"{each.operator!r} is not an operator"
        if takes_values != bool(each.values):
            return f"{each.operator} on {each.key} takes {'' if takes_values else 'no '}values"
        if not is_key(each.key):
            return f"{each.key!r} is not a label's key"
        if bad := [value for value in each.values if not is_value(value)]:
            return f"{bad[0]!r} is not a label's value"
    return ""


def is_key(key: str) -> bool:
    """Whether the text is a valid label key."""
    prefix, slash, name = key.rpartition("/")
    if slash and not (len(prefix) <= _LONGEST_PREFIX and _PREFIX.fullmatch(prefix)):
        return False
    return bool(_NAME.fullmatch(name))


def is_value(value: str) -> bool:
    """Whether the text is a valid label value."""
    return not value or bool(_NAME.fullmatch(value))
