"""Real pods on a real kubelet, without and with the gate.

With -s, each test prints how long pods took to run once addresses appeared. UNSTALL_REPEATS sets
how often the late source's test measures that. UNSTALL_FLANNEL is the path of Flannel's CNI plugin,
to run in place of its stand-in.
"""

import json
import os
import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.lab import NodeLab, ipamd, objects, wait_for
from unstall.model.remedies import ADDRESSES, EXHAUSTED_TAINT, START_TAINT

pytestmark = pytest.mark.node

UNSTALL = (sys.executable, "-m", "unstall")
# As the real plugin does, it refuses while ipamd has no address. `bridge` does the wiring.
AWS_CNI = """#!/bin/sh
if [ "$CNI_COMMAND" = ADD ] && ! grep -q IsPrefix {pool}; then
    echo '{{"code": 999, "msg": "add cmd: failed to assign an IP address to container"}}'
    exit 1
fi
exec /opt/cni/bin/bridge
"""
# As the real plugin does, it needs flanneld's file, and hands that subnet to `bridge` and host-local.
FLANNEL = """#!/bin/sh
[ "$CNI_COMMAND" != ADD ] || [ -e /run/flannel/subnet.env ] || exit 1
ipam='{"type": "host-local", "ranges": [[{"subnet": "10.72.0.0/30"}]]}'
echo '{"cniVersion": "1.0.0", "name": "lab", "type": "bridge", "bridge": "gate2", "ipam": '$ipam} |
    /opt/cni/bin/bridge
"""
SUBNET_ENV = """FLANNEL_NETWORK=10.72.0.0/16
FLANNEL_SUBNET=10.72.0.1/30
FLANNEL_MTU=1450
FLANNEL_IPMASQ=true
"""
# Runs a command with only these folders of the host under $0, each a mount, as in the agent's pod.
MOUNTED = """for each in $1; do mkdir -p $each "$0$each" && mount --bind $each "$0$each"; done
shift; exec "$@"
"""


def bridge(name, ipam_type, **block):
    return {"type": "bridge", "bridge": name, "ipam": {"type": ipam_type, **block}}


class Bench:
    def __init__(self, lab):
        self.lab, self.namespace = lab, lab.namespace()
        self.pool, self.url = lab.directory / "ipamd.json", ""

    def offer(self, free):
        self.pool.with_suffix(".new").write_text(json.dumps(ipamd.pool(free=free)))
        self.pool.with_suffix(".new").rename(self.pool)

    def agent(self, *flags):
        """The command. Its ipamd is always the stand-in."""
        ours = [f"--node-name={NodeLab.NAME}", f"--gate-aws-url={self.url}"]
        return [*UNSTALL, "agent", *ours, *flags]

    def gate(self, *flags):
        return self.lab.running("gate", *self.agent("--enable=gate", *flags))

    def node(self):
        return self.lab.request("GET", f"/api/v1/nodes/{NodeLab.NAME}")

    def register(self, reason):
        """Taints the node as its kubelet would, and waits for the agent to hold it."""
        self.lab.kubectl("taint", "node", NodeLab.NAME, f"{START_TAINT}:NoSchedule")
        said = {"type": ADDRESSES, "reason": reason}.items()
        wait_for(
            lambda: any(said <= c.items() for c in self.node()["status"]["conditions"]), reason
        )

    def send(self, name):
        here = {"kubernetes.io/hostname": NodeLab.NAME}
        return self.lab.create(objects.pod(self.namespace, name, nodeSelector=here))[0]

    def reasons(self, pod):
        path = f"/api/v1/namespaces/{self.namespace}/events"
        about = f"?fieldSelector=involvedObject.name={pod['metadata']['name']}"
        return {event["reason"] for event in self.lab.request("GET", path + about)["items"]}

    def await_event(self, pod, reason):
        wait_for(lambda: reason in self.reasons(pod), reason, 120)

    def assert_fails(self, name):
        pod = self.send(name)
        self.await_event(pod, "FailedCreatePodSandBox")
        self.lab.delete(pod)

    def seconds_to_start(self, name, supply):
        """Of a pod that is kept Pending until `supply()`: to its start, and to its status."""
        pod = self.send(name)
        self.await_event(pod, "FailedScheduling")
        supply()
        supplied = time.monotonic()
        self.await_event(pod, "Started")
        started = time.monotonic()
        wait_for(lambda: self.lab.get(pod)["status"]["phase"] == "Running", "the pod to run", 120)
        assert "FailedCreatePodSandBox" not in self.reasons(pod)
        return started - supplied, time.monotonic() - supplied

    def clear(self, *names):
        """With a grace period, a pod stays until its address is released."""
        which = names or ["--all"]
        self.lab.kubectl("-n", self.namespace, "delete", "pod", *which, "--grace-period=1")

    @contextmanager
    def wired(self, plugin):
        with self.lab.cni([plugin]):
            try:
                yield
            finally:
                self.clear()


def report(what, timings):
    for moment, column in zip(("started", "Running"), zip(*timings, strict=True), strict=True):
        middle, worst = statistics.median(column), max(column)
        print(f"\n{what}, addresses to {moment}: median {middle:.2f}s, worst {worst:.2f}s", end="")
        print(f" of {len(column)}", end="")


