"""Which drivers get canaries, and what is said of the others. No vendor's driver runs here."""

from functools import partial

import pytest

from tests.lab import accounts, chart, objects, wait_for
from tests.lab.agents import Fleet
from tests.remedies.dra import deployed
from tests.remedies.dra.deployed import API, DRIVER

pytestmark = pytest.mark.cluster

NVIDIA, OTHER = "gpu.nvidia.com", "fpga.lab.example"
PLAIN = {"apiVersion": "resource.nvidia.com/v1beta1", "kind": "GpuConfig"}
SLICED = PLAIN | {"sharing": {"strategy": "TimeSlicing", "timeSlicingConfig": {"interval": "Long"}}}
REQUESTS = [{"name": "gpu", "exactly": {"deviceClassName": NVIDIA}}]


def config(parameters, driver=NVIDIA, **more):
    return [{"opaque": {"driver": driver, "parameters": parameters}, **more}]


def a_class(*given):
    return objects.resource(API, "DeviceClass", None, "tuned", spec={"config": config(*given)})


def a_claim(*given):
    spec = {"devices": {"requests": REQUESTS, "config": config(*given)}}
    return objects.resource(API, "ResourceClaim", "default", "tuned", spec=spec)


def a_template(*given):
    spec = {"spec": a_claim(*given)["spec"]}
    return objects.resource(API, "ResourceClaimTemplate", "default", "tuned", spec=spec)


def an_allocation(*given):
    """From a class that has changed since."""
    result = {"request": "gpu", "driver": NVIDIA, "pool": "a", "device": "d0"}
    devices = {"results": [result], "config": config(*given, source="FromClass")}
    spec, status = {"devices": {"requests": REQUESTS}}, {"allocation": {"devices": devices}}
    return objects.resource(API, "ResourceClaim", "default", "tuned", spec=spec, status=status)


@pytest.fixture
def create(site):
    made = []
    yield lambda *wanted: made.extend(site.cluster.create(*wanted))
    site.cluster.delete(*made)


def covered(site):
    return {driver for _, driver in site.canaries()}


@pytest.mark.parametrize(
    ("settings", "gaps"),
    [
        ({}, {OTHER: "unknown", "dra.net": "unsafe", "tpu.google.com": "unsafe"}),
        ({"extra_drivers": (OTHER, "dra.net")}, {"tpu.google.com": "unsafe"}),
        (
            {"extra_drivers": (OTHER, "dra.net"), "skip_drivers": (DRIVER, OTHER)},
            {DRIVER: "skipped", OTHER: "skipped", "tpu.google.com": "unsafe"},
        ),
        ({"drivers": ("dra.net", OTHER)}, {DRIVER: "skipped", "tpu.google.com": "skipped"}),
    ],
)
def test_only_a_driver_that_is_safe_or_listed_gets_canaries(site, settings, gaps):
    every = {DRIVER, OTHER, "dra.net", "tpu.google.com"}
    site.add("a", drivers=every)
    with site.cluster.audit() as entries:
        site.lead(**settings)
        site.step(0, 1)
    assert covered(site) == every - gaps.keys()
    assert site.unprotected() == dict.fromkeys(gaps.items(), 1)
    assert len(site.told.of("DRADriverUnprotected")) == len(gaps)
    assert "deviceclasses" not in {entry["objectRef"]["resource"] for entry in entries}


def test_the_charts_list_adds_to_the_drivers_that_are_known_to_be_safe(site):
    rendered = chart.rendered(chart.on(dra={"drivers": [OTHER, "dra.net"]}), "--no-hooks")
    named = {(each["kind"], each["metadata"]["name"]): each for each in rendered}
    pod = named["Deployment", "unstall-controller"]["spec"]["template"]["spec"]
    flags = [each for each in pod["containers"][0]["args"] if each.startswith("--dra-")]
    wanted = {DRIVER, NVIDIA, OTHER, "dra.net"}
    site.add("listed", drivers=(*wanted, "unknown.lab.example"))
    with Fleet(site.as_controller) as processes:
        controller = processes.controller_process("--enable=dra", *flags)
        wait_for(lambda: covered(site) == wanted, "their canaries")
        said = controller.await_log("a driver gets no canaries, and may deadlock")
    assert said["driver"] == "unknown.lab.example"


def test_a_gap_is_told_once_for_all_nodes_and_again_while_it_lasts(site):
    site.add("a", "b", "c", drivers=(OTHER,))
    site.add("fixed", drivers=(OTHER,), version="v1.34.2")
    site.lead()
    site.step(0, 1799)
    [(node, message)] = site.told.of("DRADriverUnprotected")
    assert (node, site.unprotected()) == ("a", {(OTHER, "unknown"): 3})
    assert "this node and 2 more: it is not known to be safe" in message
    site.step(1)
    assert len(site.told.said) == 2
    for name in "abc":
        site.upgrade(name)
    site.step()
    assert site.unprotected() == {}


