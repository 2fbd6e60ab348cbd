"""`cpu` on a real kubelet with a 10 ms period. The node has one CPU to give."""

import time

import pytest

from tests.lab import objects, wait_for
from tests.remedies.cpu.pinned import BUSY, GATE_OFF, Pinned, guaranteed
from unstall.model.remedies import KEEP_QUOTA
from unstall.systems.cpus import QUOTA_GATE

pytestmark = pytest.mark.node

WHOLE, HALF, NONE = (10_000, 10_000), (5_000, 5_000), (-1, -1)
_A_FEW_LOOKS = 1.5  # seconds


@pytest.fixture(scope="module")
def lab(new_node_lab):
    with new_node_lab(cpu_manager="static", cfs_period="10ms", feature_gates=GATE_OFF) as lab:
        yield lab


@pytest.fixture
def node(lab):
    return Pinned(lab)


def annotate(pod, value):
    name, namespace = (pod.pod["metadata"][each] for each in ("name", "namespace"))
    change = {"metadata": {"annotations": {KEEP_QUOTA: value}}}
    pod.lab.request("PATCH", f"/api/v1/namespaces/{namespace}/pods/{name}", change)


def test_an_exclusive_cpu_is_freed_while_its_neighbour_stays_limited(node):
    limited = {"requests": {"cpu": "0"}, "limits": {"cpu": "500m"}}
    pod = node.start("pinned", guaranteed("main", "1"))
    neighbour = node.start("neighbour", objects.container("main", BUSY, resources=limited))
    assert (pod.await_start().quotas(), neighbour.await_start().quotas()) == (WHOLE, HALF)
    # On a busy machine it may never reach its quota, but the kernel counts the periods.
    assert all(each.periods > 0 for each in pod.spin(0.5))

    with node.agent("--dry-run"):
        wait_for(lambda: len(node.logged("would change a quota")) == 2, "the dry run")
        assert (pod.quotas(), node.condition()) == (WHOLE, None)

    with node.agent():
        pod.await_quotas(NONE)
        wait_for(lambda: node.condition() == "Lifted", "the condition")
        assert [(each.periods, each.throttled) for each in pod.spin(0.5)] == [(0, 0), (0, 0)]
        assert neighbour.quotas() == HALF
        assert all(each.periods > 0 and each.cpus < 0.6 for each in neighbour.spin(0.5))

        annotate(pod, "true")
        pod.await_quotas(WHOLE)
        annotate(pod, None)
        pod.await_quotas(NONE)

        pod.end()
        pod.await_start().await_quotas(NONE)

    assert pod.quotas() == NONE
    node.lab.run(*node.command, "--undo")
    assert (pod.quotas(), neighbour.quotas(), node.condition()) == (WHOLE, HALF, None)
    node.lab.delete(neighbour.pod)
    pod.delete()


def test_a_fractional_guaranteed_pod_keeps_its_quota_even_after_an_exclusive_init(node):
    until_lifted = "until grep -qe -1 /sys/fs/cgroup/cpu/cpu.cfs_quota_us; do sleep 0.1; done"
    init = guaranteed("init", "1", until_lifted)
    with node.agent():
        plain = node.start("plain", guaranteed("main", "500m")).await_start()
        time.sleep(_A_FEW_LOOKS)
        assert (plain.quotas(), node.logged("event"), node.condition()) == (HALF, [], None)
        plain.delete()

        pod = node.start("prepared", guaranteed("main", "500m"), initContainers=[init])
        pod.await_start().await_quotas((10_000, 5_000))
        wait_for(lambda: "CPUQuotaRestored" in node.lab.log("agent"), "the Event")
        wait_for(lambda: node.condition() is None, "the condition to go")
    pod.delete()


def test_an_upgrade_to_a_fixed_kubelet_leaves_only_older_pods_to_lift(node):
    """It comes last, since it switches the kubelet's own fix on."""
    old = node.start("old", guaranteed("main", "1")).await_start()
    with node.agent():
        old.await_quotas(NONE)
        # A kubelet that has restarted sends each container's resources again, in this loop.
        edit = f"s/{QUOTA_GATE}: false/{QUOTA_GATE}: true/; $a cpuManagerReconcilePeriod: 1s"
        node.lab.run("sed", "-i", edit, "/etc/kubernetes/kubelet.yaml")
        node.lab.restart("kubelet")
        wait_for(lambda: len(node.logged("event")) > 1, "the quota to come back, and go again")
        assert old.quotas() == NONE
        old.delete()
        wait_for(lambda: node.condition() is None, "the condition to go")

        events = len(node.logged("event"))
        new = node.start("new", guaranteed("main", "1")).await_start()
        annotate(new, "true")
        time.sleep(_A_FEW_LOOKS)
        assert (len(node.logged("event")), node.condition()) == (events, None)
    node.lab.run(*node.command, "--undo")
    assert new.quotas() == NONE
