"""A cluster goes by Fleet's name for it, by Rancher's, and by its display name."""

from collections.abc import Sequence
from typing import TypeVar

from unstall.model.errors import UsageError
from unstall.model.fleet import DISPLAY_NAME_LABEL, MANAGEMENT_NAME_LABEL, Cluster
from unstall.model.phrasing import listed

C = TypeVar("C", bound=Cluster)


def cluster_named(clusters: Sequence[C], name: str, namespace: str = "") -> C:
    """Fleet's own name wins. Raises UsageError unless exactly one fits."""
    candidates = [each for each in clusters if namespace in ("", each.namespace)]
    for label in ("", MANAGEMENT_NAME_LABEL, DISPLAY_NAME_LABEL):
        found = [
            c for c in candidates if (c.metadata.labels.get(label) if label else c.name) == name
        ]
        if len(found) == 1:
            return found[0]
        if found:
            which = listed(f"{each.namespace}/{each.name}" for each in found)
            raise UsageError(f"{name!r} could be {which}: give Fleet's name, and -n")
    where = f" in {namespace}" if namespace else ""
    known = f"; it has {listed(sorted(each.name for each in candidates))}" if candidates else ""
    raise UsageError(f"Fleet has no cluster {name!r}{where}{known}")
