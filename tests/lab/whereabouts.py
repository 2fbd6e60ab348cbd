"""Runs the real Whereabouts plugin against a lab's API server. It touches no interface."""

import ipaddress
import json
import os
import subprocess

import pytest

from tests.lab import objects
from tests.lab.cluster import LabError, run
from unstall.systems.whereabouts import names

# The marks of tests that need `binary` and `reconcile`.
PLUGIN = pytest.mark.peer("UNSTALL_WHEREABOUTS")
RECONCILER = pytest.mark.peer("UNSTALL_WHEREABOUTS_RECONCILER")
_KINDS = ("IPPool", "OverlappingRangeIPReservation", "NodeSlicePool")


def binary():
    return os.environ["UNSTALL_WHEREABOUTS"]


def reconcile(cluster):
    """Run one pass of the real reconciler, by a program that takes a kubeconfig."""
    run([os.environ["UNSTALL_WHEREABOUTS_RECONCILER"], cluster.kubeconfig])


def install(cluster):
    """Defines Whereabouts' kinds, with no schema to speak of."""
    crds = (objects.crd(names.GROUP, "v1alpha1", kind, f"{kind.lower()}s") for kind in _KINDS)
    cluster.define(*crds)


def reservation_name(address, network_name=""):
    """Return the name that Whereabouts gives an OverlappingRangeIPReservation."""
    text = str(address)
    name = (f"{text}0" if text.endswith(":") else text).replace(":", "-")
    return f"{network_name}-{name}" if network_name else name


class PluginError(Exception):
    """The plugin's own message."""


class Whereabouts:
    """An installation whose objects lie in a namespace of its own."""

    def __init__(self, cluster):
        self._binary, self._cluster = binary(), cluster
        self.namespace = cluster.namespace()
        kubeconfig = cluster.write_kubeconfig(cluster.admin, namespace=self.namespace)
        # Named in every call, so that the plugin never looks for the host's own flat file.
        self.flat_file = cluster.directory / f"{self.namespace}-whereabouts.conf"
        self.flat_file.write_text(json.dumps({"kubernetes": {"kubeconfig": str(kubeconfig)}}))

    def add(self, ipam, pod, **options):
        """The addresses that the pod gets, with their prefix lengths."""
        result = self.call("ADD", ipam, pod, **options)
        return [ipaddress.ip_interface(each["address"]) for each in result.get("ips", ())]

    def call(self, command, ipam, pod, *, network="net", interface="net1", node="n1"):
        block = {"type": "whereabouts", **ipam, "configuration_path": str(self.flat_file)}
        environment = {
            "CNI_COMMAND": command,
            "CNI_CONTAINERID": f"sandbox-{pod}",
            "CNI_IFNAME": interface,
            "CNI_NETNS": str(self._cluster.directory / "no-netns"),
            "CNI_PATH": str(self._cluster.directory),
            "CNI_ARGS": f"K8S_POD_NAMESPACE={self.namespace};K8S_POD_NAME={pod}",
            "NODENAME": node,
        }
        done = subprocess.run(
            [self._binary],
            input=json.dumps({"cniVersion": "1.0.0", "name": network, "ipam": block}),
            env=environment,
            capture_output=True,
            text=True,
            timeout=150,  # an ADD waits for its lock for two minutes
        )
        result = json.loads(done.stdout or "{}")
        if done.returncode:
            raise PluginError(result.get("msg") or done.stderr[-2000:])
        return result

    def objects(self, kind):
        path = f"/apis/{names.API_VERSION}/namespaces/{self.namespace}/{kind.lower()}s"
        return {
            each["metadata"]["name"]: each for each in self._cluster.request("GET", path)["items"]
        }


class StandIn(Whereabouts):
    """Makes the requests that the plugin of v0.9.4 makes for one range, and takes their answers
    as it does. Tests that use it also run with the real plugin, where there is one."""

    def __init__(self, cluster):
        self._cluster, self.namespace = cluster, cluster.namespace()
        self._root = f"/apis/{names.API_VERSION}/namespaces/{self.namespace}"

    def call(self, command, ipam, pod):
        try:
            return (self._add if command == "ADD" else self._delete)(ipam, pod)
        except (LabError, PluginError) as error:
            if command == "ADD":
                raise PluginError(f"error at storage engine: {error}") from None
            return {}

    def _add(self, ipam, pod):
        network, path, entries = self._pool(ipam)
        checks, space = ipam.get("enable_overlapping_ranges", True), ipam.get("network_name", "")
        reserved = self.objects("OverlappingRangeIPReservation") if checks else {}
        address = next(
            each
            for each in network.hosts()
            if names.offset(each, network) not in entries
            and reservation_name(each, space) not in reserved
        )
        entry = {"podref": f"{self.namespace}/{pod}", "ifname": "net1"}
        try:
            self._write(path, names.offset(address, network), entry | {"id": f"sandbox-{pod}"})
        except LabError as error:
            # It repeats an Invalid write until its time is up. The next answer hides any other.
            if '"reason":"Invalid"' in str(error) or not checks:
                raise
        if checks:
            self._create("OverlappingRangeIPReservation", reservation_name(address, space), entry)
        return {"ips": [{"address": f"{address}/{network.prefixlen}"}]}

    def _delete(self, ipam, pod):
        network, path, entries = self._pool(ipam)
        for key in (key for key, entry in entries.items() if entry["id"] == f"sandbox-{pod}"):
            self._write(path, key, None)
            name = reservation_name(network[int(key)], ipam.get("network_name", ""))
            self._cluster.request("DELETE", f"{self._root}/overlappingrangeipreservations/{name}")
        return {}

    def _pool(self, ipam):
        network = ipaddress.ip_network(ipam["range"])
        name, empty = names.pool(network, ipam.get("network_name", "")), {"allocations": {}}
        pool = self.objects("IPPool").get(name) or self._create(
            "IPPool", name, empty | {"range": str(network)}
        )
        if pool["spec"]["range"] != str(network):
            raise PluginError(f"invalid CIDR address: {pool['spec']['range']}")
        return network, f"{self._root}/ippools/{name}", pool["spec"]["allocations"]

    def _write(self, path, key, entry):
        self._cluster.request("PATCH", path, {"spec": {"allocations": {key: entry}}})

    def _create(self, kind, name, spec):
        made = objects.resource(names.API_VERSION, kind, self.namespace, name, spec=spec)
        return self._cluster.create(made)[0]
