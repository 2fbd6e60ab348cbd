"""Healthy clusters with the labels, taints and agents that each provider gives them."""

from ipaddress import IPv4Network

from tests.checks.capacity.clusters import HOST, TYPE, app, aws_node, daemon, node
from tests.plans import container, manifest, pods_of, stored, workload

OS, COMPUTE = "kubernetes.io/os", "eks.amazonaws.com/compute-type"
ANYWHERE = {"tolerations": [{"operator": "Exists"}]}
LINUX = {"nodeSelector": {OS: "linux"}, **ANYWHERE}
WINDOWS_ADDRESS = "vpc.amazonaws.com/PrivateIPv4Address"


def taint(key, value=""):
    return [{"key": key, "value": value, "effect": "NoSchedule"}]


def machines(prefix, labels, *, cidr="", count=3, **fields):
    """The last of several is cordoned."""
    blocks = [{"podCIDR": cidr.format(n)} if cidr else {} for n in range(count)]
    return [
        node(
            f"{prefix}-{n}",
            labels={OS: "linux", **labels},
            ip=f"10.0.0.{10 + n}",
            unschedulable=n == count - 1 > 0,
            **blocks[n],
            **fields,
        )
        for n in range(count)
    ]


def on(nodes, obj, **spec):
    """The workload with a ready pod on each node. `spec` is what a webhook adds."""
    pods = pods_of(obj, [each["metadata"]["name"] for each in nodes])
    for number, (pod, host) in enumerate(zip(pods, nodes, strict=True)):
        pod["spec"] |= spec
        block = IPv4Network(host["spec"].get("podCIDR", "10.128.0.0/24"))
        pod["status"]["podIP"] = str(block[2 + number])
    ready = dict.fromkeys(("readyReplicas", "desiredNumberScheduled"), len(pods))
    return [stored(obj) | {"status": ready}, *pods]


def agents(nodes, *names):
    return [each for name in names for each in on(nodes, daemon(name, **HOST, **LINUX))]


def everyday(nodes):
    """A web service that is losing a pod, a finished Job, and a CronJob between runs."""
    web = on([*nodes, nodes[0]], app(len(nodes), "web"))
    web[-1]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    job, *done = on(nodes[:1] * 40, workload("Job", "migrate", completions=40))
    job["status"] = {"succeeded": 40, "completionTime": "2026-01-01T00:00:00Z"}
    for pod in done:
        pod["status"]["phase"] = "Succeeded"
    return [*nodes, *web, job, *done, stored(workload("CronJob", "nightly"))]


