"""Ways to lose a remedy that run no Job: the real Helm, on a real API server.

There is no kubelet, so no image can be pulled and no Job ever ends. Each guard that the cluster
holds runs as a process, with its Deployment's arguments and under its own account.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.lab import accounts, argo, chart, ipam, objects, wait_for
from tests.lab.chart import on
from tests.lab.cluster import LabError, tethered
from unstall.model.remedies import (
    ADDRESSES,
    DEADLOCK,
    DEADLOCK_TAINT,
    EXHAUSTED_TAINT,
    START_TAINT,
)
from unstall.remedies.dra.restart_lock import GRANTED

pytestmark = pytest.mark.cluster

RELEASED = Path(__file__).with_name("unstall-0.1.0.tgz")  # never package it again
QUIET = {"recorder": {"enabled": False}}
GROUPS = {
    "apps/v1": ("DaemonSet", "Deployment"),
    "v1": ("Service", "ServiceAccount"),
    "rbac.authorization.k8s.io/v1": ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
    "admissionregistration.k8s.io/v1": (
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
    ),
}
KINDS = {kind: version for version, kinds in GROUPS.items() for kind in kinds}
NETWORK = objects.resource(
    "k8s.cni.cncf.io/v1",
    "NetworkAttachmentDefinition",
    "default",
    "storage",
    spec={"config": json.dumps({"ipam": {"type": "unstall-ipam", "range": "10.9.0.0/24"}})},
)


class Site:
    def __init__(self, cluster):
        self.cluster = cluster
        self.kubectl = lambda *words: cluster.kubectl("-n", chart.NAMESPACE, *words)

    def helm(self, *arguments, **options):
        where = (f"--kubeconfig={self.cluster.kubeconfig}", f"--namespace={chart.NAMESPACE}")
        return chart.helm(*arguments, *where, **options)

    def upgrade(self, values, *flags, source=chart.CHART):
        values = {"image": chart.IMAGE} | QUIET | values
        self.helm("upgrade", "unstall", source, "--install", "--timeout=10s", *flags, values=values)

    def objects(self, *kinds):
        """The release's objects of these kinds, or of all, by kind and name."""
        return {
            (kind, each["metadata"]["name"]): each
            for kind in kinds or KINDS
            for each in self.cluster.list(KINDS[kind], kind, "app.kubernetes.io/name=unstall")
        }

    @contextmanager
    def guards(self):
        running = []
        try:
            for each in self.objects("Deployment").values():
                pod = each["spec"]["template"]["spec"]
                if "guard" in (arguments := pod["containers"][0]["args"]):
                    account = accounts.kubeconfig(self.cluster, pod["serviceAccountName"])
                    command = [sys.executable, "-m", "unstall", *arguments]
                    running.append(subprocess.Popen(tethered(*command, f"--kubeconfig={account}")))
            yield
        finally:
            for each in running:
                each.kill()
                each.wait()

    def join(self, name, *keys, **fields):
        taints = [{"key": key, "effect": "NoSchedule"} for key in keys or [START_TAINT]]
        return self.cluster.create(objects.node(name, taints=taints, **fields))[0]

    def taints(self, node):
        return [each["key"] for each in self.cluster.get(node)["spec"].get("taints", [])]

    def await_open(self, node):
        wait_for(lambda: not self.taints(node), f"{node['metadata']['name']} to open", timeout=30)

    def refusal(self):
        """What the API server says to a deletion of the agents."""
        path = f"/apis/apps/v1/namespaces/{chart.NAMESPACE}/daemonsets/unstall-agent"
        try:
            self.cluster.request("DELETE", f"{path}?dryRun=All")
        except LabError as error:
            return str(error)
        return ""

    @contextmanager
    def ipam_in_use(self):
        self.cluster.create(NETWORK)
        with self.guards():
            with suppress(LabError):  # the test then shows what comes of it
                wait_for(self.refusal, "the guard", timeout=30)
            yield


@pytest.fixture(scope="module")
def cluster(control_plane):
    control_plane.namespace(chart.NAMESPACE)
    ipam.install(control_plane)
    control_plane.define(objects.multus_crd())
    return control_plane


@pytest.fixture
def site(cluster):
    site = Site(cluster)
    yield site
    cluster.delete(
        *(e for key, e in site.objects("ServiceAccount").items() if "ipam-guard" in key[1])
    )
    wait_for(lambda: "must stay" not in site.refusal(), "the policy to let go")
    cluster.delete(*site.objects().values())
    site.kubectl("delete", "--wait=false", "--all", "secrets,jobs,configmaps,nodes")
    cluster.delete(*cluster.list(NETWORK["apiVersion"], NETWORK["kind"]))


def rolled_back(site, values):
    site.upgrade({})
    site.upgrade(values)
    return lambda: site.helm("rollback", "unstall", 1, "--timeout=10s")


def rolled_back_to_the_released_chart(site, values):
    site.upgrade({}, source=RELEASED)
    site.upgrade(values)
    return lambda: site.helm("rollback", "unstall", 1, "--no-hooks")


def upgraded_without_hooks(site, values):
    site.upgrade(values)
    return lambda: site.upgrade(on("cpu"), "--no-hooks")


