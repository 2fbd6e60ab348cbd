"""`status`, `who`, `audit` and `release`, against a real API server and the real agents' logic."""

import random

import pytest

from tests.cli.ipam.operated import cluster, site  # noqa: F401
from tests.command import unstall
from tests.ipam.stepped import ranges
from tests.lab import accounts, ipam, objects, roles
from unstall.ipam.errors import UnavailableError
from unstall.ipam.inspect.audit import audit
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import whereabouts_sync
from unstall.ipam.store.blocks import BlockStore, empty_block, group_by_block
from unstall.ipam.store.holders import HolderStore
from unstall.model.ipam import IMPORTED, Grant

# ruff: noqa: F811
pytestmark = pytest.mark.cluster


def words(result):
    return " ".join(result.out.split())


def user_with(site, *names):
    own = [each for each in accounts.rendered() if each["metadata"]["name"] in names]
    return site.cluster.user([rule for each in own for rule in each["rules"]])


def strand_in_every_way(site):
    for name in ("gone", "down", "renamed", "rebooted"):
        site.node(name)
        site.start(f"on-{name}", name)
    site.report()
    for name in ("gone", "down", "renamed", "rebooted"):
        site.lose(name)
    for name in ("renamed", "rebooted"):
        site.remove(f"on-{name}")
    site.cluster.delete(objects.node("gone"), objects.node("renamed"))
    site.node("renamed", boot="second"), site.node("rebooted", boot="second")
    site.set_ready("rebooted", "True")
    site.node("bare", agent=False)
    site.world.tick()
    site.grant(Grant("a", "a-deleted"), "10.1.0.201")
    site.grant(Grant("bare", IMPORTED), "10.1.0.202")


class TestStatus:
    def test_counts_each_address_once(self, site):
        site.pool("blue-10.1.0.0-24", "10.1.0.0/24", {"99": {"id": "1", "podref": "default/old"}})
        site.start("x", "a"), site.start("y", "a")
        site.report()
        site.start("z", "b")
        site.grant(site.agents["a"].reconciler.grant_sync.grant, "10.7.0.1", space="red")
        result = site.run("status", "-o", "json")
        blue, outside = ({k: v for k, v in each.items() if v} for each in result.json["ranges"])
        assert (result.status, result.json["schemaVersion"]) == (0, 1)
        assert blue == {
            "space": "blue",
            "range": "10.1.0.0/24",
            "networks": ["default/blue"],
            "size": 253,
            "attached": 2,
            "idle": 8,
            "unreported": 10,
            "whereabouts": 1,
            "free": 232,
        }
        assert outside == {"space": "red", "size": 1, "unreported": 1}
        assert "lags by 30s" in words(site.run("status"))

    def test_names_each_kind_of_stranding_with_its_command(self, site):
        strand_in_every_way(site)
        result = site.run("status", "-o", "json")
        found = {s["node"]: (s["why"], s["command"].split()[:5]) for s in result.json["stranded"]}
        command = ["unstall", "ipam", "release", "--node"]
        assert (result.status, found) == (
            1,
            {
                "gone": ("node-gone", [*command, "gone"]),
                "down": ("node-not-ready", [*command, "down"]),
                "renamed": ("node-replaced", [*command, "renamed"]),
                "rebooted": ("earlier-boot", [*command, "rebooted"]),
                "a": ("no-holder", [*command, "a"]),
                "bare": ("imported-not-taken", []),
            },
        )

    def test_shows_wants_and_recalls(self, site):
        site.network("two", range="10.2.0.0/30")
        site.start("x", "a", "two"), site.start("y", "a", "two")
        site.report()
        assert "no address is left in 10.2.0.0/30" in words(site.run("status"))
        with pytest.raises(UnavailableError):
            site.world.add(site.agents["b"], "z", ranges(range="10.2.0.0/30"))
        assert "No controller holds its Lease" in words(site.run("status"))
        site.world.start_controller(), site.lease(), site.world.tick()
        result = site.run("status")
        assert (result.status, "No controller" in result.out) == (1, False)
        assert "wanted by 1 node. Recalls 10.2.0.1-10.2.0.2, asked back from 2" in words(result)

    def test_fits_one_screen_with_300_lost_nodes(self, site):
        for number in range(20):
            site.network(f"ib{number}", range=f"10.{number}.16.0/20")
        addresses = [NetworkAddress("", 4, (10 << 24) + 4097 + number) for number in range(300)]
        for group in group_by_block(addresses):
            grants = {s: Grant(f"gpu-{s.number % 1000}", f"h{s.number}") for s in group}
            BlockStore(site.objects).update(empty_block(group[0]), grants)
        lines = site.run("status").out.splitlines()
        assert lines[0] == "✗ 300 addresses stranded on 300 nodes"
        assert len(lines) <= 24
        assert all(len(line) <= 80 for line in lines if "--kubeconfig" not in line)

    def test_says_which_ranges_it_cannot_know(self, site):
        site.network("broken", range="10.1.0.0/33"), site.network("flat")
        unread = [each["what"] for each in site.json("status")["unread"]]
        assert unread == ["the ranges of default/broken", "the ranges of default/flat"]


