"""Migration beside the real Whereabouts, with the real shim and agents. Needs UNSTALL_WHEREABOUTS."""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_interface

import pytest

from tests.command import unstall
from tests.ipam.migration.site import NETWORK, OURS, WHEREABOUTS, definition, status
from tests.lab import cni, objects, whereabouts
from tests.lab.agents import Fleet
from tests.lab.cluster import wait_for
from unstall.ipam.migration.outcome import Action
from unstall.ipam.migration.state import DEFINITIONS
from unstall.ipam.store import whereabouts_sync

pytestmark = pytest.mark.cluster
TIGHT = {"range": "10.7.0.0/24", "range_start": "10.7.0.1", "range_end": "10.7.0.24"}
NODES, NETWORKS, WORKERS = ("a", "b", "c"), ("one", "two"), 8
STAGES = (
    ("one",),
    ("two",),
    ("one", "two", "--finish"),
    ("one", "--reverse"),
    ("two", "--reverse"),
)


class Load:
    """Starts and stops pods as Multus would, and notes any address that two have at once."""

    def __init__(self, cluster, peer, agents):
        self.counts, self.duplicates, self.stop = Counter(), [], threading.Event()
        self._cluster, self._peer, self._agents = cluster, peer, agents
        self._users, self._lock, self._serial = {}, threading.Lock(), itertools.count()

    def churn(self, seed):
        rng = random.Random(seed)
        while not self.stop.is_set():
            self.live(rng, rng.uniform(0, 2))

    def live(self, rng, seconds):
        """A pod of None seconds stays to the end. Returns whether it got an address."""
        name, node, network = f"p{next(self._serial)}", rng.choice(NODES), rng.choice(NETWORKS)
        [pod] = self._cluster.create(objects.pod(self._peer.namespace, name, nodeName=node))
        plugin = self._plugin(network)
        time.sleep(rng.choice([0, 0, 0, 2]))  # its earlier networks come first
        if address := self._add(plugin, node, name):
            meta = {"annotations": status(address, f"{self._peer.namespace}/{network}")}
            path = f"/api/v1/namespaces/{self._peer.namespace}/pods/{name}"
            self._cluster.request("PATCH", path, {"metadata": meta})
            if seconds is None:
                return True
            time.sleep(seconds)
            with self._lock:
                self._users[address].remove(name)
        # Without its cache, Multus reads the definition again.
        self._call(rng.choice([plugin, self._plugin(network)]), "DEL", node, name)
        self._cluster.delete(pod)
        return bool(address)

    def _add(self, plugin, node, name):
        try:
            result, end = self._call(plugin, "ADD", node, name), "ADD"
        except (cni.CniError, whereabouts.PluginError) as error:
            is_full = "Could not allocate" in str(error) or "no free address" in str(error)
            result, end = {}, "range full" if is_full else str(error)
        with self._lock:
            self.counts[plugin, end] += 1
            for each in result.get("ips", ()):
                address = str(ip_interface(each["address"]).ip)
                self.duplicates += [(address, name, u) for u in self._users.setdefault(address, [])]
                self._users[address].append(name)
                return address
        return None

    def _call(self, plugin, command, node, name):
        if plugin == WHEREABOUTS:
            return self._peer.call(command, TIGHT, name, node=node)
        config = cni.network(self._agents[node].socket, **TIGHT)
        return cni.call(cni.shim(), command, config, name, namespace=self._peer.namespace)

    def _plugin(self, network):
        found = self._cluster.request("GET", DEFINITIONS.path(self._peer.namespace, network))
        return json.loads(found["spec"]["config"])["ipam"]["type"]


def under_load(site, stages):
    cluster = site.cluster
    peer = whereabouts.Whereabouts(cluster)
    cni.shim()
    cluster.create(*map(objects.node, NODES))
    cluster.create(*(definition(name, TIGHT, namespace=peer.namespace) for name in NETWORKS))
    with Fleet(cluster.kubeconfig) as fleet, ThreadPoolExecutor(WORKERS) as pool:
        fleet.controller()
        settings = {"cooldown": 0, "leak_grace": 5, "minimum_target": 0, "warm_target": 1}
        agents = fleet.agents(NODES, cni_bin_dir=site.plugins, **settings)
        load, rng = Load(cluster, peer, dict(zip(NODES, agents, strict=True))), random.Random(0)
        workers = [pool.submit(load.churn, seed) for seed in range(WORKERS)]
        try:
            for stage in stages:
                for _ in range(2):
                    wait_for(lambda: load.live(rng, None), "a lasting pod", timeout=180)
                words = [w if w.startswith("-") else f"{peer.namespace}/{w}" for w in stage]
                flags = ["--quiet-period=30s", "--kubeconfig", cluster.kubeconfig]
                result = unstall("ipam", "migrate", *words, *flags)
                assert result.status == 0, result.out + result.err
                time.sleep(15)
        finally:
            load.stop.set()
        for each in workers:
            each.result()
    print(dict(load.counts), f"{len(load.duplicates)} duplicates")
    return load


@whereabouts.PLUGIN
def test_a_migration_and_its_reversal_under_load_give_no_duplicate(site):
    load = under_load(site, STAGES)
    assert load.duplicates == []
    assert min(load.counts[OURS, "ADD"], load.counts[WHEREABOUTS, "ADD"]) >= 50


@whereabouts.PLUGIN
def test_without_marks_the_same_load_gives_duplicates(site, monkeypatch):
    write = whereabouts_sync.patch_pool
    monkeypatch.setattr(whereabouts_sync, "patch_pool", lambda api, pool, _: write(api, pool, {}))
    assert under_load(site, STAGES[:1]).duplicates


@whereabouts.PLUGIN
def test_whereabouts_is_held_off_by_a_seal_and_then_by_marks(site):
    peer = whereabouts.Whereabouts(site.cluster)
    site.build()
    site.succeed(Action.SWITCH, pool_namespace=peer.namespace)
    site.succeed(Action.FINISH)
    assert site.start("new", "a") == "10.9.0.1"
    with pytest.raises(whereabouts.PluginError, match="moved to unstall-ipam"):
        peer.add(NETWORK, "late")
    assert peer.call("DEL", NETWORK, "late") == {}
    site.succeed(Action.REVERSE)
    assert peer.add(NETWORK, "back") == [ip_interface("10.9.0.2/29")]


@whereabouts.RECONCILER
def test_the_reconciler_keeps_marks_and_imported_addresses(site):
    site.build().make_pool()
    site.start("old", "a")
    site.succeed(Action.SWITCH)
    site.start("new", "b")
    site.succeed(Action.FINISH, Action.REVERSE)
    site.set_entry("5", "gone")
    whereabouts.reconcile(site.cluster)
    assert set(site.pool()["spec"]["allocations"]) == site.marks() == {"1", "2"}
