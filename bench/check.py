"""`unstall check` against `unstall why`, on one dump of a very large cluster."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import population
from bench.measure import Ratio, compare
from bench.population import Object
from bench.why import WHY
from tests import builders, plans
from tests.plans import container, stored, workload

_NODES, _PODS = 5000, 150_000
_GROUPS = 20
# Planted, so that the timed run has pods to place and a network and a version to judge.
_CAUSES = {
    "scheduling/insufficient-resources",
    "network/ipam-contention",
    "devices/dra-idle-deadlock",
}


def large(scratch: Path) -> Iterator[Ratio]:
    path = scratch / "cluster.json"
    population.write_dump(path, _PODS, indented=False, beside=_surroundings())
    check = [WHY[0], "check", "-f", path]
    answer = subprocess.run([*check, "-o", "json"], stdout=subprocess.PIPE, check=False).stdout
    causes = {finding["cause"] for finding in json.loads(answer)["findings"] if finding["active"]}
    if not causes >= _CAUSES:
        raise RuntimeError(f"wrong answer: {causes}")
    ours, theirs = compare(check, [*WHY, "-f", path], runs=3)
    what = f"`check` on {_NODES:,} nodes and {_PODS:,} pods"
    yield Ratio(f"{what}, against `why`", ours.wall, theirs.wall, "s", 1.5)
    yield Ratio(f"{what}: memory, against 1 GB", ours.memory, 1000, "MB", 1)


def _surroundings() -> Iterator[Object]:
    """Nodes, the pods' owners, every tenth of them scaling up, and two jobs that cannot start."""
    yield from map(_node, range(_NODES))
    for number in range(_PODS // population.PODS_PER_WORKLOAD):
        yield stored(
            workload(
                "ReplicaSet",
                f"app-{number}",
                container(requests={"cpu": f"{10 + number % 90}m", "memory": "64Mi"}),
                namespace=population.NAMESPACES[number % len(population.NAMESPACES)],
                replicas=population.PODS_PER_WORKLOAD + (10 if number % 10 == 0 else 0),
                pod={"nodeSelector": {"pool": f"pool-{number % _GROUPS}"} if number % 3 else {}},
            )
        )
    agent = container("aws-node", image="amazon-k8s-cni:v1.20.4")
    yield stored(workload("DaemonSet", "aws-node", agent, pod={"hostNetwork": True}))
    yield stored(workload("Job", "huge", container(requests={"cpu": "64"})))
    yield stored(workload("Job", "trainer", networks="ib0", parallelism=2400))
    config = {"type": "ib-sriov", "ipam": {"type": "whereabouts", "range": "10.200.0.0/20"}}
    definition = "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "ib0"
    yield stored(plans.manifest(*definition, spec={"config": json.dumps(config)}))
    yield builders.thing("ResourceClaim", "gpu")
    yield stored(plans.manifest("resource.k8s.io/v1", "ResourceSlice", "gpus", namespace=""))


def _node(number: int) -> Object:
    labels = {
        "kubernetes.io/hostname": f"node-{number}",
        "node.kubernetes.io/instance-type": "m5.2xlarge",
        "eks.amazonaws.com/nodegroup": f"pool-{number % _GROUPS}",
        "pool": f"pool-{number % _GROUPS}",
    }
    room = {"cpu": "8", "memory": "30Gi", "pods": "58"}
    return builders.node(f"node-{number}", version="v1.34.1", labels=labels, allocatable=room)
