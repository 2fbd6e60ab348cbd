"""The flags, and real processes under the chart's rights."""

import pytest

from tests.command import unstall
from tests.lab import chart, wait_for
from tests.lab.agents import Fleet
from tests.remedies.gate.builders import conflist
from unstall.model.remedies import EXHAUSTED_TAINT, START_TAINT

NAMESPACE = "gate-system"  # so that the usual accounts gain no right in the shared cluster


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("agent", "--gate-taint=a:NoSchedule"),
        ("agent", "--gate-taint="),
        ("agent", "--gate-taint=node.kubernetes.io/not-ready"),
        ("agent", f"--gate-taint={EXHAUSTED_TAINT}"),
        ("agent", "--gate-min-free=0"),
        ("agent", "--gate-source=gcp"),
        ("agent", "--gate-network=ib0"),
        ("agent", "--gate-cni-dir=net.d"),
        ("agent", "--gate-aws-url=ipamd"),
        ("agent", "--max-hold=0"),
        ("controller", "--gate-max-tainted=101%"),
        ("controller", "--gate-max-tainted=some"),
        ("controller", "--gate-silence=10s"),
        ("controller", f"--gate-exhausted-taint={START_TAINT}"),
    ],
)
def test_a_wrong_flag_is_named(command, flag):
    result = unstall(command, "--enable=gate", flag, *["--node-name=n"] * (command == "agent"))
    assert result.status == 2
    assert flag.partition("=")[0] in result.err


@pytest.fixture
def login(control_plane):
    chart.grant(control_plane, chart.on(gate={"retaint": True}), namespace=NAMESPACE)

    def kubeconfig(account):
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/unstall-{account}/token"
        token = control_plane.request("POST", path, {"spec": {}})["status"]["token"]
        return control_plane.write_kubeconfig({"token": token}, namespace=NAMESPACE)

    return kubeconfig


def test_the_shipped_rights_suffice_from_failing_open_to_closing_again(site, login):
    name, _spare = site.node(START_TAINT), site.node()
    flags = [f"--gate-host-root={site.host.root}", f"--gate-aws-url={site.source.url}"]
    flags += ["--max-hold=1s", "--gate-retaint", "--gate-retaint-after=0", "--gate-min-open=0"]

    def reasons():
        path = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={name}"
        return {(e["type"], e["reason"]) for e in site.cluster.request("GET", path)["items"]}

    with Fleet(site.cluster.kubeconfig) as fleet:
        fleet.controller_process("--enable=gate", kubeconfig=login("controller"), wait=False)
        agent = fleet.agent_process(name, *flags, enable="gate", kubeconfig=login("agent"))
        site.await_keys(name)
        assert agent.metric("unstall_gate_failed_open") == 1
        site.source.offer(busy=1)
        site.await_keys(name, EXHAUSTED_TAINT)
        site.source.offer(free=1)
        site.await_keys(name)
        assert agent.metric("unstall_gate_failed_open") == 0
        told = {("Warning", "GateFailedOpen"), ("Warning", "GateClosed"), ("Normal", "GateOpened")}
        wait_for(lambda: reasons() >= told, "the Events")
    undo = ["agent", f"--node-name={name}", "--enable=gate", "--undo", *flags]
    assert unstall(*undo, f"--kubeconfig={login('agent')}").status == 0
    assert site.says(name) is None


def test_a_ready_nodes_empty_folder_makes_the_agent_unready_and_a_new_nodes_does_not(site):
    name, flags = site.node(), (f"--gate-host-root={site.host.root}", "--expect-cni-config")
    (site.host.cni / "10-pods.conflist").unlink()
    site.set_ready(name, "False")
    with Fleet(site.cluster.kubeconfig) as fleet:
        agent = fleet.agent_process(
            name, *flags, f"--gate-aws-url={site.source.url}", enable="gate"
        )
        site.set_ready(name, "True")
        assert agent.await_log("event")["reason"] == "CNIFolderEmpty"
        assert (agent.is_ready(), "host.cniConfDir" in agent.get("/readyz")[1]) == (False, True)
        site.host.configure(conflist({"type": "cilium-cni"}))
        wait_for(agent.is_ready, "the agent to recover")
