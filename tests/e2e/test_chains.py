"""Outages that spread through Services, on three real nodes with kube-proxy and CoreDNS.

Every client really connects, and prints BusyBox's own error. Nothing in the lab enforces a
NetworkPolicy, so the flow that one denies is dropped by hand.
"""

import shlex
import subprocess

import pytest

from tests.command import unstall, why
from tests.lab import wait_for
from tests.lab.objects import container, resource, workload

SERVE = "echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"
HTTP = [{"name": "http", "containerPort": 8080}]


def server(namespace, name, *, main=None, front=None, target=8080, node="worker-2", **spec):
    """A Deployment and its Service, on port 80."""
    template = {"containers": [main or container(script=SERVE, ports=HTTP)], "nodeName": node}
    service = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": target}]}
    return [
        workload("Deployment", namespace, name, template=template, **spec),
        resource("v1", "Service", namespace, name, spec=service | (front or {})),
    ]


def calling(url):
    """A container that is ready for as long as it can fetch the URL."""
    fetch = 'timeout 2 wget -qO- "$API_URL" || { echo "$API_URL is unreachable"; exit 1; }'
    probe = {"exec": {"command": ["sh", "-c", fetch]}, "periodSeconds": 3, "timeoutSeconds": 4}
    probe["failureThreshold"] = 1
    variables = [{"name": "API_URL", "value": url}]
    return container(script=SERVE, ports=HTTP, env=variables, readinessProbe=probe)


def client(namespace, name, url, **template):
    template = {"containers": [calling(url)], "nodeName": "worker-1", **template}
    return workload("Deployment", namespace, name, template=template)


def links(result):
    """By its first owner, each active finding's cause and the owners that hold it up."""
    findings = {each["id"]: each for each in result.json["findings"] if each["active"]}
    names = {id_: each["groups"][0]["owner"]["name"] for id_, each in findings.items()}
    return {
        f"{each['groups'][0]['owner']['kind'].lower()}/{names[id_]}": (
            each["cause"],
            *sorted(names[above] for above in each["blockedBy"]),
        )
        for id_, each in findings.items()
    }


def await_links(lab, expected, *target):
    answers = []

    def agrees():
        answers.append(why("--kubeconfig", lab.kubeconfig, "--slow", "3s", *target))
        return links(answers[-1]) == expected

    try:
        wait_for(agrees, "the links", 120)
    finally:
        assert links(answers[-1]) == expected
    return answers[-1]


def run_advice(lab, result, cause):
    (finding,) = (each for each in result.json["findings"] if each["cause"] == cause)
    command = next(step["command"] for step in finding["fix"] if step["command"])
    kubectl = shlex.join([str(lab.directory / "bin" / "kubectl"), f"--kubeconfig={lab.kubeconfig}"])
    subprocess.run(command.replace("kubectl", kubectl, 1), shell=True, check=True)


@pytest.fixture
def namespace(service_lab):
    made = []

    def namespace():
        made.append(service_lab.namespace())
        return made[-1]

    yield namespace
    for name in made:
        service_lab.request("DELETE", f"/api/v1/namespaces/{name}")


NOT_READY = "readiness/app-not-ready"


def test_a_chain_is_followed_into_another_namespace_and_ends_a_wait(service_lab, namespace):
    shop, data = namespace(), namespace()
    service_lab.create(
        *server(data, "db", main=container(image="Not/An:Image!")),
        *server(shop, "orders", main=calling(f"http://db.{data}")),
        client(shop, "front", "http://orders"),
        *server(data, "bystander", main=container(script="exit 3")),
    )
    chain = {
        "deployment/db": ("image/invalid-reference",),
        "deployment/orders": (NOT_READY, "db"),
        "deployment/front": (NOT_READY, "orders"),
    }
    result = await_links(service_lab, chain, "deploy/front", "-n", shop)
    assert list(links(result)) == list(chain)
    where = ("--kubeconfig", service_lab.kubeconfig, "-n", shop)
    waited = unstall("wait", "deploy/front", *where, "--timeout=5m", "-o=json")
    assert (waited.json["outcome"], links(waited)) == ("hopeless", chain)


