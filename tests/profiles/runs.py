"""Dumps and recordings of many starts."""

import json
from contextlib import closing
from datetime import timedelta

from tests import builders
from tests.builders import IMAGE, NOW, event, pod, running, scheduled
from tests.command import unstall
from unstall.model.watch import Synced, WatchEvent
from unstall.sources.decode import from_builtins
from unstall.sources.recording import Writer


def started(name, *, pull=0, warm=1, age=600, **options):
    """A second in the sandbox, `pull` for the image, a second for the container, then `warm`."""
    about = {"about": f"Pod/{name}", "container": "app"}
    pulling = [event("Pulling", f'Pulling image "{IMAGE}"', age - 1, **about)] if pull else []
    pulled = f'Successfully pulled image "{IMAGE}" in {pull}s ({pull}s including waiting)'
    present = f'Container image "{IMAGE}" already present on machine'
    return [
        pod(name, age=age, state=running(age - 2 - pull), ready_after=2 + pull + warm, **options),
        scheduled(age, f"Pod/{name}"),
        *pulling,
        event("Pulled", pulled if pull else present, age - 1 - pull, **about),
        event("Started", "Started container app", age - 2 - pull, **about),
    ]


def many(count, prefix="ok", **options):
    return [item for n in range(count) for item in started(f"{prefix}-{n}", **options)]


def no_room(name, **options):
    return builders.unscheduled("0/3 nodes are available: 3 Insufficient cpu.", name, **options)


def dump(path, items):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def profile(tmp_path, items, *arguments, **options):
    path = dump(tmp_path / "dump.json", items)
    return unstall("profile", "-f", path, "--now", builders.ago(0), *arguments, **options)


def change(age, item, **flags):
    """The item, arriving so many seconds before NOW."""
    (record,) = from_builtins(item)
    return WatchEvent(NOW - timedelta(seconds=age), record, item["metadata"]["uid"], **flags)


def record(path, changes, *, listing=()):
    """A recording of the 1,000 seconds up to NOW."""
    began = NOW - timedelta(seconds=1000)
    with closing(Writer(path, max_bytes=2**30, keep=0)) as writer:
        writer.write(change(1000, item, listed=True) for item in listing)
        writer.write(Synced(began, kind) for kind in ("Pod", "Event"))
        writer.write([*sorted(changes, key=lambda each: each.time), Synced(NOW, "Node")])
    return path
