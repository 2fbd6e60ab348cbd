"""What following a claim to its provisioner asks of a real API server."""

import pytest

from tests.lab.objects import (
    UNBOUND_CLAIM,
    container,
    event,
    pod,
    resource,
    unschedulable,
    workload,
)
from tests.lab.roles import documented
from unstall.app.explain import explain


@pytest.fixture
def stall(make, control_plane, ns):
    """Adds pods whose claims wait for a provisioner that is scaled to zero in another namespace."""
    name = f"{ns}.test"
    template = {"containers": [container("csi-provisioner", args=[f"--driver={name}"])]}
    make(workload("Deployment", control_plane.namespace(), "disks", replicas=0, template=template))
    make(resource("storage.k8s.io/v1", "StorageClass", "", ns, provisioner=name))
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec["storageClassName"] = ns
    waits = f"Waiting for a volume to be created either by the external provisioner '{name}'"

    def stall(numbers):
        for each in (f"db-{number}" for number in numbers):
            claim = make(resource("v1", "PersistentVolumeClaim", ns, each, spec=spec))
            make(event(claim, "ExternalProvisioning", waits, type="Normal"))
            volumes = [{"name": "a", "persistentVolumeClaim": {"claimName": each}}]
            make(pod(ns, each, volumes=volumes, status=unschedulable(UNBOUND_CLAIM)))

    return stall


def causes(read, **options):
    return [each.cause for each in explain(read(slow=0, **options), read.target, slow=0).findings]


def test_more_pods_take_no_more_requests(read, stall):
    stall(range(2))
    assert causes(read) == ["rollout/scaled-to-zero", "volumes/pvc-unbound"]
    few = read.requests
    stall(range(2, 20))
    assert causes(read) == ["rollout/scaled-to-zero", "volumes/pvc-unbound"]
    assert read.requests == few


@pytest.mark.parametrize(
    ("role", "roots"), [("ClusterRole", ["rollout/scaled-to-zero"]), ("Role", [])]
)
def test_it_is_followed_as_far_as_the_rights_go(read, stall, control_plane, ns, role, roots):
    stall([0])
    user = control_plane.user(documented(role), **({"namespace": ns} if role == "Role" else {}))
    assert causes(read, user=user) == [*roots, "volumes/pvc-unbound"]
