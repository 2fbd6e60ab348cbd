"""`why` and `check` agree: on the captured dumps, on fit, and on a full Whereabouts range."""

import json

import pytest

from tests import builders
from tests.builders import ago
from tests.command import CASES, unstall
from tests.plans import manifest, stored
from unstall.analysis.catalog import risks
from unstall.app.check import CHECKS
from unstall.model.ipam import RETIRED_LABEL

LEAKED, EXHAUSTED = "network/ip-leaked", "network/ip-exhausted"
ERROR = (
    "Failed to create pod sandbox: error at storage engine: Could not allocate IP in range: "
    "ip: 10.9.0.1 / - 10.9.0.6 / range: 10.9.0.0/29 / excludeRanges: []"
)


def pod(name, status, **annotations):
    annotations["k8s.v1.cni.cncf.io/networks"] = "ib0"
    spec = {"nodeName": "n1", "containers": [{"name": "app", "image": "app:1"}]}
    status = {"startTime": ago(3600), **status}
    metadata = {"annotations": annotations}
    return stored(manifest("v1", "Pod", name, metadata=metadata, spec=spec, status=status))


def running(name, host):
    shown = json.dumps([{"name": "shop/ib0", "interface": "net1", "ips": [f"10.9.0.{host}"]}])
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return pod(name, status, **{"k8s.v1.cni.cncf.io/network-status": shown})


def refused(name):
    waiting = [{"name": "app", "state": {"waiting": {"reason": "ContainerCreating"}}}]
    event = manifest(
        "v1",
        "Event",
        f"{name}.1",
        involvedObject={"kind": "Pod", "namespace": "shop", "name": name},
        reason="FailedCreatePodSandBox",
        type="Warning",
        message=ERROR,
        firstTimestamp=ago(3500),
        lastTimestamp=ago(5),
    )
    return [pod(name, {"phase": "Pending", "containerStatuses": waiting}), stored(event)]


def pool(holders, name="10.9.0.0-29", labels=None, **fields):
    held = {str(n): {"podref": f"shop/{each}", **fields} for n, each in enumerate(holders, 1)}
    spec = {"range": "10.9.0.0/29", "allocations": held}
    version, metadata = "whereabouts.cni.cncf.io/v1alpha1", {"labels": labels or {}}
    return stored(manifest(version, "IPPool", name, metadata=metadata, spec=spec))


def ask(command, *objects):
    config = {"cniVersion": "0.3.1", "name": "ib0", "type": "macvlan"}
    config["ipam"] = {"type": "whereabouts", "range": "10.9.0.0/29"}
    network = manifest(
        "k8s.cni.cncf.io/v1",
        "NetworkAttachmentDefinition",
        "ib0",
        spec={"config": json.dumps(config)},
    )
    dump = {"apiVersion": "v1", "kind": "List", "items": [stored(network), *objects]}
    only = ("--only", "networks") * (command == "check")
    return unstall(command, *only, "-o", "json", "-f", "-", stdin=json.dumps(dump).encode())


def fleet_of(names):
    return [running(name, host) for host, name in enumerate(names, 1)]


@pytest.mark.parametrize(
    ("holders", "alive", "waiting", "cause"),
    [
        ("abcdef", "abcdef", "x", EXHAUSTED),
        ("abcdef", "ab", "x", LEAKED),
        ("abcdef", "abcd", "xy", LEAKED),
        ("abcdef", "abcd", "xyz", EXHAUSTED),  # freeing two would not be enough
        ("ababab", "ab", "x", LEAKED),  # a StatefulSet's names, which came back
        ("abcdex", "abcde", "x", LEAKED),  # the waiting pod's predecessor
    ],
)
@pytest.mark.parametrize("fields", [{}, {"ifname": "net1"}])
def test_both_name_the_same_cause(holders, alive, waiting, cause, fields):
    stuck = [each for name in waiting for each in refused(name)]
    dump = [pool(holders, **fields), *fleet_of(alive), *stuck]
    assert ask("why", *dump).causes == ask("check", *dump).causes == [cause]


