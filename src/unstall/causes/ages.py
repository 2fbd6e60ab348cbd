"""Decides whether an object with no pods of its own is old enough to be judged."""

from datetime import datetime

from unstall.analysis.cluster import ClusterView
from unstall.model.meta import Origin, Resource
from unstall.model.pod import Pod
from unstall.model.snapshot import Clock


def is_due(view: ClusterView, resource: Resource, asked: bool) -> bool:
    """Return whether to judge it: it is no manifest, is not going, and has had time to settle."""
    created = resource.metadata.creation_timestamp
    is_manifest = resource.origin is Origin.OBJECT and not created
    if is_manifest or resource.metadata.deletion_timestamp:
        return False
    return asked or not is_new(view, created)


def is_new(view: ClusterView, since: datetime | None) -> bool:
    """Return whether that was less than `--slow` ago. In a dump, the newest only looks new."""
    return view.snapshot.clock is Clock.GIVEN and is_within(view, view.since(since), view.slow)


def is_within(view: ClusterView, age: float | None, seconds: float) -> bool:
    """Return whether an age is known to be shorter than this."""
    return has_clock(view) and age is not None and age < seconds


def has_clock(view: ClusterView) -> bool:
    """Return whether the evidence shows what time it is. An object saved alone does not."""
    return view.snapshot.clock is not Clock.NEWEST or bool(view.every(Pod))


def is_older(view: ClusterView, resource: Resource, seconds: float) -> bool:
    """Return whether it was made at least so long ago, or does not show when."""
    age = view.since(resource.metadata.creation_timestamp)
    return age is None or age >= seconds
