"""Parsers of flags' values. Each raises a UsageError that names the flag."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from unstall.model.errors import UsageError

_LONGEST_SECONDS = 366 * 86400
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def parse_duration(text: str, flag: str) -> float:
    """Return the seconds in a Go duration such as "1m30s", or in a plain number."""
    term = rf"({_NUMBER})(ms|s|m|h)"
    spelled = f"{text}s" if re.fullmatch(_NUMBER, text) else text
    total = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(term, spelled))
    if not re.fullmatch(f"(?:{term})+", spelled) or total > _LONGEST_SECONDS:
        raise UsageError(f"{flag} takes a duration such as 45s or 2m, up to a year, not {text!r}")
    return total


def parse_time(text: str, flag: str) -> datetime:
    """Return an RFC 3339 time in UTC. It must name its zone."""
    with suppress(ValueError):
        time = datetime.fromisoformat(text.upper())
        if time.tzinfo and 1970 <= time.year < 9000:
            return time.astimezone(UTC)
    raise UsageError(f"{flag} takes a time with its zone, as in 2026-03-02T09:12:00Z, not {text!r}")


def parse_listen_address(text: str | None) -> tuple[str, int] | None:
    """Return the host and port of `--metrics-address`. No host means all IPv4 interfaces."""
    if text is None:
        return None
    found = re.fullmatch(r"(?:\[([^\]]+)\]|([^:\[\]]*)):([0-9]{1,5})", text)
    if not found or int(found[3]) > 65535:
        raise UsageError(f"--metrics-address takes HOST:PORT, as in 127.0.0.1:9464, not {text!r}")
    return found[1] or found[2] or "0.0.0.0", int(found[3])


def comma_separated(given: Iterable[str]) -> list[str]:
    """Return the items of a repeatable flag that also takes "a,b". Empty items are kept."""
    return [name.strip() for names in given for name in names.split(",")]
