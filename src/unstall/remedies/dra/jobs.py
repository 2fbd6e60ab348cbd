"""Creates, reads and deletes canaries."""

import secrets
from collections.abc import Callable
from contextlib import suppress

import msgspec

from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient, decode_json
from unstall.model.errors import ClusterError
from unstall.model.kinds import KINDS
from unstall.model.meta import Condition, Record, Timestamp, find_condition
from unstall.model.pod import Pod
from unstall.model.remedies import CANARY_LABEL
from unstall.remedies.dra import manifests
from unstall.remedies.dra.node_drivers import NodeDriver
from unstall.remedies.dra.settings import DraControllerSettings

_JOB, _CLAIM = KINDS["Job"], KINDS["ResourceClaim"]
_ADMIN_LABEL = "resource.kubernetes.io/admin-access"


class _Annotations(Record):
    node: str = msgspec.field(default="", name=manifests.NODE_ANNOTATION)
    driver: str = msgspec.field(default="", name=manifests.DRIVER_ANNOTATION)


class _Meta(Record):
    name: str
    uid: str
    annotations: _Annotations = _Annotations()
    deletion_timestamp: Timestamp | None = None


class _Status(Record):
    conditions: tuple[Condition, ...] = ()


class Job(Record):
    metadata: _Meta
    status: _Status = _Status()

    @property
    def target(self) -> NodeDriver:
        return NodeDriver(self.metadata.annotations.node, self.metadata.annotations.driver)

    @property
    def has_ended(self) -> bool:
        return self.has("Complete") or self.has("Failed")

    def has(self, type_: str) -> bool:
        condition = find_condition(self.status.conditions, type_)
        return condition is not None and condition.status == "True"


class _Exactly(Record):
    admin_access: bool = False


class _Request(Record):
    exactly: _Exactly


class _Devices(Record):
    requests: tuple[_Request]


class _ClaimSpec(Record):
    devices: _Devices


class _Claim(Record):
    spec: _ClaimSpec


class Jobs:
    def __init__(self, objects: TypedClient, settings: DraControllerSettings) -> None:
        self._objects, self._settings, self._namespace = objects, settings, settings.namespace

    def followed(self, wake: Callable[[], None]) -> Informer[Job]:
        return Informer(
            self._objects.client,
            _JOB,
            Job,
            namespace=self._namespace,
            labels=CANARY_LABEL,
            on_change=lambda *_: wake(),
        )

    def every(self) -> list[Job]:
        return self._objects.list(_JOB, Job, namespace=self._namespace, labels=CANARY_LABEL).items

    def start(self, target: NodeDriver) -> Job:
        """The Job comes first, so that the claim never lacks an owner. Its pod waits for it."""
        # The kubelet refuses a claim whose name it still knows under another UID.
        name = f"{manifests.name_of(target)}-{secrets.token_hex(4)}"
        self._try_claim(target, name)
        body = manifests.job(target, name, self._settings)
        job = self._objects.create(_JOB, Job, body, self._namespace)
        try:
            claim = manifests.claim(target, name, job_uid=job.metadata.uid)
            self._objects.create(_CLAIM, Record, claim, self._namespace)
        except ClusterError:
            self.delete(job)
            raise
        return job

    def delete(self, job: Job) -> None:
        """In the foreground, so its name stays taken until its pod is gone."""
        with suppress(ConflictError):
            self._objects.delete(
                _JOB,
                job.metadata.name,
                namespace=self._namespace,
                propagationPolicy="Foreground",
                preconditions={"uid": job.metadata.uid},
            )

    def obstacle(self, job: Job) -> str:
        """What kept it from passing, as far as its pod tells."""
        labels = f"{CANARY_LABEL}={job.metadata.name}"
        try:
            pods = self._objects.list(KINDS["Pod"], Pod, namespace=self._namespace, labels=labels)
        except ClusterError as error:
            return f"its pod cannot be read: {error}"
        return _obstacle(pods.items[0]) if pods.items else "it has no pod; the Job's Events say why"

    def _try_claim(self, target: NodeDriver, name: str) -> None:
        """A server without admin access drops the field, and the claim would take a device."""
        body = msgspec.json.encode(manifests.claim(target, name))
        path = f"{_CLAIM.path(self._namespace)}?dryRun=All"
        try:
            kept = decode_json(self._objects.client.write("POST", path, body), _Claim)
        except ApiError as error:
            if _ADMIN_LABEL in str(error):
                lack = f"namespace {self._namespace} lacks the label {_ADMIN_LABEL}=true"
                raise ClusterError(lack) from None
            raise
        if not kept.spec.devices.requests[0].exactly.admin_access:
            raise ClusterError("the API server has the feature gate DRAAdminAccess switched off")


def _obstacle(pod: Pod) -> str:
    if not pod.spec.node_name:
        scheduled = find_condition(pod.status.conditions, "PodScheduled")
        return f"its pod was not scheduled{f': {scheduled.message}' if scheduled else ''}"
    if pod.status.phase == "Failed":
        return f"its pod failed: {pod.status.message or 'does the image hold the program `true`?'}"
    for container in pod.status.container_statuses:
        waiting = container.state.waiting
        if waiting and waiting.reason != "ContainerCreating":
            return f"its container is in {waiting.reason}"
    return "its pod did not start, as on a deadlocked kubelet or with a driver that is down"
