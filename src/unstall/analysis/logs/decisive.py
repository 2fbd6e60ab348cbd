"""Chooses the one error of a log to act on.

The last fatal entry, or else the last error, is where the program gave up. If it says no more than
that, the cause is sought just before it. What came before a sign of recovery, or after the start of
a shutdown, is passed over.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from unstall.analysis.logs import formats, kinds
from unstall.analysis.logs.entries import LogEntry, Message, read_entries
from unstall.analysis.logs.formats import Level
from unstall.analysis.logs.kinds import Classification, ErrorKind
from unstall.model.phrasing import shorten

_MOST_LINES, _MOST_ENTRIES = 400, 150  # from the end, that are looked at
_BURST_GAP = 4  # routine entries that may lie between two errors of one failure
_RECENT = 12  # entries from the end, within which a running program's error still holds
_CARRIED_ON = 3  # routine entries after an error, which show that it did not end the run
_LONGEST_QUOTE = 300
_SHORT = 48  # characters, below which an innermost cause is quoted with the error around it


@dataclass(frozen=True)
class DecisiveError:
    """The error that explains a log, with its kind and facts."""

    quote: str
    kind: ErrorKind
    wording: kinds.Wording | None
    facts: Mapping[str, str]
    lines: tuple[int, ...]  # the indexes of the lines that show it; the decisive one is first
    level: Level  # as the log states it
    final: bool  # whether the program ended with this very error, by its own account
    recent: bool  # false if the program carried on for long after it


class _Candidate:
    """An entry, judged as a possible cause."""

    def __init__(self, entry: LogEntry, *, ended: bool = True) -> None:
        self.entry, self._ended = entry, ended
        self.text = " ".join(message.whole for message in entry.chain)

    def says(self, group: str) -> bool:
        return kinds.says(self.text, group)

    @cached_property
    def classified(self) -> tuple[Message, Classification] | None:
        """The innermost message of a known kind. A specific wording outranks a weak one."""
        found = [(m, c) for m in reversed(self.entry.chain) if (c := kinds.classify(m.whole))]
        if not found and self.entry.context:
            whole = kinds.classify(" ".join((self.text, *self.entry.context)))
            found = [(self.entry.chain[-1], whole)] if whole else []
        return min(found, key=lambda each: each[1].wording.weak, default=None)

    @cached_property
    def level(self) -> Level:
        """Its level. A line that states none is an error if it reads like one."""
        level = self.entry.level
        if level < Level.FATAL and self.is_harmless:
            return Level.INFO
        if level is Level.NONE and self.says("warning"):
            return Level.WARNING
        if level is Level.NONE:
            first = self.entry.chain[0].text
            fails = (self.classified or kinds.says(first, "failure")) and not self.is_wait
            return Level.ERROR if fails else Level.INFO
        return level

    @property
    def is_harmless(self) -> bool:
        """Whether the program carries on, whatever the level."""
        if self.says("request"):
            return self._ended or self.kind.id not in kinds.CONNECTION
        return self.says("harmless")

    @property
    def kind(self) -> ErrorKind:
        return (
            self.classified[1].kind if self.classified else kinds.error_kinds()[kinds.UNCLASSIFIED]
        )

    @property
    def is_specific(self) -> bool:
        return self.classified is not None and not self.classified[1].wording.weak

    @property
    def is_wait(self) -> bool:
        return self.kind.id == kinds.WAITING

    @property
    def is_last_word(self) -> bool:
        """Whether it is why the program ends, which some log only after they have shut down."""
        outermost = self.entry.chain[0].whole
        is_fatal = self.entry.level is Level.FATAL and (self.entry.raised or not self.is_vague)
        return is_fatal or kinds.says(outermost, "start failed")

    @property
    def is_signal(self) -> bool:
        return not self.entry.raised and self.says("signal")

    def is_like(self, other: "_Candidate") -> bool:
        """Whether it may be about the same error, and so lend it facts."""
        return self.classified is None or self.kind is other.kind

    def is_retry_of(self, other: "_Candidate") -> bool:
        """Whether both are failed connections of one kind."""
        return self.kind is other.kind and self.kind.id in kinds.CONNECTION

    @cached_property
    def is_vague(self) -> bool:
        """Whether it says only that the program gives up, or that something before it failed."""
        inner = self.entry.chain[-1].whole
        if self.is_specific:
            return False
        return kinds.says(inner, "consequence") or (
            kinds.says(inner, "giving up") and len(inner.split()) <= 12 and ": " not in inner[12:]
        )


def find_error(lines: Sequence[str], *, ended: bool) -> DecisiveError | None:
    """Return the decisive error of a log, if it has one. `ended` says that the run is over."""
    entries = read_entries(formats.parse(lines, last=_MOST_LINES))[-_MOST_ENTRIES:]
    whole = _before_shutdown([_Candidate(entry, ended=ended) for entry in entries])
    stopped = ended and len(whole) < len(entries) and _Candidate(entries[len(whole)]).is_signal
    error = _decisive(whole, ended=ended and not stopped)
    return replace(error, recent=False) if error and stopped else error


def _decisive(whole: list[_Candidate], *, ended: bool) -> DecisiveError | None:
    run = _since_recovery(whole, ended=ended)
    if not ended:
        run = run[-_RECENT:]
    errors = [at for at, each in enumerate(run) if each.level >= Level.ERROR]
    # A script that ignores one command's error carries on, and may end with a complaint of its own.
    has_moved_on = (
        errors
        and len(run) - errors[-1] > _RECENT
        and not any(run[at].level is Level.FATAL for at in errors)
    )
    if not errors or (has_moved_on and _last_complaint(run[-1:], ended=ended)):
        lesser = _last_complaint(run[-_BURST_GAP - 1 :], ended=ended)
        return _describe(run, lesser, lesser, final=False) if lesser else None
    fatal = [at for at in errors if run[at].level is Level.FATAL]
    last = fatal[-1] if fatal and ended else errors[-1]
    anchor = run[last]
    cause = _cause_of(anchor, _burst(run, last)) or anchor
    if cause.is_vague and (telling := [run[at] for at in errors if not run[at].is_vague]):
        cause = telling[-1]
    if not ended and not cause.classified and (wait := _last_known(run[last + 1 :])):
        cause = anchor = wait
    # A server that is up may call one client's error fatal, and carry on.
    is_doubtful = (len(run) < len(whole) or cause.is_vague) and not anchor.entry.raised
    final = ended and cause is anchor and bool(fatal) and not is_doubtful
    return _describe(run, cause, anchor, final=final)


def _before_shutdown(run: list[_Candidate]) -> list[_Candidate]:
    """Drop what follows a signal to stop, or a shutdown that an error set off."""
    failed = False
    for at, each in enumerate(run):
        stops = each.is_signal or (failed and each.level < Level.ERROR and each.says("shutdown"))
        if stops and not any(later.is_last_word for later in run[at:]):
            return run[:at]
        failed = failed or each.level >= Level.ERROR
    return run


def _since_recovery(run: list[_Candidate], *, ended: bool) -> list[_Candidate]:
    """Drop the errors that the program overcame.

    In a run that failed with no later error to tell why, an exception or a fatal one is kept: a
    part of the program may have come up after another had died.
    """
    for at in reversed(range(len(run))):
        each = run[at]
        recovers = each.entry.level <= Level.INFO and each.says("recovery")
        if recovers and not (each.says("failure") or each.says("not yet")):
            later = [c for c in run[at + 1 :] if c.level >= Level.ERROR]
            unexplained = ended and all(c.is_vague for c in later)
            died = any(c.entry.level is Level.FATAL or (later and c.entry.raised) for c in run[:at])
            return run if unexplained and died else run[at + 1 :]
    return run


def _burst(run: Sequence[_Candidate], last: int) -> list[_Candidate]:
    """Return the entries before this error that may belong to the same failure, in order."""
    start, quiet = last, 0
    while start and quiet <= _BURST_GAP:
        start -= 1
        quiet = 0 if run[start].level >= Level.ERROR else quiet + 1
    return list(run[start:last])


def _cause_of(anchor: _Candidate, before: Sequence[_Candidate]) -> _Candidate | None:
    """Return the earlier entry that explains the one at which the program gave up, if any does."""
    errors = [each for each in before if each.level >= Level.ERROR]
    if anchor.is_specific:
        causes = anchor.kind.follows
        return next((each for each in errors[-3:] if each.kind.id in causes), None)
    if anchor.entry.level is Level.FATAL and not anchor.is_vague:
        return None
    if not anchor.is_vague:  # then only the errors right before it can be its cause
        near = takewhile(lambda c: c.level >= Level.WARNING or c.says("failure"), reversed(before))
        errors = [each for each in near if each.level >= Level.ERROR][::-1]
    known = _last_known(errors, specific=bool(anchor.classified))
    if known and known.is_specific:
        return known
    telling = [each for each in errors if not each.is_vague]
    if anchor.is_vague and not telling:
        # Some programs only warn of what they then give up over. The first warning set it off.
        last_words = takewhile(lambda c: c.level >= Level.WARNING, reversed(before))
        warned = [each for each in last_words if each.says("failure") and not each.is_vague]
        return _last_known(before) or (warned[-1] if warned and not anchor.entry.raised else None)
    # Of like errors that follow one another without a break, the first set off the others.
    first = known or (telling[-1] if anchor.is_vague else anchor)
    for each in reversed(before[: (*before, anchor).index(first)]):
        if first.entry.raised or each not in telling or each.kind is not first.kind:
            break
        first = each
    return first


def _last_complaint(run: Sequence[_Candidate], *, ended: bool) -> _Candidate | None:
    """Return the last entry that speaks of trouble, in a log that marks none as an error."""
    for each in reversed(run):
        if each.is_wait and (not ended or each in run[-2:]):
            with_port = (c for c in reversed(run) if c.is_wait and re.search(r"\w:\d", c.text))
            return _last_known(run, specific=True) or next(with_port, each)
        is_last = ended and each is run[-1] and each.says("plain failure") and not each.is_harmless
        warns = is_last or (each.level is Level.WARNING and each.says("failure"))
        if warns or (not each.is_wait and _last_known([each])):
            return _last_known([c for c in run if c.level >= each.level], specific=True) or each
    return None


def _last_known(run: Sequence[_Candidate], *, specific: bool = False) -> _Candidate | None:
    """Return the last entry of a known kind, preferring or demanding one in specific words."""
    known = [each for each in reversed(run) if each.classified and not each.is_harmless]
    vaguer = (each for each in known if not specific and (each.level > Level.INFO or each.is_wait))
    return next((each for each in known if each.is_specific), None) or next(vaguer, None)


def _describe(
    run: list[_Candidate], cause: _Candidate, anchor: _Candidate, *, final: bool
) -> DecisiveError:
    chain = cause.entry.chain
    inner = next((m for m in reversed(chain) if re.search(r"\w\W++\w", m.whole)), chain[-1])
    shown, (_, wording, phrase) = cause.classified or (inner, (None, None, ""))
    if shown is inner and len(inner.whole) < _SHORT and (depth := chain.index(inner)):
        shown = chain[depth - 1]
    quoted = [shown] if shown is inner or inner.whole in shown.whole else [shown, inner]
    texts = [m.whole for m in (shown, *reversed(chain))] + cause.entry.context
    at = run.index(cause)
    near = (each for each in run[max(at - 1, 0) : at + 2] if each.level >= cause.level)
    texts += [each.text for each in (*near, anchor) if each.is_like(cause) or cause.is_wait]
    texts += [each.text for each in run[max(at - _BURST_GAP, 0) : at] if each.says("connecting")]
    # A client that gives up after retries may name its host only in those.
    texts += [each.text for each in run[max(at - _RECENT, 0) : at] if each.is_retry_of(cause)][::-1]
    after = [
        c
        for c in run[run.index(anchor) + 1 :]
        if not (c.is_vague or c.is_wait or c.says("shutdown"))
    ]
    at_lines = (m.at for m in (inner, shown, chain[0], anchor.entry.chain[0]))
    parts = [m.whole for m in quoted]
    if parts[-1].endswith(":"):  # an AggregateError has its causes among its properties
        parts += [line for line in cause.entry.context if kinds.classify(line)][:1]
    return DecisiveError(
        quote=" … ".join(shorten(part, _LONGEST_QUOTE // len(parts), phrase) for part in parts),
        kind=cause.kind,
        wording=wording,
        facts=kinds.facts_of(cause.kind, [shorten(t, 1000, phrase) for t in dict.fromkeys(texts)]),
        lines=tuple(at for at in dict.fromkeys((*at_lines, cause.entry.place)) if at is not None),
        level=max(cause.entry.level, anchor.entry.level),
        final=final,
        recent=anchor.level is Level.FATAL or len(after) < _CARRIED_ON,
    )
