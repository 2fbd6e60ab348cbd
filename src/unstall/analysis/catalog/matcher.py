"""Finds the cause that one message points at."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import msgspec

from unstall.analysis.catalog.entries import (
    ANY_FRAME,
    NO_FRAME,
    Cause,
    Choice,
    Signature,
    alternatives,
    causes,
)
from unstall.analysis.catalog.frames import Frame, FrameRule, find_rule
from unstall.analysis.catalog.wording import blank, squeeze, unescape
from unstall.model.event import COMBINED
from unstall.model.finding import Confidence
from unstall.model.meta import Record

_TEARDOWN = "teardown"
# A failed set-up is often followed by a failed clean-up, whose error is a different story.
_CLEAN_UP_MARKS = (
    squeeze("failed to clean up sandbox container"),
    squeeze("failed to destroy network for"),
    squeeze("failed to teardown pod"),
)


class SignatureMatch(Record):
    cause: str
    confidence: Confidence
    rank: int
    tag: str
    summary: tuple[str, ...]  # alternatives for `fill`
    frame: Frame | None


class _Reading(NamedTuple):
    frame: Frame | None
    match: SignatureMatch | None


class _Pattern(NamedTuple):
    """A signature with its phrases squeezed."""

    cause: Cause
    signature: Signature
    all: tuple[tuple[str, ...], ...]
    raw: tuple[tuple[str, ...], ...]
    none: tuple[str, ...]


def frame_of(reason: str, message: str) -> Frame | None:
    """The operation that a message reports on. `reason` may be empty."""
    return _read(reason, message, "").frame


def match(reason: str, message: str, *, frame: str = "") -> SignatureMatch | None:
    """The cause that a message points at. Name its `frame` where the wording may not show it."""
    return _read(reason, message, frame).match


@lru_cache(maxsize=1024)
def _read(reason: str, message: str, frame: str) -> _Reading:
    message = unescape(message.replace(COMBINED, ""))
    text = blank(message)
    rule, raw_phrases = _place(reason, text, frame)
    unblanked = squeeze(message) if raw_phrases else ""
    return _judge(reason, text, rule, frozenset(p for p in raw_phrases if p in unblanked))


@lru_cache(maxsize=4096)
def _place(reason: str, text: str, frame: str) -> tuple[FrameRule | None, frozenset[str]]:
    """A message's frame, and the phrases that must be sought in its unblanked text."""
    rule = find_rule(reason, text, frame)
    whole = _with_reason(reason, text)
    hopeful = (p for p in _patterns(rule) if p.raw and _end_of(p, whole) is not None)
    return rule, frozenset(phrase for p in hopeful for choice in p.raw for phrase in choice)


@lru_cache(maxsize=4096)
def _judge(reason: str, text: str, rule: FrameRule | None, raw: frozenset[str]) -> _Reading:
    """Sees no names, so the same failure of a thousand pods is judged once."""
    patterns = [p for p in _patterns(rule) if not any(map(raw.isdisjoint, p.raw))]
    frame = Frame(rule.name, rule.stage) if rule else None
    set_up = "" if rule and rule.name == _TEARDOWN else _before_clean_up(text)
    if found := _best(patterns, _with_reason(reason, set_up), frame):
        return _Reading(frame, found)
    if set_up != text and (found := _best(patterns, _with_reason(reason, text), frame)):
        # That the clean-up fails this way only hints at why the set-up does.
        return _Reading(frame, msgspec.structs.replace(found, confidence=Confidence.POSSIBLE))
    if rule and (not text or any(phrase in text for phrase in rule.echoes)):
        frame = Frame(rule.name, rule.stage, echo=True)
    return _Reading(frame, None)


def _best(patterns: Iterable[_Pattern], text: str, frame: Frame | None) -> SignatureMatch | None:
    hits = [(p.signature.rank, end, p) for p in patterns if (end := _end_of(p, text)) is not None]
    if not hits:
        return None
    rank, _, (cause, signature, *_) = max(hits, key=lambda hit: hit[:2])
    # A rival of equal rank leaves room for doubt, and so does text that may be mere prose.
    doubtful = frame is None or any(r == rank and p.cause is not cause for r, _, p in hits)
    confidence = signature.confidence.at_most(Confidence.LIKELY if doubtful else Confidence.CERTAIN)
    summary = alternatives(signature.summary) + cause.summary
    return SignatureMatch(cause.id, confidence, rank, signature.tag, summary, frame)


def _end_of(pattern: _Pattern, text: str) -> int | None:
    """Where the last of a pattern's phrases ends, or None if the text does not fit it."""
    last = 0
    for choice in pattern.all:
        ends = [text.rfind(phrase) + len(phrase) for phrase in choice if phrase in text]
        if not ends:
            return None
        last = max(last, *ends)
    return None if any(phrase in text for phrase in pattern.none) else last


def _before_clean_up(text: str) -> str:
    for mark in _CLEAN_UP_MARKS:
        text = text.partition(mark)[0]
    return text


def _with_reason(reason: str, text: str) -> str:
    return f"{squeeze(reason)}|{text}"


@cache
def _patterns(rule: FrameRule | None) -> Sequence[_Pattern]:
    scopes = frozenset(rule.scopes if rule else (ANY_FRAME, NO_FRAME))
    return [
        _Pattern(cause, s, _squeezed(s.all), _squeezed(s.raw), tuple(map(squeeze, s.none)))
        for cause in causes().values()
        for s in cause.signatures
        if not scopes.isdisjoint(s.within)
    ]


def _squeezed(choices: Iterable[Choice]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(squeeze, alternatives(choice))) for choice in choices)
