"""The chart's accounts and policy for IPAM, with tokens as their pods would get them."""

from tests.lab import chart, ipam, objects
from tests.lab.cluster import LabError, wait_for
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError

NAMESPACE = "unstall-system"


def rendered():
    """The accounts and roles that the manual has those without the chart apply."""
    templates = ("agent/rights", "controller/rights", "ipam-roles")
    return chart.rendered(chart.on("ipam"), *(f"-s=templates/{each}.yaml" for each in templates))


def install(cluster):
    """Returns once the policy refuses what it should."""
    home = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    cluster.apply([home, *rendered()])
    cluster.kubectl("apply", "-f", ipam.ROOT / "deploy/ipam")
    with Client(Connection(kubeconfig=str(kubeconfig(cluster, "unstall-agent")))) as unbound:
        wait_for(lambda: _is_held(unbound), "the admission policy")


def kubeconfig(cluster, account, node=None):
    """With `node`, its token is bound to a new pod there."""
    spec = {}
    if node:
        pod = objects.pod(NAMESPACE, f"{account}-{node}", nodeName=node, serviceAccountName=account)
        try:
            [pod] = cluster.create(pod)
        except LabError:
            pod = cluster.get(pod)
        spec["boundObjectRef"] = {
            "apiVersion": "v1",
            "kind": "Pod",
            "name": pod["metadata"]["name"],
        }
    path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token"
    token = cluster.request("POST", path, {"spec": spec})["status"]["token"]
    return cluster.write_kubeconfig({"token": token}, namespace=NAMESPACE)


def _is_held(client):
    body = (
        b'{"apiVersion": "ipam.unstall.io/v1alpha1", "kind": "AddressHolder",'
        b' "metadata": {"name": "probe"}, "spec": {"format": 1, "node": "a", "validSeconds": 1}}'
    )
    try:
        client.write("POST", f"{ipam.API}/addressholders?dryRun=All", body)
    except ApiError as error:
        return "must be bound to a node" in str(error)
    return False
