"""Which quotas go and which stay, on fixture trees."""

import logging
import shutil

import pytest

from tests.remedies.cpu.host import ALL, LAYOUTS, Host, Layout
from tests.remedies.cpu.stepped import Stepped, container, status
from unstall.model.errors import InputError
from unstall.model.remedies import KEEP_QUOTA
from unstall.remedies.cpu import cgroupfs
from unstall.remedies.cpu.agent import TICK
from unstall.remedies.cpu.cgroupfs import CgroupFs
from unstall.remedies.cpu.reconciler import SWEEP
from unstall.remedies.cpu.settings import CpuAgentSettings

MAIN, SIDE = container("main", "2"), container("side", "250m")
RECHECK = CpuAgentSettings().recheck_every
OPT_OUT = {KEEP_QUOTA: "true"}


@pytest.fixture
def node(tmp_path, request):
    with Stepped(Host(tmp_path, getattr(request, "param", None))) as stepped:
        yield stepped


def mixed(node, **fields):
    pod = node.host.admit(2250, {"main": "2-3"})
    pod.start("main", 2000, "2-3")
    pod.start("side", 250)
    node.show(pod.uid, MAIN, SIDE, **fields)
    return pod


def quotas(pod):
    return pod.quota(), pod.quota("main"), pod.quota("side")


LIFTED, KEPT = (None, None, 25_000), (225_000, 200_000, 25_000)


@pytest.mark.parametrize("node", LAYOUTS, indirect=True, ids=str)
def test_each_layout_is_lifted_and_then_restored_to_the_byte(node):
    pod, fractional = mixed(node), node.host.admit(1500)
    fractional.start("main", 1500)
    node.show(fractional.uid, container("main", "1500m"))
    before = node.host.files()

    node.tick()
    assert quotas(pod) == LIFTED
    changed = {path for path, text in node.host.files().items() if text != before[path]}
    assert changed == set(map(node.host.quota_file, [pod.path, *pod.levels["main"]]))

    node.show(pod.uid, MAIN, SIDE, annotations=OPT_OUT)
    node.tick()
    assert node.host.files() == before
    assert not list(node.host.state_dir.rglob("*.json"))


@pytest.mark.parametrize("node", [Layout(), Layout(v2=False, runtime="crun")], indirect=True)
def test_one_tick_follows_a_start_a_restart_and_a_reload(node):
    pod = node.host.admit(2000, {"main": "2-3"})
    node.show(pod.uid, MAIN)
    node.settle()
    assert pod.quota() == 200_000

    for _ in range(2):
        pod.start("main", 2000, "2-3")
        node.tick()
        assert (pod.quota(), pod.quota("main")) == (None, None)
        node.settle()
        for path in (*pod.levels["main"], pod.path):
            node.host.set_quota(path, 200_000)
        node.tick()
        assert (pod.quota(), pod.quota("main")) == (None, None)
        node.settle()
        pod.end("main")
        node.settle()
        assert pod.quota() is None
    assert list(node.checkpoint.entries) == [pod.path]


@pytest.mark.parametrize("node", [Layout(runtime="crun")], indirect=True)
def test_a_quota_that_came_back_alone_is_found(node):
    pod = mixed(node)
    for path, quota, within in ((pod.path, 225_000, TICK), (pod.levels["main"][1], 200_000, SWEEP)):
        node.settle()
        node.tick(SWEEP)
        node.host.set_quota(path, quota)
        node.tick(within)
        assert quotas(pod) == LIFTED


def test_a_quota_that_the_runtime_sets_late_is_lifted(node):
    pod = node.host.admit(2000, {"main": "2-3"})
    pod.start("main", None, "2-3")
    node.show(pod.uid, MAIN)
    node.tick()
    node.host.set_quota(pod.levels["main"][0], 200_000)
    node.tick()
    assert pod.quota("main") is None