def vpc_cni(nodes, selector=LINUX["nodeSelector"], **settings):
    agent = aws_node(WARM_ENI_TARGET="1", **settings)
    elsewhere = {"key": COMPUTE, "operator": "NotIn", "values": ["fargate", "hybrid", "auto"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [elsewhere]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    agent["spec"]["template"]["spec"] |= {"nodeSelector": selector, "affinity": affinity} | ANYWHERE
    return on(nodes, agent)


def managed_group(type_="m5.large", pods=29):
    labels = {TYPE: type_, "eks.amazonaws.com/nodegroup": "workers"}
    return machines("ip-10-0", labels, pods=pods, cpu="1930m", memory="7Gi")


def eks():
    nodes = managed_group()
    return [*everyday(nodes), *vpc_cni(nodes), *agents(nodes, "kube-proxy", "node-exporter")]


def eks_karpenter():
    labels = {TYPE: "c6a.xlarge", "karpenter.sh/nodepool": "default"}
    nodes = machines("ip-10-1", labels, pods=58) + managed_group()
    template = {"spec": {"startupTaints": taint("example.com/no-addresses")}}
    pool = manifest(
        "karpenter.sh/v1", "NodePool", "default", namespace="", spec={"template": template}
    )
    return [*everyday(nodes), *vpc_cni(nodes), *agents(nodes, "kube-proxy"), stored(pool)]


def eks_auto_mode():
    labels = {TYPE: "c6a.large", COMPUTE: "auto", "karpenter.sh/nodepool": "general-purpose"}
    return everyday(machines("i-0abc", labels, pods=27))


def fargate_only():
    fields = {"pods": 1, "count": 1, "taints": taint(COMPUTE, "fargate")}
    nodes = machines("fargate-ip", {COMPUTE: "fargate"}, **fields)
    api = app(1, "api", namespace="serverless")
    return [*nodes, *on(nodes, api, schedulerName="fargate-scheduler")]


def eks_fargate():
    return eks() + fargate_only()


def eks_windows():
    labels = {TYPE: "m5.large", OS: "windows", "eks.amazonaws.com/nodegroup": "windows"}
    nodes = machines("win", labels, count=1, more={WINDOWS_ADDRESS: "9"}, taints=taint("os"))
    iis = app(1, "iis", pod={"nodeSelector": {OS: "windows"}, **ANYWHERE})
    admitted = [container(requests={WINDOWS_ADDRESS: "1"})]
    return [*eks(), *nodes, *on(nodes, iis, containers=admitted)]


def eks_cilium():
    nodes = managed_group(pods=110)
    parked = vpc_cni([], {"io.cilium/aws-node-enabled": "true"})
    scaler = on(nodes[:1], workload("Deployment", "cluster-autoscaler"))
    return [*everyday(nodes), *parked, *agents(nodes, "cilium", "cilium-envoy"), *scaler]


def gke(prefix="gke-prod-pool", cidr="10.4.{}.0/24", pods=110):
    labels = {TYPE: "e2-standard-4", "cloud.google.com/gke-nodepool": "pool-1"}
    nodes = machines(prefix, labels, cidr=cidr, pods=pods)
    idle = daemon("nvidia-gpu-device-plugin", nodeSelector={"cloud.google.com/gke-gpu": "true"})
    return [*everyday(nodes), *agents(nodes, "anetd", "netd", "pdcsi-node"), *on([], idle)]


def gke_autopilot():
    return gke("gk3-prod-pool", "10.4.{}.0/26", 32)


def aks(*plugins, labels=None, **fields):
    pool = {TYPE: "Standard_D4s_v5", "kubernetes.azure.com/agentpool": "system", **(labels or {})}
    nodes = machines("aks-system", pool, **fields)
    return [*everyday(nodes), *agents(nodes, "kube-proxy", "cloud-node-manager", *plugins)]


def aks_kubenet():
    return aks(cidr="10.244.{}.0/24")


def aks_azure_cni():
    return aks("azure-ip-masq-agent", pods=30)


def aks_overlay():
    labels = {"kubernetes.azure.com/podnetwork-type": "overlay"}
    return aks("azure-cns", "cilium", labels=labels, pods=250)


def aks_pod_subnet():
    return aks("azure-cns", labels={"kubernetes.azure.com/podnetwork-subnet": "pods"}, pods=250)


def aks_own_plugin():
    return aks("cilium", pods=250)


def k3s():
    nodes = machines("k3s", {TYPE: "k3s"}, cidr="10.42.{}.0/24")
    balancer = daemon("svclb-traefik", container(ports=[{"containerPort": 80, "hostPort": 80}]))
    return [*everyday(nodes), *on(nodes, balancer)]


def kind():
    reserved = taint("node-role.kubernetes.io/control-plane")
    control = machines("control-plane", {}, cidr="10.244.9.0/24", count=1, taints=reserved)
    nodes = machines("worker", {}, cidr="10.244.{}.0/24")
    return [*everyday(nodes), *control, *agents(nodes + control, "kindnet", "kube-proxy")]


def openshift():
    nodes = machines("ip-10-0", {TYPE: "m6i.xlarge"}, pods=250)
    operator = on(nodes[:1], workload("Deployment", "cluster-autoscaler-operator"))
    return [*everyday(nodes), *agents(nodes, "ovnkube-node", "multus"), *operator]


HEALTHY = (
    *(eks, eks_karpenter, eks_auto_mode, fargate_only, eks_fargate, eks_windows, eks_cilium),
    *(gke, gke_autopilot, aks_kubenet, aks_azure_cni, aks_overlay, aks_pod_subnet, aks_own_plugin),
    *(k3s, kind, openshift),
)
