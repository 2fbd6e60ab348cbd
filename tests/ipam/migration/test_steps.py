"""A switch, a finish and a reversal, whole and interrupted, against a real API server."""

import itertools

import pytest

from tests.ipam.migration.site import NETWORK, OURS, WHEREABOUTS, definition
from tests.lab import objects
from unstall.ipam.migration import usage
from unstall.ipam.migration.outcome import Action
from unstall.kube.typed_client import TypedClient
from unstall.model import ipam
from unstall.systems.whereabouts import names

pytestmark = pytest.mark.cluster
SWITCH, FINISH, REVERSE = Action


class KilledError(Exception):
    pass


class Mortal(TypedClient):
    """Dies before the write with this number."""

    def __init__(self, api, fatal):
        super().__init__(api.client)
        self._writes, self._fatal = itertools.count(), fatal

    def _write(self, *request):
        if next(self._writes) == self._fatal:
            raise KilledError
        return super()._write(*request)


class Raced(TypedClient):
    """Calls `rival` just before its first write to objects of one kind."""

    def __init__(self, api, plural, rival):
        super().__init__(api.client)
        self._plural, self.pending = plural, [rival]

    def _write(self, method, path, body):
        if self._plural in path and self.pending:
            self.pending.pop()()
        return super()._write(method, path, body)


def up_to(site, action):
    """With a pod of each plugin that has served by then, and one whose entry is lost."""
    site.build().make_pool()
    site.start("old", "a")
    site.pod("unlisted", "b", "10.9.0.6")
    if action is not SWITCH:
        site.succeed(SWITCH)
        site.start("new", "b")
    if action is REVERSE:
        site.succeed(FINISH)
    return site


def is_retired(site):
    return ipam.RETIRED_LABEL in site.pool()["metadata"].get("labels", {})


def test_both_plugins_share_the_range_after_a_switch(site):
    up_to(site, FINISH)
    assert site.plugin() == OURS
    assert site.start("straggler", "a", WHEREABOUTS) == "10.9.0.3"
    assert site.fill("ours") == 2
    assert site.fill("theirs", WHEREABOUTS) == 0


def test_imported_addresses_return_once_their_pods_are_gone(site):
    up_to(site, REVERSE).world.wait(200)
    assert is_retired(site)
    assert {a: g.node for a, g in site.grants().items() if a[-1] in "16"} == {
        "10.9.0.1": "a",
        "10.9.0.6": "b",
    }
    assert site.fill("first") == 3
    site.stop("old")
    site.stop("unlisted", with_del=False)
    site.world.wait(200)
    assert site.fill("second") == 2
    assert not [said for agent in site.agents.values() for said in agent.warnings]


def test_agents_leave_a_retired_pool_alone(site):
    before = up_to(site, REVERSE).pool()
    assert site.fill("later") == 3
    assert site.pool() == before


@pytest.mark.parametrize("action", Action)
def test_a_dry_run_writes_nothing_and_lists_the_real_steps(site, action):
    up_to(site, action)
    planned = site.succeed(action, dry_run=True, api=Mortal(site.api, 0)).steps
    assert len(planned) >= 4
    assert [step.name for step in planned] == [step.name for step in site.succeed(action).steps]


@pytest.mark.parametrize(
    ("action", "then"),
    [(SWITCH, SWITCH), (FINISH, FINISH), (FINISH, REVERSE), (REVERSE, REVERSE)],
)
def test_it_can_be_killed_before_any_write(fresh_site, action, then):
    for fatal in itertools.count():
        site = up_to(fresh_site(), action)
        site.start("before", "b")
        try:
            site.migrate(action, api=Mortal(site.api, fatal))
            break
        except KilledError:
            site.world.wait(100, ticks=1)
        site.start("between", "a")
        site.succeed(then)
        assert site.plugin() == (WHEREABOUTS if then is REVERSE else OURS)
        assert is_retired(site) == (then is FINISH)
        assert not any(map(usage.is_staged, site.grants().values()))
        site.fill("theirs", WHEREABOUTS)
        site.fill("ours", OURS)
        assert len(site.running) == 6, f"addresses leaked after write {fatal}"
    assert fatal >= 4


def test_a_repeated_finish_has_nothing_to_do(site):
    up_to(site, REVERSE)
    assert site.succeed(FINISH, api=Mortal(site.api, 0)).steps == ()
    assert site.succeed(SWITCH, api=Mortal(site.api, 0)).steps == ()


def test_a_missing_pool_is_made_and_earlier_grants_are_marked(site):
    site.build()
    site.start("early", "a", OURS)
    site.succeed(SWITCH, pool_namespace="default", meanwhile=lambda: site.start("blind", "b", OURS))
    assert site.marks() == {"1", "2"}


def test_an_overlapping_network_gets_a_pool_with_marks(site):
    site.build().make_pool()
    site.cluster.create(definition("wide", {"range": "10.9.0.0/24"}))
    site.succeed(SWITCH)
    site.set_entry("1", "neighbour", "10.9.0.0-24")
    assert site.start("new", "a") == "10.9.0.2"
    assert site.marks("10.9.0.0-24") == site.marks() == {"2"}


def test_a_reversal_guards_the_addresses_of_an_agent_that_is_down(site):
    up_to(site, REVERSE).start("unmarked", "a")
    site.world.kill(site.agents["a"])
    site.succeed(REVERSE)
    assert site.fill("back") == 2


def test_a_reversal_warns_of_addresses_that_agents_keep_idle(site):
    up_to(site, REVERSE).stop("new")
    [warning] = site.succeed(REVERSE).warnings
    assert "Agents hold 1 address that no pod shows" in warning


