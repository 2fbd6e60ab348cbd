"""Candidates for a real Lease, each on a clock of its own that the test moves."""

import pytest

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.manager.leader_election import LeaderElector


class Candidate(LeaderElector):
    def __init__(self, api, namespace, identity, now, duration=15):
        self.now = now
        place = {"namespace": namespace, "name": "it", "identity": identity}
        super().__init__(api, **place, duration=duration, clock=lambda: self.now)

    def tries(self, after=0):
        self.now += after
        self.try_acquire_or_renew()
        return self.is_leader


class Lease:
    def __init__(self, cluster, api):
        self._cluster, self._api, self._namespace = cluster, api, cluster.namespace()

    def candidate(self, identity, now, **options):
        return Candidate(self._api, self._namespace, identity, now, **options)

    def request(self, method, body=None):
        path = f"/apis/coordination.k8s.io/v1/namespaces/{self._namespace}/leases/it"
        return self._cluster.request(method, path, body)


@pytest.fixture
def lease(control_plane):
    with Client(Connection(kubeconfig=str(control_plane.kubeconfig))) as client:
        yield Lease(control_plane, TypedClient(client))


@pytest.fixture
def pair(lease):
    """A leader and a follower, whose clocks are days apart."""
    a, b = lease.candidate("a", 0), lease.candidate("b", 500_000)
    assert (a.tries(), b.tries()) == (True, False)
    return a, b


def test_a_leader_that_renews_is_never_replaced(pair):
    a, b = pair
    assert [(a.tries(9), b.tries(9)) for _ in range(4)] == [(True, False)] * 4


def test_a_silent_leader_stops_before_another_starts(pair, lease):
    a, b = pair
    a.now += 10
    assert (a.is_leader, b.tries(14.9), b.tries(0.2), a.tries()) == (False, False, True, False)
    spec = lease.request("GET")["spec"]
    assert (spec["holderIdentity"], spec["leaseTransitions"]) == ("b", 1)


def test_the_time_written_in_the_lease_is_never_believed(pair, lease):
    lease.request("PATCH", {"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}})
    assert not lease.candidate("c", 2e9).tries()


def test_the_leaders_own_duration_counts(lease):
    slow, quick = lease.candidate("a", 0, duration=60), lease.candidate("b", 0, duration=5)
    assert (slow.tries(), quick.tries(), quick.tries(59), quick.tries(2)) == (1, 0, 0, 1)


def test_a_resignation_hands_over_at_once_and_a_late_one_does_nothing(pair, lease):
    a, b = pair
    a.release()
    assert (a.is_leader, b.tries(), a.tries(), a.tries(16)) == (False, True, False, True)
    b.release()
    assert lease.request("GET")["spec"]["holderIdentity"] == "a"


def test_an_edit_keeps_the_leader_unless_it_names_another(pair, lease):
    a, _ = pair
    lease.request("PATCH", {"metadata": {"labels": {"edited": "yes"}}})
    assert (a.tries(2), a.tries(7), a.tries(7)) == (True, True, True)
    lease.request("PATCH", {"spec": {"holderIdentity": "someone"}})
    assert not a.tries()


def test_a_deleted_lease_gives_no_second_leader(pair, lease):
    a, b = pair
    lease.request("DELETE")
    assert (b.tries(), a.tries(), a.tries(), b.tries()) == (False, False, True, False)
