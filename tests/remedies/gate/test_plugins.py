"""New nodes on a real API server, with the configurations that network plugins install."""

import pytest

from tests.lab import wait_for
from tests.remedies.gate.builders import PORTMAP, bridge, conflist
from unstall.model.remedies import START_TAINT

CALICO = conflist(
    {
        "type": "calico",
        "datastore_type": "kubernetes",
        "ipam": {"type": "calico-ipam"},
        "policy": {"type": "k8s"},
    },
    PORTMAP,
    name="k8s-pod-network",
)
CILIUM = conflist({"type": "cilium-cni", "enable-debug": False}, name="cilium")
THIN, THICK = ({"name": "multus-cni-network", "type": each} for each in ("multus", "multus-shim"))
ELSEWHERE = "only Multus looks"
# The files of the CNI folder, and what the condition should name.
UNCOUNTABLE = {
    "Calico": ({"10-calico.conflist": CALICO}, "calico-ipam"),
    "Cilium": ({"05-cilium.conflist": CILIUM}, "cilium-cni"),
    "Antrea": (
        {"10-antrea.conflist": conflist(bridge() | {"type": "antrea"}, PORTMAP, name="antrea")},
        "served by antrea",
    ),
    "OVN-Kubernetes": (
        {"10-ovn.conf": {"name": "ovn-kubernetes", "type": "ovn-k8s-cni-overlay", "ipam": {}}},
        "ovn-k8s-cni-overlay",
    ),
    "Azure": (
        {"10-azure.conflist": conflist(bridge("azure-cns") | {"type": "azure-vnet"}, name="azure")},
        "azure-cns",
    ),
    "ranges from the runtime": (
        {"10-pods.conflist": conflist(bridge() | {"capabilities": {"ipRanges": True}})},
        "at run time",
    ),
    "thin Multus": ({"00-multus.conf": THIN | {"delegates": [CALICO]}}, "calico-ipam"),
    "thick Multus": (
        {
            "00-multus.conf": THICK | {"clusterNetwork": "/host/etc/cni/net.d/05-cilium.conflist"},
            "05-cilium.conflist": CILIUM,
        },
        "cilium-cni",
    ),
    "Multus on OpenShift": (
        {"00-multus.conf": THICK | {"clusterNetwork": "/host/run/multus/cni/net.d/10-ovn.conf"}},
        ELSEWHERE,
    ),
    "Multus by name": ({"00-multus.conf": THIN | {"clusterNetwork": "calico"}}, ELSEWHERE),
}


def opened(site, name):
    """The condition's reason and message, once the taint has gone."""
    site.await_keys(name)
    condition = site.condition(name)
    return condition["reason"], condition["message"]


@pytest.fixture
def new(site):
    """A node with the start-up taint and an empty CNI folder."""
    (site.host.cni / "10-pods.conflist").unlink()
    return site.node(START_TAINT)


@pytest.mark.parametrize(("files", "named"), UNCOUNTABLE.values(), ids=UNCOUNTABLE)
def test_a_plugin_that_cannot_be_counted_waits_only_for_its_configuration(site, new, files, named):
    site.set_ready(new, "False")
    gate = site.agent(new)
    site.await_saying(new, "False", "NoCNIConfig")
    for name, config in files.items():
        site.host.configure(config, name)
    reason, message = opened(site, new)
    assert (reason, named in message, gate.metric("gate_failed_open")) == ("NotCounted", True, 0)


def test_networks_that_cannot_be_counted_leave_the_decision_to_those_that_can(define, site, new):
    site.host.configure(CALICO)
    site.host.lease("10.1.0.2", folder="var/lib/cni/networks/small")
    others = [bridge("whereabouts", range="10.2.0.0/24"), bridge("dhcp"), {"type": "sriov"}, None]
    small = conflist(bridge(subnet="10.1.0.0/30"), name="small")
    site.agent(new, networks=tuple(map(define, [*others, small])))
    site.await_saying(new, "False", "TooFewAddresses")
    (site.host.root / "var/lib/cni/networks/small/10.1.0.2").unlink()
    reason, message = opened(site, new)
    assert reason == "Available"
    assert all(each in message for each in ("calico", "whereabouts", "dhcp", "sriov", ELSEWHERE))


def test_leases_that_are_not_mounted_hold_no_node_and_raise_the_alert(site, new):
    site.host.configure(conflist(bridge(subnet="10.1.0.0/29", dataDir="/run/leases")))
    gate = site.agent(new)
    reason, message = opened(site, new)
    assert (reason, "host.hostLocalDir" in message) == ("FailedOpen", True)
    wait_for(lambda: gate.metric("gate_failed_open"), "the alert")


def test_an_empty_folder_holds_a_node_only_until_its_network_is_ready(site, new):
    """As on k3s, whose runtime reads another folder."""
    site.set_ready(new, "False")
    gate = site.agent(new)
    site.await_saying(new, "False", "NoCNIConfig")
    site.set_ready(new, "True")
    reason, message = opened(site, new)
    assert (reason, "host.cniConfDir" in message) == ("FailedOpen", True)
    wait_for(lambda: gate.metric("gate_failed_open"), "the alert")
