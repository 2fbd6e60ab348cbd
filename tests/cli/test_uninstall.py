"""`unstall uninstall` on a real API server, with real agents behind the addresses."""

import pytest

from tests.cli.ipam.operated import BLUE, cluster, site  # noqa: F401
from tests.command import unstall
from tests.lab import objects
from unstall.model import remedies as ours
from unstall.remedies.dra import restart_lock
from unstall.remedies.uninstall.agents import RUNNING, UNTAINTED

pytestmark = pytest.mark.cluster

DEFINITION = objects.resource(
    "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "default", "blue"
)


@pytest.fixture
def lab(request):
    return request.getfixturevalue("site").cluster


def run(lab, *arguments):
    return unstall("uninstall", *arguments, f"--kubeconfig={lab.kubeconfig}")


def agents(lab, **annotations):
    """Returns the flag for their namespace."""
    daemons = objects.workload("DaemonSet", lab.namespace(), "unstall-agent")
    daemons["metadata"]["annotations"] = annotations
    lab.create(daemons)
    return f"-n={daemons['metadata']['namespace']}"


def test_the_gate_stays_until_the_operator_has_confirmed(lab):
    where = agents(lab, **{RUNNING: "gate,cpu", UNTAINTED: "true"})
    refused = run(lab, "check", where)
    assert (refused.status, "start-up taint" in refused.out) == (1, True)
    assert run(lab, "check", where, "--keep=gate").status == 0
    lab.kubectl(*refused.out.splitlines()[-1].split()[1:])
    assert run(lab, "check", where).status == 0
    assert "run cpu, which" in run(lab, "check", where, "--released=gate").out
    lab.kubectl(where, "set", "env", "daemonset/unstall-agent", "LATER=1")
    assert run(lab, "check", where).status == 1


def test_a_release_without_agents_may_go(lab):
    recorder = objects.workload("Deployment", lab.namespace(), "unstall-recorder")
    recorder["metadata"]["labels"] = {"app.kubernetes.io/name": "unstall"}
    lab.create(recorder)
    assert run(lab, "check", f"-n={recorder['metadata']['namespace']}").status == 0


def test_ipam_stays_while_a_network_a_pod_or_a_mark_needs_it(request):
    place = request.getfixturevalue("site")
    lab, where = place.cluster, agents(place.cluster, **{RUNNING: "ipam"})

    def obstacles():
        return [line for line in run(lab, "check", where).out.splitlines() if line[0] == "✗"]

    place.pool("blue-10.1.0.0-24", BLUE["range"], {})
    place.world.wait(31, ticks=1)  # until the agents notice the pool
    place.start("web", "a")
    place.report()
    assert obstacles() == [
        "✗ unstall-ipam is still named by default/blue.",
        "✗ Pods may still use 1 address from unstall-ipam.",
    ]
    lab.delete(DEFINITION)
    assert len(obstacles()) == 1
    place.world.delete(place.agents["a"], "web")
    place.remove("web")
    place.report()
    place.report()
    [marks] = obstacles()
    assert "Whereabouts' default/blue-10.1.0.0-24" in marks
    place.world.wait(700, ticks=10)
    assert run(lab, "check", where) == (0, "✓ Nothing depends on the remedies that would go.\n", "")


def test_what_cannot_be_read_is_no_permission_to_leave(lab):
    where = agents(lab, **{RUNNING: "ipam"})
    rules = [
        {"apiGroups": ["apps", "ipam.unstall.io", ""], "resources": ["*"], "verbs": ["get", "list"]}
    ]
    result = unstall("uninstall", "check", where, f"--kubeconfig={lab.user(rules)}")
    assert (result.status, "network-attachment-definitions" in result.err) == (3, True)


def test_a_sweep_takes_the_named_remedies_marks_and_no_others(lab):
    def taint(key, value=""):
        return {"key": key, "value": value, "effect": "NoSchedule"}

    taints = [
        taint("pool", "gpu"),
        taint("new"),
        taint("full", ours.EXHAUSTED_VALUE),
        taint(ours.DEADLOCK_TAINT),
    ]
    node = objects.node("marked", taints=taints)
    node["metadata"]["annotations"] = {restart_lock.GRANTED: "now", "theirs": "x"}
    types = (ours.ADDRESSES, ours.QUOTAS, ours.DEADLOCK)
    node["status"]["conditions"] += [{"type": each, "status": "True"} for each in types]
    lab.create(node)

    def marks():
        now = lab.get(node)
        keys = (
            each["key"] for each in now["spec"]["taints"] if "kubernetes.io/not" not in each["key"]
        )
        return {
            *keys,
            *(each["type"] for each in now["status"]["conditions"]),
            *now["metadata"]["annotations"],
        }

    before = marks()
    assert "would change the node" in run(lab, "sweep", "--remedies=gate,cpu,dra", "--dry-run").err
    assert marks() == before
    run(lab, "sweep", "--remedies=gate", "--gate-taint=new")
    assert before - marks() == {"new", "full", ours.ADDRESSES}
    assert (
        run(lab, "sweep", "--remedies=cpu,dra").out == "No mark of cpu, dra is left on 3 nodes.\n"
    )
    assert marks() == {"pool", "Ready", "theirs"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check", "-n=default"], "nothing of the chart's runs in default"),
        (["check", "--keep=gates"], "--keep takes"),
        (["sweep", "--remedies=ipam"], "--remedies takes"),
        (["sweep", "--remedies=,"], "--remedies is empty"),
        (["sweep", "--remedies=gate", "--gate-taint=node.kubernetes.io/not-ready"], "belongs to"),
    ],
)
def test_bad_usage_is_named(control_plane, arguments, said):
    result = run(control_plane, *arguments)
    assert (result.status, said in result.err) == (2, True)
