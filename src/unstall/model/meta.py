"""What all Kubernetes objects have in common.

Our records mirror the API's JSON, cut down to the fields that we read, so that a decoder skips
the rest. Free-form annotations are left out on purpose, and environment values and arguments are
shown only by an allow-list: they hold secrets. A record masks its free text as it is built. Every
field has a default, because pasted evidence is partial.
"""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, dataclass_transform

import msgspec
from msgspec.structs import force_setattr

from unstall.model.kinds import KINDS, group_of
from unstall.model.masking import CLEAN, mask_fields
from unstall.model.remedies import KEEP_QUOTA

# The group that a reference gets in place of none, or of an alias.
_GROUPS = {
    (name, given): kind.group
    for name, kind in KINDS.items()
    for given in ("", *kind.other_groups)
    if given != kind.group
}

DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"

# A decoder refuses a time without a zone, which could not be compared with the others.
Timestamp = Annotated[datetime, msgspec.Meta(tz=True)]


# msgspec lets subclasses inherit `frozen`; type checkers need telling.
@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True, rename="camel", gc=False, omit_defaults=True):
    """An immutable record. Records form no cycles, so the garbage collector skips them."""


class Present(Record):
    """A block whose presence matters and whose contents are not read."""


class Origin(StrEnum):
    """How much of an object its evidence could show."""

    OBJECT = "object"  # whole JSON or YAML: an absent field is really absent
    DESCRIBE = "describe"  # the output of `kubectl describe`, perhaps cut
    FRAGMENT = "fragment"  # cut-off JSON or YAML
    TABLE = "table"  # a row of `kubectl get` or of an event table
    LOG = "log"  # a component's log line
    MENTION = "mention"  # known only because other evidence names it


class Ref(Record, order=True, omit_defaults=False):
    """Names an object. An empty field is unknown, or does not apply.

    A kind in the registry gets its API group from there, unless another group is given.
    """

    kind: str = ""
    namespace: str = ""
    name: str = ""
    group: str = ""  # empty for the core group

    def __post_init__(self) -> None:
        if (group := _GROUPS.get((self.kind, self.group))) is not None:
            force_setattr(self, "group", group)

    def is_a(self, *kinds: str) -> bool:
        """Whether it is of one of these registered kinds, in the registered API group."""
        return self.kind in kinds and KINDS[self.kind].group == self.group

    @property
    def type_and_name(self) -> str:
        """TYPE/NAME as kubectl takes it, with the group where the kind alone would not do."""
        plain = not self.group or (self.kind in KINDS and self.is_a(self.kind))
        return f"{self.kind.lower()}{'' if plain else f'.{self.group}'}/{self.name}"


class Location(Record, order=True, omit_defaults=False):
    """A place in a file that the user gave."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class OwnerReference(Record):
    """One entry of `metadata.ownerReferences`."""

    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False
    api_version: str = ""  # `kubectl describe` does not show it

    def ref(self, namespace: str) -> Ref:
        """Return the owner's reference, given the namespace of what it owns."""
        return Ref(self.kind, namespace, self.name, group_of(self.api_version))


class Annotations(Record):
    """The only annotations that are kept. Any other may hold a secret."""

    networks: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/networks")
    network_status: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/network-status")
    resource_name: str = msgspec.field(default="", name="k8s.v1.cni.cncf.io/resourceName")
    revision: str = msgspec.field(default="", name="deployment.kubernetes.io/revision")
    template_generation: str = msgspec.field(
        default="", name="deprecated.daemonset.template.generation"
    )
    helm_release: str = msgspec.field(default="", name="meta.helm.sh/release-name")
    helm_namespace: str = msgspec.field(default="", name="meta.helm.sh/release-namespace")
    argo_tracking_id: str = msgspec.field(default="", name="argocd.argoproj.io/tracking-id")
    keep_cpu_quota: str = msgspec.field(default="", name=KEEP_QUOTA)
    default_container: str = msgspec.field(default="", name=DEFAULT_CONTAINER)
    default_class: str = msgspec.field(
        default="", name="storageclass.kubernetes.io/is-default-class"
    )
    ingress_class: str = msgspec.field(default="", name="kubernetes.io/ingress.class")
    default_ingress_class: str = msgspec.field(
        default="", name="ingressclass.kubernetes.io/is-default-class"
    )
    canary_weight: str = msgspec.field(default="", name="nginx.ingress.kubernetes.io/canary-weight")
    redirect: str = msgspec.field(default="", name="nginx.ingress.kubernetes.io/permanent-redirect")
    brief_redirect: str = msgspec.field(
        default="", name="nginx.ingress.kubernetes.io/temporal-redirect"
    )
    issuer: str = msgspec.field(default="", name="cert-manager.io/issuer")
    cluster_issuer: str = msgspec.field(default="", name="cert-manager.io/cluster-issuer")
    tls_acme: str = msgspec.field(default="", name="kubernetes.io/tls-acme")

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
    deletion_grace_period_seconds: int | None = None  # 0 once only finalizers hold it
    generation: int = 0

    @property
    def controller(self) -> OwnerReference | None:
        """The owner reference that is marked as the controller, or else the first."""
        owners = self.owner_references
        for owner in owners:
            if owner.controller:
                return owner
        return owners[0] if owners else None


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
    """One of a selector's `matchExpressions` or `matchFields`."""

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
        """Its `metadata.name`."""
        return self.metadata.name

    @property
    def namespace(self) -> str:
        """Its `metadata.namespace`, which is empty for a cluster-scoped object."""
        return self.metadata.namespace

    @property
    def namespaced_name(self) -> str:
        """Its "namespace/name", as in a Whereabouts `podref`."""
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def ref(self) -> Ref:
        """The reference to it, which is its key in a snapshot."""
        return Ref(self.kind, self.metadata.namespace, self.metadata.name)

    @property
    def owner(self) -> Ref | None:
        """Its controller, or else its first owner."""
        controller = self.metadata.controller
        return controller.ref(self.metadata.namespace) if controller else None


class GenericResource(Resource):
    """An object of any kind that has no record of its own, with the fields that kinds share."""

    group: str = ""
    conditions: tuple[Condition, ...] = ()
    observed_generation: int | None = None
    states: tuple[str, ...] = ()  # `status.phase` and its like
    # Both are None unless it runs pods from a template and counts them as a Deployment does.
    replicas: int | None = None
    ready_replicas: int | None = None

    def __post_init__(self) -> None:
        mask_fields(self, "states")

    @property
    def ref(self) -> Ref:
        """The reference to it, with its API group."""
        return Ref(self.kind, self.metadata.namespace, self.metadata.name, self.group)


# The API writes quantities as strings; people also write them as numbers.
Quantity = str | int | float


def find_condition(conditions: tuple[Condition, ...], type_: str) -> Condition | None:
    """Return the condition of this type, if there is one."""
    for condition in conditions:
        if condition.type == type_:
            return condition
    return None


def seconds_between(earlier: datetime | None, later: datetime | None) -> float:
    """Return the seconds from one time to the other, or 0 if either is unknown."""
    return (later - earlier).total_seconds() if earlier and later else 0
