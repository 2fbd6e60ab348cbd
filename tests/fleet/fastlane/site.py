"""One cluster and its Bundles on a real API server, where the test plays Fleet."""

import base64
import hashlib
import itertools
import json

from prometheus_client import CollectorRegistry

from tests.lab import fleet
from tests.lab.agents import Threaded
from tests.lab.cluster import wait_for
from unstall.fleet.fastlane.controller import FastLane
from unstall.fleet.fastlane.desired import DeploymentReader
from unstall.fleet.fastlane.match_index import Pair
from unstall.fleet.fastlane.settings import FastLaneSettings
from unstall.fleet.upstream import releases
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient

PASSWORD = "hunter2-in-the-values"
ON_PROD = [{"clusterSelector": {"matchLabels": {"env": "prod"}}}]
_ACTIONS = ("written", "shadowed")
_serial = itertools.count()


class Site:
    """The Bundle `old` is deployed, and gives the self-check something to compare with."""

    def __init__(self, lab, version="0.16.1"):
        self.lab, self.version, self.namespace = (
            lab,
            version,
            lab.namespace(f"site-{next(_serial)}"),
        )
        self.cluster = fleet.cluster(self.namespace, "edge", {"region": "eu"})
        self.home = self.cluster["status"]["namespace"]
        self.client = Client(Connection(kubeconfig=str(lab.kubeconfig)))
        self._lane, self._made = None, []
        lab.create(fleet.home(self.cluster))
        self.add(self.cluster)
        self.bundle("old", targets=[{"clusterSelector": {}}])
        self.deploy_as_fleet("old")

    def close(self):
        self.stop()
        self.lab.delete(*self._made)
        self.lab.request("DELETE", f"/apis/apps/v1/namespaces/{fleet.SYSTEM}/deployments")
        self.client.__exit__()

    def add(self, obj):
        self._made += self.lab.create(obj)
        return self._made[-1]

    def bundle(self, name, labels=None, /, **spec):
        """As Fleet has accepted it. By default it waits for env=prod."""
        spec = {"targets": ON_PROD, "helm": {"values": {"password": PASSWORD}}} | spec
        made = fleet.bundle(self.namespace, name, labels, **spec)
        manifest = (
            json.dumps({"resources": made["spec"]["resources"]}, separators=(",", ":")) + "\n"
        )
        digest = hashlib.sha256(manifest.encode()).hexdigest()
        return self.add(made | {"status": {"observedGeneration": 1, "resourcesSha256Sum": digest}})

    def rendered(self, name):
        pair = Pair(self.namespace, name, "edge")
        return (
            DeploymentReader(TypedClient(self.client))
            .read_desired(pair, releases.parse(self.version))
            .rendered
        )

    def deploy_as_fleet(self, name, **spec):
        """That we render what Fleet writes is shown in tests/fleet/upstream."""
        deployment = self.rendered(name).deployment
        self.lab.create(
            deployment
            | {
                "metadata": deployment["metadata"] | {"finalizers": []},
                "spec": deployment["spec"] | spec,
            }
        )
        self.count(name)

    def count(self, name):
        """As Fleet does at the end of its pass."""
        self.lab.set_status(fleet.bundle(self.namespace, name), {"summary": {"desiredReady": 1}})

    def change_deployment(self, name, change):
        return self.lab.request("PATCH", self._deployment_path(name), change)

    def remove_deployment(self, name):
        self.change_deployment(name, {"metadata": {"finalizers": None}})
        self.lab.request("DELETE", self._deployment_path(name))

    def _deployment_path(self, name):
        return f"{fleet.API}/namespaces/{self.home}/bundledeployments/{name}"

    def deployments(self):
        found = fleet.deployments(self.lab, self.cluster)
        return {name: each for name, each in found.items() if name != "old"}

    def secret(self, name):
        return self.lab.request("GET", f"/api/v1/namespaces/{self.home}/secrets/{name}")

    def values(self, name):
        return json.loads(base64.b64decode(self.secret(name)["data"]["values"]))

    def start(self, *, wait=True, kubeconfig=None, events=None, **settings):
        self.registry = CollectorRegistry()
        settings = {"write": True, "version": self.version, "settle": 0} | settings
        client = Client(Connection(kubeconfig=str(kubeconfig))) if kubeconfig else self.client
        part = FastLane(
            client,
            FastLaneSettings(**settings),
            namespace=self.namespace,
            events=events,
            registry=self.registry,
        )
        self._lane = Threaded(part)
        if wait:
            self.await_problem("")

    def stop(self):
        if self._lane:
            self._lane.stop()

    def await_problem(self, words):
        def probe():
            problem = self._lane.part.readiness_error()
            return words in problem if words else not problem

        wait_for(probe, f"the problem {words!r}", timeout=30)

    def hold(self):
        """Why Fleet's version keeps the lane from writing, if it does."""
        samples = (sample for family in self.registry.collect() for sample in family.samples)
        held = (each for each in samples if each.name == "unstall_fleet_shadowing" and each.value)
        return next((each.labels["reason"] for each in held), None)

    def await_hold(self, reason):
        wait_for(lambda: self.hold() == reason, f"the hold {reason}", timeout=30)
        self.await_problem("")

    def waiting(self, *names):
        """Each Bundle waits for a label of its own name."""
        for name in names:
            self.bundle(name, targets=[{"clusterSelector": {"matchLabels": {name: "y"}}}])

    def act_on_a_new_match(self, name):
        """Of a Bundle from `waiting`. Returns "written" or "shadowed"."""
        before = {each: self.metric("matches_total", action=each) for each in _ACTIONS}

        def probe():
            for action in _ACTIONS:
                if self.metric("matches_total", action=action) > before[action]:
                    return action
            return None

        self.label(**{name: "y"})
        action = wait_for(probe, "the match", timeout=30)
        assert (name in self.deployments()) == (action == "written")
        return action

    def label(self, **labels):
        fleet.relabel(self.lab, self.cluster, labels)

    def metric(self, name, **labels):
        return self.registry.get_sample_value(f"unstall_fleet_{name}", labels) or 0

    def await_match(self, action, count=1):
        wait_for(lambda: self.metric("matches_total", action=action) >= count, action, timeout=30)

    def await_outcome(self, outcome):
        wait_for(lambda: self.metric("comparisons_total", outcome=outcome), outcome, timeout=30)
