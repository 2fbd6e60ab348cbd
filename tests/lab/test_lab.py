import functools

import pytest

from tests.lab import objects, wait_for


def phase(cluster, pod):
    return cluster.get(pod)["status"]["phase"]


def test_controllers_make_and_place_pods_across_a_restart(new_control_plane):
    with new_control_plane(controllers=True, scheduler=True) as cluster:
        cluster.create(objects.node("only"), objects.workload("Deployment", "default", "web"))
        cluster.restart()

        def placed():
            pods = cluster.request("GET", "/api/v1/pods?fieldSelector=spec.nodeName=only")
            return [pod["metadata"]["labels"]["app"] for pod in pods["items"]]

        assert wait_for(placed, "a scheduled pod") == ["web"]


def test_a_pod_runs_on_the_node(node_lab):
    namespace = node_lab.namespace()
    hello = objects.container(script="hostname")
    [pod] = node_lab.create(objects.pod(namespace, "hi", containers=[hello], restartPolicy="Never"))
    wait_for(lambda: phase(node_lab, pod) == "Succeeded", "the pod to finish")
    assert node_lab.kubectl("logs", "-n", namespace, "hi") == "hi\n"


def test_a_swapped_cni_plugin_is_called_until_it_is_swapped_back(node_lab):
    namespace = node_lab.namespace()
    refuse = """#!/bin/sh
        [ "$CNI_COMMAND" = ADD ] || exit 0
        echo '{"code": 999, "msg": "no wire today"}'; exit 1"""
    node_lab.add_cni_binary("refuse", refuse)
    with node_lab.cni([{"type": "refuse"}]):
        [refused] = node_lab.create(objects.pod(namespace, "refused"))
        wait_for(lambda: "no wire today" in node_lab.kubectl("events", "-n", namespace), "an event")
    [wired] = node_lab.create(objects.pod(namespace, "wired"))
    assert wait_for(lambda: phase(node_lab, wired) == "Running", "the pod to run")
    node_lab.delete(refused, wired)


def serve(lab, namespace, name, node):
    """Starts a pod behind the Service `name`, which answers on port 80 with that name."""
    script = f"echo {name} >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"
    spec = {"containers": [objects.container(script=script)], "nodeName": node}
    front = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]}
    pod, _ = lab.create(
        objects.pod(namespace, f"{name}-0", metadata={"labels": {"app": name}}, **spec),
        objects.resource("v1", "Service", namespace, name, spec=front),
    )
    wait_for(lambda: phase(lab, pod) == "Running", f"{name} to run")
    return pod


def fetch(lab, pod, host):
    """What a pod gets from a host: the page, an error, or nothing if its packets are lost."""
    where = ("-n", pod["metadata"]["namespace"], pod["metadata"]["name"])
    script = f"timeout 2 wget -qO- http://{host} 2>&1 | cat"
    return lab.kubectl("exec", *where, "--", "sh", "-c", script).strip()


@pytest.fixture
def pods(service_lab):
    """One served pod on each node, in the order of the nodes."""
    namespace = service_lab.namespace()
    names = ("first", "client", "server")
    yield [serve(service_lab, namespace, *at) for at in zip(names, service_lab.nodes, strict=True)]
    service_lab.request("DELETE", f"/api/v1/namespaces/{namespace}")


def await_page(lab, pod, name):
    wait_for(lambda: fetch(lab, pod, name) == name, f"{pod['metadata']['name']} to reach {name}")


def test_a_pod_on_any_node_reaches_a_service_on_any_node_by_name(service_lab, pods):
    for source in pods:
        for name in ("first", "client", "server"):
            await_page(service_lab, source, name)
    assert fetch(service_lab, pods[1], "outside.invalid") == "wget: bad address 'outside.invalid'"


def test_a_dropped_flow_is_lost_in_one_direction_until_the_block_ends(service_lab, pods):
    first, client, server = pods
    await_page(service_lab, client, "server")
    with service_lab.flow_dropped(client, server):
        await_page(service_lab, first, "server")
        await_page(service_lab, server, "client")
        assert fetch(service_lab, client, "server") == ""
    await_page(service_lab, client, "server")


def test_a_node_without_its_kubelet_loses_its_endpoints_until_it_is_back(service_lab, pods):
    _, client, _ = pods
    await_page(service_lab, client, "server")
    with service_lab.kubelet_stopped("worker-2"):
        wait_for(lambda: "refused" in fetch(service_lab, client, "server"), "the endpoint to go")
        assert fetch(service_lab, client, "first") == "first"
    await_page(service_lab, client, "server")


def test_a_new_service_is_lost_only_on_a_node_without_kube_proxy(service_lab, pods):
    first, client, _ = pods
    system = functools.partial(service_lab.kubectl, "-n", "kube-system")
    pick_nodes = functools.partial(system, "patch", "daemonset/kube-proxy", "-p")
    proxy = ("get", "pods", "-lk8s-app=kube-proxy", "--field-selector=spec.nodeName=worker-1")
    await_page(service_lab, client, "server")
    pick_nodes("spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: lab-node}}}}")
    try:
        wait_for(lambda: not system(*proxy), "kube-proxy to leave the client's node")
        serve(service_lab, first["metadata"]["namespace"], "late", "worker-2")
        await_page(service_lab, first, "late")
        assert fetch(service_lab, client, "late") == ""
    finally:
        system("rollout", "undo", "daemonset/kube-proxy")
        system("rollout", "status", "daemonset/kube-proxy", "--timeout=2m")
    await_page(service_lab, client, "late")