def test_a_retired_pool_is_no_evidence_to_either():
    dump = [pool("stuvwz", labels={RETIRED_LABEL: "true"}), *fleet_of("abcdef"), *refused("x")]
    assert ask("why", *dump).causes == [EXHAUSTED]
    assert ask("check", *dump).causes == [EXHAUSTED, "network/address-conflict"]  # it is retired


def test_the_full_one_of_two_pools_with_one_range_is_judged():
    dump = [pool("st", "blue-10.9.0.0-29"), pool("abcdef"), *fleet_of("abcdef"), *refused("x")]
    assert ask("why", *dump).causes == ask("check", *dump).causes == [EXHAUSTED]


@pytest.mark.parametrize(
    ("fields", "age", "causes"),
    [({}, 3600, [LEAKED]), ({}, 10, []), ({"ifname": "net1"}, 3600, [])],
)
def test_without_events_only_an_old_entry_that_cannot_be_reused_is_a_leak(fields, age, causes):
    starting = pod("x", {"phase": "Pending", "startTime": ago(age)})
    clock = pod("done", {"phase": "Succeeded", "startTime": ago(0)})
    assert (
        ask("check", pool("abcdex", **fields), *fleet_of("abcde"), starting, clock).causes == causes
    )


def both(*arguments, **options):
    """The active causes that `why` is sure of, and those that `check` predicts."""
    explained, predicted = (
        unstall(c, "-o", "json", *arguments, **options) for c in ("why", "check")
    )
    sure = (each for each in explained.json["findings"] if each["confidence"] != "possible")
    return {each["cause"] for each in sure if each["active"]}, set(predicted.causes)


PREDICTABLE = {risk.cause for name in CHECKS for risk in risks(name).values()}
ONLY_EXPLAINED = {
    # A limit throttles only under load, which counters show and a spec does not.
    "cfs-throttled-fractional-cpu": {"runtime/cpu-throttled-limit"},
    # Only the error shows this plugin's range, and `check` reads no errors of host-local's.
    "ip-exhausted": {EXHAUSTED},
    "ip-leaked": {EXHAUSTED},
}
ONLY_PREDICTED = {
    # Nothing is held up yet, but the kubelet is set up so that it can be.
    "cfs-quota-lifted-10ms": {"runtime/cpu-throttled-exclusive"},
    "cfs-quota-on-exclusive-cpu": {"runtime/cpu-throttled-exclusive"},
    "dra-idle-after-kubelet-restart": {"devices/dra-idle-deadlock"},
}


@pytest.mark.parametrize("dump", sorted(CASES.glob("captured/*")), ids=lambda path: path.name)
def test_on_a_captured_dump_each_names_what_the_other_does(dump):
    explained, predicted = both("-f", dump)
    assert (explained & PREDICTABLE) - predicted == ONLY_EXPLAINED.get(dump.name, set())
    assert predicted - explained == ONLY_PREDICTED.get(dump.name, set())


@pytest.mark.parametrize(
    ("requested", "taken", "stalls"),
    [("8", "100m", True), ("2", "100m", False), ("2", "2", False), ("2", "2001m", True)],
)
def test_both_tell_alike_whether_a_refused_pod_fits(requested, taken, stalls):
    def cpu(amount):
        return {"container": {"resources": {"requests": {"cpu": amount}}}}

    refused = builders.unscheduled("0/1 nodes are available: 1 Insufficient cpu.", **cpu(requested))
    tenant = builders.pod("tenant", ready_after=2, **cpu(taken))
    items = [builders.node(), refused, tenant]
    dump = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode()
    [found] = unstall("why", "-o", "json", "-f", "-", stdin=dump).json["findings"]
    predicted = unstall("check", "-o", "json", "-f", "-", stdin=dump).causes
    assert (found["confidence"] == "certain") is stalls
    assert predicted == [found["cause"]] * stalls
