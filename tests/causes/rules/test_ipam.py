"""What `why` makes of unstall-ipam's errors, and when it offers unstall-ipam as the remedy."""

import json

import pytest

from tests.builders import NETWORK, event, finding, pod, thing
from unstall.analysis.catalog import advise

MULTUS = NETWORK + '[shop/app/1:ib1]: error adding container to network "ib1": '
FULL = "no free address in range 10.9.0.0/20 of blue: all 4,094 are taken (8 on this node, 4,086 on 299 other nodes)"
LOCK = "error at storage engine: time limit exceeded while waiting to become leader"
SOCKET = ", try again later; /run/unstall/ipam.sock: "


def failed(message):
    return event("FailedCreatePodSandBox", message, 5)


def on(networks):
    return pod(metadata={"annotations": {"k8s.v1.cni.cncf.io/networks": networks}})


def definition(name, ipam):
    config = json.dumps({"type": "macvlan", "ipam": {"type": ipam}})
    return thing("NetworkAttachmentDefinition", name, spec={"config": config})


def stale_pool():
    held = {"1": {"podref": "shop/gone"}}
    return thing("IPPool", "10.9.0.0-20", spec={"range": "10.9.0.0/20", "allocations": held})


def commands(found):
    return [step.command for step in found.fix]


@pytest.mark.parametrize(
    ("error", "expected"),
    {
        FULL: "ip-exhausted certain",
        f"{FULL}, and no controller has asked for idle ones; try again later": "ipam-controller-missing likely",
        f"the node's agent is not running{SOCKET}Connection refused": "cni-not-ready certain",
        f"the node's agent gave no answer{SOCKET}Connection timed out": "cni-not-ready likely",
        "the node's agent is stopping; try again later": "cni-not-ready likely",
        "cannot write /var/lib/unstall/ipam.db: disk I/O error": "cni-not-ready likely",
        "this node's grants are unconfirmed: Unauthorized (HTTP 401); try again later": "ipam-agent-cut-off certain",
        "no address is at hand after 60s; try again later": "ipam-agent-cut-off likely",
        "10.9.0.7 in blue is no longer granted to this node; try again later": "address-conflict likely",
        "invalid network configuration: gateway 'x' is not an IP address": "attachment-misconfigured likely",
        "incompatible CNI versions: ADD needs a cniVersion from 0.3.0 to 1.1.0": "attachment-misconfigured likely",
    }.items(),
)
def test_each_error_has_its_cause(error, expected):
    found = finding(on("ib1"), failed(f"{MULTUS}unstall-ipam: {error}"))
    assert f"{found.cause} {found.confidence}" == f"network/{expected}"


def test_exhaustion_gives_its_range_and_counts_whatever_a_retired_pool_shows():
    found = finding(
        on("ib1"), failed(f"{MULTUS}unstall-ipam: {FULL}"), stale_pool(), covers=["Pod"]
    )
    assert found.summary == "The range 10.9.0.0/20 is full: 4,094 of 4,094 addresses are taken."
    assert "4,086 on 299 other nodes" in found.evidence[0]
    assert commands(found)[0] == "unstall ipam status"


@pytest.mark.parametrize(
    ("networks", "error", "shown", "expected"),
    [
        ("ib0, net/ib1", MULTUS, {}, "net/ib1"),
        ("ib0", NETWORK, {}, "shop/ib0"),
        ("ib0, ib2", NETWORK, {"ib0": "static", "ib2": "whereabouts"}, "shop/ib2"),
        ("ib0, ib2", NETWORK, {"ib0": "whereabouts", "ib2": "whereabouts"}, "shop/ib0"),
        ("ib0, ib2", NETWORK, {}, "NAMESPACE/NETWORK"),
        ("", MULTUS, {}, "NAMESPACE/NETWORK"),
    ],
)
def test_contention_names_the_network_to_migrate(networks, error, shown, expected):
    definitions = [definition(*each) for each in shown.items()]
    found = finding(on(networks), failed(error + LOCK), *definitions)
    assert found.cause == "network/ipam-contention"
    assert f"unstall ipam migrate {expected}" in commands(found)


def test_a_leak_in_whereabouts_names_the_network_to_migrate():
    error = "error at storage engine: Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.1 / range: 10.9.0.0/20"
    found = finding(on("ib1"), failed(MULTUS + error), stale_pool(), covers=["Pod"])
    assert found.cause == "network/ip-leaked"
    assert "unstall ipam migrate shop/ib1" in commands(found)


@pytest.mark.parametrize("cause", ["network/ip-leaked", "network/ipam-contention"])
def test_other_allocators_are_not_told_to_migrate(cause):
    assert not [step for step in advise(cause, {}, ["host-local"]) if "migrate" in step.command]


def test_the_remedy_goes_to_the_cluster_that_was_asked():
    facts = {"kubectl_flags": "--context prod", "definition": "ml/ib0"}
    steps = advise("network/ipam-contention", facts, ["whereabouts"])
    assert "unstall ipam migrate --context prod ml/ib0" in [step.command for step in steps]
    status = advise("network/ip-exhausted", facts, ["unstall-ipam"])[0]
    assert status.command == "unstall ipam status --context prod"
