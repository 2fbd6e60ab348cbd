import json

import pytest

from tests.builders import (
    NETWORK,
    SANDBOX,
    event,
    finding,
    node,
    pod,
    running,
    scheduled,
    thing,
    verdicts,
    waiting,
)
from unstall.model.target import Target

SHOP = Target(namespace="shop")
AWS = (
    NETWORK
    + 'plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
)
FULL = NETWORK + "failed to allocate for range 0: no IP addresses available in range set: "
UNAUTHORIZED = (
    NETWORK + "error getting ClusterInformation: connection is unauthorized: Unauthorized"
)
DEADLINE = "Failed to create pod sandbox: rpc error: code = DeadlineExceeded desc = context deadline exceeded"
RESERVED = (
    SANDBOX
    + 'failed to reserve sandbox name "app_shop_1_0": name "app_shop_1_0" is reserved for "0a1b"'
)
NO_SECRET = 'MountVolume.SetUp failed for volume "tls" : secret "tls" not found'
NETWORKS = {"annotations": {"k8s.v1.cni.cncf.io/networks": "ib0"}}


def failed(message, age=5, **options):
    return event("FailedCreatePodSandBox", message, age, **options)


def holder(number, **options):
    return pod(f"holder-{number}", ready_after=2, status={"podIP": f"10.1.0.{number}"}, **options)


def test_a_mount_error_is_history_once_the_sandbox_is_tried():
    mount = event("FailedMount", NO_SECRET, 200, since=590, count=9)
    assert finding(pod(), mount, failed(UNAUTHORIZED)).cause == "network/cni-unauthorized"


def test_a_sandbox_error_is_history_once_a_pull_begins():
    pulling = event("Pulling", 'Pulling image "big:1"', 100)
    assert finding(pod(), failed(UNAUTHORIZED, 200), pulling).cause == "image/slow-pull"


def test_a_failed_attach_is_history_once_that_volume_attaches():
    held = event(
        "FailedAttachVolume",
        'Multi-Attach error for volume "pvc-1" Volume is already exclusively attached to one node',
        590,
    )
    attached = event(
        "SuccessfulAttachVolume", 'AttachVolume.Attach succeeded for volume "pvc-1"', 200
    )
    another = event(
        "SuccessfulAttachVolume", 'AttachVolume.Attach succeeded for volume "pvc-2"', 200
    )
    assert finding(pod(), held, attached).cause == "unknown"
    assert finding(pod(), held, another).cause == "volumes/multi-attach"


def test_the_errors_of_an_earlier_pod_of_the_same_name_do_not_count():
    assert finding(pod(), failed(UNAUTHORIZED, uid="earlier"), scheduled()).cause == "unknown"


def test_a_time_out_only_echoes_a_telling_error():
    time_out = event(
        "FailedMount",
        "Unable to attach or mount volumes: unmounted volumes=[tls], unattached volumes=[tls]: timed out waiting for the condition",
        5,
        count=3,
    )
    found = finding(pod(), event("FailedMount", NO_SECRET, 60), time_out)
    assert (found.cause, found.confidence) == ("volumes/config-missing", "certain")
    assert [(echo.what, echo.count) for echo in found.echoes] == [("FailedMount time-out", 3)]


def test_two_different_errors_in_one_episode_make_neither_certain():
    assert verdicts(pod(), failed(FULL + "10.1.0.1-10.1.0.9", 90), failed(UNAUTHORIZED)) == [
        "network/cni-unauthorized likely"
    ]


def test_an_error_that_is_no_longer_repeated_is_only_a_lead():
    assert verdicts(pod(age=3500), failed(UNAUTHORIZED, 3400)) == [
        "network/cni-unauthorized possible"
    ]


def test_a_pod_that_lost_its_sandbox_is_judged_by_the_new_error():
    lost = {"terminated": {"exitCode": 255, "reason": "Unknown"}}
    assert (
        finding(pod(state=lost, restarts=1), failed(UNAUTHORIZED)).cause
        == "network/cni-unauthorized"
    )


def test_a_dead_node_outranks_the_last_thing_that_its_kubelet_said():
    dead = node(ready="Unknown", message="Kubelet stopped posting node status.")
    assert finding(pod(), failed(UNAUTHORIZED), dead).cause == "node/not-ready"


def test_a_node_that_is_gone_is_named_only_where_nodes_were_listed():
    assert verdicts(pod(), node("other"), covers=["Node"]) == ["node/not-ready certain"]
    assert verdicts(pod(), node("other")) == ["unknown possible"]


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        (failed(AWS, since=590, count=40), "network/ip-exhausted likely"),
        (failed(AWS, 595), "network/ip-assign-lag likely"),
    ],
)
def test_aws_says_the_same_for_a_full_subnet_and_a_moments_lag(failure, expected):
    assert verdicts(pod(), failure) == [expected]


@pytest.mark.parametrize("errors", [[], [failed(AWS, since=590, count=40)]])
def test_the_network_agent_on_that_node_is_looked_at(errors):
    def agent(on):
        down = waiting("ImagePullBackOff")
        return pod(
            "aws-node-x", node=on, namespace="kube-system", owner="DaemonSet/aws-node", state=down
        )

    found = finding(pod(), *errors, agent("n1"), target=SHOP)
    assert found.cause == "network/cni-not-ready"
    assert [ref.name for ref in found.objects] == ["app", "aws-node-x"]
    assert finding(pod(), *errors, agent("n2"), target=SHOP).cause != "network/cni-not-ready"


