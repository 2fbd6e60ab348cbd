"""Defines the results that a check can yield."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from unstall.analysis.catalog import Risk
from unstall.analysis.diagnosis import Diagnosis, Stall
from unstall.model.finding import Confidence
from unstall.model.forecast import Fit, NodeGroup, Passed
from unstall.model.meta import Location, Ref
from unstall.model.snapshot import Unread


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """A stall that a check expects. Those that differ only in subject become one finding."""

    risk: Risk
    confidence: Confidence
    active: bool = True  # the stall is expected; otherwise this is a note
    subject: Ref  # the workload, network or node group that the headline names
    pods: int = 0  # how many it would hold up
    # How `pods` falls on workloads, if on several. The subject comes first.
    shares: Mapping[Ref, int] = field(default_factory=dict)
    summary: str
    evidence: tuple[str, ...] = ()  # the arithmetic, a step to a line
    related: tuple[Ref, ...] = ()
    nodes: tuple[str, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)  # fill the advice
    tags: tuple[str, ...] = ()  # select advice
    advisory: str | None = None
    location: Location | None = None  # by default that of the subject's manifest

    def stalls(self) -> Iterator[Stall]:
        """Yield it as `why` would report it, once for each workload that it falls on."""
        diagnosis = Diagnosis(
            self.risk.cause,
            self.confidence,
            self.evidence,
            self.summary,
            facts=self.facts,
            related=self.related,
            active=self.active,
        )
        for owner, pods in (self.shares or {self.subject: self.pods}).items():
            yield Stall(self.subject, owner, diagnosis, predicted_pods=pods)


@dataclass(frozen=True)
class Unjudged:
    """What could not be judged of one workload. Those that differ only in it become one `Unread`.

    It counts only if the question is about that workload.
    """

    aspect: str  # as in "the placing"
    subject: Ref
    why: str
    harmless_because: str = ""


# An `Unread` says what could not be judged, and which evidence would allow it.
CheckResult = Prediction | Passed | Unjudged | Unread | NodeGroup | Fit