def test_agents_take_their_marks_out_after_a_reversal(site):
    up_to(site, REVERSE).succeed(REVERSE)
    for pod in list(site.running):
        site.stop(pod)
    site.world.wait(1500)
    assert site.marks() == set()
    assert site.fill("back") == 6


def test_a_sealed_pool_holds_off_a_network_that_is_switched_back_by_mistake(site):
    up_to(site, REVERSE).start("unmarked", "a")
    assert site.pool()["spec"]["range"] == names.SEAL + NETWORK["range"]
    site.edit(WHEREABOUTS)
    assert site.start("refused", "a") is None
    site.succeed(REVERSE, meanwhile=lambda: site.fill("early"))
    assert site.fill("back") == 2


def test_with_neither_a_seal_nor_the_policy_the_marks_go_on(site):
    up_to(site, FINISH).cluster.create(definition("other", {"range": "10.8.0.0/24"}))
    outcome = site.migrate(FINISH)
    site.start("newer", "a")
    site.edit(WHEREABOUTS)
    assert site.fill("back") == 2
    assert ([each.cause for each in outcome.obstacles], outcome.steps) == (["no-policy"], ())


def test_without_the_policy_a_reversal_keeps_the_seals_of_other_networks(site):
    site.build().make_pool()
    site.cluster.create(definition("other", {"range": "10.8.0.0/24"}))
    site.succeed(SWITCH, FINISH, networks=["net", "other"])
    outcome = site.succeed(REVERSE, networks=["other"])
    site.start("new", "a")
    site.edit(WHEREABOUTS)
    assert site.fill("back") == 0
    assert "10.9.0.0-29 stays sealed" in outcome.warnings[0]


def test_the_entry_of_a_pod_that_is_long_gone_is_freed(site):
    site.build().make_pool({"1": "gone", "2": "going"})
    site.pod("going", "b", "10.9.0.2")
    site.succeed(SWITCH)
    site.succeed(FINISH, meanwhile=lambda: site.stop("going", with_del=False))
    assert site.grants() == {"10.9.0.2": ipam.Grant("b", ipam.IMPORTED)}


def test_an_add_that_ends_in_the_quiet_period_is_imported(site):
    up_to(site, FINISH).succeed(FINISH, meanwhile=lambda: site.start("late", "b", WHEREABOUTS))
    assert site.grants()[site.running["late"][0]].node == "b"


def test_a_starting_pod_is_known_by_its_reservation_alone(site):
    site.build().make_pool()
    site.pod("starting", "a")
    kind, spec = "OverlappingRangeIPReservation", {"podref": "default/starting"}
    site.cluster.create(objects.resource(names.API_VERSION, kind, "default", "10.9.0.1", spec=spec))
    site.succeed(SWITCH)
    assert site.start("new", "b") == "10.9.0.2"


def test_negative_and_huge_offsets_are_imported(site):
    site.build({"range": "fd00::/64"})
    site.make_pool({"-2": "negative", str(1 << 63): "huge", str(1 << 64): "outside", "x": "junk"})
    for pod in ("negative", "huge", "outside", "junk"):
        site.pod(pod, "a")
    site.succeed(SWITCH, FINISH)
    assert set(site.grants()) == {"fd00::ffff:ffff:ffff:fffe", "fd00::8000:0:0:0"}


def test_an_agent_that_stalls_in_a_claim_for_a_whole_reversal_still_marks_it(site, monkeypatch):
    agent = up_to(site, REVERSE).agents["a"]
    site.world.wait(200)
    assert site.start("warm", "a") == "10.9.0.3"  # it now believes that no pool is open

    def reverse_meanwhile():
        site.world.agents.remove(agent)
        site.succeed(REVERSE)
        assert site.start("theirs", "b") == "10.9.0.4"
        site.world.agents.append(agent)

    raced = Raced(site.api, "addressblocks", reverse_meanwhile)
    monkeypatch.setattr(agent.context.objects, "_write", raced._write)
    assert site.start("stalled", "a", OURS) == "10.9.0.5"
    assert (raced.pending, site.fill("back")) == ([], 0)


def test_an_address_may_change_hands_while_it_is_imported(site):
    def replace_the_pod():
        site.stop("old")
        assert site.fill("heir") == 4

    up_to(site, FINISH).succeed(FINISH, api=Raced(site.api, "addressblocks", replace_the_pod))
    assert is_retired(site)
    assert not any(map(usage.is_staged, site.grants().values()))
    assert site.fill("more") == 0


def test_an_add_after_the_last_look_keeps_the_pool_open(site):
    up_to(site, FINISH)
    late = Raced(site.api, "addressblocks", lambda: site.start("late", "a", WHEREABOUTS))
    assert [each.cause for each in site.migrate(FINISH, api=late).obstacles] == ["changed"]
    assert not is_retired(site)
    site.succeed(FINISH)
    assert site.fill("more") == 2


def test_an_edit_just_before_the_switch_is_not_overwritten(site):
    up_to(site, SWITCH)
    raced = Raced(site.api, "network-attachment", lambda: site.edit("host-local"))
    assert [each.cause for each in site.migrate(api=raced).obstacles] == ["changed"]
    assert site.plugin() == "host-local"


def test_an_entry_that_the_reconciler_took_from_a_running_pod_is_imported(site):
    up_to(site, FINISH).set_entry("1", None)
    site.succeed(FINISH)
    assert site.fill("more") == 3
