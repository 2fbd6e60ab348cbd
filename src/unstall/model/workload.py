"""The controllers that create pods. One record serves all six kinds."""

import msgspec

from unstall.model.meta import (
    Condition,
    LabelSelector,
    Origin,
    Record,
    Resource,
    Timestamp,
    find_condition,
)
from unstall.model.process import compact
from unstall.model.template import PodTemplate, decode_template

WORKLOAD_KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob")


class RollingUpdate(Record):
    partition: int = 0
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None


class Strategy(Record):
    """A Deployment's `strategy`, or the `updateStrategy` of a StatefulSet or a DaemonSet."""

    type: str = ""
    rolling_update: RollingUpdate = RollingUpdate()


class JobSpec(Record):
    template: PodTemplate | None = None
    parallelism: int | None = None
    completions: int | None = None
    completion_mode: str = ""


class JobTemplate(Record):
    spec: JobSpec = JobSpec()


class WorkloadSpec(Record):
    """The spec fields of all six kinds together."""

    strategy: Strategy = Strategy()
    parallelism: int | None = None
    replicas: int | None = None
    selector: LabelSelector | None = None
    paused: bool = False
    suspend: bool = False
    pod_management_policy: str = ""
    update_strategy: Strategy = Strategy()
    completions: int | None = None
    completion_mode: str = ""
    active_deadline_seconds: int | None = None
    backoff_limit: int | None = None
    raw_template: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="template")
    job_template: JobTemplate | None = None
    schedule: str = ""
    time_zone: str = ""
    concurrency_policy: str = ""
    described_labels: dict[str, str] | None = None  # of its pods, from `kubectl describe`

    def __post_init__(self) -> None:
        if self.raw_template:
            msgspec.structs.force_setattr(self, "raw_template", compact(self.raw_template))

    @property
    def template(self) -> PodTemplate | None:
        """Its pod template, decoded. The undecoded one can hold secrets."""
        return decode_template(bytes(self.raw_template)) if self.raw_template else None


class WorkloadStatus(Record):
    """The status fields of all six kinds together."""

    replicas: int = 0
    ready_replicas: int = 0
    updated_replicas: int = 0
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    number_ready: int = 0
    # A Job counts its running pods; a CronJob lists its running Jobs.
    active: int | tuple[dict[str, str], ...] = 0
    succeeded: int = 0
    failed: int = 0
    completion_time: Timestamp | None = None
    conditions: tuple[Condition, ...] = ()
    observed_generation: int = 0
    available_replicas: int = 0
    updated_number_scheduled: int = 0
    number_available: int = 0
    update_revision: str = ""
    current_revision: str = ""  # of a StatefulSet: the last that all of its pods were ready with
    last_successful_time: Timestamp | None = None  # of a CronJob
    last_schedule_time: Timestamp | None = None  # of a CronJob


class Workload(Resource):
    """A Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob."""

    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()

    def condition(self, type_: str) -> Condition | None:
        """Return its condition of this type, if it has one."""
        return find_condition(self.status.conditions, type_)

    def holds(self, type_: str) -> bool:
        """Whether its condition of this type is True."""
        condition = self.condition(type_)
        return condition is not None and condition.status == "True"

    @property
    def template(self) -> PodTemplate | None:
        """Its pod template. A CronJob's is that of its Jobs."""
        job = self.spec.job_template
        return job.spec.template if job else self.spec.template

    @property
    def finished(self) -> bool:
        """Whether it is a Job that has completed or failed."""
        return bool(self.status.completion_time) or self.holds("Complete") or self.holds("Failed")

    @property
    def wanted_pods(self) -> int | None:
        """Its desired number of pods, or None if it states none."""
        if self.kind == "DaemonSet":
            return self.status.desired_number_scheduled or None
        return self.spec.replicas

    @property
    def ready_pods(self) -> int | None:
        """Its number of ready pods. None for a Job or a CronJob, whose pods need never be ready."""
        if self.kind in ("Job", "CronJob"):
            return None
        return self.status.ready_replicas or self.status.number_ready

    @property
    def missing_pods(self) -> int | None:
        """How many it has yet to create, or None if its counts do not tell."""
        if self.kind == "Job":
            active = self.status.active if isinstance(self.status.active, int) else 0
            return 0 if self.finished or active >= (self.spec.parallelism or 1) else None
        wanted = self.wanted_pods
        if wanted is None or self.origin not in (Origin.OBJECT, Origin.DESCRIBE):
            return None
        created = self.status.replicas or self.status.current_number_scheduled
        if self.kind == "Deployment" and not self.spec.paused:
            created = min(created, self.status.updated_replicas)  # old pods do not stand in
        return max(wanted - created, 0)
