"""Updates as a watch would report them, on a clock that counts seconds."""

import re
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from tests import builders
from tests.command import unstall
from unstall.model.watch import Synced, WatchEvent
from unstall.sources.decode import from_builtins
from unstall.sources.files import read_files
from unstall.sources.recording import Writer

FROZEN = Path(__file__).with_name("version-1.jsonl")
LARGE = 2**30


def at(seconds):
    return builders.NOW + timedelta(seconds=seconds, microseconds=7)


def change(seconds, obj, **fields):
    (item,) = from_builtins(obj)
    return WatchEvent(at(seconds), item, obj["metadata"]["uid"], **fields)


def synced(seconds, namespace=""):
    return [Synced(at(seconds), kind, namespace) for kind in ("Pod", "Event")]


def ready_pod(name, began, **options):
    return builders.pod(name, age=-began, ready_after=2, **options)


def start(name, began):
    """A pod that is ready 2.25 s after it was created."""
    return [
        change(began, builders.unscheduled(name=name, age=-began)),
        change(began + 0.25, builders.pod(name, age=-began)),
        change(began + 0.5, builders.scheduled(-began, f"Pod/{name}")),
        change(began + 2.25, ready_pod(name, began)),
    ]


def churn(pods):
    """They start one after another, and every other one is deleted."""
    updates = synced(0)
    for number in range(pods):
        name, began = f"p{number}", 10 * number + 1
        updates += start(name, began)
        if number % 2:
            updates.append(change(began + 5, ready_pod(name, began), deleted=True))
    return updates


def write(path, updates, *, max_bytes=LARGE, keep=1000, **options):
    with closing(Writer(path, max_bytes=max_bytes, keep=keep, **options)) as writer:
        writer.write(updates)
    return path


def forget_recording(*paths):
    """Makes the files as they are where no header names its recording."""
    for path in paths:
        path.write_bytes(re.sub(rb',"recording":\{[^}]*\}', b"", path.read_bytes()))


def parts_of(path):
    """Oldest first."""
    return sorted(path.parent.glob(f"{path.name}.*"), key=lambda each: int(each.suffix[1:]))


def verdicts(*paths):
    """The exit statuses of `why`, and of an objective that every start here meets."""
    files = [part for path in paths for part in ("-f", path)]
    return unstall("why", *files).status, unstall("profile", *files, "--slo", "max<30s").status


def read(*paths, **options):
    return read_files([str(path) for path in paths], **options)


def names(snapshot):
    return sorted(ref.name for ref in snapshot.objects if ref.kind == "Pod")


def started(snapshot):
    return sorted(past.pod.name for past in snapshot.history)
