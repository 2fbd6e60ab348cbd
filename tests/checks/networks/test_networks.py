import json

import pytest

from tests import plans
from unstall.app.check import import_checks
from unstall.checks import run
from unstall.systems.whereabouts.names import API_VERSION

RANGE = "10.1.0.0/28"  # 14 addresses
FIVE = "ib0,ib1,ib2,ib3,ib4"


def network(name="net", *, master="eth1", plugin="macvlan", config=None, namespace="shop", **ipam):
    if config is None:
        block = {"type": "whereabouts", **ipam}
        config = json.dumps({"type": plugin, "master": master, "ipam": block})
    kind = "NetworkAttachmentDefinition"
    spec = {"config": config}
    return plans.manifest("k8s.cni.cncf.io/v1", kind, name, namespace=namespace, spec=spec)


def app(replicas, networks="net", name="app", kind="Deployment", image="app:1", **spec):
    container = plans.container(image=image)
    return plans.workload(kind, name, container, networks=networks, replicas=replicas, **spec)


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def running(workload, *addresses):
    pods = plans.pods_of(workload, ["n0"] * workload["spec"]["replicas"])
    for pod, address in zip(pods, addresses, strict=False):
        status = json.dumps([{"name": "shop/net", "ips": [address]}])
        notes = pod["metadata"]["annotations"] | {"k8s.v1.cni.cncf.io/network-status": status}
        pod["metadata"]["annotations"] = notes
    return [plans.stored(workload), *pods]


def pool(*pods):
    entries = {str(n): {"podref": pod and f"shop/{pod}"} for n, pod in enumerate(pods, 1)}
    spec = {"range": RANGE, "allocations": entries}
    return plans.manifest(API_VERSION, "IPPool", "10.1.0.0-28", spec=spec)


def claim(name, pod):
    kind = "OverlappingRangeIPReservation"
    return plans.manifest(API_VERSION, kind, name, spec={"podref": f"shop/{pod}"})


def nodes(count):
    return [plans.manifest("v1", "Node", f"n{number}", namespace="") for number in range(count)]


def fabric(length=20, **ipam):
    return [network(f"ib{n}", range=f"10.{n}.0.0/{length}", **ipam) for n in range(5)]


def trainer(pods):
    return plans.workload("Job", "trainer", networks=FIVE, parallelism=pods, completions=2400)


def forecast(*existing, **options):
    return plans.forecast("networks", *existing, **options)


def found(*existing, **options):
    findings = forecast(*existing, **options).findings
    return [f.cause.removeprefix("network/") + ("" if f.active else " note") for f in findings]


def test_the_incident_is_contention_and_its_wave_is_safe():
    (finding,) = forecast(planned=[*fabric(), trainer(2400)]).findings

    assert (finding.cause, finding.active) == ("network/ipam-contention", True)
    assert "12,000 requests" in finding.evidence[0]
    assert "by estimate. Waves of 12 pods" in finding.summary
    assert found(planned=[*fabric(), trainer(12)]) == []


@pytest.mark.parametrize(
    "planned",
    [
        [*fabric(), trainer(50)],
        [*fabric(18, node_slice_size="/28"), trainer(2400)],
        [*fabric(), app(2400, FIVE, kind="StatefulSet")],
        [*fabric(), app(2400, FIVE, pod={"hostNetwork": True})],
        [network(type="host-local", plugin="bridge", subnet="10.1.0.0/24"), app(2400)],
    ],
)
@pytest.mark.parametrize("node_count", [0, 300])
def test_mended_twins_are_clean(planned, node_count):
    result = forecast(*nodes(node_count), planned=planned)

    assert not result.findings
    assert not result.inconclusive


def test_planned_workloads_start_together():
    many = [app(20, FIVE, name=f"app{n}") for n in range(30)]

    assert found(planned=[*fabric(), many[0]]) == []
    assert found(planned=[*fabric(), *many]) == ["ipam-contention"]


def test_a_running_workload_bursts_only_as_far_as_its_update():
    present = [*fabric(), *running(app(600, FIVE))]

    assert found(*present) == ["ipam-contention note"]
    assert found(*present, planned=[app(600, FIVE, image="app:2")]) == ["ipam-contention"]
    gentle = app(600, FIVE, image="app:2", strategy=rolling(5, 0))
    assert found(*present, planned=[gentle]) == []


def test_a_dump_without_pods_goes_by_the_workloads_status():
    ready = plans.stored(app(600, FIVE)) | {"status": {"readyReplicas": 600}}

    assert found(*fabric(), ready, covers=()) == ["ipam-contention note"]


@pytest.mark.parametrize(
    ("annotation", "fit"),
    [("net", 14), ("net@a, shop/net@b", 7), ('[{"name": "net"}, {"name": "twin"}]', 7)],
)
def test_exactly_as_many_pods_fit_as_there_are_addresses(annotation, fit):
    networks = [network(range=RANGE), network("twin", range=RANGE)]

    assert found(planned=[*networks, app(fit, annotation, kind="StatefulSet")]) == []
    (finding,) = forecast(planned=[*networks, app(fit + 1, annotation)]).findings
    assert (finding.cause, finding.groups[0].pods) == ("network/ip-exhausted", 1)


