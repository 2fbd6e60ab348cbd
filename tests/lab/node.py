"""Real kubelets with containerd, under their own control plane. `lab-node` does the work."""

import contextlib
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.lab.binaries import PROGRAMS, binary, tool
from tests.lab.cluster import Cluster, run, wait_for
from tests.lab.relay import Relay

_SCRIPT = Path(__file__).with_name("lab-node")
_CNI_CONFIG = "/etc/cni/net.d/10-lab.conflist"
_UNREACHABLE = "node.kubernetes.io/unreachable"


class NodeLab(Cluster):
    """The node `NAME` and any `workers`, with one image, `IMAGE`, and no route out.

    With `services` it runs kube-proxy and CoreDNS, as `services.yaml` lays them out. `nodes` has
    the nodes' names, and a method that takes a `node` acts on the first by default.
    """

    NAME = "lab-node"
    IMAGE = "lab.invalid/busybox:1"
    ADDRESS, API_PORT = "192.0.2.1", 26443  # as the node and its pods see them

    def __init__(
        self,
        directory,
        *,
        kubelet_version=None,
        cpu_manager="none",
        cfs_period=None,
        feature_gates=None,
        runtime_timeout="2m",
        max_pods=110,
        workers=0,
        services=False,
    ):
        super().__init__(directory)
        self._kubelet_version, self._services = kubelet_version, services
        self.nodes = [self.NAME, *(f"worker-{number + 1}" for number in range(workers))]
        needed = {"CustomCPUCFSQuotaPeriod": True} if cfs_period else {}
        gates = (
            f"{name}={str(on).lower()}" for name, on in (needed | (feature_gates or {})).items()
        )
        self._options = [
            *("--cpu-manager", cpu_manager, "--feature-gates", ",".join(gates)),
            *("--runtime-timeout", runtime_timeout, "--max-pods", max_pods),
            *("--cfs-period", cfs_period or "100ms"),
            *("--workers", workers, "--services", str(services).lower()),
        ]
        self._cleanup = contextlib.ExitStack()

    @staticmethod
    def obstacle():
        """Why this machine cannot run a node, or None."""
        if sys.platform != "linux":
            return "a node needs Linux"
        check = subprocess.run([_SCRIPT, "check"], capture_output=True, text=True)
        return check.stderr.strip().removeprefix("lab-node: ") if check.returncode else None

    def _start(self):
        (self.directory / "bin").mkdir()
        for name in PROGRAMS:
            version = self._kubelet_version if name == "kubelet" else None
            (self.directory / "bin" / name).symlink_to(binary(name, version))
        if self._services:
            (self.directory / "bin/coredns").symlink_to(tool("coredns"))
        for bulk in (self.directory / "images", *(self._home(n) / "lib" for n in self.nodes)):
            self._cleanup.callback(shutil.rmtree, bulk, ignore_errors=True)
        # The guard takes the node down when its input closes, as it does if this process dies.
        guard = subprocess.Popen(
            ["sh", "-c", 'read _; exec "$0" down "$1"', _SCRIPT, self.directory],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self._cleanup.enter_context(guard)
        init = int(run([_SCRIPT, "up", self.directory, *self._options]))
        relay = self._cleanup.enter_context(contextlib.closing(Relay(init, self.API_PORT)))
        pki = self.directory / "pki"
        self._connect(
            relay.port, ca=pki / "ca.crt", certificate=pki / "admin.crt", key=pki / "admin.key"
        )

    def stop(self):
        self._cleanup.close()

    def _home(self, node):
        return self.directory if node == self.NAME else self.directory / node

    def run(self, *command, stdin=None, node=NAME):
        """Runs a command on a node, and returns its output."""
        return run([_SCRIPT, "exec", self._home(node), *command], stdin)

    def restart(self, component, node=NAME):
        """Ends "kubelet", "containerd", "kube-apiserver" or the like. It is back in a second."""
        run([_SCRIPT, "restart", self._home(node), component])

    @contextlib.contextmanager
    def kubelet_stopped(self, node):
        """Within the block, a node is unreachable to the control plane. Its containers run on."""

        def state():
            found = self.request("GET", f"/api/v1/nodes/{node}")
            [ready] = (c["status"] for c in found["status"]["conditions"] if c["type"] == "Ready")
            return ready, any(t["key"] == _UNREACHABLE for t in found["spec"].get("taints", ()))

        run([_SCRIPT, "stop", self._home(node), "kubelet"])
        try:
            wait_for(lambda: state() == ("Unknown", True), f"{node} to be given up", timeout=120)
            yield
        finally:
            run([_SCRIPT, "start", self._home(node), "kubelet"])
            wait_for(lambda: state() == ("True", False), f"{node} to be ready", timeout=120)

    @contextlib.contextmanager
    def flow_dropped(self, source, destination, port=None, protocol="tcp"):
        """Within the block, one running pod cannot connect to another, even through a Service.

        This stands in for a network plugin that enforces a NetworkPolicy, which nothing here does.
        `port` is the destination pod's own. Without it, every port of the protocol is closed.
        """
        source, destination = self.get(source), self.get(destination)
        rule = [
            *("FORWARD", "-t", "mangle", "-p", protocol, *(("--dport", port) if port else ())),
            *("-s", source["status"]["podIP"], "-d", destination["status"]["podIP"]),
            *("-m", "conntrack", "--ctdir", "ORIGINAL", "-j", "DROP"),
        ]
        self.run("iptables", "-A", *rule, node=source["spec"]["nodeName"])
        try:
            yield
        finally:
            self.run("iptables", "-D", *rule, node=source["spec"]["nodeName"])

    def log(self, component, node=NAME):
        return (self._home(node) / "log" / f"{component}.log").read_text()

    def add_image(self, archive):
        for node in self.nodes:
            self.run("ctr", "-n", "k8s.io", "images", "import", archive, node=node)

    def add_cni_binary(self, name, program, node=NAME):
        """Installs a CNI plugin: a script's text, or the path of an executable."""
        target = f"/opt/cni/bin/{name}"
        source, text = ("/dev/stdin", program) if isinstance(program, str) else (program, None)
        self.run("install", source, target, stdin=text, node=node)

    @contextlib.contextmanager
    def cni(self, plugins, node=NAME):
        """Within the block, new pods are wired by this list of CNI plugin configurations."""
        original = self.run("cat", _CNI_CONFIG, node=node)
        self._write_cni(json.dumps({**json.loads(original), "plugins": plugins}), node)
        try:
            yield
        finally:
            self._write_cni(original, node)

    def _write_cni(self, text, node):
        self.run(
            "sh", "-c", 'cat >"$0.new" && mv "$0.new" "$0"', _CNI_CONFIG, stdin=text, node=node
        )
        time.sleep(0.3)  # containerd reloads on inotify, and tells no one

    @contextlib.contextmanager
    def dra_driver(self, name, *options):
        """Within the block, `dra_driver.py` serves this DRA driver on the node."""
        program = [sys.executable, Path(__file__).with_name("dra_driver.py"), name, *options]
        with self.running(name, *program):
            wait_for(lambda: "registered" in self.log(name), f"the driver; see {name}.log")
            yield

    @contextlib.contextmanager
    def running(self, name, *program):
        """Within the block, a program runs on the node and prints to `log(name)`."""
        log = self.directory / "log" / f"{name}.log"
        start = 'log=$1; shift; "$@" </dev/null >"$log" 2>&1 & echo $!'
        log.write_text("")
        pid = self.run("sh", "-c", start, "sh", log, *program).strip()
        try:
            yield
        finally:
            self.run("sh", "-c", 'kill "$0"; while [ -d "/proc/$0" ]; do sleep 0.1; done', pid)