def test_a_settled_node_is_not_read_until_the_recheck(node, monkeypatch):
    pod = mixed(node)
    node.settle()
    reads, read = [], CgroupFs.read
    monkeypatch.setattr(CgroupFs, "read", lambda tree, path: reads.append(path) or read(tree, path))
    for _ in range(20):
        node.tick()
    assert reads == []
    node.tick(RECHECK)
    assert (reads, node.writes("lifted")) == ([pod.path], 2)


def test_pods_beyond_the_open_files_are_still_followed(node, monkeypatch):
    monkeypatch.setattr(cgroupfs, "_MOST_WATCHED", 0)
    pod = mixed(node)
    node.settle()
    node.host.set_quota(pod.levels["main"][0], 200_000)
    node.tick()
    assert quotas(pod) == LIFTED


@pytest.mark.parametrize(
    "spoil",
    [
        lambda node, pod: node.show(pod.uid, MAIN, SIDE, annotations=OPT_OUT),
        lambda node, pod: node.show(pod.uid, MAIN, SIDE, status={"qosClass": "Burstable"}),
        lambda node, pod: node.show(pod.uid, MAIN, SIDE, resources={"limits": {"cpu": "3"}}),
        lambda node, pod: node.show(pod.uid, container("main", "1500m"), SIDE),
        lambda node, pod: node.hide(pod.uid),
        lambda node, pod: node.host.save(entries={}),
        lambda node, pod: node.host.save(policyName="none", defaultCpuSet=""),
        lambda node, pod: node.host.save(defaultCpuSet="0-2"),
        lambda node, pod: node.host.set_cpus(pod.levels["main"][0], "0-3"),
        lambda node, pod: node.host.make(pod.levels["main"][0], 2000, "2-3", processes=0),
    ],
    ids=[
        *("opted-out", "burstable", "pod-resources", "fractional", "stale-entry", "no-entry"),
        *("policy-none", "in-the-shared-pool", "not-pinned", "in-a-sandbox"),
    ],
)
def test_without_every_proof_nothing_is_lifted(node, spoil):
    pod = mixed(node)
    spoil(node, pod)
    node.settle()
    assert quotas(pod) == KEPT
    assert (node.reconciler.obstacles(), node.checkpoint.entries) == ([], {})


@pytest.mark.parametrize(
    "lose",
    [
        lambda node, pod: node.host.save(policyName="none", defaultCpuSet="", entries=None),
        lambda node, pod: node.host.set_cpus(pod.levels["main"][0], ALL),
    ],
)
def test_a_container_that_loses_its_cpus_gets_its_quota_back(node, lose):
    pod = mixed(node)
    node.settle()
    lose(node, pod)
    node.tick(RECHECK)
    assert pod.quota("main") == 200_000


def test_quotas_that_the_kubelet_never_set_are_never_imposed(node):
    pod = node.host.admit(None, {"main": "2-3"})
    pod.start("main", None, "2-3")
    before = node.host.files()
    for annotations in ({}, OPT_OUT):
        node.show(pod.uid, MAIN, annotations=annotations)
        node.settle()
        assert (node.host.files(), node.checkpoint.entries, node.reconciler.obstacles()) == (
            before,
            {},
            [],
        )


def test_a_later_cgroup_of_the_same_path_is_not_ours(node):
    pod = mixed(node)
    node.settle()
    node.host.remove(pod.path)
    again = node.host.admit(None, uid=pod.uid)
    node.show(pod.uid, MAIN, SIDE, annotations=OPT_OUT)
    node.settle()
    assert (again.quota(), node.checkpoint.entries) == (None, {})


def test_an_exclusive_init_container_frees_its_pod_only_while_it_runs(node):
    pod, init = node.host.admit(2000, {"init": "2-3"}), [container("init", "2")]
    pod.start("init", 2000, "2-3")
    node.show(pod.uid, SIDE, initContainers=init)
    node.tick()
    assert (pod.quota(), pod.quota("init")) == (None, None)

    pod.end("init")
    pod.start("side", 250)
    done = {"initContainerStatuses": [status(pod, "init", exit_code=0)]}
    node.show(pod.uid, SIDE, initContainers=init, status=done)
    node.tick()
    assert (pod.quota(), pod.quota("side")) == (200_000, 25_000)


