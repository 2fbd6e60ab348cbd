"""Classifies an error by the kinds in `catalog/data/log_errors.yaml`, and extracts its facts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from unstall.analysis.catalog.entries import Advice, CatalogEntry, Choice, load
from unstall.analysis.catalog.normalise import unescape

UNCLASSIFIED, WAITING = "other", "waiting"
CONNECTION = ("dns", "refused", "timeout", "unreachable")  # the kinds of a connection that fails

_SHORTHANDS = {
    "HOST": r"(?<![\w.-])(?P<host>\[[0-9a-f:]{2,45}\]|[a-z0-9][\w.-]{0,252}(?<![.-]))",
    "PORT": r"(?P<port>\d{1,5})(?![\w.]\w|\w)",
    "PATH": (
        r"(?<![\w:/.])(?![\w./@-]{1,400}\.(?:go|rs):\d)"  # not the place in the source
        r"(?P<path>\.{0,2}/[\w.@+~=%/-]{1,400}(?<!\.))"
    ),
    "VARIABLE": r"(?-i:(?<![\w.])(?P<key>[A-Z][A-Z0-9]*+(?:_++[A-Z0-9]++)++)(?!\w))",
    "QUOTE": r"""["'`]""",
}


class Wording(CatalogEntry, frozen=True, kw_only=True):
    """Ways to say one kind of error. Phrases are literal, and `a & b` needs both."""

    any: tuple[str, ...]
    none: tuple[str, ...] = ()
    needs: str = ""  # a fact without which the phrases mean something else
    weak: bool = False  # tried only once no other wording fits
    tag: str = ""  # selects advice
    summary: Choice = ()  # preferred to the kind's own
    example: str


class ErrorKind(CatalogEntry, frozen=True, kw_only=True):
    """One kind of failure that a log can show, whichever program wrote it."""

    id: str
    definition: str
    summary: tuple[str, ...]  # what follows "The container app"
    facts: tuple[str, ...] = ()  # names of lists of patterns
    follows: tuple[str, ...] = ()  # kinds that are its cause, if they are logged just before it
    wordings: tuple[Wording, ...] = ()
    fix: tuple[Advice, ...] = ()


class LogKnowledge(CatalogEntry, frozen=True):
    """All of `log_errors.yaml`, which explains the fields."""

    kinds: tuple[ErrorKind, ...]
    facts: dict[str, list[str]]
    phrases: dict[str, tuple[str, ...]]


class Classification(NamedTuple):
    """The kind of an error, and the wording that shows it."""

    kind: ErrorKind
    wording: Wording
    phrase: str  # the start of the one that matched


@cache
def knowledge() -> LogKnowledge:
    """Return the contents of `log_errors.yaml`."""
    return load("log_errors", LogKnowledge)


@cache
def error_kinds() -> Mapping[str, ErrorKind]:
    """Return every kind by its id, in the order in which they are tried."""
    return {kind.id: kind for kind in knowledge().kinds}


def says(text: str, group: str) -> bool:
    """Return whether the text has one of a group's `phrases`."""
    return bool(_first_in(_normalised(text), _group(group)))


@lru_cache(maxsize=4096)
def classify(text: str) -> Classification | None:
    """Return the first kind with a wording that the text fits."""
    plain = _normalised(text)
    for kind, wording, phrases in _wordings():
        phrase = _first_in(plain, phrases)
        fits = phrase and not any(word in plain for word in wording.none)
        if fits and (not wording.needs or wording.needs in facts_of(kind, [text])):
            return Classification(kind, wording, phrase.strip("^$"))
    return None


def facts_of(kind: ErrorKind, texts: Sequence[str]) -> dict[str, str]:
    """Return what these texts state of such an error. Earlier texts and patterns win."""
    facts: dict[str, str] = {}
    for text in map(unescape, texts):
        found = _facts_in(kind, text)
        # An outer error often has the name of a host, where the innermost has its address.
        is_address = re.fullmatch(r"[\d.]++", facts.get("host", "")) is not None
        same_port = found.get("port") == facts.get("port", found.get("port"))
        renamed = is_address and same_port and found.get("host", "")[:1].isalpha()
        facts = found | facts | ({"host": found["host"]} if renamed else {})
    return facts


def _facts_in(kind: ErrorKind, text: str) -> dict[str, str]:
    facts: dict[str, str] = {}
    for pattern in (each for name in kind.facts for each in knowledge().facts[name]):
        if not facts_given_by(pattern) <= facts.keys() and (
            match := _compiled(pattern).search(text)
        ):
            facts = {name: value for name, value in match.groupdict().items() if value} | facts
    return facts


_Phrases = tuple[tuple[str, tuple[str, ...]], ...]  # each as its first part, and the others


def _first_in(plain: str, phrases: _Phrases) -> str:
    for first, others in phrases:
        if first in plain and all(other in plain for other in others):
            return first
    return ""


def _split(phrases: Iterable[str]) -> _Phrases:
    parts = (phrase.split(" & ") for phrase in phrases)
    return tuple((first, tuple(others)) for first, *others in parts)


def _normalised(text: str) -> str:
    """Return the text in lower case between ^ and $, and then its errno names as they are."""
    plain = " ".join(unescape(text).lower().split()).rstrip(".!")
    return " ".join((f"^{plain}$", *re.findall(r"\bE[A-Z]{4,}+\b", text)))


@cache
def _group(name: str) -> _Phrases:
    return _split(knowledge().phrases[name])


@cache
def _wordings() -> Sequence[tuple[ErrorKind, Wording, _Phrases]]:
    every = ((kind, each, _split(each.any)) for kind in knowledge().kinds for each in kind.wordings)
    return sorted(every, key=lambda each: each[1].weak)


@cache
def facts_given_by(pattern: str) -> frozenset[str]:
    """Return the facts that a pattern gives, without the cost of compiling it."""
    return frozenset(re.findall(r"\(\?P<(\w++)>", _expanded(pattern)))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_expanded(pattern), re.IGNORECASE)


def _expanded(pattern: str) -> str:
    return re.sub(
        f"(?<!_)(?:{'|'.join(_SHORTHANDS)})", lambda found: _SHORTHANDS[found[0]], pattern
    )
