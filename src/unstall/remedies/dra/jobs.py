"""Creates, reads and deletes canaries.

A canary is a Job, whose deadline and lifetime clear it up without us, and a claim that it owns.
"""

import hashlib
import json
import math
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient, decode_json
from unstall.model.errors import ClusterError
from unstall.model.kinds import KINDS
from unstall.model.meta import Condition, Record, Timestamp, find_condition
from unstall.model.pod import Pod
from unstall.model.remedies import CANARY_LABEL, GROUP
from unstall.remedies.dra.node_drivers import NodeDriver
from unstall.remedies.dra.settings import DraControllerSettings

CLASS = "unstall-dra-canary"  # of both the DeviceClass and the PriorityClass
NODE_ANNOTATION, DRIVER_ANNOTATION = f"{GROUP}/node", f"{GROUP}/driver"

_MARGIN = 30  # seconds in which a running controller sees the outcome first
_NOBODY = 65534
_JOB, _CLAIM = KINDS["Job"], KINDS["ResourceClaim"]
_ADMIN_LABEL = "resource.kubernetes.io/admin-access"


class _CanaryAnnotations(Record):
    node: str = msgspec.field(default="", name=NODE_ANNOTATION)
    driver: str = msgspec.field(default="", name=DRIVER_ANNOTATION)


class _CanaryMeta(Record):
    name: str
    uid: str
    annotations: _CanaryAnnotations = _CanaryAnnotations()
    deletion_timestamp: Timestamp | None = None


class _CanaryStatus(Record):
    conditions: tuple[Condition, ...] = ()


class CanaryJob(Record):
    """A canary's Job, as far as it is read back."""

    metadata: _CanaryMeta
    status: _CanaryStatus = _CanaryStatus()

    @property
    def target(self) -> NodeDriver:
        """The node and the driver that it is for."""
        return NodeDriver(self.metadata.annotations.node, self.metadata.annotations.driver)

    @property
    def has_ended(self) -> bool:
        """Whether it has completed or failed."""
        return self.holds("Complete") or self.holds("Failed")

    def holds(self, type_: str) -> bool:
        """Whether the condition of this type is True."""
        condition = find_condition(self.status.conditions, type_)
        return condition is not None and condition.status == "True"


class _AdminAccess(Record):
    admin_access: bool = False


class _DryRunRequest(Record):
    exactly: _AdminAccess


class _DryRunDevices(Record):
    requests: tuple[_DryRunRequest]


class _DryRunClaimSpec(Record):
    devices: _DryRunDevices


class _DryRunClaim(Record):
    spec: _DryRunClaimSpec


