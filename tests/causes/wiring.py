"""Builds workloads that call each other through Services."""

from tests.builders import IMAGE, NAMESPACE, crashing, ended, pod, report, running, thing, waiting
from unstall.model.logs import ContainerLog
from unstall.model.workload import WORKLOAD_KINDS

EVERYTHING = ("Pod", "Service", "NetworkPolicy", "HorizontalPodAutoscaler", *WORKLOAD_KINDS)
NO_IMAGE = waiting("InvalidImageName")


def service(name, ports=(80,), *, selector=None, namespace=NAMESPACE, metadata=None, **spec):
    """A port is a number, a (port, targetPort) pair, or the whole entry."""
    pairs = ((p, p) if isinstance(p, int) else p for p in ports)
    entries = [p if isinstance(p, dict) else {"port": p[0], "targetPort": p[1]} for p in pairs]
    spec = {"selector": {"app": name} if selector is None else selector, "ports": entries, **spec}
    return thing("Service", name, namespace=namespace, metadata=metadata, spec=spec)


def deployment(name, replicas=1, *, labels=None, namespace=NAMESPACE, ready=0, **container):
    labels = labels or {"app": name}
    containers = [{"name": "app", "image": IMAGE, **container}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    status = dict.fromkeys(("replicas", "updatedReplicas"), replicas) | {"readyReplicas": ready}
    return thing("Deployment", name, namespace=namespace, spec=spec, status=status)


def replica(name, *, make=pod, labels=None, env=None, container=None, number=0, **options):
    variables = {"env": [{"name": k, "value": v} for k, v in env.items()]} if env else {}
    return make(
        name=f"{name}-{number}",
        owner=f"Deployment/{name}",
        metadata={"labels": labels or {"app": name}},
        container=variables | (container or {}),
        **options,
    )


def up(name, **options):
    return replica(name, ready_after=2, **options)


def down(name, **options):
    return replica(name, state=NO_IMAGE, **options)


def crashes(name, *lines, **options):
    """A crashing pod, and its log if any line is given."""
    made = replica(name, make=lambda **all_: crashing(ended(1), **all_), **options)
    return [made, *([log(made, *lines)] if lines else [])]


def awaiting(name, script, **options):
    """A pod whose init container runs this script, and does not end."""
    init = {"name": "wait", "image": IMAGE, "command": ["sh", "-c", script], **options}
    state = [{"name": "wait", "state": running(590), "ready": False}]
    spec, status = {"initContainers": [init]}, {"initContainerStatuses": state}
    return replica(name, state=waiting("PodInitializing"), spec=spec, status=status)


def log(made, *lines):
    return ContainerLog(made["metadata"]["namespace"], made["metadata"]["name"], "app", lines)


def policy(name, selects=None, *, namespace=NAMESPACE, **spec):
    spec = {"podSelector": {"matchLabels": selects or {}}, **spec}
    made = thing("NetworkPolicy", name, namespace=namespace, spec=spec)
    return made | {"apiVersion": "networking.k8s.io/v1"}


def findings(*evidence, covers=EVERYTHING, **options):
    """The active findings, by the name of the first owner of each."""
    flat = [x for each in evidence for x in (each if isinstance(each, list) else [each])]
    found = [each for each in report(*flat, covers=covers, **options).findings if each.active]
    by_name = {each.groups[0].owner.name: each for each in found}
    assert len(by_name) == len(found)
    return by_name


def links(*evidence, **options):
    """For each finding, the names of those that hold it up."""
    found = findings(*evidence, **options)
    names = {each.id: name for name, each in found.items()}
    return {name: sorted(map(names.get, each.blocked_by)) for name, each in found.items()}
