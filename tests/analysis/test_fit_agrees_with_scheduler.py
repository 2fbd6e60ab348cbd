"""Random pods on a random cluster: the fit must refuse the very nodes that the scheduler does."""

import random
import uuid
from collections import Counter

import msgspec
import pytest

from tests.builders import snapshot
from tests.lab.cluster import wait_for
from tests.lab.objects import container, node, pod
from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit import changes, nearest, obstacles
from unstall.analysis.fit.node_index import TaintPurpose
from unstall.analysis.fit.requests import PORT
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.systems import scheduler
from unstall.systems.scheduler import Filter

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
HOST, APPS, PROBES = "kubernetes.io/hostname", "abc", 60
TAINTS = [{"key": team, "value": "yes", "effect": "NoSchedule"} for team in "xy"]
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


@pytest.fixture(scope="module")
def cluster(new_control_plane):
    with new_control_plane(scheduler=True) as cluster:
        yield cluster


def some(chance, share, **fields):
    return fields if chance.random() < share else {}


def term(chance):
    picks = {"matchLabels": {"app": chance.choice(APPS)}}
    everywhere = some(chance, 0.3, namespaceSelector={})
    return {"topologyKey": chance.choice([HOST, "zone"]), "labelSelector": picks, **everywhere}


def spread(chance, key):
    return {
        "topologyKey": key,
        "maxSkew": chance.choice([1, 1, 2]),
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": chance.choice(APPS)}},
        **some(chance, 0.3, nodeTaintsPolicy="Honor"),
        **some(chance, 0.3, nodeAffinityPolicy="Ignore"),
        **some(chance, 0.2, minDomains=4),
    }


def workload(chance, most_millicores):
    port = {"containerPort": 53, "hostPort": 53, "protocol": chance.choice(["TCP", "UDP"])}
    requests = {"cpu": f"{chance.randrange(1, most_millicores)}m"}
    main = container(resources={"requests": requests}, **some(chance, 0.3, ports=[port]))
    return {"containers": [main], "metadata": {"labels": {"app": chance.choice(APPS)}}}


def constraints(chance):
    rule = {"key": "zone", "operator": chance.choice(["In", "NotIn"]), "values": ["a", "b"]}
    keys = chance.sample([HOST, "zone"], chance.choice([0, 1, 1, 2]))
    return {
        "topologySpreadConstraints": [spread(chance, key) for key in keys],
        "tolerations": [t for t in TAINTS if chance.random() < 0.3],
        **some(chance, 0.3, nodeSelector={"pool": chance.choice("pq")}),
        "affinity": {
            **some(chance, 0.3, nodeAffinity={REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}),
            **some(chance, 0.3, podAffinity={REQUIRED: [term(chance)]}),
            **some(chance, 0.3, podAntiAffinity={REQUIRED: [term(chance)]}),
        },
    }  # fmt: skip


def populate(cluster, chance, namespaces):
    """Replaces the nodes and their pods, and returns the new ones."""
    cluster.delete(*cluster.list("v1", "Pod"), *cluster.list("v1", "Node"))
    made = []
    for number in range(9):
        name, labels = f"n{number}", {"pool": chance.choice("pq")}
        labels |= some(chance, 0.9, zone=chance.choice("abc"))
        made += cluster.create(node(name, labels={HOST: name, **labels}))
        for tenant in range(chance.randrange(4)):
            shuns = some(chance, 0.1, affinity={"podAntiAffinity": {REQUIRED: [term(chance)]}})
            spec = workload(chance, 1300) | shuns
            made += cluster.create(
                pod(chance.choice(namespaces), f"{name}-{tenant}", nodeName=name, **spec)
            )
        state = {"taints": [t for t in TAINTS if chance.random() < 0.2]}
        if chance.random() < 0.1:  # as the node controller would mark it
            state = {"unschedulable": True, "taints": [*state["taints"], CORDON]}
        cluster.request("PATCH", f"/api/v1/nodes/{name}", {"spec": state})
    await_scheduler(cluster, namespaces[0], name)
    return [cluster.get(each) for each in made]