class TestWho:
    @pytest.mark.parametrize(
        "spelled", ["fd00::1", "FD00:0:0:0:0:0:0:0001/120", "[fd00::1]", "fd00::1%net1"]
    )
    def test_takes_any_spelling(self, site, spelled):
        site.network("six", range="fd00::/120")
        site.start("x", "a", "six")
        result = site.run("who", spelled)
        assert result.status == 0
        assert result.out.startswith("✓ fd00::1 belongs to default/x on a\n")

    def test_gives_the_grant_and_every_witness_in_each_space(self, site):
        site.network("plain", range="10.1.0.0/24")
        site.start("x", "a"), site.start("y", "b", "plain"), site.report()
        found = [
            (each["space"], each["node"], [(w["source"], w["pod"], w["interface"]) for w in own])
            for each in site.json("who", "::ffff:10.1.0.1")["spaces"]
            for own in [each["witnesses"]]
        ]
        assert found == [
            ("", "b", [("pod", "default/y", "net1"), ("holder", "default/y", "net1")]),
            ("blue", "a", [("pod", "default/x", "net1"), ("holder", "default/x", "net1")]),
        ]

    def test_tells_idle_from_reserved_free_and_unknown(self, site):
        site.pool("blue-10.1.0.0-24", "10.1.0.0/24", {"99": {"id": "1", "podref": "default/old"}})
        site.start("x", "a"), site.report()
        for address, status, said in (
            ("10.1.0.2/24", 0, "was idle on a"),
            ("10.1.0.99", 0, "is reserved by Whereabouts"),
            ("10.1.0.100", 1, "is free"),
            ("192.0.2.1", 1, "no known range"),
        ):
            result = site.run("who", address)
            assert (result.status, said in words(result)) == (status, True)


def audited(site, between=lambda: None):
    """Time passes for the agents as it would while the command waits."""

    def sleep(seconds):
        between()
        site.world.wait(seconds, ticks=1)

    return audit(site.objects, settle=45, sleep=sleep)


