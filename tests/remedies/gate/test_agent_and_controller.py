"""The agent's part and the controller's, on a real API server, with a stand-in for ipamd."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from tests.lab import ipamd, objects, wait_for
from tests.lab.cluster import LabError
from tests.lab.stand_in import HANG_UP
from tests.remedies.gate.builders import taint
from unstall.manager.nodes import NodeWriter
from unstall.model.remedies import ADDRESSES, EXHAUSTED_TAINT, EXHAUSTED_VALUE, START_TAINT
from unstall.remedies.gate import agent, controller, marks
from unstall.remedies.gate.settings import GateAgentSettings, GateControllerSettings, TaintCap

EAGER = {"retaint": True, "retaint_after": 0, "min_open": 0}


def declare(site, name, status="False", reason="Exhausted"):
    said = {"type": ADDRESSES, "status": status, "reason": reason}
    said["lastHeartbeatTime"] = objects.ago(0)
    conditions = [{"type": "Ready", "status": "True"}, said]
    site.cluster.set_status(site.get(name), {"conditions": conditions})


def test_it_holds_quietly_lifts_its_own_taint_and_then_rests(site):
    name = site.node("ours", START_TAINT)
    site.source.offer(free=1, cooling=5)
    gate = site.agent(name, taint="ours", min_free=2)
    site.await_saying(name, "False", "TooFewAddresses")
    held = site.get(name)
    site.await_looks()
    assert site.get(name) == held
    assert gate.metric("gate_free_addresses") == 1
    assert gate.metric("gate_closed_seconds") > 0

    site.source.offer(free=2)
    site.await_keys(name, START_TAINT)
    assert site.says(name) == ("True", "Available")
    site.source.offer(free=0)
    opened, looks = site.get(name), len(site.source.paths)
    gate.stop()
    site.agent(name, taint="ours"), site.agent(idle := site.node())
    time.sleep(0.6)
    assert (site.get(name), len(site.source.paths), site.says(idle)) == (opened, looks, None)


def test_a_source_that_comes_and_goes_is_not_written_down_each_time(site, monkeypatch):
    monkeypatch.setattr(agent, "_REWRITE_PAUSE", 3600)
    name = site.node(START_TAINT)
    site.source.reply = itertools.cycle([(200, ipamd.pool(busy=1)), HANG_UP])
    site.agent(name)
    site.await_looks(3)
    settled = site.get(name)
    site.await_looks(4)
    assert site.get(name) == settled


def test_a_crash_loop_does_not_put_off_failing_open(site):
    name = site.node(START_TAINT)

    def live_briefly():
        gate = site.agent(name, max_hold=1.5)
        site.await_looks(1)
        gate.stop()
        return not site.keys(name)

    wait_for(live_briefly, "the gate to fail open")
    assert site.says(name) == ("True", "FailedOpen")
    gate = site.agent(name)
    wait_for(lambda: gate.metric("gate_failed_open"), "the alert to outlast a restart")


def test_a_source_that_prepares_fewer_than_are_wanted_does_not_hold_for_good(site):
    name = site.node(START_TAINT)
    site.source.offer(free=1)
    site.agent(name, min_free=2, max_hold=1)
    site.await_keys(name)
    assert "fewer free addresses" in site.condition(name)["message"]


def test_condition_only_touches_no_taint(site):
    name = site.node(START_TAINT, EXHAUSTED_TAINT)
    site.source.offer(free=0)
    site.agent(name, condition_only=True, **EAGER)
    for free, *said in [(0, "False", "TooFewAddresses"), (1, "True", "Available")]:
        site.source.offer(free=free)
        site.await_saying(name, *said)
    site.source.offer(free=0)
    site.await_saying(name, "False", "Exhausted")
    assert site.keys(name) == {START_TAINT, EXHAUSTED_TAINT}


def test_dry_runs_say_each_change_once_and_make_none(site, caplog):
    caplog.set_level("INFO", "unstall")
    new, *spent = site.node(START_TAINT), site.node(), site.node()
    for name in spent:
        declare(site, name)
    before = [site.get(name) for name in (new, *spent)]
    site.source.offer(free=1)
    site.agent(new, dry_run=True, **EAGER), site.controller(dry_run=True, cap=TaintCap(1))
    wait_for(lambda: caplog.text.count("would change the node") >= 3, "both to speak")
    site.await_looks()
    agent.undo(site.service(dry_run=True), GateAgentSettings(), node=spent[1])
    assert [site.get(name) for name in (new, *spent)] == before
    said = sorted(r.what for r in caplog.records if r.message == "would change the node")
    assert said == [START_TAINT, EXHAUSTED_TAINT, ADDRESSES, ADDRESSES]


def test_the_agent_removes_the_controllers_key_without_the_controller(site):
    name, _spare = site.node(), site.node()
    site.source.offer(busy=3)
    site.agent(name, **EAGER)
    leader = site.controller(taint="example.com/dry")
    site.await_keys(name, "example.com/dry")
    leader.stop()
    site.source.offer(free=1)
    site.await_keys(name)
    assert site.says(name) == ("True", "Available")


def test_the_agent_beats_only_while_it_sees_the_shortage(site, monkeypatch):
    monkeypatch.setattr(agent, "HEARTBEAT", 0)
    monkeypatch.setattr(agent, "_REWRITE_PAUSE", 0)
    name = site.node()
    site.source.offer(busy=1)
    site.agent(name, **EAGER)
    site.await_saying(name, "False", "Exhausted")
    first = site.get(name)
    wait_for(lambda: site.get(name) != first, "a heartbeat")
    site.source.reply = HANG_UP
    site.await_looks(2)
    blind = site.get(name)
    site.await_looks(5)
    assert (site.get(name), site.says(name)) == (blind, ("False", "Exhausted"))


def test_only_pods_with_addresses_fill_a_node(site):
    name, namespace = site.node(), site.cluster.namespace()
    site.cluster.set_status(site.get(name), {"allocatable": {"pods": "2"}})
    pods = site.cluster.create(
        objects.pod(namespace, "plugin", nodeName=name, hostNetwork=True),
        objects.pod(namespace, "stuck", nodeName=name),
    )
    site.source.offer(busy=1)
    site.agent(name, **EAGER)
    site.await_saying(name, "False", "Exhausted")
    site.cluster.set_status(pods[1], {"podIP": "10.0.0.4", "podIPs": [{"ip": "10.0.0.4"}]})
    site.await_saying(name, "True", "Available")
    site.await_looks()
    assert site.says(name) == ("True", "Available")
    site.cluster.delete(*pods)


def test_the_cap_is_never_passed_as_nodes_come_and_go(site):
    names = [site.node() for _ in range(7)]

    def carriers():
        every = site.cluster.request("GET", "/api/v1/nodes")["items"]
        found = [n["metadata"]["name"] for n in every if EXHAUSTED_TAINT in str(n["spec"])]
        assert len(found) <= 2
        return found

    leader = site.controller(cap=TaintCap(2))
    for name in names:
        declare(site, name)
    healed = set()
    for _ in range(3):
        wait_for(lambda: len(set(carriers()) - healed) == 2, "two new carriers")
        for name in carriers():
            declare(site, name, "True", "Available")
            healed.add(name)
    wait_for(lambda: carriers() == list(set(names) - healed), "the last to get its turn")
    assert leader.metric("events_total", reason="GateLeftOpen") >= 1


def test_a_silent_agents_node_is_released_and_an_old_key_replaced(site):
    name, _spare = site.node("foreign"), site.node()
    declare(site, name)
    NodeWriter(site.service().client).taint(name, "old", value=EXHAUSTED_VALUE)
    site.controller(silence=3)
    site.await_keys(name, "foreign", EXHAUSTED_TAINT)
    site.await_keys(name, "foreign")
    assert site.says(name) == ("False", "Exhausted")


def test_a_late_controller_cannot_taint_a_node_that_has_recovered(site):
    name, writer = site.node(), NodeWriter(site.service().client)
    declare(site, name)

    def recover_meanwhile(node):
        declare(site, name, "True", "Available")
        return marks.exhausted_condition(node)

    assert not writer.taint(name, EXHAUSTED_TAINT, only_if=recover_meanwhile)
    assert site.keys(name) == set()


def test_no_foreign_taint_is_lost_while_the_gate_swings(site):
    name, _spare = site.node(START_TAINT), site.node()
    added, is_over = [], False

    def add_taints(prefix):
        while not is_over:
            node, key = site.get(name), f"{prefix}.example/n{len(added)}"
            change = {
                "metadata": {"resourceVersion": node["metadata"]["resourceVersion"]},
                "spec": {"taints": [*node["spec"]["taints"], taint(key)]},
            }
            try:
                site.cluster.request("PATCH", f"/api/v1/nodes/{name}", change)
                added.append(key)
            except LabError as error:
                if "409" not in str(error):
                    raise
            time.sleep(0.03)

    site.source.offer(free=0)
    site.agent(name, **EAGER), site.controller()
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(add_taints, prefix) for prefix in "ab"]
        try:
            for free in (1, 0, 1, 0, 1):
                site.source.offer(free=free)
                wait_for(
                    lambda free=free: (
                        site.keys(name) & {START_TAINT, EXHAUSTED_TAINT}
                        == (set() if free else {EXHAUSTED_TAINT})
                    ),
                    "the gate to swing",
                )
        finally:
            is_over = True
    assert [each.result() for each in writers] == [None, None]
    assert len(added) > 5
    assert site.keys(name) == set(added)


def test_undoing_leaves_only_what_is_foreign(site):
    first, second = site.node(START_TAINT, "foreign"), site.node("foreign")
    shared = site.service()
    for name in (first, second):
        declare(site, name)
        NodeWriter(shared.client).taint(name, "any", value=EXHAUSTED_VALUE)
    for _ in range(2):
        agent.undo(shared, GateAgentSettings(), node=first)
        assert (site.keys(first), site.says(first)) == ({"foreign"}, None)
        controller.undo(shared, GateControllerSettings())
        assert site.keys(second) == {"foreign"}
