"""`dra` on some nodes only, or as a dry run beside a remedy that acts, with the chart's flags."""

from tests.lab import objects, wait_for
from tests.lab.agents import Fleet
from tests.remedies.dra import deployed
from unstall.model.remedies import DEADLOCK_TAINT, EXHAUSTED_TAINT


def test_only_selected_nodes_get_canaries_and_the_others_lose_their_marks(site):
    site.add("inside", labels={"pool": "gpu"})
    site.add("outside", taints=[{"key": DEADLOCK_TAINT, "effect": "NoSchedule"}])
    flags = ("--enable=dra", f"--dra-drivers={deployed.DRIVER}", "--dra-node-selector=pool=gpu")
    with Fleet(site.as_controller) as processes:
        controller = processes.controller_process(*flags)
        wait_for(lambda: site.marks("outside") == [set()], "the taint to go")
        wait_for(site.visited, "a canary")
        assert (controller.metric("unstall_dra_connections"), site.visited()) == (1, ["inside"])
        site.cluster.kubectl("label", "node/outside", "pool=gpu")
        wait_for(lambda: "outside" in site.visited(), "its canary")


def test_it_only_pretends_while_the_gate_acts(site):
    site.add("gpu")
    stale = [{"key": EXHAUSTED_TAINT, "effect": "NoSchedule"}]
    [node] = site.cluster.create(objects.node("recovered", taints=stale))
    flags = ("--enable=gate,dra", f"--dra-drivers={deployed.DRIVER}", "--dry-run-remedies=dra")
    with Fleet(site.as_controller) as processes:
        controller = processes.controller_process(*flags)
        controller.await_log("would send canaries")
        wait_for(lambda: not site.cluster.get(node)["spec"].get("taints"), "the gate to act")
    assert site.visited() == []
