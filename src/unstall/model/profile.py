"""The answer of `profile`: each pod's start, and where the time of all of them went.

These records are also its JSON output, field for field.
"""

from datetime import datetime
from enum import StrEnum

from unstall.model.answer import Answer
from unstall.model.finding import Finding
from unstall.model.meta import Record, Ref
from unstall.model.snapshot import Unread
from unstall.model.timeline import Bound, Stage, Timeline

# What can be measured beside a stage.
TOTAL, SLI = "total", "sli"
PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}


class Outcome(StrEnum):
    """How a start ended, as far as the evidence shows."""

    READY = "ready"
    RAN = "ran"  # its containers started, and it was not seen ready: a finished Job's, say
    STARTING = "starting"
    STUCK = "stuck"
    DELETED = "deleted"  # while starting
    FAILED = "failed"  # before its containers started
    EARLIER = "earlier"  # it was over before the recording began
    UNTIMED = "untimed"  # it is over, and nothing shows how long it took

    @property
    def counts(self) -> bool:
        """Whether the start enters the figures. One that does not has a timeline without spans."""
        return self not in ("earlier", "untimed")

    @property
    def unfinished(self) -> bool:
        """Whether the start never completed, so that its time is a lower bound."""
        return self in ("starting", "stuck", "deleted", "failed")


class PodStart(Record, kw_only=True, omit_defaults=False):
    """One pod's start, with its cause if it was slow or stuck."""

    timeline: Timeline
    workload: Ref  # the outermost owner, or else the pod itself
    outcome: Outcome = Outcome.READY
    images: tuple[str, ...] = ()
    cause: str = ""  # empty for a start that was neither slow nor stuck
    summary: str = ""
    evidence: tuple[str, ...] = ()
    sli: float | None = None  # seconds by the upstream definition; None if it does not count
    sli_bound: Bound = Bound.MEASURED


class Figure(Record, omit_defaults=False):
    """A time that lies from `seconds` to `at_most`. The two are equal if it is measured."""

    seconds: float
    at_most: float | None  # None if nothing limits it, as while a pod is stuck
    bound: Bound  # of `seconds`: measured, or at least


class Spread(Record, omit_defaults=False):
    """The percentiles of one time over many pods."""

    pods: int  # for a stage, those that were seen in it; the others enter with no time
    p50: Figure
    p90: Figure
    p99: Figure
    max: Figure

    @property
    def figures(self) -> tuple[Figure, ...]:
        """The percentiles, in the order of `PERCENTILES`."""
        return self.p50, self.p90, self.p99, self.max


class Breakdown(Record, omit_defaults=False):
    """The pods of one node, workload, image or namespace."""

    name: str
    unfinished: int
    total: Spread
    stages: dict[Stage, Spread]
    longest: Stage | None  # the stage with the most pod-seconds


class Loss(Record, omit_defaults=False):
    """The time that pods lost to one cause, beyond the median healthy start."""

    cause: str
    pods: int
    unfinished: int
    pod_seconds: float


class Outlier(Record, omit_defaults=False):
    """A node whose pods start far more slowly than those of the other nodes."""

    node: str
    pods: int
    median: float  # of its pods' seconds since they were bound
    usual: float  # the median of all nodes' medians
    longest: Stage | None


class Result(StrEnum):
    """Whether an objective is met. It is open if the evidence cannot tell."""

    MET = "met"
    MISSED = "missed"
    OPEN = "open"


class Judgement(Record, omit_defaults=False):
    """One objective of `--slo`, with its result."""

    objective: str
    result: Result
    figure: Figure | None  # None where no pod counts
    why: str = ""  # it is open; empty if it is met or missed


class Difference(Record, omit_defaults=False):
    """The seconds by which a figure rose. An end is None where an open figure leaves it open."""

    at_least: float | None
    at_most: float | None


class Shift(Record, omit_defaults=False):
    """A stage, the total or the SLI in two runs. A side on which no pod counts is None."""

    what: str
    before: Spread | None
    after: Spread | None
    change: dict[str, Difference]  # by percentile; empty unless both sides are there


class LossShift(Record, omit_defaults=False):
    """The time lost to one cause in two runs."""

    cause: str
    before: Loss
    after: Loss
    change: float  # pod-seconds


class Comparison(Record, omit_defaults=False):
    """The baseline's own counts, and what changed since."""

    pods: dict[Outcome, int]
    unread: tuple[Unread, ...]
    times: tuple[Shift, ...]
    causes: tuple[LossShift, ...]


class Profile(Answer, kw_only=True, omit_defaults=False):
    """The answer of `profile`: where the time of many pod starts went."""

    schema_version: int = 1
    now: datetime
    pods: dict[Outcome, int]
    precision: float  # of the median finished start, in seconds
    total: Spread | None
    stages: dict[Stage, Spread]
    sli: Spread | None
    causes: tuple[Loss, ...]  # the costliest comes first
    slowest: tuple[PodStart, ...]
    outliers: tuple[Outlier, ...]
    by: str = ""
    groups: tuple[Breakdown, ...] = ()
    slos: tuple[Judgement, ...] = ()
    findings: tuple[Finding, ...] = ()  # the active ones of `why`, which fail it as a miss does
    comparison: Comparison | None = None
    unread: tuple[Unread, ...] = ()
    # Fleet's hops and their TOTAL. These, and the rollout stage, count deliveries for pods.
    rollout: dict[str, Spread] = {}
    rollout_precision: float = 1.0
    starts: tuple[PodStart, ...] = ()

    @property
    def active(self) -> bool:
        """Whether something is failing now, or an objective was missed."""
        return bool(self.findings or self.objectives(Result.MISSED))

    @property
    def inconclusive(self) -> bool:
        """Whether needed evidence is missing, or an objective could not be judged."""
        return super().inconclusive or bool(self.objectives(Result.OPEN))

    def objectives(self, result: Result) -> list[Judgement]:
        """Return the objectives that have this result."""
        return [slo for slo in self.slos if slo.result is result]