def await_scheduler(cluster, namespace, name):
    """Waits until the scheduler's cache has every write so far.

    It handles nodes, bound pods and pending pods each in order, but apart from one another. So the
    marker can be placed only after a last write to a node and a last bound pod have both arrived.
    """
    mark = {"mark": uuid.uuid4().hex}
    cluster.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": mark}})
    (last,) = cluster.create(pod(namespace, "last", metadata={"labels": mark}, nodeName=name))
    beside = {"topologyKey": HOST, "labelSelector": {"matchLabels": mark}}
    needs = {"nodeSelector": mark, "affinity": {"podAffinity": {REQUIRED: [beside]}}}
    (marker,) = cluster.create(
        pod(namespace, "marker", tolerations=[{"operator": "Exists"}], **needs)
    )
    wait_for(lambda: cluster.get(marker)["spec"].get("nodeName"), "the scheduler to catch up")
    cluster.delete(marker, last)  # these may linger in the cache: they stand in no probe's way


def verdict(cluster, manifest):
    """Returns the pod as it was created, with the node that it got or the reasons why not."""
    (made,) = cluster.create(manifest)

    def decided():
        now = cluster.get(made)
        refusals = (c.get("message") for c in now["status"].get("conditions", ()))
        return now["spec"].get("nodeName") or next(filter(None, refusals), None)

    said = wait_for(decided, "the scheduler")
    cluster.delete(made)
    if " " not in said:  # or the next probe could find its room still taken
        await_scheduler(cluster, made["metadata"]["namespace"], said)
    return made, said


def filter_of(obstacle):
    match obstacle:
        case obstacles.Tainted():
            return Filter.CORDON if obstacle.purpose is TaintPurpose.CORDON else Filter.TAINT
        case obstacles.Unselected():
            return Filter.SELECTOR
        case obstacles.Lack():
            return Filter.HOST_PORT if obstacle.resource.startswith(PORT) else Filter.RESOURCES
    return Filter.PLACEMENT


@pytest.mark.parametrize("seed", [6, 10, 14])
def test_the_fit_counts_as_the_scheduler_does_and_its_changes_work(cluster, seed):
    chance, namespaces = random.Random(seed), [cluster.namespace(), cluster.namespace()]
    present, seen = populate(cluster, chance, namespaces), Counter()
    for number in range(PROBES):
        spec = workload(chance, 4500) | constraints(chance)
        made, said = verdict(cluster, pod(namespaces[0], f"probe-{number}", **spec))
        view = ClusterView(snapshot(*present, made, covers=["Pod", "Node"]))
        probe = view.get(Pod, Ref("Pod", namespaces[0], f"probe-{number}"))
        fit = nearest.explain(view, probe)
        if " " not in said:
            seen["placed"] += 1
            assert fit.open & fit.index.named(said), spec
            continue
        ours, theirs = Counter(), Counter()
        for group in fit.groups:
            ours[min(map(filter_of, group.obstacles))] += group.nodes.bit_count()
        for reason in scheduler.parse(said).reasons:
            theirs[reason.filter] += reason.nodes
        assert ours == theirs, (said, spec)
        found = (changes.find(view, probe, fit, group) for group in fit.groups)
        if change := next(filter(None, found), None):
            seen["changed"] += 1
            changed = made["spec"] | {"tolerations": msgspec.to_builtins(change.spec.tolerations)}
            changed["containers"][0]["resources"]["requests"] |= change.requests
            for each in changed.get("topologySpreadConstraints", ()):
                each.update(filter(None, [change.spread.get(each["topologyKey"])]))
                if each["whenUnsatisfiable"] == "ScheduleAnyway":
                    each.pop("minDomains", None)
            again = pod(namespaces[0], f"changed-{number}", metadata=spec["metadata"], **changed)
            assert " " not in verdict(cluster, again)[1], change
    assert min(seen["placed"], seen["changed"]) >= 5