def uninstalled_without_hooks(site, values):
    site.upgrade(values)
    return lambda: site.helm("uninstall", "unstall", "--no-hooks")


def pruned(site, values):
    application = argo.Application(site.cluster)
    application.sync(QUIET | values)
    return lambda: application.sync(QUIET)


def synced_selectively(site, values):
    application = argo.Application(site.cluster)
    application.sync(QUIET | values)
    return lambda: application.sync(
        QUIET | on("cpu", dra={"canaries": False, "detect": True}), hooks=False
    )


@pytest.mark.parametrize(
    "way", [rolled_back_to_the_released_chart, uninstalled_without_hooks, pruned]
)
def test_a_node_that_joins_after_the_gate_has_gone_is_opened(site, way):
    way(site, on("gate"))()
    assert not site.objects("DaemonSet")
    with site.guards():
        site.await_open(site.join("late", START_TAINT, EXHAUSTED_TAINT))


def test_so_it_is_after_an_upgrade_that_rolls_itself_back(site):
    site.upgrade({})
    with pytest.raises(LabError, match="has been rolled back"):
        site.upgrade(on("gate"), "--atomic", "--timeout=2s")
    with site.guards():
        site.await_open(site.join("late"))
    site.upgrade(on("gate"))  # which takes the guard back
    assert ("DaemonSet", "unstall-agent") in site.objects()


@pytest.mark.skipif(os.environ.get("UNSTALL_HELM") == "3", reason="its rollback adopts no object")
def test_a_rollback_can_itself_be_rolled_back(site):
    rolled_back(site, on("gate", "ipam"))()
    site.helm("rollback", "unstall", 2, "--timeout=10s")
    assert ("DaemonSet", "unstall-agent") in site.objects()


def test_only_nodes_that_no_agent_will_open_are_opened(site):
    application = argo.Application(site.cluster)
    application.sync(QUIET | on(gate={"taint": "example.com/old"}))
    application.sync(QUIET | on(gate={"nodeSelector": {"pool": "a"}}))
    pool = {"pool": "a", "kubernetes.io/os": "linux"}
    with site.guards():
        gated = site.join("gated", labels=pool)
        both = site.join("both", "example.com/old", START_TAINT, "theirs", labels=pool)
        site.await_open(site.join("outside", labels=pool | {"pool": "b"}))
        wait_for(lambda: site.taints(both) == [START_TAINT, "theirs"], "the earlier key to go")
        assert site.taints(gated) == [START_TAINT]
        site.kubectl("label", "node/gated", "pool-")
        site.await_open(gated)


@pytest.mark.parametrize("only_condition", [False, True])
def test_a_node_whose_agent_never_starts_is_opened_and_said_to_be(site, only_condition):
    site.upgrade(on(gate={"maxHold": "1s", "conditionOnly": only_condition}))
    name, linux = f"silent-{only_condition}".lower(), {"kubernetes.io/os": "linux"}
    held, node = site.join("held", labels=linux), site.join(name, labels=linux)
    site.cluster.set_status(held, {"conditions": [{"type": ADDRESSES, "status": "False"}]})
    told = ("get", "events", "-n=default", f"--field-selector=involvedObject.name={name}")
    with site.guards():
        wait_for(lambda: "GateFailedOpen" in site.cluster.kubectl(*told), "the Event", timeout=30)
    said = {e["type"]: e["status"] for e in site.cluster.get(node)["status"]["conditions"]}
    expected = ("True", [START_TAINT]) if only_condition else (None, [])
    assert (said.get(ADDRESSES), site.taints(node)) == expected
    assert site.taints(held) == [START_TAINT]


def previewed(site, values):
    application = argo.Application(site.cluster)
    application.sync(QUIET | values)
    return lambda: application.sync(QUIET | values | {"dryRun": True})


@pytest.mark.parametrize("way", [rolled_back, previewed])
def test_no_mark_of_dra_outlasts_it(site, way):
    def marks():
        now = site.cluster.get(node)
        said = (each["type"] for each in now["status"].get("conditions", ()))
        return {*site.taints(node), *said, *now["metadata"].get("annotations", ())}

    switch_off = way(site, on(dra={"canaries": False, "detect": True, "maxTainted": 1}))
    node = site.join("deadlocked", DEADLOCK_TAINT, "theirs")
    site.kubectl("annotate", "node/deadlocked", f"{GRANTED}=now")
    site.cluster.set_status(node, {"conditions": [{"type": DEADLOCK, "status": "True"}]})
    switch_off()
    with site.guards():
        wait_for(lambda: marks() == {"theirs"}, "the sweep", timeout=30)


@pytest.mark.parametrize(
    "way",
    [rolled_back, pruned, upgraded_without_hooks, uninstalled_without_hooks, synced_selectively],
)
def test_ipam_cannot_be_taken_away_while_a_network_names_it(site, way):
    switch_off = way(site, on("ipam"))
    with site.ipam_in_use():
        before = site.objects()
        with pytest.raises(LabError, match=r"default/storage|failed to delete release"):
            switch_off()
    after = site.objects()
    is_whole = way in (rolled_back, pruned)  # a hook has stopped these before their first change
    vital = [key for key in before if key[1] in ("unstall-agent", "unstall-controller")]
    for key in before if is_whole else vital:
        assert after[key] == before[key]