def test_a_sidecar_is_lifted_and_counts_towards_its_pod(node):
    init = [container("proxy", "1", restartPolicy="Always"), container("setup", "1500m")]
    pod = node.host.admit(2500, {"proxy": "4"})
    pod.start("proxy", 1000, "4")
    pod.start("side", 250)
    node.show(pod.uid, SIDE, initContainers=init)
    node.tick()
    assert (pod.quota(), pod.quota("proxy")) == (None, None)
    node.show(pod.uid, SIDE, initContainers=init, annotations=OPT_OUT)
    node.tick()
    assert (pod.quota(), pod.quota("proxy")) == (250_000, 100_000)


@pytest.mark.parametrize(
    ("policy", "exit_code", "quota"),
    [("Always", 0, None), ("OnFailure", 1, None), ("OnFailure", 0, 225_000), ("Never", 1, 225_000)],
)
def test_a_pod_stays_lifted_only_for_a_container_that_will_return(node, policy, exit_code, quota):
    pod = mixed(node)
    node.settle()
    pod.end("main")
    ended = {"containerStatuses": [status(pod, "main", exit_code=exit_code)]}
    node.show(pod.uid, MAIN, SIDE, restartPolicy=policy, status=ended)
    node.settle()
    assert pod.quota() == quota


def test_a_pod_with_overhead_keeps_the_quota_that_bounds_it(node):
    pod = mixed(node, overhead={"cpu": "250m"})
    node.host.set_quota(pod.path, 250_000)
    node.settle()
    assert (quotas(pod), node.reconciler.obstacles()) == ((250_000, None, 25_000), [])


def test_a_pod_keeps_its_quota_while_another_container_has_none(node):
    pod = mixed(node)
    node.host.set_quota(pod.levels["side"][0], None)
    node.settle()
    assert quotas(pod) == (225_000, None, None)
    assert node.reconciler.obstacles() == [
        "ns/app: an unknown cgroup in the pod has no quota of its own"
    ]


def test_a_debug_container_brings_the_pods_quota_back_until_it_ends(node):
    pod = mixed(node)
    node.settle()
    pod.start("debug")
    node.show(pod.uid, MAIN, SIDE, status={"ephemeralContainerStatuses": [status(pod, "debug")]})
    node.settle()
    assert quotas(pod) == (225_000, None, 25_000)
    pod.end("debug")
    ended = {"ephemeralContainerStatuses": [status(pod, "debug", exit_code=0)]}
    node.show(pod.uid, MAIN, SIDE, status=ended)
    node.tick()
    assert quotas(pod) == LIFTED


def test_a_refused_resize_changes_neither_the_lift_nor_the_restored_quota(node):
    pod = mixed(node)
    held = {"containerStatuses": [status(pod, "main", allocatedResources={"cpu": "2"})]}
    node.show(pod.uid, container("main", "4"), SIDE, status=held)
    node.tick()
    assert quotas(pod) == LIFTED
    node.show(pod.uid, container("main", "4"), SIDE, status=held, annotations=OPT_OUT)
    node.tick()
    assert quotas(pod) == KEPT


def test_a_static_pod_is_found_by_its_hash(node):
    pod = node.host.admit(2000, {"main": "2-3"}, uid="0123456789abcdef" * 2)
    pod.start("main", 2000, "2-3")
    node.show("the-mirror", MAIN, annotations={"kubernetes.io/config.mirror": pod.uid})
    node.tick()
    assert (pod.quota(), pod.quota("main")) == (None, None)


