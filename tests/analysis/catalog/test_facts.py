import re

import pytest

from unstall.analysis.catalog import facts_in
from unstall.analysis.catalog.facts import fact_patterns

STATED = {
    'services "web" is forbidden': {"refused": "web"},
    "couldn't find key dsn in Secret shop/db": {"key": "dsn", "secret": "db"},
    'failed for volume \\"conf\\" : configmap \\"till\\" not found': {"volume": "conf", "configmap": "till"},
    "hostPath type check failed: /run/app.sock is not a socket file": {"host_path": "/run/app.sock is not a socket file"},
    "couldn't assign flavors to pod set main: flavor spot doesn't match node affinity, ...": {"queue_reason": "flavor spot doesn't match node affinity"},
    "pod group is not ready, 3 Pending, 4 minAvailable; Pending: 3": {"gang": "3 Pending, 4 minAvailable"},
    "pod triggered scale-up: [{https://compute.example/groups/pool-a 1->2 (max: 5)}]": {"node_group": "pool-a"},
    "pod didn't trigger scale-up: 2 max node group size reached": {"scale_up_error": "max node group size reached"},
    'Failed to pull image "reg.example:5000/till:1": not found': {"image": "reg.example:5000/till:1", "registry": "reg.example:5000"},
    'get sandbox image "pause:3.9": Head "https://hub.example/v2/"': {"image": "pause:3.9", "sandbox_image": "pause:3.9", "registry": "hub.example"},
    'persistentvolumeclaim "ledger" not found': {"claim": "ledger"},
    'storageclass.storage.k8s.io "fast" not found': {"storage_class": "fast"},
    "driver name ebs.csi.aws.com not found in the list": {"driver": "ebs.csi.aws.com"},
    "Volume is already used by pod(s) ledger-0": {"holder": "ledger-0"},
    'admission webhook "gate.example" denied the request: [need-owner] no': {"webhook": "gate.example", "policy": "need-owner"},
    "exceeded quota: shop, requested: pods=1": {"quota": "shop"},
    'service account shop/till: serviceaccount "till" not found': {"service_account": "till"},
    'failed to "KillContainer" for "till" with KillContainerError': {"stopping": "till"},
    "umount: /var/lib/kubelet/pods/0a1b2c3d-0000-4000-8000-0123456789ab/volumes/x": {"pod_uid": "0a1b2c3d-0000-4000-8000-0123456789ab"},
    "Bind for 0.0.0.0:80 failed: port is already allocated": {"bound_port": "80"},
    'invalid environment variable "KEY": contains nul byte': {"binary_variable": "KEY"},
    "Mounting arguments: -t nfs -o hard 10.0.0.5:/export /mnt": {"share": "10.0.0.5:/export", "mount_type": "nfs"},
    "no PriorityClass with name urgent was found": {"priority_class": "urgent"},
    'RuntimeClass "gvisor" not found': {"runtime_class": "gvisor"},
    'no runtime for "kata" is configured': {"handler": "kata"},
    "network-attachment-definition (loading-do\n  ck) in namespace (shop)": {"network": "loading-dock", "network_namespace": "shop"},
    'plugin type="multus" failed (add): failed to find plugin "ipvlan" in path': {"plugin": "ipvlan"},
    "available in\nrange set: 10.8.3.1-10.8.3.254, failed": {"range": "10.8.3.1-10.8.3.254"},
    "available in range set: fd00::/120": {"range": "fd00::/120"},
    "Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.14 / range: 10.9.0.0/28": {"range": "10.9.0.1-10.9.0.14"},
    "no free address in range 10.9.0.0/20 of blue: all 4,094 are taken (8 on this node)": {"range": "10.9.0.0/20", "range_size": "4,094"},
    "devices unavailable for nvidia.com/gpu. Requested: 1": {"resource": "nvidia.com/gpu"},
    "unresolvable CDI devices nvidia.com/gpu=0: unknown": {"device": "nvidia.com/gpu=0"},
    'exec: "/app/till": permission denied': {"executable": "/app/till"},
    'pod readiness gate "lb.example/till" does not exist': {"readiness_gate": "lb.example/till"},
    "unsatisfied condition: cuda>=12.4, please update": {"cuda": "12.4"},
    "exceeded quota: shop, requested: limits.cpu=500m, used: limits.cpu=3, limited: limits.cpu=3200m": {"quota": "shop", "quota_resource": "limits.cpu", "requested": "500m", "used": "3", "limited": "3200m"},
    "exceeded quota: shop, requested: cpu=1,pods=1, used: cpu=2,pods=4, limited: cpu=2,pods=4": {"quota": "shop", "requested": "cpu=1,pods=1", "used": "cpu=2,pods=4", "limited": "cpu=2,pods=4"},
    "failed quota: shop: must specify limits.cpu for: proxy": {"quota": "shop", "unset": "limits.cpu for: proxy"},
    'violates PodSecurity "baseline:latest": host namespaces (hostPID=true), hostPath volumes (volume "sock")': {"policy": "baseline:latest", "violations": "host namespaces, hostPath volumes"},
    'security context constraint: [provider "anyuid": Forbidden, spec.containers[0].securityContext.runAsUser: Invalid value: 0': {"invalid_field": "spec.containers[0].securityContext.runAsUser"},
    'Post "https://inject.mesh.svc:443/pods": EOF': {"webhook_service": "inject", "webhook_namespace": "mesh", "registry": "inject.mesh.svc:443"},
    "dial unix /run/crio/crio.sock: connect: connection refused": {"socket": "/run/crio/crio.sock"},
    'failed to lookup master "eth1": Link not found': {"interface": "eth1"},
    "range 0: 10.8.3.7 has been allocated to 4f1c": {"address": "10.8.3.7"},
    "nothing to see": {},
}  # fmt: skip


@pytest.mark.parametrize(("message", "facts"), STATED.items())
def test_a_message_gives_the_facts_that_it_states(message, facts):
    assert dict(facts_in(message)) == facts


def test_every_fact_has_a_sample():
    assert {key for facts in STATED.values() for key in facts} == set(fact_patterns())


def test_other_keys_are_absent():
    assert facts_in('secret "db" not found').get("pod") is None


def test_no_pattern_repeats_without_bound():
    for patterns in fact_patterns().values():
        for pattern in patterns:
            outside_classes = re.sub(r"\\.|\[(?:\\.|[^\]])*\]", "", pattern)
            assert not re.search(r"[*+]|,\}", outside_classes), pattern