@pytest.fixture
def bench(node_lab):
    bench = Bench(node_lab)
    bench.offer(0)
    with node_lab.running("ipamd", sys.executable, ipamd.__file__, bench.pool):
        bench.url = wait_for(lambda: node_lab.log("ipamd").strip(), "the stand-in for ipamd")
        try:
            yield bench
        finally:
            node_lab.run(*bench.agent("--enable=gate", "--undo"))


def test_a_late_source(bench):
    bench.lab.add_cni_binary("aws-cni", AWS_CNI.format(pool=bench.pool))
    with bench.wired(bridge("gate0", "host-local", subnet="10.70.0.0/24") | {"type": "aws-cni"}):
        bench.assert_fails("ungated")
        timings = []
        with bench.gate():
            for repeat in range(int(os.environ.get("UNSTALL_REPEATS", "1"))):
                bench.offer(0)
                bench.register("TooFewAddresses")
                timings.append(bench.seconds_to_start(f"gated-{repeat}", lambda: bench.offer(9)))
    report("late ipamd", timings)


def test_a_source_that_fills_up(bench):
    lab, one = bench.lab, bridge("gate1", "host-local", subnet="10.71.0.0/30")
    controller = [*UNSTALL, "controller", "--enable=gate", f"--namespace={bench.namespace}"]
    with bench.wired(one):
        bench.await_event(bench.send("first"), "Started")
        bench.assert_fails("ungated")
        [spare] = lab.create(objects.node("gate-spare"))  # the last open node is never tainted
        try:
            eager = ["--gate-retaint", "--gate-retaint-after=0"]
            with bench.gate(*eager), lab.running("gate-controller", *controller):
                wait_for(lambda: EXHAUSTED_TAINT in str(bench.node()["spec"]), "the second taint")
                timing = bench.seconds_to_start("gated", lambda: release(bench, "first"))
        finally:
            lab.delete(spare)
    report("full host-local", [timing])


def test_flannel_is_awaited_and_counted(bench):
    lab, real = bench.lab, os.environ.get("UNSTALL_FLANNEL")
    lab.add_cni_binary("flannel", Path(real) if real else FLANNEL)
    lab.run("mkdir", "/run/flannel")

    def start_flanneld():
        lab.run("tee", "/run/flannel/subnet.env", stdin=SUBNET_ENV)

    with bench.wired({"type": "flannel", "delegate": {"bridge": "gate2"}}), bench.gate():
        bench.register("NoCNIConfig")
        bench.seconds_to_start("first", start_flanneld)
        bench.register("TooFewAddresses")
        bench.seconds_to_start("second", lambda: release(bench, "first", "10.72.0.2"))

        # Without flanneld's folder the Node's range counts. The lab's own Node must keep none.
        lab.run("rm", "-r", "/run/flannel")
        taints = [{"key": START_TAINT, "effect": "NoSchedule"}]
        [twin] = lab.create(objects.node("gate-twin", podCIDR="10.72.0.0/30", taints=taints))
        try:
            with lab.running("twin", *bench.agent("--enable=gate", "--node-name=gate-twin")):
                wait_for(lambda: "TooFewAddresses" in str(lab.get(twin)), "a full range")
                release(bench, "second", "10.72.0.2")
                wait_for(lambda: START_TAINT not in str(lab.get(twin)["spec"]), "the gate to open")
        finally:
            lab.delete(twin)


@pytest.mark.parametrize(
    ("data_dir", "mounted", "reason"),
    [
        ("/run/fresh/leases", "/run/fresh", "Available"),
        ("/run/cni-ipam-state", "/var/lib/cni/networks", "FailedOpen"),
        ("/var/lib/cni", "/var/lib/cni/networks", "FailedOpen"),
        ("/var/lib/cni/networks", "", "FailedOpen"),
    ],
)
def test_a_folder_without_leases_counts_only_if_it_is_the_hosts(bench, data_dir, mounted, reason):
    # The node's /opt is an overlay, as a container's own files are.
    root, folders = "/opt/agent-root", f"/etc/cni/net.d {mounted}"
    agent = bench.agent("--enable=gate", f"--gate-host-root={root}")
    contained = ("unshare", "--mount", "sh", "-c", MOUNTED, root, folders, *agent)
    plugin = bridge("gate3", "host-local", subnet="10.73.0.0/30", dataDir=data_dir)
    with bench.lab.cni([plugin]), bench.lab.running("gate", *contained):
        bench.register(reason)  # the condition may still be that of the case before
        wait_for(lambda: START_TAINT not in str(bench.node()["spec"]), "the gate to open")
        assert reason in str(bench.node()["status"]["conditions"])


def release(bench, name, address="10.71.0.2"):
    """Returns as the pod's address does."""
    bench.lab.request("DELETE", f"/api/v1/namespaces/{bench.namespace}/pods/{name}")
    lease = f"/var/lib/cni/networks/lab/{address}"
    bench.lab.run("timeout", 60, "sh", "-c", f"while [ -e {lease} ]; do sleep 0.02; done")
