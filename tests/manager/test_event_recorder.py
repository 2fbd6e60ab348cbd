import pytest
from prometheus_client import CollectorRegistry

from tests.lab import objects, wait_for
from tests.lab.link import Link
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.manager.event_recorder import BURST, QUIET_FOR, REFILL, EventRecorder
from unstall.manager.reconcile import run_workers


@pytest.fixture
def node(control_plane):
    [made] = control_plane.create(objects.node(control_plane.namespace()))
    yield made["metadata"]["name"]
    control_plane.delete(made)


def written(cluster, node):
    path = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={node}"
    return sorted(each["message"] for each in cluster.request("GET", path)["items"])


def connect(kubeconfig):
    return Client(Connection(kubeconfig=str(kubeconfig)))


def test_an_event_is_masked_before_it_is_cut(control_plane, node):
    with connect(control_plane.kubeconfig) as client:
        events = EventRecorder(client)
        events.warn(node, "Failed", f"bob:{'p' * 2000}@tcp(db:3306)/shop refused")
        with run_workers(events.sender):
            assert wait_for(lambda: written(control_plane, node), "the Event") == [
                "bob:***@tcp(db:3306)/shop refused"
            ]


def test_a_flood_is_cut_short_and_hides_no_other_reason(control_plane, node):
    now, registry = 0, CollectorRegistry()
    with connect(control_plane.kubeconfig) as client:
        events = EventRecorder(client, registry=registry, clock=lambda: now)
        for number in range(50):
            events.warn(node, "Flood", f"flood {number:02}")
            events.note(node, "Echo", "echo")
        now += REFILL
        events.warn(node, "Flood", "later")
        events.warn(node, "Flood", "too soon")
        now += QUIET_FOR
        events.note(node, "Echo", "echo")
        expected = ["echo", "echo", *(f"flood {number:02}" for number in range(BURST)), "later"]
        with run_workers(events.sender):
            wait_for(
                lambda: "later" in (seen := written(control_plane, node)) and seen[1] == "echo",
                "all",
            )
    assert written(control_plane, node) == expected
    assert registry.get_sample_value("unstall_events_total", {"reason": "Flood"}) == 52
    assert "flood 00" in control_plane.kubectl("describe", "node", node)


def test_an_event_waits_out_an_outage(control_plane, node):
    with Link(control_plane) as link, connect(link.kubeconfig()) as client:
        link.cut()
        events = EventRecorder(client)
        with run_workers(events.sender):
            events.warn(node, "Lost", "during the outage")
            wait_for(lambda: events.sender.last_error, "a failed attempt")
            link.mend()
            assert wait_for(lambda: written(control_plane, node), "it") == ["during the outage"]


def test_a_refused_event_is_dropped_with_the_reason(control_plane, node, caplog):
    with connect(control_plane.user([])) as client:
        events = EventRecorder(client)
        with run_workers(events.sender):
            events.warn(node, "Lost", "unheard")
            wait_for(lambda: "cannot write an Event" in caplog.messages, "the refusal")
    assert 'cannot create resource "events"' in caplog.records[-1].error
    assert not events.sender.last_error