def test_no_annotation_lets_a_pod_stand_for_another(node):
    pod = mixed(node, annotations=OPT_OUT)
    node.show("other", MAIN, SIDE, annotations={"kubernetes.io/config.mirror": pod.uid})
    node.settle()
    assert quotas(pod) == KEPT


def test_a_quota_that_someone_else_set_stays_and_is_reported_once_it_lasts(node):
    pod = mixed(node)
    node.host.set_quota(pod.levels["main"][0], 50_000)
    node.tick()
    assert node.reconciler.obstacles() == []
    node.settle()
    assert pod.quota("main") == 50_000
    assert node.reconciler.obstacles() == [
        "ns/app: container main has a quota that is not its limit's"
    ]


def test_one_unfamiliar_cgroup_holds_up_no_other_pod(node):
    odd, pod = mixed(node), mixed(node)
    node.settle()
    node.host.quota_file(odd.path).write_text("many words here")
    node.host.set_quota(pod.path, 225_000)
    node.settle()
    assert quotas(pod) == LIFTED
    [obstacle] = node.reconciler.obstacles()
    assert "an unfamiliar cgroup" in obstacle
    assert odd.path in node.checkpoint.entries


def test_nothing_is_lifted_that_cannot_be_recorded(node):
    pod = mixed(node)
    shutil.rmtree(node.host.state_dir)
    node.settle()
    assert quotas(pod) == KEPT
    assert "container main is unchanged" in node.reconciler.obstacles()[0]


def test_a_quota_that_cannot_be_written_leaves_no_record_and_spares_the_pods(node):
    pod = mixed(node)
    file = node.host.quota_file(pod.levels["main"][0])
    file.symlink_to(file.rename(file.with_name("elsewhere")))
    node.settle()
    assert (quotas(pod), node.checkpoint.entries) == (KEPT, {})
    assert node.writes("failed") > 0
    assert "container main is unchanged" in node.reconciler.obstacles()[0]


def test_a_running_pod_without_a_cgroup_is_reported(node):
    pod = mixed(node, status={"phase": "Running"})
    node.host.remove(pod.path)
    node.settle()
    assert node.reconciler.obstacles() == ["ns/app: its cgroup cannot be found"]


def test_a_deleted_pod_leaves_the_ledger(node):
    pod = mixed(node)
    node.settle()
    node.hide(pod.uid)
    node.settle()
    assert quotas(pod) == LIFTED
    node.host.remove(pod.path)
    node.tick(SWEEP)
    assert node.checkpoint.entries == {}


def test_a_cgroup_root_that_is_not_the_hosts_is_named(node):
    mixed(node)
    node.host.remove("kubepods.slice")
    with pytest.raises(InputError, match="holds no kubepods cgroup"):
        node.tick()


@pytest.mark.parametrize(
    ("name", "why"),
    [("absent", "holds no kubepods cgroup"), (".", "holds no kubepods"), ("x" * 300, "too long")],
    ids=["missing", "empty", "unreadable"],
)
def test_so_is_one_that_holds_no_cgroups_at_all(tmp_path, name, why):
    with pytest.raises(InputError, match=why):
        CgroupFs(tmp_path / name)


def test_an_unreadable_state_changes_nothing_either_way(node):
    pod = mixed(node)
    node.settle()
    node.host.save("{")
    node.host.set_quota(pod.path, 225_000)
    with pytest.raises(InputError, match="not a cpu_manager_state"):
        node.tick()
    assert quotas(pod) == (225_000, None, 25_000)
    node.host.save()
    node.tick(SWEEP)
    assert quotas(pod) == LIFTED


def test_a_dry_run_says_each_change_once_and_writes_nothing(tmp_path, caplog):
    with Stepped(Host(tmp_path), dry_run=True) as node, caplog.at_level(logging.INFO, "unstall"):
        pod = mixed(node)
        node.settle()
        node.tick(RECHECK)
    assert quotas(pod) == KEPT
    assert [each.what for each in caplog.records] == ["container main", "the pod's cgroup"]
    assert not node.host.state_dir.exists()
