"""Nodes and components at chosen versions."""

from tests import builders, plans
from unstall.model.meta import Location
from unstall.model.plan import Pin
from unstall.systems import advisories

DEADLOCK, SYMLINK = "kubelet-dra-idle-deadlock", "containerd-absolute-symlink"


def node(name="n1", kubelet="v1.34.3", runtime="containerd://2.1.4", *, kind=False):
    made = builders.node(name, version=kubelet)
    made["status"]["nodeInfo"]["containerRuntimeVersion"] = runtime
    if kind:
        made["spec"]["providerID"] = f"kind://docker/dev/{name}"
    return made


def resource_slice(on="n1"):
    pool = {"name": on, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": "gpu.example.com", "nodeName": on, "pool": pool}
    return plans.manifest("resource.k8s.io/v1", "ResourceSlice", on, namespace="", spec=spec)


def daemon(*images, name="agent", env=None):
    containers = (plans.container(f"c{n}", image=each, env=env) for n, each in enumerate(images))
    return plans.workload("DaemonSet", name, *containers)


def running(*images, **options):
    made = daemon(*images, **options)
    return [plans.stored(made), *plans.pods_of(made, ["n1"])]


def pin(name, version):
    return {"pins": [Pin(name, version, Location("up.sh", 3))], "scanned": ["up.sh"]}


def forecast(*existing, **options):
    return plans.forecast("versions", *existing, advisories=advisories.load(), **options)


def verdicts(*existing, **options):
    return {each.advisory: each.active for each in forecast(*existing, **options).findings}
