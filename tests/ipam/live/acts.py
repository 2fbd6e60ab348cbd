"""What a kubelet does to an agent, and what the cluster then shows."""

from tests.lab import cni, ipam

ROOMY = {"range": "10.1.0.0/24"}


def add(agent, pod, ranges=ROOMY):
    result = cni.call(cni.shim(), "ADD", cni.network(agent.socket, **ranges), pod)
    return cni.addresses(result)[0]


def delete(agent, pod, ranges=ROOMY):
    cni.call(cni.shim(), "DEL", cni.network(agent.socket, **ranges), pod)


def granted(cluster, node):
    blocks = cluster.request("GET", f"{ipam.API}/addressblocks")["items"]
    grants = (grant for block in blocks for grant in block["spec"].get("grants", {}).values())
    return sum(grant["node"] == node for grant in grants)


def holders(cluster):
    return cluster.request("GET", f"{ipam.API}/addressholders")["items"]


def events(cluster, reason):
    path = f"/api/v1/namespaces/default/events?fieldSelector=reason={reason}"
    return [each["message"] for each in cluster.request("GET", path)["items"]]


def edit_node(cluster, name, **spec):
    cluster.request("PATCH", f"/api/v1/nodes/{name}", {"spec": spec})