def test_a_network_name_or_disjoint_bounds_part_a_pool():
    apps = [app(5), app(5, "twin", name="b"), app(5, "twin", name="c", kind="StatefulSet")]
    apart = network("twin", range=RANGE, network_name="b", master="eth2")
    low = network(range="10.1.0.1-10.1.0.4/24")

    assert found(planned=[network(range=RANGE), network("twin", range=RANGE), *apps]) == [
        "ip-exhausted"
    ]
    assert found(planned=[network(range=RANGE), apart, *apps]) == []
    assert found(planned=[low, network("twin", range="10.1.0.5-10.1.0.99/24"), *apps]) == [
        "ip-exhausted"
    ]


@pytest.mark.parametrize(
    ("replicas", "strategy", "expected"),
    [
        (14, rolling(1, 0), ["ip-exhausted"]),
        (14, rolling(1, 1), ["ip-exhausted"]),
        (13, rolling(4, 0), ["ip-exhausted"]),
        (13, rolling(1, 0), []),
        (14, {"type": "Recreate"}, []),
    ],
)
def test_a_planned_update_stalls_if_its_surge_finds_no_address(replicas, strategy, expected):
    update = app(replicas, image="app:2", strategy=strategy)

    assert found(network(range=RANGE), *running(app(replicas)), planned=[update]) == expected


def test_an_update_that_nobody_has_planned_is_a_note():
    full = running(app(14, strategy=rolling(1, 0)))
    assert found(network(range=RANGE), *full) == ["ip-exhausted note"]


def test_a_lost_definition_is_a_finding_while_its_pods_still_run():
    assert found(network("other", range=RANGE), *running(app(2))) == ["attachment-missing"]
    assert found(network(config="{"), *running(app(2))) == ["attachment-misconfigured"]
    assert found(network(config="{")) == ["attachment-misconfigured note"]


@pytest.mark.parametrize("definitions", [[], [network(type="dhcp")]])
def test_addresses_that_cannot_be_counted_matter_for_pods_that_start_in_a_cluster(definitions):
    def blocks(*existing, planned=()):
        covers = ("Node", "Pod")
        cluster = plans.cluster_view(*existing, planned=[*definitions, *planned], covers=covers)
        return run.forecast(cluster, import_checks(["networks", "cpu"])).inconclusive

    assert blocks(*nodes(1), planned=[app(2)])
    assert not blocks(*nodes(1), *running(app(2)))
    assert not blocks(planned=[app(2)])


def test_leaks_are_a_note_until_they_take_needed_addresses():
    present = [
        network(range=RANGE),
        *running(app(1)),
        pool("app-0", *(f"old-{n}" for n in range(9))),
    ]

    assert found(*present) == ["ip-leaked note"]
    assert found(*present, planned=[app(6)])[0] == "ip-leaked"
    assert found(*present, planned=[app(15)])[0] == "ip-exhausted"


def test_a_stateful_pod_gets_its_leaked_address_back():
    present = [network(range=RANGE), pool(*(f"app-{n}" for n in range(14)))]

    assert found(*present, planned=[app(14, kind="StatefulSet")]) == ["ip-leaked note"]


def test_reservations_of_unseen_pods_are_unjudged_and_counted_once():
    held = pool(*(f"app-5d8f-{n}" for n in range(10)))
    result = forecast(network(range=RANGE), held, planned=[app(10)], covers=())

    assert not result.findings
    assert [each.what for each in result.unread] == ["10 Whereabouts reservations"]


@pytest.mark.parametrize(
    ("addresses", "books", "expected"),
    [
        ((1, 2), [pool("app-0", "app-1", ""), claim("10.1.0.1", "app-0")], []),
        ((1, 1), [pool("app-0")], ["address-conflict"]),
        ((1, 2), [pool("app-0")], ["address-conflict note"]),
        ((1, 2), [pool("app-0", "app-1", "app-1")], ["ip-leaked note"]),
        ((1, 2), [pool("app-0", "app-1"), claim("10.1.0.9", "old")], ["ip-leaked note"]),
        ((), [pool("app-0", "app-1"), claim("10.1.0.1", "app-1")], ["address-conflict note"]),
    ],
)
def test_the_books_are_held_against_the_pods(addresses, books, expected):
    pods = running(app(2), *(f"10.1.0.{n}" for n in addresses))

    assert found(network(range=RANGE), *pods, *books) == expected


@pytest.mark.parametrize(
    ("ipam", "expected"),
    [
        ({"gateway": "10.1.0.3"}, ["address-conflict"]),
        ({"gateway": "10.1.0.14"}, ["address-conflict note"]),
        ({"gateway": "10.1.0.1", "exclude": ["10.1.0.1/32"]}, []),
        ({"gateway": "fd00::1"}, []),
    ],
)
def test_a_gateway_clashes_once_allocation_reaches_it(ipam, expected):
    assert found(planned=[network(range=RANGE, **ipam), app(3)]) == expected