class TestAudit:
    def test_finds_each_kind_of_fault(self, site):
        [address] = site.start("x", "a")
        site.start("leaked", "a"), site.remove("leaked"), site.report()
        site.pod("twin", "b", [address])
        site.pod("stray", "b", ["10.1.0.200"]), site.pod("squatter", "b", ["10.1.0.5"])
        result = site.run("audit", "--settle", "0", "-o", "json")
        assert result.status == 1
        assert [(each["kind"], each["pods"]) for each in result.json["findings"]] == [
            ("duplicate", ["default/twin", "default/x"]),
            ("not-granted", ["default/squatter"]),
            ("not-granted", ["default/stray"]),
            ("leak", ["default/leaked"]),
        ]
        assert words(site.run("audit", "--settle", "0")).startswith(
            "✗ 1 duplicate address, 2 addresses without their grant and 1 leak"
        )

    def test_finds_an_address_that_an_agent_contests(self, site):
        [address] = site.start("x", "a")
        site.remove("x"), site.cluster.create(objects.pod("default", "x", nodeName="a"))
        site.cluster.request("DELETE", f"{ipam.API}/addressblocks")
        site.grant(Grant("c", "c-1"), address)
        site.agents["a"].reconciler.request_resync(), site.world.wait(60, ticks=3)
        assert [(each.kind, each.nodes) for each in audited(site).findings] == [
            ("contested", ("a",))
        ]

    def test_finds_a_block_under_the_wrong_name(self, site):
        spec = {"format": 1, "space": "", "first": "10.1.0.0"}
        version = "ipam.unstall.io/v1alpha1"
        site.cluster.create(objects.resource(version, "AddressBlock", None, "copy", spec=spec))
        assert [each.kind for each in audited(site).findings] == ["misfiled"]

    def test_accuses_no_pod_that_may_have_given_its_address_back(self, site):
        [address] = site.start("x", "a")
        site.pod("finished", "b", [address], status={"phase": "Succeeded"})
        site.pod("ending", "b", [address], finalizers=["a.b/c"]), site.remove("ending")
        remade = [{"type": "PodReadyToStartContainers", "status": "False"}]
        site.pod("remade", "b", [address], status={"phase": "Running", "conditions": remade})
        site.network("red", range="10.1.0.0/24", network_name="red")
        assert site.start("other-space", "b", "red") == [address]
        site.pod("static-1", "a", ["192.0.2.1"]), site.pod("static-2", "b", ["192.0.2.1"])
        result = site.run("audit")
        assert (result.status, result.err) == (0, "")

    def test_accuses_no_pod_that_whereabouts_still_accounts_for(self, site):
        mark = {"id": whereabouts_sync.mark("a-1", "blue").id, "podref": ""}
        held = {"99": {"id": "1", "podref": "default/old"}, "98": mark}
        site.pool("blue-10.1.0.0-24", "10.1.0.0/24", held)
        site.pod("old", "a", ["10.1.0.99"])
        assert audited(site).findings == ()

    def test_raises_no_alarm_under_churn(self, site):
        rng, running, names = random.Random(1), {}, (f"pod-{n}" for n in range(999))
        site.network("small", range="10.3.0.0/28")
        site.world.start_controller()

        def churn():
            for pod in rng.sample(sorted(running), min(len(running), 3)):
                site.remove(pod), site.world.delete(site.agents[running.pop(pod)], pod)
            while len(running) < 8:
                pod = next(names)
                running[pod] = rng.choice("ab")
                site.start(pod, running[pod], "small")

        audits = []
        for _ in range(4):
            site.report(), churn()
            audits.append(audited(site, churn))
        assert [each.findings for each in audits] == [()] * 4
        assert sum(each.passing for each in audits) > 0

    def test_gives_no_verdict_without_the_pods(self, site):
        site.start("x", "a"), site.report()
        blind = site.cluster.user(roles.reading("addressblocks", "addressholders", "nodes"))
        result = site.run("audit", "-o", "json", kubeconfig=blind)
        assert (result.status, result.json["findings"]) == (3, [])
        assert result.json["unread"][0]["what"] == "pods"


def holders_of(site):
    return {grant.node for grant in site.grants().values()}


