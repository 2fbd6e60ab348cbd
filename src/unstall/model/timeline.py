"""Timelines: a pod's stages from creation to readiness, and a Fleet Bundle's hops to a cluster."""

from datetime import datetime
from enum import StrEnum

from unstall.model.meta import Record, Ref

# The precision, in seconds, of a moment that a watcher dated by its arrival.
FINE = 0.01


class Stage(StrEnum):
    """A stage of a pod's life. They are in the order in which a pod passes them."""

    ROLLOUT = "rollout"
    ADMISSION = "admission"
    SCHEDULING = "scheduling"
    NODE = "node"
    VOLUMES = "volumes"
    DEVICES = "devices"
    SANDBOX = "sandbox"
    NETWORK = "network"
    IMAGE = "image"
    INIT = "init"
    CONTAINER = "container"
    READINESS = "readiness"
    SERVICE = "service"
    RUNTIME = "runtime"
    TERMINATION = "termination"


class State(StrEnum):
    """What a pod is doing now."""

    STARTING = "starting"  # on its way or stuck; the rules tell which
    READY = "ready"
    STARTED = "started"  # its containers started, and the evidence shows no more than that
    COMPLETED = "completed"
    FAILED = "failed"
    TERMINATING = "terminating"
    UNKNOWN = "unknown"


class Bound(StrEnum):
    """How a figure relates to the true duration."""

    MEASURED = "measured"
    AT_LEAST = "at-least"
    AT_MOST = "at-most"


class Duration(Record, omit_defaults=False):
    """A length of time, with how exactly it is known."""

    seconds: float
    precision: float = 1.0  # the resolution of the coarser end, in seconds
    bound: Bound = Bound.MEASURED


class Span(Record, omit_defaults=False):
    """Time spent in one stage. A stage can recur, as pulls and init containers alternate."""

    stage: Stage
    start: datetime
    duration: Duration
    ongoing: bool = False
    # Stages that leave no trace when they succeed, whose time may lie in this span too.
    includes: tuple[Stage, ...] = ()


class PartKind(StrEnum):
    """The kinds of work that are timed within a stage."""

    SANDBOX_ATTEMPT = "sandbox-attempt"
    INTERFACE = "interface"
    PULL = "pull"
    INIT_CONTAINER = "init-container"


class Part(Record, omit_defaults=False):
    """One piece of work within a stage."""

    kind: PartKind
    name: str
    outcome: str
    start: datetime | None = None
    duration: Duration | None = None
    count: int = 1  # above 1 where the evidence folds repeats into one


class Timeline(Record, omit_defaults=False):
    """One pod's start: its present state, and the time that it spent in each stage."""

    pod: Ref
    node: str
    state: State
    stage: Stage | None  # where it is now; None once it is through, or if nothing shows it
    total: Duration | None
    spans: tuple[Span, ...] = ()
    parts: tuple[Part, ...] = ()

    def seconds_by_stage(self) -> dict[Stage, float]:
        """Return the total seconds in each stage that has a span."""
        totals: dict[Stage, float] = {}
        for span in self.spans:
            totals[span.stage] = totals.get(span.stage, 0) + span.duration.seconds
        return totals


class Hop(StrEnum):
    """A step of a Fleet rollout, named for the wait that it ends. They are passed in this order."""

    GIT = "git"  # from a GitRepo's new commit to the Bundle
    LABEL = "label"  # from a label on Rancher's Cluster to Fleet's
    QUEUE = "queue"  # from the match, or the Bundle's change, to the BundleDeployment
    INSTALL = "install"
    READY = "ready"


class Standing(StrEnum):
    """How far a Bundle has got on one cluster."""

    QUEUED = "queued"
    HELD = "held"  # by a pause, a partition or a dependency
    INSTALLING = "installing"
    FAILED = "failed"
    NOT_READY = "not-ready"
    READY = "ready"
    UNKNOWN = "unknown"


class Leg(Record, omit_defaults=False):
    """The time spent in one hop of a Fleet rollout."""

    hop: Hop
    start: datetime
    duration: Duration
    ongoing: bool = False


class Delivery(Record, kw_only=True, omit_defaults=False):
    """The rollout of one Fleet Bundle to one cluster."""

    bundle: Ref
    cluster: Ref
    repo: str = ""
    commit: str = ""
    state: Standing
    legs: tuple[Leg, ...] = ()  # of the latest change; one that nothing times is left out
    workloads: tuple[Ref, ...] = ()  # in the downstream cluster
