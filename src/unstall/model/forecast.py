"""The answer of `check`: predicted stalls, and how many pods fit.

These records are also its JSON output, field for field.
"""

from unstall.model.answer import Answer
from unstall.model.finding import Finding
from unstall.model.masking import mask_fields
from unstall.model.meta import Record, Ref
from unstall.model.snapshot import Unread


class Change(Record, kw_only=True, omit_defaults=False):
    """How many pods a node would hold after one change to its settings."""

    what: str
    pods_per_node: int
    limit: str
    nodes: int | None  # that the same pods would need


class NodeGroup(Record, kw_only=True, omit_defaults=False):
    """Nodes that are alike, and the limit that they reach first. Figures are for one node."""

    name: str
    nodes: int
    instance_type: str = ""
    max_pods: int
    addresses: int | None = None  # None if unknown or unlimited
    daemon_pods: int = 0
    limits: dict[str, int]  # how many average pods each allows, beside those of DaemonSets
    limit: str  # "max pods", "addresses", a resource such as "cpu", "anti-affinity" or a host port
    # Left unrequested when the node is full. None where no pod shows what is usual.
    stranded_millicores: int | None = None
    stranded_bytes: int | None = None
    changes: tuple[Change, ...] = ()


class Fit(Record, kw_only=True, omit_defaults=False):
    """How many of a workload's pods can run."""

    owner: Ref
    wanted: int
    fit: int


class Passed(Record, omit_defaults=False):
    """A check that had enough evidence, and found nothing wrong."""

    check: str
    summary: str

    def __post_init__(self) -> None:
        mask_fields(self, "summary")


class Forecast(Answer, kw_only=True, omit_defaults=False):
    """The answer of `check`: the stalls that lie ahead, and what was found to be sound."""

    schema_version: int = 1
    findings: tuple[Finding, ...]  # the one that matters most comes first; notes come last
    unread: tuple[Unread, ...]  # also what could not be judged
    passed: tuple[Passed, ...]
    node_groups: tuple[NodeGroup, ...]
    fits: tuple[Fit, ...]
    ignored: dict[str, int]  # findings per cause or advisory that the user chose to silence
    strict: bool = False  # whether a note counts as a failure

    @property
    def active(self) -> bool:
        """Whether a finding is a failure. With `strict`, a note is one too."""
        return any(finding.active or self.strict for finding in self.findings)