def test_a_driver_whose_slices_name_no_node_is_reported(site):
    site.add("a", drivers=())
    everywhere = deployed.offer("a")
    everywhere["spec"] |= {"nodeName": None, "allNodes": True}
    site.cluster.create(everywhere)
    site.lead()
    site.step()
    assert (site.visited(), site.unprotected()) == ([], {(DRIVER, "no-node"): 1})


def test_nvidia_is_protected_where_nothing_changes_its_defaults(site, create):
    site.add("a", drivers=(NVIDIA,))
    create(a_class(PLAIN), a_claim(SLICED, DRIVER))
    site.lead()
    site.step_until(site.visited, "a canary")
    assert (site.unprotected(), site.told.said) == ({}, [])


@pytest.mark.parametrize("holder", [a_class, a_claim, a_template, an_allocation])
def test_nvidia_gets_none_while_time_slices_are_configured(site, holder):
    site.add("a", drivers=(NVIDIA, DRIVER))
    [made] = site.cluster.create(holder(SLICED))
    try:
        site.lead()
        site.step_until(lambda: site.told.said or NVIDIA in covered(site), "a decision")
        assert covered(site) == {DRIVER}
        assert site.unprotected() == {(NVIDIA, "configured"): 1}
        [(_, message)] = site.told.of("DRADriverUnprotected")
        assert f": {made['kind']} " in message
        assert "tuned configures it" in message
    finally:
        site.cluster.delete(made)
    site.step_until(lambda: NVIDIA in covered(site), "its canary")
    assert site.unprotected() == {}


@pytest.mark.parametrize(
    "attributes",
    [{"type": {"string": "vfio"}}, {"type": {"string": "gpu"}, "gpuModuleID": {"int": 1}}, {}],
)
def test_nor_while_it_offers_a_device_that_a_claim_reconfigures(site, attributes):
    site.add("a", drivers=(NVIDIA,))
    site.cluster.create(deployed.offer("b", NVIDIA, attributes=attributes))
    site.lead()
    site.step()
    assert (site.visited(), site.unprotected()) == ([], {(NVIDIA, "configured"): 1})


def test_an_operator_who_lists_nvidia_has_the_last_word(site, create):
    site.add("a", drivers=(NVIDIA,))
    create(a_class(SLICED))
    site.lead(extra_drivers=(NVIDIA,))
    site.step()
    assert site.visited() == ["a"]


@pytest.mark.parametrize("new_leader", [False, True])
def test_a_canary_in_flight_is_withdrawn_when_a_configuration_appears(site, create, new_leader):
    site.add("a", drivers=(NVIDIA, DRIVER))
    site.lead()
    site.step_until(lambda: NVIDIA in covered(site), "its canary")
    create(a_claim(SLICED))
    if new_leader:
        site.lead()
    site.step_until(lambda: covered(site) == {DRIVER}, "the withdrawal")
    site.step()
    [(node, message)] = site.told.of("DRACanaryWithdrawn")
    assert (node, "ResourceClaim default/tuned" in message) == ("a", True)
    site.collect()
    site.step(1)
    assert (covered(site), site.metric("canaries_total", result="failed")) == ({DRIVER}, 0)


def test_configurations_that_cannot_be_read_count_as_unsafe(site):
    """As a process, under an account that may read all that it needs but the templates."""
    readable = ["nodes", "resourceslices", "deviceclasses", "resourceclaims"]
    rules = [
        {"apiGroups": ["*"], "resources": readable, "verbs": ["list", "watch", "create"]},
        {"apiGroups": ["*"], "resources": ["jobs", "leases", "events"], "verbs": ["*"]},
    ]
    rbac, home = "rbac.authorization.k8s.io", accounts.NAMESPACE
    role = objects.resource(f"{rbac}/v1", "ClusterRole", None, "narrow", rules=rules)
    binding = objects.resource(f"{rbac}/v1", "ClusterRoleBinding", None, "narrow")
    binding["roleRef"] = {"apiGroup": rbac, "kind": "ClusterRole", "name": "narrow"}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "narrow", "namespace": home}]
    site.cluster.apply([objects.resource("v1", "ServiceAccount", home, "narrow"), role, binding])
    site.add("dim", drivers=(NVIDIA, DRIVER))
    with Fleet(accounts.kubeconfig(site.cluster, "narrow")) as processes:
        controller = processes.controller_process("--enable=dra")
        told = partial(deployed.reasons, site.cluster, "dim")
        wait_for(lambda: told() or NVIDIA in covered(site), "a decision")
        assert wait_for(lambda: covered(site), "a canary") == {DRIVER}
        said = controller.await_log("a driver gets no canaries, and may deadlock")
        assert (said["driver"], "resourceclaimtemplates" in said["why"]) == (NVIDIA, True)
        gap = {"driver": NVIDIA, "reason": "unreadable"}
        assert controller.metric("unstall_dra_connections_unprotected", **gap) == 1
        assert told() == {"DRADriverUnprotected"}
        assert controller.is_ready()
        rules[0]["resources"].append("resourceclaimtemplates")
        site.cluster.apply([role])
        wait_for(lambda: NVIDIA in covered(site), "its canary")
