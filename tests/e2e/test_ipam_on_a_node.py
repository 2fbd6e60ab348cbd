"""Real pods get their addresses from unstall-ipam, through containerd and real main plugins.

The node has its own /run and /var/lib, so the agent and the plugin meet at their default paths.
"""

import json
import os
import sys
from contextlib import contextmanager
from ipaddress import ip_address, ip_network
from pathlib import Path

import pytest

from tests.command import why
from tests.lab import NodeLab, cni, ipam, wait_for
from tests.lab.objects import container, multus_crd, pod, resource

SOCKET = "/run/unstall/ipam.sock"
NETWORKS = "k8s.v1.cni.cncf.io/networks"
SERVE_NAME = "mkdir /tmp/www; hostname >/tmp/www/name; exec httpd -f -p 8080 -h /tmp/www"


@pytest.fixture(scope="module")
def lab(node_lab):
    ipam.install(node_lab)
    node_lab.add_cni_binary("unstall-ipam", cni.shim())
    return node_lab


pytestmark = pytest.mark.node


@contextmanager
def agent(lab):
    flags = [f"--node-name={NodeLab.NAME}", "--enable=ipam", "--metrics-address=127.0.0.1:0"]
    with lab.running("unstall-agent", sys.executable, "-m", "unstall", "agent", *flags):
        wait_for(lambda: lab.run("sh", "-c", f"test ! -S {SOCKET} || echo up"), "the agent")
        yield


def bridge(name, **block):
    return {"type": "bridge", "bridge": name, "ipam": {"type": "unstall-ipam", **block}}


def start(lab, namespace, *names, **options):
    servers = [container(script=SERVE_NAME)]
    return lab.create(*(pod(namespace, name, containers=servers, **options) for name in names))


def running(lab, created):
    wait_for(lambda: lab.get(created)["status"]["phase"] == "Running", "a pod to run", 120)
    return lab.get(created)


def remove(lab, namespace, *names):
    """With a grace period, a pod stays in the API until its CNI DEL has succeeded."""
    lab.kubectl("-n", namespace, "delete", "pod", *names, "--grace-period=1", "--timeout=90s")


def name_at(lab, namespace, client, address):
    host = f"[{address}]" if ":" in address else address
    fetch = f"for _ in $(seq 20); do wget -qO- http://{host}:8080/name && exit; sleep 0.5; done"
    return lab.kubectl(
        "-n", namespace, "exec", client, "--", "timeout", 60, "sh", "-c", fetch
    ).strip()


def await_finding(lab, namespace, cause):
    def found():
        result = why("--kubeconfig", lab.kubeconfig, "-n", namespace, "--slow", "1s")
        return result.causes == [cause] and result.json["findings"][0]

    return wait_for(found, f"why to name {cause}", 120)


def test_pods_come_and_go_while_the_agent_does(lab):
    namespace = lab.namespace()
    two = bridge("ipam0", range="10.50.0.0/24", range_end="10.50.0.3", gateway="10.50.0.1")
    with lab.cni([two | {"isGateway": True}]):
        with agent(lab):
            pods = start(lab, namespace, "a", "b")
            a, b = (running(lab, each)["status"]["podIP"] for each in pods)
            assert {a, b} == {"10.50.0.2", "10.50.0.3"}
            assert name_at(lab, namespace, "a", b) == "b"
            status = ["env", "CNI_COMMAND=STATUS", "/opt/cni/bin/unstall-ipam"]  # as in the docs
            assert lab.run(*status, stdin='{"cniVersion": "1.1.0", "ipam": {}}') == ""

            start(lab, namespace, "third")
            finding = await_finding(lab, namespace, "network/ip-exhausted")
            assert (
                finding["summary"] == "The range 10.50.0.0/24 is full: 2 of 2 addresses are taken."
            )
            assert "(2 on this node)" in finding["evidence"][0]
            remove(lab, namespace, "third")

        assert name_at(lab, namespace, "b", a) == "a"
        remove(lab, namespace, "a")
        start(lab, namespace, "early")
        finding = await_finding(lab, namespace, "network/cni-not-ready")
        assert finding["summary"].startswith("The unstall agent is not running")
        remove(lab, namespace, "early")

        with agent(lab):  # only the tombstone can have freed an address
            [heir] = start(lab, namespace, "heir")
            assert running(lab, heir)["status"]["podIP"] == a
            remove(lab, namespace, "b", "heir")


def definition(namespace, name, plugin):
    config = json.dumps({"cniVersion": "0.3.1", "name": name, **plugin})
    kind = "NetworkAttachmentDefinition"
    return resource("k8s.cni.cncf.io/v1", kind, namespace, name, spec={"config": config})


def attached(shown):
    """The addresses of each secondary network."""
    status = json.loads(shown["metadata"]["annotations"]["k8s.v1.cni.cncf.io/network-status"])
    return {
        each["name"].partition("/")[2]: each["ips"] for each in status if not each.get("default")
    }


@pytest.mark.peer("UNSTALL_MULTUS")
def test_multus_gives_each_pod_several_networks(lab):
    namespace = lab.namespace()
    lab.add_cni_binary("multus", Path(os.environ["UNSTALL_MULTUS"]))
    lab.define(multus_crd())
    lab.run("sh", "-c", "ip link add parent0 up type veth peer parent1 && ip link set parent1 up")
    ranges = {
        "red": ["10.61.0.0/24"],
        "dual": ["10.62.0.0/24", "fd62::/64"],
        "mac": ["10.63.0.0/24"],
    }
    plugins = {name: bridge(name, ipRanges=[{"range": r} for r in ranges[name]]) for name in ranges}
    plugins["mac"] |= {"type": "macvlan", "master": "parent0"}
    plugins["one"] = bridge("one", range="10.64.0.1-10.64.0.1/24")
    lab.create(*(definition(namespace, *each) for each in plugins.items()))
    multus = {
        "type": "multus",
        "kubeconfig": str(lab.directory / "pki/admin.kubeconfig"),
        "delegates": [json.loads(lab.run("cat", "/etc/cni/net.d/10-lab.conflist"))],
    }

    def on(networks):
        return {"metadata": {"annotations": {NETWORKS: networks}}}

    with lab.cni([multus]), agent(lab):
        pods = start(lab, namespace, "a", "b", "c", **on("red,dual,mac"))
        given = [attached(running(lab, each)) for each in pods]
        assert len({ip for each in given for ips in each.values() for ip in ips}) == 12
        for name, cidrs in ranges.items():
            for address, cidr in zip(given[1][name], cidrs, strict=True):
                assert ip_address(address) in ip_network(cidr)
                assert name_at(lab, namespace, "a", address) == "b"

        running(lab, *start(lab, namespace, "first", **on("one")))
        start(lab, namespace, "second", **on("red,one"))
        finding = await_finding(lab, namespace, "network/ip-exhausted")
        assert "10.64.0.0/24" in finding["summary"]
        remove(lab, namespace, "--all")