@pytest.mark.parametrize(
    ("holders", "covers", "expected"),
    [
        (10, [], "network/ip-exhausted certain"),
        (2, ["Pod"], "network/ip-leaked likely"),
        (2, [], "network/ip-exhausted likely"),  # the others may be in other namespaces
    ],
)
def test_reservations_are_compared_with_live_pods(holders, covers, expected):
    pods = [holder(number + 1) for number in range(holders)]
    assert verdicts(pod(), failed(FULL + "10.1.0.1-10.1.0.10"), *pods, covers=covers) == [expected]


def test_a_node_cannot_fill_a_range_larger_than_its_pod_limit():
    assert verdicts(pod(), failed(FULL + "10.1.0.1-10.1.0.254"), node()) == [
        "network/ip-leaked likely"
    ]


@pytest.mark.parametrize(
    ("alive", "expected"), [(2, "network/ip-exhausted certain"), (0, "network/ip-leaked likely")]
)
def test_whereabouts_reservations_are_followed_to_their_pods(alive, expected):
    error = (
        NETWORK
        + "error at storage engine: Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.2 / range: 10.9.0.0/30 / excludeRanges: []"
    )
    held = {str(number): {"podref": f"shop/holder-{number}"} for number in (1, 2)}
    pool = thing("IPPool", "10.9.0.0-30", spec={"range": "10.9.0.0/30", "allocations": held})
    pods = [holder(number + 1) for number in range(alive)]
    assert verdicts(pod(), failed(error), pool, *pods, covers=["Pod"]) == [expected]


@pytest.mark.parametrize(
    ("alive", "expected"), [(13, "network/ip-exhausted likely"), (9, "network/ip-leaked likely")]
)
def test_one_stale_reservation_does_not_make_a_full_pool_a_leak(alive, expected):
    error = (
        NETWORK
        + "error at storage engine: Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.14 / range: 10.9.0.0/28 / excludeRanges: []"
    )
    held = {str(number): {"podref": f"shop/holder-{number}"} for number in range(1, 15)}
    pool = thing("IPPool", "10.9.0.0-28", spec={"range": "10.9.0.0/28", "allocations": held})
    pods = [holder(number + 1) for number in range(alive)]
    assert verdicts(pod(), failed(error), pool, *pods, covers=["Pod"]) == [expected]


def interfaces(gap):
    names = ("eth0", "net1", "net2")
    return [
        event("AddedInterface", f"Add {name} [10.9.0.1/20] from shop/ib0", 590 - gap * n)
        for n, name in enumerate(names)
    ]


def definition(ipam):
    config = json.dumps({"plugins": [{"type": "ib-sriov", "ipam": {"type": ipam}}]})
    return thing("NetworkAttachmentDefinition", "ib0", spec={"config": config})


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (interfaces(100), "network/ipam-contention"),
        ([*interfaces(100), definition("whereabouts")], "network/ipam-contention"),
        ([*interfaces(100), definition("host-local")], "sandbox/timeout"),
        (interfaces(1), "sandbox/timeout"),
    ],
)
def test_interface_timings_show_what_is_behind_a_sandbox_time_out(evidence, expected):
    stuck = pod(metadata=NETWORKS)
    assert finding(stuck, failed(DEADLINE, 300), failed(RESERVED), *evidence).cause == expected


def test_a_silent_volume_with_fs_group_suggests_the_ownership_walk():
    attached = event(
        "SuccessfulAttachVolume", 'AttachVolume.Attach succeeded for volume "pvc-1"', 590
    )
    assert verdicts(pod(spec={"securityContext": {"fsGroup": 2000}}), attached) == [
        "volumes/ownership-slow possible"
    ]


def test_a_volume_that_fails_to_refresh_does_not_unstart_a_running_pod():
    assert (
        verdicts(pod(state=running(590), ready_after=10), event("FailedMount", NO_SECRET, 5)) == []
    )


def conflict(volume):
    message = f'Multi-Attach error for volume "{volume}" Volume is already used by pod(s) old'
    return event("FailedAttachVolume", message, 590)


def attached(volume, age):
    message = f'AttachVolume.Attach succeeded for volume "{volume}"'
    return event("SuccessfulAttachVolume", message, age)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([attached("pvc-1", 300), attached("pvc-2", 200)], "unknown"),
        ([attached("pvc-10", 200)], "volumes/multi-attach"),
        ([attached("pvc-2", 200), failed(DEADLINE)], "sandbox/timeout"),
    ],
)
def test_each_of_several_volumes_answers_for_its_own_attach(later, expected):
    assert finding(pod(), conflict("pvc-1"), *later).cause == expected


def test_a_table_does_not_show_that_an_address_error_was_brief():
    table = (
        "LAST SEEN   TYPE      REASON                   OBJECT    MESSAGE\n"
        f"3m10s       Warning   FailedCreatePodSandBox   pod/app   (combined from similar events): {AWS}\n"
    )
    assert finding(table).cause == "network/ip-exhausted"


def test_a_pool_with_room_does_not_prove_exhaustion():
    error = (
        NETWORK
        + "error at storage engine: Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.254 / range: 10.9.0.0/24"
    )
    held = {"1": {"podref": "shop/holder-1"}}
    pool = thing("IPPool", "10.9.0.0-24", spec={"range": "10.9.0.0/24", "allocations": held})
    assert verdicts(pod(), failed(error), pool, holder(1), covers=["Pod"]) == [
        "network/ip-exhausted likely"
    ]


def test_pods_that_have_ended_wait_for_no_network():
    evicted = [pod(f"old-{n}", metadata=NETWORKS, status={"phase": "Failed"}) for n in range(60)]
    evidence = [pod(metadata=NETWORKS), scheduled(), definition("whereabouts"), *evicted]
    assert finding(*evidence, target=Target(kind="Pod", name="app")).cause == "unknown"
