import pytest

from tests.remedies.dra.site import HUNG, LATENT, SOUND
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.remedies.dra import goroutine_poller

pytestmark = pytest.mark.cluster

ONLY = {"canaries": False, "detect": True}


@pytest.mark.parametrize("dump", [LATENT, HUNG], ids=["latent", "hung"])
def test_two_sightings_set_the_condition_and_a_sound_dump_clears_it(site, dump):
    site.add("a")
    site.lead(**ONLY)
    site.step()
    site.dumps["a"] = dump
    site.step(60, 1)
    assert site.marks("a") == [{"False"}]
    site.step(9)
    assert site.marks("a") == [{"True"}]
    with site.writing_nothing():
        site.step(60, 60)
    assert site.metric("deadlocked_nodes") == 1
    site.dumps["a"] = SOUND
    site.step(60)
    assert site.marks("a") == [{"False"}]
    assert [said[1] for said in site.told.said] == ["DRADeadlockFound", "DRADeadlockCleared"]


def test_passing_sightings_are_no_deadlock(site):
    site.add("a")
    site.lead(**ONLY, max_tainted=1)
    for dump in (SOUND, LATENT, SOUND, LATENT, "", LATENT):
        site.dumps["a"] = dump
        site.step(60)
        assert site.marks("a") == [{"False"}]


def test_a_node_without_slices_is_read_rarely_and_marked_only_if_deadlocked(site):
    site.add("plain", drivers=())
    site.add("wiped", drivers=(), dump=LATENT)
    site.add("fixed", version="v1.34.2", dump=LATENT)
    site.lead(**ONLY)
    site.step(0, 60, 60)
    assert site.marks("plain", "wiped", "fixed") == [set(), {"True"}, set()]
    assert sorted(site.dumped) == ["plain", "wiped", "wiped", "wiped"]


def test_taints_are_capped_even_if_the_mirror_lags(site, monkeypatch):
    site.add("b", "c", "d", dump=LATENT)
    site.add("a")
    site.lead(**ONLY, max_tainted=2)
    site.step(0)
    before = site.workers.drivers.nodes.items()
    site.dumps["a"] = LATENT
    site.step(10)
    with monkeypatch.context() as patch:
        patch.setattr(site.workers.drivers.nodes, "items", lambda: before)
        for _ in range(2):
            site.now += 60
            site.workers.detection.reconcile()
    tainted, bare = {"True", "taint"}, {"True"}
    assert site.marks(*"abcd") == [bare, tainted, tainted, bare]
    site.dumps["b"] = SOUND
    site.step(60, 0)
    assert site.marks(*"abcd") == [tainted, {"False"}, tainted, bare]


@pytest.mark.parametrize("dump", ["<html>", ClusterError("forbidden")], ids=["odd", "refused"])
def test_a_dump_that_stays_unreadable_lifts_the_taint(site, caplog, dump):
    site.add("a", dump=LATENT)
    site.lead(**ONLY, max_tainted=1)
    site.step(0, 10)
    site.dumps["a"] = dump
    site.step(60, 240)
    assert site.marks("a") == [{"True", "taint"}]
    site.step(60)
    assert site.marks("a") == [{"Unknown"}]
    assert [record.message for record in caplog.records] == ["cannot read the goroutine dump"]


def test_a_new_leader_keeps_the_marks_and_an_upgrade_removes_only_ours(site):
    site.add("a", dump=LATENT, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    site.lead(**ONLY, max_tainted=1)
    site.step(0, 10)
    site.lead(**ONLY, max_tainted=1)
    with site.writing_nothing():
        site.step(0, 10)
    site.upgrade("a")
    site.step()
    assert site.marks("a") == [set()]
    assert site.node("a").has_taint("gpu")


def test_someone_elses_taint_with_our_key_stays(site):
    theirs = {"taints": [{"key": "gpu", "value": "broken", "effect": "NoSchedule"}]}
    site.add("sound", **theirs)
    site.add("fixed", version="v1.34.2", **theirs)
    site.lead(**ONLY, max_tainted=1, taint_key="gpu")
    site.step(0, 10)
    assert [site.node(name).has_taint("gpu") for name in ("sound", "fixed")] == [True, True]


def test_a_new_key_or_a_lower_cap_leaves_no_taint_behind(site):
    def carriers(key):
        return [name for name in "ab" if site.node(name).has_taint(key)]

    site.add("a", "b", dump=LATENT)
    site.lead(**ONLY, max_tainted=2, taint_key="old")
    site.step(0, 10)
    assert carriers("old") == ["a", "b"]
    site.lead(**ONLY, max_tainted=2, taint_key="new")
    site.step(0, 10)
    assert (carriers("old"), carriers("new")) == ([], ["a", "b"])
    site.lead(**ONLY, max_tainted=1, taint_key="new")
    site.step(0, 10)
    assert carriers("new") == ["a"]


def test_a_node_that_cannot_be_written_holds_up_no_other(site):
    site.add("a", "b", dump=LATENT)
    site.lead(**ONLY, max_tainted=2)
    site.step()
    with site.refusing("PATCH", ("/a", "/a/status")):
        site.step_in_vain(10)
    assert site.marks("a", "b") == [set(), {"True", "taint"}]


def test_a_refused_taint_costs_one_listing_of_the_nodes_a_minute(site, monkeypatch):
    site.add("a", dump=LATENT)
    site.lead(**ONLY, max_tainted=1)
    site.step()
    listers, list_ = [], TypedClient.list
    monkeypatch.setattr(TypedClient, "list", lambda *a, **k: listers.append(a[0]) or list_(*a, **k))
    with site.refusing("PATCH", "/a"):
        site.step_in_vain(10, 5, 5, 5)
    assert listers.count(site.workers.detection._objects) == 1
    site.step(60)
    assert site.marks("a") == [{"True", "taint"}]


def test_a_sighting_is_confirmed_ahead_of_a_backlog(site, monkeypatch):
    monkeypatch.setattr(goroutine_poller, "_BATCH", 1)
    site.add("a", dump=LATENT)
    site.lead(**ONLY)
    site.step()
    site.add("b", "c")
    site.step(10)
    assert site.marks("a") == [{"True"}]