class CanaryClient:
    """The canaries of one namespace."""

    def __init__(self, objects: TypedClient, settings: DraControllerSettings) -> None:
        self._objects, self._settings, self._namespace = objects, settings, settings.namespace

    def informer(self, wake: Callable[[], None]) -> Informer[CanaryJob]:
        """Return an informer of the canaries. Each change calls `wake`."""
        return Informer(
            self._objects.client,
            _JOB,
            CanaryJob,
            namespace=self._namespace,
            labels=CANARY_LABEL,
            on_change=lambda *_: wake(),
        )

    def list_jobs(self) -> list[CanaryJob]:
        """List the canaries from the API server."""
        return self._objects.list(
            _JOB, CanaryJob, namespace=self._namespace, labels=CANARY_LABEL
        ).items

    def start(self, target: NodeDriver) -> CanaryJob:
        """Create a canary. The Job comes first, so that the claim never lacks an owner."""
        # The kubelet refuses a claim whose name it still knows under another UID.
        name = f"{canary_name(target)}-{secrets.token_hex(4)}"
        self._dry_run_claim(target, name)
        body = job_manifest(target, name, self._settings)
        job = self._objects.create(_JOB, CanaryJob, body, self._namespace)
        try:
            claim = claim_manifest(target, name, job_uid=job.metadata.uid)
            self._objects.create(_CLAIM, Record, claim, self._namespace)
        except ClusterError:
            self.delete(job)
            raise
        return job

    def delete(self, job: CanaryJob) -> None:
        """Delete a canary in the foreground, so its name stays taken until its pod is gone."""
        with suppress(ConflictError):
            self._objects.delete(
                _JOB,
                job.metadata.name,
                namespace=self._namespace,
                propagationPolicy="Foreground",
                preconditions={"uid": job.metadata.uid},
            )

    def failure_reason(self, job: CanaryJob) -> str:
        """Return why a canary did not pass, as far as its pod tells."""
        labels = f"{CANARY_LABEL}={job.metadata.name}"
        try:
            pods = self._objects.list(KINDS["Pod"], Pod, namespace=self._namespace, labels=labels)
        except ClusterError as error:
            return f"its pod cannot be read: {error}"
        return (
            _pod_failure_reason(pods.items[0])
            if pods.items
            else "it has no pod; the Job's Events say why"
        )

    def _dry_run_claim(self, target: NodeDriver, name: str) -> None:
        """Raise if the server drops adminAccess, without which a claim takes a device."""
        body = msgspec.json.encode(claim_manifest(target, name))
        path = f"{_CLAIM.path(self._namespace)}?dryRun=All"
        try:
            kept = decode_json(self._objects.client.write("POST", path, body), _DryRunClaim)
        except ApiError as error:
            if _ADMIN_LABEL in str(error):
                lack = f"namespace {self._namespace} lacks the label {_ADMIN_LABEL}=true"
                raise ClusterError(lack) from None
            raise
        if not kept.spec.devices.requests[0].exactly.admin_access:
            raise ClusterError("the API server has the feature gate DRAAdminAccess switched off")


def _pod_failure_reason(pod: Pod) -> str:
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


def canary_name(target: NodeDriver) -> str:
    """Return a connection's one Job name, so that the API server refuses a second canary."""
    digest = hashlib.sha256("/".join(target).encode()).hexdigest()
    return f"canary-{target.node.partition('.')[0][:30].rstrip('-')}-{digest[:12]}"


def job_manifest(
    target: NodeDriver, claim_name: str, settings: DraControllerSettings
) -> dict[str, Any]:
    """Return a canary's Job, whose pod runs `true` on the node."""
    return {
        "metadata": {"name": canary_name(target), **_canary_metadata(target)},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": math.ceil(settings.canary_timeout) + _MARGIN,
            "ttlSecondsAfterFinished": _MARGIN,
            "template": {
                "metadata": _canary_metadata(target),
                "spec": _pod_spec(target.node, claim_name, settings.image),
            },
        },
    }


def claim_manifest(target: NodeDriver, name: str, *, job_uid: str = "") -> dict[str, Any]:
    """Return a canary's claim, for admin access to any one device of the driver."""
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": canary_name(target), "uid": job_uid}
    wanted = {
        "deviceClassName": CLASS,
        "adminAccess": True,
        "selectors": [{"cel": {"expression": f"device.driver == {json.dumps(target.driver)}"}}],
    }
    return {
        "metadata": {
            "name": name,
            "ownerReferences": [owner] if job_uid else [],
            **_canary_metadata(target),
        },
        "spec": {"devices": {"requests": [{"name": "any", "exactly": wanted}]}},
    }


def _canary_metadata(target: NodeDriver) -> dict[str, Any]:
    return {
        "labels": {CANARY_LABEL: canary_name(target)},
        "annotations": {NODE_ANNOTATION: target.node, DRIVER_ANNOTATION: target.driver},
    }


def _pod_spec(node: str, claim_name: str, image: str) -> dict[str, Any]:
    # Only the scheduler allocates a claim, so `nodeName` would not do.
    here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}}
    return {
        "affinity": {"nodeAffinity": required},
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": CLASS,
        "restartPolicy": "Never",
        # A deadlocked kubelet never confirms a deletion, and a lingering pod would block a drain.
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        # The kubelet prepares all of a pod's claims. No container names it, so none gets a device.
        "resourceClaims": [{"name": "canary", "resourceClaimName": claim_name}],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            {
                "name": "canary",
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                "command": ["true"],
                "resources": {"requests": {"cpu": "0", "memory": "0"}},
                "securityContext": {
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"]},
                },
            }
        ],
    }
