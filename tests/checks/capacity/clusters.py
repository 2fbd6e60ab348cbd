"""Nodes and agents for the tests of the addresses check."""

from tests import plans
from tests.plans import container, pods_of, stored, workload

TYPE = "node.kubernetes.io/instance-type"
HOST = {"hostNetwork": True}


def node(
    name="n1",
    *,
    pods=110,
    cpu="4",
    memory="16Gi",
    labels=None,
    ip="",
    ready=True,
    more=None,
    **spec,
):
    status = {
        "allocatable": {"cpu": cpu, "memory": memory, "pods": str(pods), **(more or {})},
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "addresses": [{"type": "InternalIP", "address": ip}] if ip else [],
    }
    metadata = {"labels": labels or {}}
    return stored(
        plans.manifest(
            "v1", "Node", name, namespace="", metadata=metadata, spec=spec, status=status
        )
    )


def daemon(name, *containers, **pod):
    return workload("DaemonSet", name, *containers, namespace="kube-system", pod=pod)


def aws_node(**settings):
    return daemon("aws-node", container("aws-node", env=settings, requests={"cpu": "50m"}), **HOST)


def app(replicas, name="app", *, cpu="50m", image="app:1", ports=(), **spec):
    main = container(image=image, requests={"cpu": cpu, "memory": "64Mi"}, ports=list(ports))
    return workload("Deployment", name, main, replicas=replicas, **spec)


def running(obj, nodes):
    return [stored(obj), *pods_of(obj, nodes)]


def eks(nodes=2, *, type_="t3.medium", pods=17, labels=None, **settings):
    names = [f"n{number}" for number in range(1, nodes + 1)]
    labels = {TYPE: type_, "eks.amazonaws.com/nodegroup": "workers", **(labels or {})}
    size = {"pods": pods, "cpu": "1930m", "memory": "3246Mi", "labels": labels}
    return [
        *(node(name, ip=f"10.0.0.{10 + number}", **size) for number, name in enumerate(names)),
        *running(aws_node(**settings), names),
        *running(daemon("kube-proxy", **HOST), names),
    ]


def forecast(*existing, **options):
    return plans.forecast("addresses", *existing, **options)


def causes(result):
    """A note is marked as one."""
    return [finding.cause + ("" if finding.active else " note") for finding in result.findings]


def fits(result):
    return {each.owner.name: (each.fit, each.wanted) for each in result.fits}


def unjudged(result):
    return " ".join(f"{each.what}: {each.why}" for each in result.unread)
