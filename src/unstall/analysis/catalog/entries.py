"""Defines the format of the causes and risks in `data/`, and loads them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
import yaml12

from unstall.model.finding import UNKNOWN, Confidence
from unstall.model.timeline import Stage

T = TypeVar("T")

# Values of a signature's `within`, besides the scopes in `data/frames.yaml`.
ANY_FRAME = "any"  # every frame that does not opt out, and text with no frame
NO_FRAME = "bare"  # text with no frame

# One string, or several of which one is enough.
Choice = str | tuple[str, ...]

# What the rules need to know about a cause, beyond its wording.
Trait = Literal[
    "wait",  # only the absence of progress, so it counts once the start is slow
    "time-out",  # its error names no cause, so any other error outranks it
    "deliberate",  # somebody may have meant it, so it ranks below failures
    "needs-agent",  # what a network plugin says when its agent is not there to answer
    "has-provider",  # a driver's or a plugin's pod should end it, and may be failing
    "shown-in-log",  # a container's log proves it, as no application ran to write anything else
    "more-nodes-help",  # an autoscaler could end it
    "no-node-helps",  # whatever an autoscaler says of the pod, this stays the cause
    "calls-out",  # a connection that the container fails to make would explain it
    "only-follows",  # it is no finding unless something is found that holds it up
    "is-a-bug",  # a known bug itself, which its summary describes
]


class CatalogEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of the records in `data/`, in which a misspelt field is an error."""


class Signature(CatalogEntry, frozen=True, kw_only=True):
    """A wording that points at a cause. Phrases are literal, and ignore case and spacing.

    They are sought in `reason|message`, so a `|` ties a phrase to the end of the reason or the
    start of the message.
    """

    all: tuple[Choice, ...] = ()  # each must occur once names are blanked to ""
    raw: tuple[Choice, ...] = ()  # each must occur with names and URLs left in
    none: tuple[str, ...] = ()
    # Without a frame, the phrases must be unmistakable even in a bug report's prose.
    within: tuple[str, ...] = (ANY_FRAME,)
    confidence: Confidence = Confidence.LIKELY
    rank: int = 0  # the highest wins, then the latest in the text, since errors nest
    tag: str = ""  # selects advice
    summary: Choice = ()  # preferred to the cause's own
    example: str


class Advice(CatalogEntry, frozen=True):
    """A step whose text and command may hold `<facts>`. `avoid` marks one that backfires."""

    when: Literal["now", "lasting", "avoid"]
    text: Choice
    command: Choice = ""
    tag: Choice = ()  # given only with one of these tags
    unless: Choice = ()  # withheld with any of these
    remedy: Literal["ipam", "gate", "cpu", "dra", "fleet"] | None = None  # that the step is about


class Cause(CatalogEntry, frozen=True, kw_only=True):
    """One reason for a stall, with the messages that show it and the advice that fixes it."""

    id: str
    # What identifies the thing to fix, so that all who share it are one finding. Each entry lists
    # facts, and the first whose facts are all known is used. Failing that, each container of each
    # workload is a finding of its own. `causes/roots.py` has the facts that exist only for this.
    root: tuple[str, ...] = ()
    definition: str
    summary: tuple[str, ...]  # the first whose facts are known is used; the last needs none
    traits: frozenset[Trait] = frozenset()
    # `wait` gives up on it once its container has restarted this often; 0 is at once. Set it only
    # where no retry can help, as a wrong one fails a good rollout.
    fail_fast_after: int | None = None
    signatures: tuple[Signature, ...] = ()
    shared_fix: str = ""  # a file in `data/` whose steps are put before those of `fix`
    fix: tuple[Advice, ...]

    @property
    def stage(self) -> Stage | None:
        """The stage that its id begins with. None for `unknown`, which any stage can have."""
        return None if self.id == UNKNOWN else Stage(self.id.partition("/")[0])

    @property
    def remedies(self) -> tuple[str, ...]:
        """The remedies that its advice names."""
        return tuple(dict.fromkeys(step.remedy for step in self.fix if step.remedy))


class Risk(CatalogEntry, frozen=True, kw_only=True):
    """One way for a check to predict a cause, with the advice that prevents it."""

    id: str
    cause: str
    fix: tuple[Advice, ...]


@cache
def causes() -> Mapping[str, Cause]:
    """Return every cause by its id, in stage order."""
    written = (cause for name in (*Stage, UNKNOWN) for cause in load(name, list[Cause]))
    return {cause.id: _with_shared_fix(cause) if cause.shared_fix else cause for cause in written}


def _with_shared_fix(cause: Cause) -> Cause:
    return msgspec.structs.replace(cause, fix=_shared_fix(cause.shared_fix) + cause.fix)


@cache
def _shared_fix(name: str) -> tuple[Advice, ...]:
    return load(name, tuple[Advice, ...])


def has_trait(cause_id: str, trait: Trait) -> bool:
    """Return whether the cause has this trait."""
    return trait in causes()[cause_id].traits


@cache
def risks(check: str) -> Mapping[str, Risk]:
    """Return a check's risks by their ids, from `data/risks/`."""
    return {risk.id: risk for risk in load(f"risks/{check}", list[Risk])}


def load(name: str, type_: type[T]) -> T:
    """Read `data/NAME.yaml` as the given type."""
    text = (Path(__file__).parent / "data" / f"{name}.yaml").read_text(encoding="utf-8")
    return msgspec.convert(yaml12.parse_yaml(text), type_)


def alternatives(choice: Choice) -> tuple[str, ...]:
    """Return a choice as a tuple, even if it is one string."""
    return (choice,) if isinstance(choice, str) else choice