@pytest.mark.parametrize(
    ("pods", "twin", "expected"),
    [
        (3, {"enable_overlapping_ranges": False}, ["address-conflict"]),
        (3, {"enable_overlapping_ranges": False, "master": "eth2"}, ["address-conflict note"]),
        (3, {"network_name": "b"}, ["address-conflict"]),
        (3, {"network_name": "b", "master": "eth2"}, []),
        (3, {"range_start": "10.1.1.0"}, []),
        (3, {}, ["address-conflict note"]),
        (40, {}, ["address-conflict"]),
    ],
)
def test_overlaps(pods, twin, expected):
    networks = [network(range="10.1.0.0/24"), network("twin", range="10.1.0.0/23", **twin)]

    assert found(planned=[*networks, app(pods), app(3, "twin", name="b")]) == expected


@pytest.mark.parametrize(("size", "says"), [("/28", "44 without one"), ("/29", "600 short")])
def test_no_slice_size_fits_the_incident_into_its_range(size, says):
    planned = [*fabric(node_slice_size=size), trainer(2400)]
    findings = forecast(*nodes(300), planned=planned).findings

    assert {(f.cause, f.active) for f in findings} == {("network/ip-exhausted", True)}
    assert says in " ".join(findings[0].evidence)


def test_host_local_is_counted_on_each_node():
    local = network(type="host-local", plugin="bridge", ranges=[[{"subnet": "10.1.0.0/29"}]])

    assert found(*nodes(2), planned=[local, app(10)]) == []
    assert found(*nodes(2), planned=[local, app(11)]) == ["ip-exhausted"]
    assert "addresses per node" in forecast(planned=[local, app(11)]).unread[0].what


def test_one_host_local_range_on_a_shared_link_is_a_note():
    local = network(type="host-local", subnet="10.1.0.0/24")

    assert found(*nodes(2), planned=[local, app(2)]) == ["address-conflict note"]
    assert found(*nodes(1), planned=[local, app(2)]) == []


def test_a_definition_is_missing_only_where_all_were_listed():
    elsewhere = network(range=RANGE, namespace="other")

    assert found(elsewhere, planned=[app(1)]) == ["attachment-missing"]
    assert found(elsewhere, planned=[app(1, "other/net")]) == []
    unproven = forecast(elsewhere, planned=[app(1)], covers=())
    assert (unproven.findings, unproven.passed) == ((), ())
    assert "shop/net" in unproven.unread[0].what


@pytest.mark.parametrize(
    "planned",
    [
        [network(config='{"type": "macvlan",}'), app(1)],
        [network(config='{"plugins": [{"IPAM": {"type": "whereabouts", "range": "x"}}]}'), app(1)],
        [network(type="host-local", subnet="10.1.0.1/24"), app(1)],
        [network(range=RANGE), app(1, '[{"name": "net"}')],
    ],
)
def test_what_cannot_be_parsed_is_misconfigured(planned):
    assert found(planned=planned) == ["attachment-misconfigured"]


@pytest.mark.parametrize("definition", [network(type="dhcp"), network(config=""), network()])
def test_addresses_from_elsewhere_are_unjudged(definition):
    result = forecast(planned=[definition, app(5000)])

    assert not result.findings
    assert result.unread[0].what == "addresses of shop/net"


def test_a_daemon_set_is_judged_only_beside_its_nodes():
    planned = [network(range=RANGE), plans.workload("DaemonSet", networks="net")]
    alone = forecast(planned=planned)

    assert (alone.findings, alone.passed) == ((), ())
    assert "secondary addresses of daemonset/app" in [each.what for each in alone.unread]
    assert found(*nodes(15), planned=planned) == ["ip-exhausted"]


def test_a_suspended_job_is_unjudged():
    queued = plans.workload("Job", "trainer", networks=FIVE, parallelism=2400, suspend=True)
    answer = plans.forecast("networks", planned=[*fabric(), queued, app(1, networks="")])
    assert (answer.findings, answer.passed) == ((), ())
    assert [each.what for each in answer.unread] == ["the pods of job/trainer"]


def test_an_address_on_the_default_network_is_no_leak():
    present, pod = running(app(1))
    status = [
        {"name": "primary", "ips": ["10.1.0.1"], "default": True},
        {"name": "shop/net", "ips": ["10.2.0.1"]},
    ]
    pod["metadata"]["annotations"]["k8s.v1.cni.cncf.io/network-status"] = json.dumps(status)

    assert found(network(type="static"), present, pod, pool("app-0")) == []


def test_a_missing_definition_stops_no_pod_where_multus_is_absent():
    plain = plans.workload("Deployment", "other", replicas=1)

    def confidence(*existing):
        (finding,) = forecast(*existing, planned=[app(1)]).findings
        return finding.confidence

    assert confidence(*running(plain)) == "possible"
    assert confidence(*running(plain, "10.9.0.1")) == "certain"
    assert confidence(*running(plain), network("another", range=RANGE)) == "certain"
