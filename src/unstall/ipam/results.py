"""The answers of `unstall ipam`. These records are also its JSON output, field for field."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from unstall.model.answer import Answer
from unstall.model.finding import Step
from unstall.model.ipam import Extent, Release
from unstall.model.meta import Record
from unstall.model.snapshot import Unread

IF_OFF = "If its machine is off, delete the Node or taint it node.kubernetes.io/out-of-service."


class Stranding(StrEnum):
    """Why no agent looks after some grants."""

    NODE_GONE = "node-gone"
    NODE_NOT_READY = "node-not-ready"
    NODE_REPLACED = "node-replaced"
    EARLIER_BOOT = "earlier-boot"
    NO_HOLDER = "no-holder"
    NOT_TAKEN = "imported-not-taken"


class IpamAnswer(Answer, kw_only=True, omit_defaults=False):
    """The fields that every answer has."""

    schema_version: int = 1
    unread: tuple[Unread, ...] = ()


class RangeStatus(Record, kw_only=True, omit_defaults=False):
    """From `attached` to `free`, each address is counted once."""

    space: str
    range: str | None  # None for the grants of a space that lie in no known range
    networks: tuple[str, ...]
    size: int
    attached: int = 0
    idle: int = 0
    quarantined: int = 0
    unreported: int = 0  # granted since its holder last reported
    stranded: int = 0
    whereabouts: int = 0
    free: int = 0


class Stranded(Record, kw_only=True, omit_defaults=False):
    """The grants of one holder that no agent looks after."""

    node: str
    holder: str
    why: Stranding
    addresses: int
    attached: int  # when the holder last reported
    command: str  # that frees them. Empty if that is left to the node's agent, or is under way


class StandingRelease(Record, omit_defaults=False):
    """A release that stands on a holder."""

    node: str
    holder: str
    addresses: int
    release: Release


class Shortage(Record, omit_defaults=False):
    """A range with a want or a recall, and the nodes concerned."""

    extent: Extent
    nodes: tuple[str, ...]


class StatusAnswer(IpamAnswer, kw_only=True, omit_defaults=False):
    """The answer of `unstall ipam status`."""

    ranges: tuple[RangeStatus, ...]  # the fullest first
    stranded: tuple[Stranded, ...]  # the largest first
    releases: tuple[StandingRelease, ...]
    wants: tuple[Shortage, ...]
    recalls: tuple[Shortage, ...]
    contested: int
    awaited: tuple[str, ...]  # nodes that have yet to write back after a loss, while claims wait
    nodes: int  # that hold addresses
    controller: bool | None  # whether one holds its Lease. None if that could not be read
    lag_seconds: float  # by which `attached`, `idle` and `quarantined` may be behind

    @property
    def active(self) -> bool:
        """Whether anything is stranded, wanted, contested or awaited."""
        return bool(self.stranded or self.wants or self.contested or self.awaited)


class Witness(Record, kw_only=True, omit_defaults=False):
    """A record that ties an address to an interface, or says what else it is doing."""

    source: Literal["pod", "holder", "whereabouts"]
    state: str
    node: str = ""
    pod: str = ""
    interface: str = ""
    network: str = ""
    reported_at: datetime | None = None


class Whose(Record, kw_only=True, omit_defaults=False):
    """An address in one space."""

    space: str
    state: Literal["granted", "whereabouts", "not-granted", "free"]
    ranges: tuple[str, ...]
    node: str = ""
    holder: str = ""
    stranded: Stranding | None = None
    witnesses: tuple[Witness, ...] = ()


class WhoAnswer(IpamAnswer, kw_only=True, omit_defaults=False):
    """The answer of `unstall ipam who`."""

    address: str
    spaces: tuple[Whose, ...]
    lag_seconds: float

    @property
    def active(self) -> bool:
        """Whether nobody has the address. As with grep, status 1 means that nothing was found."""
        return not self.inconclusive and all(each.state == "free" for each in self.spaces)


class Fault(Record, kw_only=True, omit_defaults=False):
    """One finding of `unstall ipam audit`."""

    kind: Literal["duplicate", "not-granted", "contested", "misfiled", "leak"]
    active: bool = True
    space: str
    address: str
    pods: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    summary: str


class AuditAnswer(IpamAnswer, kw_only=True, omit_defaults=False):
    """The answer of `unstall ipam audit`."""

    findings: tuple[Fault, ...]  # the gravest kind first
    fix: dict[str, Step]  # by kind
    pods: int
    grants: int
    stranded: int  # addresses whose use nobody reports, and which were not judged for leaks
    passing: int  # suspicions that a later look cleared

    @property
    def active(self) -> bool:
        """Whether a finding is a failure."""
        return any(finding.active for finding in self.findings)


ReleaseOutcome = Literal["written", "standing", "begun", "cancelled", "refused"]


class HolderRelease(Record, kw_only=True, omit_defaults=False):
    """What `unstall ipam release` did with one holder."""

    holder: str
    outcome: ReleaseOutcome
    why: Stranding | None
    addresses: tuple[str, ...]
    pods: tuple[str, ...]  # that had them when the holder last reported
    wait_seconds: float  # at most, from when a controller sees the release
    refusal: str = ""


class NodeRelease(IpamAnswer, kw_only=True, omit_defaults=False):
    """The answer of `unstall ipam release`."""

    node: str
    dry_run: bool
    cancel: bool
    holders: tuple[HolderRelease, ...]
    warnings: tuple[str, ...]
    undo: str = ""  # a command

    @property
    def active(self) -> bool:
        """Whether what was asked cannot be done."""
        outcomes = {each.outcome for each in self.holders}
        return "begun" in outcomes if self.cancel else outcomes == {"refused"}
