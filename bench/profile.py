"""`unstall profile` on a recording of the largest cluster that Kubernetes supports."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from bench import population
from bench.measure import Command, Ratio, compare
from tests.lab.objects import node
from unstall.model.event import Event
from unstall.model.pod import ContainerState, Pod, PodStatus, Waiting
from unstall.model.watch import Synced, Update, WatchEvent
from unstall.sources.decode import from_builtins
from unstall.sources.recording import Writer

PROFILE = (Path(sys.executable).with_name("unstall"), "profile", "--by", "node", "-o", "json")

_PODS = 150_000
_PODS_PER_NODE = 30
_MEGABYTES = 1024
_BEGINNING = datetime(2027, 1, 1, microsecond=1, tzinfo=UTC)
_STEP = timedelta(milliseconds=2)  # from one update to the next
_WAVE = 200  # pods that start side by side
_CREATING = ContainerState(waiting=Waiting("ContainerCreating"))


def growth(scratch: Path, pods: int = _PODS) -> Iterator[Ratio]:
    commands = []
    for size in (pods, pods // 10):
        path = scratch / f"{size}.rec"
        write_recording(path, size)
        commands.append([*PROFILE, "-f", path])
    _check(commands[1], pods // 10)
    large, small = compare(*commands, runs=3)
    what = f"`profile` of {pods:,} recorded pods on {pods // _PODS_PER_NODE:,} nodes"
    yield Ratio(f"{what}: memory", large.memory, _MEGABYTES, "MB", 1)
    yield Ratio(f"{what}, against {pods // 10:,}", large.wall, small.wall, "s", 12)


def write_recording(path: Path, pods: int) -> None:
    """Each pod is created, bound, accepted and then reaches its last state, among its events."""
    with closing(Writer(path, max_bytes=2**40, keep=0)) as writer:
        writer.write(_updates(pods))


def _updates(pods: int) -> Iterator[Update]:
    time = _BEGINNING
    for number in range(-(-pods // _PODS_PER_NODE)):
        for item in from_builtins(node(f"node-{number}")):
            yield WatchEvent(time, item, f"node-{number}", listed=True)
    yield from (Synced(time, kind) for kind in ("Node", "Pod", "Event"))
    for first in range(0, pods, _WAVE):
        lives = [list(_life(number)) for number in range(first, min(first + _WAVE, pods))]
        for step in range(max(map(len, lives))):
            for item, uid in (life[step] for life in lives if step < len(life)):
                time += _STEP
                yield WatchEvent(time, item, uid)
    yield Synced(time + timedelta(minutes=1), "Pod")  # by which time the last errors count too


def _life(number: int) -> Iterator[tuple[Pod | Event, str]]:
    pod, *events = from_builtins(population.pod_with_events(number))
    uid, status = pod.metadata.uid, pod.status
    bound = PodStatus("Pending", conditions=(pod.condition("PodScheduled"),))
    creating = tuple(
        replace(each, state=_CREATING, last_state=ContainerState(), ready=False, restart_count=0)
        for each in status.container_statuses
    )
    accepted = replace(bound, start_time=status.start_time, container_statuses=creating)
    yield replace(pod, spec=replace(pod.spec, node_name=""), status=PodStatus("Pending")), uid
    yield from ((replace(pod, status=each), uid) for each in (bound, accepted))
    for index, event in enumerate(events):
        yield replace(event, count=1), f"{uid[:-14]}{index:02}{number:012}"
    yield pod, uid


def _check(command: Command, pods: int) -> None:
    """A quick wrong answer would prove nothing."""
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=False)
    answer = json.loads(done.stdout)
    causes = {loss["cause"] for loss in answer["causes"]}
    if causes != population.CAUSES or answer["total"]["pods"] != pods:
        raise RuntimeError(f"wrong answer: {causes} among {answer['pods']}")
