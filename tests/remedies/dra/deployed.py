"""The rights of `dra` on a lab cluster, and the objects that a driver and its user would make."""

from tests.lab import NodeLab, accounts, chart
from tests.lab.objects import container, pod, resource
from unstall.model.remedies import DEADLOCK, DEADLOCK_TAINT

NAMESPACE = "unstall-dra"
DRIVER = "gpu.example.com"  # known to be safe
API = "resource.k8s.io/v1"

_OPT_INS = {
    "detect": ("detect", True),
    "taint": ("maxTainted", 1),
    "restarts": ("restartCommand", "true"),
}
_COLLECTIONS = {"jobs": "/apis/batch/v1", "pods": "/api/v1", "resourceclaims": f"/apis/{API}"}


def install(cluster, *opt_ins):
    """Returns the kubeconfigs of the controller and of the agent."""
    chart.grant(cluster, chart.on(dra=dict(_OPT_INS[name] for name in opt_ins)))
    agent = accounts.kubeconfig(cluster, "unstall-agent") if "restarts" in opt_ins else None
    return accounts.kubeconfig(cluster, "unstall-controller"), agent


def offer(node=NodeLab.NAME, driver=DRIVER, devices=("d0",), **device):
    """Each device is a whole GPU, unless `device` says otherwise."""
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": node, "pool": pool}
    device = {"attributes": {"type": {"string": "gpu"}}} | device
    spec["devices"] = [{"name": name, **device} for name in devices]
    return resource(API, "ResourceSlice", None, f"{node}-{driver}", spec=spec)


def device_user(namespace, name, **spec):
    """A class, a claim on one device, and the pod that uses it."""
    request = {"name": "device", "exactly": {"deviceClassName": DRIVER}}
    only_this = [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]
    spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": name}]
    spec["containers"] = [container(resources={"claims": [{"name": "gpu"}]})]
    return [
        resource(API, "DeviceClass", None, DRIVER, spec={"selectors": only_this}),
        resource(API, "ResourceClaim", namespace, name, spec={"devices": {"requests": [request]}}),
        pod(namespace, name, **spec),
    ]


def listed(cluster, plural):
    """Of the canaries' namespace."""
    path = f"{_COLLECTIONS[plural]}/namespaces/{NAMESPACE}/{plural}"
    return cluster.request("GET", path)["items"]


def census(cluster):
    return {plural: len(listed(cluster, plural)) for plural in _COLLECTIONS}


def is_swept(cluster):
    return not any(census(cluster).values())


def is_running(cluster, a_pod):
    return cluster.get(a_pod)["status"]["phase"] == "Running"


def marks(cluster, name=NodeLab.NAME):
    """All that is ours on a node: the condition's status, "taint", "asked" and "granted"."""
    node = cluster.request("GET", f"/api/v1/nodes/{name}")
    notes = node["metadata"].get("annotations", {})
    return {
        *(each["status"] for each in node["status"]["conditions"] if each["type"] == DEADLOCK),
        *("taint" for each in node["spec"].get("taints", []) if each["key"] == DEADLOCK_TAINT),
        *(key.rpartition("-")[2] for key in notes if key.startswith("unstall.io/dra-")),
    }


def reasons(cluster, name=NodeLab.NAME):
    """Of our Events about a node."""
    path = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={name}"
    found = cluster.request("GET", path)["items"]
    return {event["reason"] for event in found if event["reason"].startswith("DRA")}
