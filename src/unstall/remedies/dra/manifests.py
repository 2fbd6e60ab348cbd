"""A canary: a Job, whose deadline and lifetime clear it up without us, and a claim that it owns."""

import hashlib
import json
import math
from typing import Any

from unstall.model.remedies import CANARY_LABEL, GROUP
from unstall.remedies.dra.node_drivers import NodeDriver
from unstall.remedies.dra.settings import DraControllerSettings

CLASS = "unstall-dra-canary"  # of both the DeviceClass and the PriorityClass
NODE_ANNOTATION, DRIVER_ANNOTATION = f"{GROUP}/node", f"{GROUP}/driver"

_MARGIN = 30  # seconds in which a running controller sees the outcome first
_NOBODY = 65534


def name_of(target: NodeDriver) -> str:
    """Always the same, so that the API server refuses a second canary."""
    digest = hashlib.sha256("/".join(target).encode()).hexdigest()
    return f"canary-{target.node.partition('.')[0][:30].rstrip('-')}-{digest[:12]}"


def job(target: NodeDriver, claim_name: str, settings: DraControllerSettings) -> dict[str, Any]:
    return {
        "metadata": {"name": name_of(target), **_marks(target)},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": math.ceil(settings.canary_timeout) + _MARGIN,
            "ttlSecondsAfterFinished": _MARGIN,
            "template": {
                "metadata": _marks(target),
                "spec": _pod(target.node, claim_name, settings.image),
            },
        },
    }


def claim(target: NodeDriver, name: str, *, job_uid: str = "") -> dict[str, Any]:
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name_of(target), "uid": job_uid}
    wanted = {
        "deviceClassName": CLASS,
        "adminAccess": True,
        "selectors": [{"cel": {"expression": f"device.driver == {json.dumps(target.driver)}"}}],
    }
    return {
        "metadata": {"name": name, "ownerReferences": [owner] if job_uid else [], **_marks(target)},
        "spec": {"devices": {"requests": [{"name": "any", "exactly": wanted}]}},
    }


def _marks(target: NodeDriver) -> dict[str, Any]:
    return {
        "labels": {CANARY_LABEL: name_of(target)},
        "annotations": {NODE_ANNOTATION: target.node, DRIVER_ANNOTATION: target.driver},
    }


def _pod(node: str, claim_name: str, image: str) -> dict[str, Any]:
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