class TestRelease:
    @pytest.fixture(autouse=True)
    def lost(self, site):
        site.start("x", "a"), site.start("y", "b"), site.report()
        site.lose("a"), site.world.start_controller()

    def test_frees_a_lost_node_after_the_time_that_it_states(self, site):
        operator = user_with(site, "unstall-ipam-view", "unstall-ipam-release")
        site.lease()
        result = site.run("release", "--node", "a", kubeconfig=operator)
        assert result.out.startswith("✓ 10 addresses of a will be freed after 5m15s\n")
        assert "Lease" not in result.out
        site.world.wait(310, ticks=2)
        assert "operator, waiting" in words(site.run("status"))
        [again] = site.json("release", "--node", "a")["holders"]
        assert (again["outcome"], holders_of(site)) == ("standing", {"a", "b"})
        site.world.wait(10, ticks=1)
        assert holders_of(site) == {"b"}
        assert site.run("release", "--node", "a")[:2] == (0, "✓ a holds no address\n")
        [stale] = audited(site).findings
        assert (stale.kind, stale.active) == ("not-granted", False)

    def test_a_dry_run_writes_nothing_and_warns_of_a_dead_controller(self, site):
        site.lease(age=600)
        with site.cluster.audit() as requests:
            result = site.run("release", "--node", "a", "--dry-run")
        assert {each["verb"] for each in requests} == {"list"}
        assert "No controller holds its Lease" in words(result)
        assert "default/x" in result.out

    @pytest.mark.parametrize("registered_again", [False, True])
    def test_refuses_a_ready_nodes_holder(self, site, registered_again):
        site.world.kill(site.agents["b"]), site.remove("y")
        if registered_again:
            site.cluster.delete(objects.node("b")), site.node("b", agent=False)
        result = site.run("release", "--node", "b")
        assert (result.status, "current holder" in words(result)) == (1, True)
        assert [each.spec.release for each in HolderStore(site.objects).list_all("b")] == [None]

    def test_frees_only_the_older_holder_of_a_reused_name(self, site):
        site.cluster.delete(objects.node("a")), site.node("a", boot="second")
        site.start("new", "a")
        refused = site.run("release", "--node", "a")
        assert (refused.status, "its pod default/x has" in words(refused)) == (1, True)
        site.remove("x")
        outcomes = {h["why"]: h["outcome"] for h in site.json("release", "--node", "a")["holders"]}
        assert outcomes == {"node-replaced": "written", None: "refused"}
        site.world.wait(400, ticks=4)
        left = {grant for grant in site.grants().values() if grant.node == "a"}
        assert left == {site.agents["a"].reconciler.grant_sync.grant}

    def test_frees_grants_without_a_holder_and_no_other_nodes(self, site):
        site.grant(Grant("c", IMPORTED), "10.1.0.200"), site.grant(Grant("c", "c-1"), "10.1.0.201")
        site.grant(Grant("d", IMPORTED), "10.1.0.202")
        site.run("release", "--node", "c"), site.run("release", "--node", "c")
        assert len(HolderStore(site.objects).list_all("c")) == 2
        site.world.wait(400, ticks=4)
        assert (holders_of(site), HolderStore(site.objects).list_all("c")) == ({"a", "b", "d"}, [])

    def test_an_agent_that_returns_in_time_keeps_everything(self, site):
        site.grant(Grant("a", IMPORTED), "10.1.0.200"), site.pod("old", "a", ["10.1.0.200"])
        site.cluster.request("DELETE", f"{ipam.API}/addressholders?labelSelector=a/unstall-ipam")
        assert len(site.json("release", "--node", "a")["holders"]) == 2
        site.world.wait(100, ticks=1)
        back = site.world.agent("a", folder=site.agents["a"].folder, boot_id="first")
        site.world.wait(400, ticks=4)
        assert {site.grants()[each] for each in ("10.1.0.1", "10.1.0.200")} == {
            back.reconciler.grant_sync.grant
        }

    def test_can_be_cancelled_until_it_begins(self, site):
        site.grant(Grant("a", IMPORTED), "10.1.0.200")
        before = site.grants()
        site.run("release", "--node", "a"), site.world.wait(200, ticks=1)
        assert site.run("release", "--node", "a", "--cancel").out.startswith("✓ a keeps 11")
        site.world.wait(1000, ticks=4)
        [holder] = HolderStore(site.objects).list_all("a")
        assert site.grants() == before
        site.run("release", "--node", "a")
        HolderStore(site.objects).patch(holder.name, {"spec": {"release": {"begun": True}}})
        late = site.run("release", "--node", "a", "--cancel")
        assert (late.status, late.out.startswith("✗ Too late")) == (1, True)

    def test_writes_nothing_if_it_cannot_see_the_node(self, site):
        rules = [{"apiGroups": ["ipam.unstall.io"], "resources": ["*"], "verbs": ["*"]}]
        result = site.run("release", "--node", "b", kubeconfig=site.cluster.user(rules))
        assert (result.status, "cannot judge b" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["who", "10.1.0"], "not an address"),
        (["who", "10.1.0.1/33"], "not an address"),
        (["who"], "ADDRESS"),
        (["release"], "--node"),
        (["release", "--node", "a,b=c"], "not a Kubernetes name"),
        (["audit", "--settle", "soon"], "--settle"),
        (["-o", "yaml", "status"], "yaml"),
    ],
)
def test_bad_usage_is_named(arguments, named):
    result = unstall("ipam", *arguments)
    assert (result.status, named in result.err) == (2, True)
