"""The format of an advisory, for the built-in catalogue and for users' files alike."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import yaml12

from unstall.systems import versions
from unstall.systems.event_classes import squash

T = TypeVar("T")

KNOWN_BUG = "node/known-bug"

# The preconditions that evidence can show. `checks/versions/preconditions.py` tests them.
PreconditionTest = Literal[
    "dra-driver",
    "multus",
    "static-cpu-policy",
    "probed-sidecar-never-restarted",
    "custom-networking-and-pod-eni",
    "old-network-policy-agent",
    "node-slices-and-other-hostname",
    "ebs-start-up-taint",
]

_Text = Annotated[str, msgspec.Meta(min_length=1)]
_Phrases = Annotated[tuple[_Text, ...], msgspec.Meta(min_length=1)]


class _StrictRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """A record written by hand, in which a misspelt field is an error."""


class VersionRange(_StrictRecord, frozen=True, kw_only=True):
    """The affected releases of one branch. An end that is left out is open."""

    first: str = msgspec.field(default="", name="from")
    fixed: str = ""  # the first release without the bug
    last: str = ""  # the last with it, where no fix is known

    def __post_init__(self) -> None:
        ends = [end for end in (self.first, self.fixed, self.last) if end]
        for end in ends:
            if not re.fullmatch(r"v?\d{1,4}\.\d{1,4}\.\d{1,4}", end):
                raise ValueError(f"{end!r} is not a version such as 1.34.0")
        if not ends or (self.fixed and self.last):
            raise ValueError("a range needs `from`, one of `fixed` and `last`, or both")
        if self.first and not self.contains(self.first):
            raise ValueError(f"the range from {self.first} ends before it starts")

    def contains(self, text: str) -> bool:
        """Whether a version is affected. A pre-release has its release's bugs, not its fixes."""
        version = versions.parse(text)
        if version is None or version < (versions.parse(self.first) or version):
            return False
        if fixed := versions.parse(self.fixed):
            return version < fixed or (version == fixed and versions.is_pre_release(text))
        return version <= (versions.parse(self.last) or version)

    def __str__(self) -> str:
        if self.first and self.first == self.last:
            return self.first
        end = f"before {self.fixed}" if self.fixed else self.last and f"up to {self.last}"
        return " and ".join(filter(None, (self.first and f"from {self.first}", end)))


class Advisory(_StrictRecord, frozen=True, kw_only=True):
    """A known bug: the versions that have it, what it takes, and how it shows."""

    id: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][\w.-]{0,99}\Z")]
    component: _Text
    images: tuple[_Text, ...] = ()  # ends of repositories, for a component that we do not know
    variant: str = ""  # a word that the image or its tag must have
    affected: Annotated[tuple[VersionRange, ...], msgspec.Meta(min_length=1)]
    # A: both ends of the ranges are documented. B: the version alone proves nothing, because only
    # the fix is documented or few pods meet the bug.
    grade: Literal["A", "B"] = "A"
    cause: str = KNOWN_BUG
    symptom: _Text
    messages: tuple[_Phrases, ...] = ()  # errors that show it: all the phrases of any one entry
    precondition: str = ""
    test: PreconditionTest | None = None  # without one, the precondition cannot be seen
    trigger: str = ""  # chance or timing that it also takes, which no evidence shows beforehand
    workaround: str = ""
    source: str = ""
    reported_by: str = ""  # another check, which has the evidence to judge it

    def __post_init__(self) -> None:
        if self.test and not self.precondition:
            raise ValueError("`test` needs a `precondition` that says it in words")
        if not all(squash(phrase) for phrases in self.messages for phrase in phrases):
            raise ValueError("a phrase in `messages` is blank")
        for name in ("component", "symptom", "precondition", "trigger", "workaround", "source"):
            msgspec.structs.force_setattr(self, name, " ".join(getattr(self, name).split()))

    def range_of(self, version: str) -> VersionRange | None:
        """Return the affected range that contains this version, if any."""
        return next((each for each in self.affected if each.contains(version)), None)

    def shows_in(self, squashed: str) -> bool:
        """Whether a message, after `squash`, is one of its symptoms."""
        return any(all(squash(each) in squashed for each in phrases) for phrases in self.messages)


@cache
def load() -> Sequence[Advisory]:
    """Return the built-in catalogue. `app.evidence.load_advisories` adds users' files."""
    return read_data("advisories", tuple[Advisory, ...])


def read_data(name: str, type_: type[T]) -> T:
    """Decode the YAML file of this name in `data/`."""
    text = (Path(__file__).parent / "data" / f"{name}.yaml").read_text(encoding="utf-8")
    return msgspec.convert(yaml12.parse_yaml(text), type_)
