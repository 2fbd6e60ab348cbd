"""Timelines: a pod's stages from creation to readiness, and a Fleet Bundle's hops to a cluster."""

from datetime import datetime
from enum import StrEnum

from unstall.model.meta import Record, Ref

# The precision, in seconds, of a moment that a watcher dated by its arrival.
FINE = 0.01


class Stage(StrEnum):
    """In the order in which a pod passes them."""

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
    RUNTIME = "runtime"


class State(StrEnum):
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
    pod: Ref
    node: str
    state: State
    stage: Stage | None  # where it is now; None once it is through, or if nothing shows it
    total: Duration | None
    spans: tuple[Span, ...] = ()
    parts: tuple[Part, ...] = ()

    def seconds_by_stage(self) -> dict[Stage, float]:
        totals: dict[Stage, float] = {}
        for span in self.spans:
            totals[span.stage] = totals.get(span.stage, 0) + span.duration.seconds
        return totals


class Hop(StrEnum):
    """In the order in which they are passed. Each is named for the wait that it ends."""

    GIT = "git"  # from a GitRepo's new commit to the Bundle
    LABEL = "label"  # from a label on Rancher's Cluster to Fleet's
    QUEUE = "queue"  # from the match, or the Bundle's change, to the BundleDeployment
    INSTALL = "install"
    READY = "ready"


class Standing(StrEnum):
    QUEUED = "queued"
    HELD = "held"  # by a pause, a partition or a dependency
    INSTALLING = "installing"
    FAILED = "failed"
    NOT_READY = "not-ready"
    READY = "ready"
    UNKNOWN = "unknown"


class Leg(Record, omit_defaults=False):
    hop: Hop
    start: datetime
    duration: Duration
    ongoing: bool = False


class Delivery(Record, kw_only=True, omit_defaults=False):
    bundle: Ref
    cluster: Ref
    repo: str = ""
    commit: str = ""
    state: Standing
    legs: tuple[Leg, ...] = ()  # of the latest change; one that nothing times is left out
    workloads: tuple[Ref, ...] = ()  # in the downstream cluster
