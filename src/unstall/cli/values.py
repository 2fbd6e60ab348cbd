"""Arguments in the forms that kubectl takes."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain

from unstall.model.errors import UsageError

_SHORT_FLAGS = ("-n", "-l", "-f", "-o")
_TAKE_A_VALUE = (*_SHORT_FLAGS, "--namespace", "--context", "--kubeconfig", "--as", "--as-group")
_SWITCHES = ("-A", "--all-namespaces", "--deep", "--timelines")
_LONGEST_SECONDS = 366 * 86400
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def as_click_reads(arguments: Sequence[str], commands: Collection[str]) -> list[str]:
    """Rewrites what only kubectl takes: `-o=json`, `-A=true`, and flags before the command."""
    words: list[str] = []
    for word in arguments:
        flag, equals, value = word.partition("=")
        if equals and flag in _SWITCHES and value in ("true", "false"):
            words += [flag] * (value == "true")
        elif equals and flag in _SHORT_FLAGS and not (words and words[-1] in _SHORT_FLAGS):
            words += [flag, value]
        else:
            words.append(word)
    before = ["", *words]
    places = [at for at, word in enumerate(words) if word in commands]
    # In `--as controller why`, the first is a flag's value. In `--live check`, it is not.
    sure = (at for at in places if not _may_take_a_value(before[at]))
    likely = (at for at in places if before[at] not in _TAKE_A_VALUE)
    if (at := next(chain(sure, likely), None)) is None:
        return words
    return [words[at], *words[:at], *words[at + 1 :]]


def _may_take_a_value(word: str) -> bool:
    return re.fullmatch("-[^-]|--[^=]+", word) is not None and word not in _SWITCHES


def seconds(text: str, flag: str) -> float:
    """A Go duration such as "1m30s", or a plain number of seconds."""
    term = rf"({_NUMBER})(ms|s|m|h)"
    spelled = f"{text}s" if re.fullmatch(_NUMBER, text) else text
    total = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(term, spelled))
    if not re.fullmatch(f"(?:{term})+", spelled) or total > _LONGEST_SECONDS:
        raise UsageError(f"{flag} takes a duration such as 45s or 2m, up to a year, not {text!r}")
    return total


def moment(text: str, flag: str) -> datetime:
    with suppress(ValueError):
        time = datetime.fromisoformat(text.upper())
        if time.tzinfo and 1970 <= time.year < 9000:
            return time.astimezone(UTC)
    raise UsageError(f"{flag} takes a time with its zone, as in 2026-03-02T09:12:00Z, not {text!r}")


def listen_address(text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(?:\[([^\]]+)\]|([^:\[\]]*)):([0-9]{1,5})", text)
    if not found or int(found[3]) > 65535:
        raise UsageError(f"--metrics-address takes HOST:PORT, as in 127.0.0.1:9464, not {text!r}")
    return found[1] or found[2] or "0.0.0.0", int(found[3])