def test_ipam_goes_once_nothing_needs_it(site):
    switch_off = pruned(site, on("ipam"))
    with site.ipam_in_use():
        assert "unstall uninstall check" in site.refusal()
        site.cluster.delete(NETWORK)
        wait_for(lambda: not site.refusal(), "the guard to let go")
        switch_off()
    assert not site.objects("DaemonSet")


def test_an_ipam_in_use_changes_freely_but_leaves_nodes_only_when_told_to(site):
    site.upgrade(on("ipam"), source=RELEASED)
    site.upgrade(on("ipam"))
    narrow = on(ipam={"nodeSelector": {"pool": "a"}})
    term = {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    with site.ipam_in_use():
        site.helm("rollback", "unstall", 1, "--no-hooks")
        site.upgrade(on("ipam", "cpu"))
        for values in (on("ipam") | {"affinity": {"nodeAffinity": required}}, narrow):
            with pytest.raises(LabError, match="nodes that it would leave") as refusal:
                site.upgrade(values, "--no-hooks")
        command = str(refusal.value).rpartition("kubectl ")[2].split()[:6]
        site.cluster.kubectl(*command)
        site.upgrade(narrow, "--no-hooks")
        site.upgrade(on("ipam"))


def test_without_a_remedy_no_image_is_needed_to_roll_back_or_to_uninstall(site):
    site.upgrade({})
    site.upgrade({"logLevel": "debug"})
    site.helm("rollback", "unstall", 1, "--timeout=10s")
    site.helm("uninstall", "unstall", "--timeout=10s")
    assert site.objects() == {}


@pytest.mark.parametrize("flag", ["--reuse-values", "--reset-then-reuse-values"])
def test_the_released_values_upgrade_with_nothing_lost(site, flag):
    def essentials():
        """Each pod's nodes and first container's flags, and each role's rules."""
        found = {}
        for key, each in site.objects().items():
            pod = each.get("spec", {}).get("template", {}).get("spec")
            found[key] = {
                json.dumps(item, sort_keys=True)
                for item in (
                    [*pod["containers"][0]["args"], pod["nodeSelector"], pod["securityContext"]]
                    if pod
                    else (
                        rule | {"verbs": verb}
                        for rule in each.get("rules", ())
                        for verb in rule["verbs"]
                    )
                )
            }
        return found

    pool = {"nodeSelector": {"pool": "a"}}
    values = on(
        "cpu",
        ipam={"reclaimOnNodeDeletion": True},
        gate={"retaint": True, "minFree": 3},
        dra={"detect": True, "restartCommand": "true"},
        fleet={"write": True} | pool,
    )
    site.upgrade(values | {"agent": pool, "controller": pool}, source=RELEASED)
    before = essentials()
    site.helm("upgrade", "unstall", chart.CHART, flag)
    after = essentials()
    # The relay holds that folder in the agent's place.
    moved = {("DaemonSet", "unstall-agent"): {'"--cpu-kubelet-dir=/host/kubelet"'}}
    assert {key: lost for key, had in before.items() if (lost := had - after[key])} == moved
    assert list(site.objects("DaemonSet")) == [("DaemonSet", "unstall-agent")]
    site.helm("upgrade", "unstall", chart.CHART, flag, "--set=cpu.dryRun=true", "--no-hooks")
    assert '"--dry-run"' in essentials()["DaemonSet", "unstall-agent-cpu"]


def test_on_openshift_pods_take_the_namespaces_ids_and_may_use_the_scc_that_they_need(site):
    """Only its API group is here, so this shows what is asked for, and not that it is admitted."""
    kind = ("security.openshift.io", "v1", "SecurityContextConstraints")
    [crd] = site.cluster.create(objects.crd(*kind, "securitycontextconstraints", scope="Cluster"))
    try:
        wait_for(lambda: kind[0] in site.cluster.kubectl("api-versions"), "the API group")
        values = on("ipam", "gate", "fleet")
        site.upgrade(values | {"controller": {"hostNetwork": True}})
    finally:
        site.cluster.delete(crd)

    def may_use(account, scc):
        right = {"group": kind[0], "resource": "securitycontextconstraints", "verb": "use"}
        spec = {
            "user": f"system:serviceaccount:{chart.NAMESPACE}:{account}",
            "resourceAttributes": right | {"name": scc, "namespace": chart.NAMESPACE},
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return site.cluster.request("POST", path, {"spec": spec})["status"]["allowed"]

    for (kind_, name), each in site.objects("DaemonSet", "Deployment").items():
        pod = each["spec"]["template"]["spec"]
        needed = ["hostnetwork-v2"] if pod.get("hostNetwork") else []
        if kind_ == "DaemonSet":
            needed = ["privileged"]
        else:
            assert pod["securityContext"] == {"runAsNonRoot": True}
        assert [scc for scc in ("privileged", "hostnetwork-v2") if may_use(name, scc)] == needed
