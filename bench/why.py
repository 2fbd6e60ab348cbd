"""`unstall why` against kubectl, against `json.load` and against itself."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import outage, population
from bench.measure import Command, Ratio, compare
from bench.population import Object
from tests.command import CASES
from tests.lab import ControlPlane
from tests.lab.binaries import binary
from tests.lab.objects import node

WHY = (Path(sys.executable).with_name("unstall"), "why")

_LIVE_PODS = 5000
_MEGABYTES = 200
_LAYOUTS = (("indented", True), ("compact", False))
_JSON_LOAD = (sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))")


def paste(_: Path) -> Iterator[Ratio]:
    ours, theirs = compare(
        [*WHY, "-f", CASES / "captured/ip-leaked/describe.txt"],
        [binary("kubectl"), "version", "--client"],
        runs=21,
    )
    yield Ratio(
        "One pasted pod, against `kubectl version --client`", ours.wall, theirs.wall, "s", 5
    )


def dump(scratch: Path) -> Iterator[Ratio]:
    path = scratch / "dump.json"
    for layout, indented in _LAYOUTS:
        pods = population.pods_in(_MEGABYTES, indented=indented)
        population.write_dump(path, pods, indented=indented)
        command = _checked([*WHY, "-f", path], pods)
        ours, theirs = compare(command, [*_JSON_LOAD, path], runs=5)
        what = f"{_MEGABYTES} MB {layout} dump ({pods:,} pods), against `json.load`"
        yield Ratio(f"{what}: CPU", ours.cpu, theirs.cpu, "s", 1)
        yield Ratio(f"{what}: memory", ours.memory, theirs.memory, "MB", 0.5)


def stuck(scratch: Path) -> Iterator[Ratio]:
    path = scratch / "dump.json"
    for layout, indented in _LAYOUTS:
        pods = outage.write_dump(path, _MEGABYTES, indented=indented)
        command = [*WHY, "-f", path]
        outage.check(answer_of(command), pods)
        text, report, theirs = compare(
            command, [*command, "-o", "json"], [*_JSON_LOAD, path], runs=3
        )
        what = f"{_MEGABYTES} MB {layout} dump of {pods:,} stuck workloads, against `json.load`"
        yield Ratio(f"{what}: CPU", text.cpu, theirs.cpu, "s", 1)
        yield Ratio("The same: memory", text.memory, theirs.memory, "MB", 0.5)
        yield Ratio("The same with `-o json`: CPU", report.cpu, theirs.cpu, "s", None)
        yield Ratio("The same with `-o json`: memory", report.memory, theirs.memory, "MB", None)


def growth(scratch: Path) -> Iterator[Ratio]:
    commands = []
    for pods in (150_000, 15_000):
        path = scratch / f"{pods}.json"
        population.write_dump(path, pods, indented=False)
        commands.append(_checked([*WHY, "-f", path], pods))
    large, small = compare(*commands, runs=3)
    what = f"150,000 pods (in {large.memory:,.0f} MB), against 15,000"
    yield Ratio(what, large.wall, small.wall, "s", 12)


def live(scratch: Path) -> Iterator[Ratio]:
    with ControlPlane(scratch / "cluster") as cluster:
        events = _populate(cluster)
        config = f"--kubeconfig={cluster.kubeconfig}"
        command = _checked([*WHY, config, "-A"], _LIVE_PODS)
        kubectl = [binary("kubectl"), config, f"--cache-dir={scratch}"]
        ours, theirs = compare(
            command, [*kubectl, "get", "pods,events", "-A", "-o", "json"], runs=3
        )
    what = f"{_LIVE_PODS:,} live pods with {events:,} events, against `kubectl get -o json`"
    yield Ratio(f"{what}: CPU", ours.cpu, theirs.cpu, "s", 0.2)
    yield Ratio(f"{what}: memory", ours.memory, theirs.memory, "MB", 0.2)


def _populate(cluster: ControlPlane) -> int:
    for namespace in population.NAMESPACES:
        cluster.namespace(namespace)
    families = [population.pod_with_events(number) for number in range(_LIVE_PODS)]
    return create_with_events(cluster, families)


def create_with_events(cluster: ControlPlane, families: list[list[Object]]) -> int:
    """Create each pod with its events, and any node that it lacks. Returns how many events."""
    known = {each["metadata"]["name"] for each in cluster.list("v1", "Node")}
    cluster.create(*map(node, {pod["spec"]["nodeName"] for pod, *_ in families} - known))
    created = cluster.create(*(_unsaved(pod) for pod, *_ in families))
    events = [
        _unsaved(event)
        | {"involvedObject": event["involvedObject"] | {"uid": pod["metadata"]["uid"]}}
        for pod, (_, *own) in zip(created, families, strict=True)
        for event in own
    ]
    cluster.create(*events)
    return len(events)


def _unsaved(item: Object) -> Object:
    assigned = ("uid", "resourceVersion", "creationTimestamp")
    return item | {"metadata": {k: v for k, v in item["metadata"].items() if k not in assigned}}


def _checked(command: Command, pods: int) -> Command:
    """A quick wrong answer would prove nothing."""
    answer = answer_of(command)
    causes = {finding["cause"] for finding in answer["findings"] if finding["active"]}
    if causes != population.CAUSES or sum(answer["pods"].values()) != pods:
        raise RuntimeError(f"wrong answer: {causes} among {answer['pods']}")
    return command


def answer_of(command: Command) -> Object:
    words = [*map(str, command), "-o", "json"]
    answer: Object = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout)
    return answer
