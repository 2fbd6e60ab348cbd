"""What all Kubernetes objects have in common.

Our records mirror the API's JSON, cut down to the fields that we read, so that a decoder skips
the rest. Environment values, arguments and free-form annotations are left out on purpose: they
hold secrets. A record masks its free text as it is built. Every field has a default, because
pasted evidence is partial.
"""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, dataclass_transform

import msgspec

from unstall.model.masking import CLEAN, mask_fields
from unstall.model.remedies import KEEP_QUOTA

# A decoder refuses a time without a zone, which could not be compared with the others.
Timestamp = Annotated[datetime, msgspec.Meta(tz=True)]


# msgspec lets subclasses inherit `frozen`; type checkers need telling.
@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True, rename="camel", gc=False, omit_defaults=True):
    """An immutable record. Records form no cycles, so the garbage collector skips them."""


class Origin(StrEnum):
    """How much of an object its evidence could show."""

    OBJECT = "object"  # whole JSON or YAML: an absent field is really absent
    DESCRIBE = "describe"  # the output of `kubectl describe`, perhaps cut
    FRAGMENT = "fragment"  # cut-off JSON or YAML
    TABLE = "table"  # a row of `kubectl get` or of an event table
    LOG = "log"  # a component's log line
    MENTION = "mention"  # known only because other evidence names it


class Ref(Record, order=True, omit_defaults=False):
    """Names an object. An empty field is unknown, or does not apply."""

    kind: str = ""
    namespace: str = ""
    name: str = ""


class Location(Record, order=True, omit_defaults=False):
    """A place in a file that the user gave."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class OwnerReference(Record):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Annotations(Record):
    networks: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/networks")
    network_status: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/network-status")
    resource_name: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/resourceName")
    revision: str = msgspec.field(default="", name="deployment.kubernetes.io/revision")
    template_generation: str = msgspec.field(
        default="", name="deprecated.daemonset.template.generation"
    )
    keep_cpu_quota: str = msgspec.field(default="", name=KEEP_QUOTA)

    def __post_init__(self) -> None:
        if not CLEAN.issuperset(msgspec.structs.astuple(self)):
            mask_fields(self, *self.__struct_fields__)


class ObjectMeta(Record):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: dict[str, str] = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[OwnerReference, ...] = ()
    finalizers: tuple[str, ...] = ()
    creation_timestamp: Timestamp | None = None
    # The end of the grace period, so it can lie in the future.
    deletion_timestamp: Timestamp | None = None
    deletion_grace_period_seconds: int = 0
    generation: int = 0

    @property
    def controller(self) -> OwnerReference | None:
        owners = self.owner_references
        return next((owner for owner in owners if owner.controller), owners[0] if owners else None)


class Condition(Record):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Timestamp | None = None
    last_heartbeat_time: Timestamp | None = None

    def __post_init__(self) -> None:
        if (self.reason or self.message) and not (self.reason in CLEAN and self.message in CLEAN):
            mask_fields(self, "reason", "message")


class Requirement(Record):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class LabelSelector(Record):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelectorTerm(Record):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Record):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class Resource(Record):
    """An API object."""

    kind: str = ""
    metadata: ObjectMeta = ObjectMeta()
    origin: Origin = Origin.OBJECT

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.metadata.namespace, self.metadata.name)


# The API writes quantities as strings; people also write them as numbers.
Quantity = str | int | float


def find_condition(conditions: tuple[Condition, ...], type_: str) -> Condition | None:
    for condition in conditions:
        if condition.type == type_:
            return condition
    return None
