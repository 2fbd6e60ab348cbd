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