def test_each_fault_of_a_service_is_named_and_its_command_ends_it(service_lab, namespace):
    shop = namespace()
    unlisted = container(script=f"echo listening on :8080; {SERVE}")
    service_lab.create(
        *server(shop, "cache", front={"selector": {"app": "cache-master"}}),
        *server(shop, "search", target="web"),
        *server(shop, "mail", main=unlisted, target=9090),
        *server(shop, "stock", replicas=0),
        *(client(shop, f"to-{name}", f"http://{name}") for name in ("cache", "mail", "stock")),
        # These are idle, or work.
        *server(shop, "retired", replicas=0),
        *server(shop, "plain", main=container(script=SERVE)),
        resource("v1", "Service", shop, "manual", spec={"ports": [{"port": 80}]}),
    )
    faults = {
        "service/cache": ("service/selects-no-pod",),
        "service/search": ("service/target-port",),
        "service/mail": ("service/target-port",),
        "service/stock": ("service/scaled-to-zero",),
        **{f"deployment/to-{name}": (NOT_READY, name) for name in ("cache", "mail", "stock")},
    }
    await_links(service_lab, faults, "-n", shop)
    for name in ("cache", "search", "mail", "stock"):
        result = why("--kubeconfig", service_lab.kubeconfig, "-n", shop, f"service/{name}")
        run_advice(service_lab, result, *faults[f"service/{name}"])
    await_links(service_lab, {}, "-n", shop)


def test_a_policy_is_named_and_the_one_that_is_printed_allows_the_flow(service_lab, namespace):
    shop, data = namespace(), namespace()
    only_api = {"from": [{"podSelector": {"matchLabels": {"app": "api"}}}]}
    spec = {"podSelector": {"matchLabels": {"app": "db"}}, "ingress": [only_api]}
    service_lab.create(
        *server(data, "db"),
        client(shop, "front", f"http://db.{data}"),
        resource("networking.k8s.io/v1", "NetworkPolicy", data, "db-clients", spec=spec),
    )
    service_lab.kubectl("-n", shop, "rollout", "status", "deploy/front", "--timeout=2m")
    assert why("--kubeconfig", service_lab.kubeconfig, "-n", shop).status == 0
    pods = {pod["metadata"]["namespace"]: pod for pod in service_lab.list("v1", "Pod")}
    with service_lab.flow_dropped(pods[shop], pods[data]):
        denied = {
            "networkpolicy/db-clients": ("service/policy-denies",),
            "deployment/front": (NOT_READY, "db-clients"),
        }
        result = await_links(service_lab, denied, "-n", shop)
        run_advice(service_lab, result, "service/policy-denies")
        await_links(service_lab, {"deployment/front": (NOT_READY,)}, "-n", shop)


def test_a_node_without_kube_proxy_holds_up_only_its_own_clients(service_lab, namespace):
    shop = namespace()
    system = ("-n", "kube-system")
    elsewhere = "spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: lab-node}}}}"
    proxy = ("get", "pods", "-lk8s-app=kube-proxy", "--field-selector=spec.nodeName=worker-1")
    service_lab.kubectl(*system, "patch", "daemonset/kube-proxy", "-p", elsewhere)
    try:
        wait_for(lambda: not service_lab.kubectl(*system, *proxy), "kube-proxy to leave")
        service_lab.create(
            *server(shop, "late"),
            client(shop, "cut-off", "http://late"),
            client(shop, "served", "http://late", nodeName="lab-node"),
        )
        expected = {
            "node/worker-1": ("service/proxy-missing",),
            "deployment/cut-off": (NOT_READY, "worker-1"),
        }
        await_links(service_lab, expected, "-n", shop)
    finally:
        service_lab.kubectl(*system, "rollout", "undo", "daemonset/kube-proxy")
        service_lab.kubectl(*system, "rollout", "status", "daemonset/kube-proxy", "--timeout=2m")


def test_names_that_fail_lead_to_coredns(service_lab, namespace):
    shop = namespace()
    system = ("-n", "kube-system")
    service_lab.kubectl(*system, "scale", "deploy/coredns", "--replicas=0")
    try:
        wait_for(
            lambda: not service_lab.kubectl(*system, "get", "pods", "-lk8s-app=kube-dns"), "no DNS"
        )
        fetch = container(script="wget -qO- http://api && exec sleep inf")
        service_lab.create(
            *server(shop, "api"),
            workload("Deployment", shop, "front", template={"containers": [fetch]}),
        )
        expected = {
            "service/kube-dns": ("service/scaled-to-zero",),
            "deployment/front": ("container/app-crash", "kube-dns"),
        }
        await_links(service_lab, expected, "-n", shop)
    finally:
        service_lab.kubectl(*system, "scale", "deploy/coredns", "--replicas=2")
        service_lab.kubectl(*system, "rollout", "status", "deploy/coredns", "--timeout=2m")
