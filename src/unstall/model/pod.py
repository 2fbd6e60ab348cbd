"""A pod, as far as its start depends on it."""

import msgspec

from unstall.model.container import Container, Resources
from unstall.model.masking import CLEAN, mask_fields
from unstall.model.meta import (
    Condition,
    LabelSelector,
    NodeSelector,
    Present,
    Quantity,
    Record,
    Resource,
    Timestamp,
    find_condition,
)


class Named(Record):
    """Any block of which only the `name` is read."""

    name: str = ""


class ClaimSource(Record):
    claim_name: str = ""


class SecretSource(Record):
    secret_name: str = ""
    optional: bool = False


class ConfigMapSource(Named):
    optional: bool = False


class ImageSource(Record):
    reference: str = ""

    def __post_init__(self) -> None:
        mask_fields(self, "reference")


class Volume(Record):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Present | None = None
    config_map: ConfigMapSource | None = None
    secret: SecretSource | None = None
    empty_dir: Present | None = None
    projected: Present | None = None
    downward_api: Present | None = msgspec.field(default=None, name="downwardAPI")
    image: ImageSource | None = None


class Toleration(Record):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""


class NodeAffinity(Record):
    required: NodeSelector | None = msgspec.field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class PodAffinityTerm(Record):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class TopologySpreadConstraint(Record):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    max_skew: int = 1
    min_domains: int = 1
    when_unsatisfiable: str = "DoNotSchedule"
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"


class PodAffinity(Record):
    required: tuple[PodAffinityTerm, ...] = msgspec.field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Record):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class SecurityContext(Record):
    fs_group: int | None = None
    fs_group_change_policy: str = ""
    run_as_user: int | None = None
    run_as_non_root: bool | None = None


class DeviceClaim(Record):
    """An entry of `spec.resourceClaims`, or of `status.resourceClaimStatuses`."""

    name: str = ""
    resource_claim_name: str = ""


class ReadinessGate(Record):
    condition_type: str = ""


class SchedulingGroup(Record):
    pod_group_name: str = ""


class PodSpec(Record):
    node_name: str = ""
    scheduler_name: str = ""
    service_account_name: str = ""
    runtime_class_name: str = ""
    restart_policy: str = ""
    host_network: bool = False
    enable_service_links: bool = True
    dns_policy: str = "ClusterFirst"
    init_containers: tuple[Container, ...] = ()
    containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    security_context: SecurityContext = SecurityContext()
    scheduling_gates: tuple[Named, ...] = ()
    subdomain: str = ""
    scheduling_group: SchedulingGroup | None = None
    readiness_gates: tuple[ReadinessGate, ...] = ()
    resource_claims: tuple[DeviceClaim, ...] = ()
    resources: Resources | None = None  # of the pod as a whole
    overhead: dict[str, Quantity] | None = None
    priority: int | None = None
    priority_class_name: str = ""
    preemption_policy: str = "PreemptLowerPriority"

    @property
    def uses_cluster_dns(self) -> bool:
        """Whether its look-ups go to the cluster's DNS, and not to its node's or another."""
        first = self.dns_policy == "ClusterFirst" and not self.host_network
        return first or self.dns_policy == "ClusterFirstWithHostNet"


class Waiting(Record):
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        mask_fields(self, "reason", "message")


class Running(Record):
    started_at: Timestamp | None = None


class Terminated(Record):
    exit_code: int | None = None
    reason: str = ""
    message: str = ""
    started_at: Timestamp | None = None  # 1970 when the process never ran
    finished_at: Timestamp | None = None

    def __post_init__(self) -> None:
        mask_fields(self, "reason", "message")


class ContainerState(Record):
    waiting: Waiting | None = None
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(Record):
    name: str = ""
    image: str = ""
    ready: bool | None = None
    started: bool | None = None
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()

    def __post_init__(self) -> None:
        if self.image not in CLEAN:
            mask_fields(self, "image")

    @property
    def last_exit(self) -> Terminated | None:
        """How it last terminated, whether that is its present state or the one before."""
        return self.state.terminated or self.last_state.terminated


class PodStatus(Record):
    phase: str = ""
    reason: str = ""
    message: str = ""
    qos_class: str = ""
    nominated_node_name: str = ""
    pod_ip: str = msgspec.field(default="", name="podIP")
    start_time: Timestamp | None = None
    conditions: tuple[Condition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    resource_claim_statuses: tuple[DeviceClaim, ...] = ()

    def __post_init__(self) -> None:
        if self.reason or self.message:
            mask_fields(self, "reason", "message")


class PodRow(Record):
    """A pod's row in `kubectl get pods`, whose columns sum up several fields."""

    status: str = ""  # as printed: "Init:0/2", "CrashLoopBackOff", "Terminating"
    ready: int | None = None
    total: int | None = None
    restarts: int = 0
    since_restart: float | None = None  # seconds, from "3 (20s ago)"
    gates_pending: bool = False  # from the last column of `-o wide`
    last_ending: str = ""  # the latest row of a watch that showed why a container ended

    def __post_init__(self) -> None:
        mask_fields(self, "status", "last_ending")


class Pod(Resource):
    """A pod. `listing` is set if a row of `kubectl get pods` showed it."""

    kind: str = "Pod"
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()
    listing: PodRow | None = None

    def condition(self, type_: str) -> Condition | None:
        """Return its condition of this type, if it has one."""
        return find_condition(self.status.conditions, type_)

    def holds(self, type_: str) -> bool | None:
        """Whether a condition is true, or None where the evidence does not show it."""
        condition = find_condition(self.status.conditions, type_)
        return None if condition is None else condition.status == "True"

    def container(self, name: str) -> Container | None:
        """Return the container or init container of this name, if there is one."""
        every = self.spec.containers + self.spec.init_containers
        return next((container for container in every if container.name == name), None)

    def status_of(self, name: str) -> ContainerStatus | None:
        """Return the status of the container or init container of this name, if it has one."""
        return next((status for status in self.statuses if status.name == name), None)

    def is_sidecar(self, name: str) -> bool:
        """Whether this is the name of an init container with `restartPolicy: Always`."""
        return any(
            c.name == name and c.restart_policy == "Always" for c in self.spec.init_containers
        )

    @property
    def is_unready(self) -> bool:
        """Whether it is being deleted, or is neither ready nor successfully done."""
        if self.metadata.deletion_timestamp:
            return True
        if (row := self.listing) and self.holds("Ready") is None and not self.status.phase:
            is_ready = row.status == "Running" and row.ready == row.total and not row.gates_pending
            return not (is_ready or row.status == "Completed")
        return self.status.phase != "Succeeded" and not self.holds("Ready")

    @property
    def has_ended(self) -> bool:
        """Whether its phase is Succeeded or Failed."""
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def statuses(self) -> tuple[ContainerStatus, ...]:
        """The statuses of all its containers, init containers first."""
        return self.status.init_container_statuses + self.status.container_statuses

    @property
    def volume_claims(self) -> tuple[str, ...]:
        """The names of its PersistentVolumeClaims, including those made for ephemeral volumes."""
        return tuple(
            source.claim_name
            if (source := volume.persistent_volume_claim)
            else f"{self.name}-{volume.name}"
            for volume in self.spec.volumes
            if volume.persistent_volume_claim or volume.ephemeral
        )

    @property
    def device_claims(self) -> tuple[str, ...]:
        """The names of its ResourceClaims, including those made from templates."""
        entries = self.spec.resource_claims + self.status.resource_claim_statuses
        return tuple(entry.resource_claim_name for entry in entries if entry.resource_claim_name)
