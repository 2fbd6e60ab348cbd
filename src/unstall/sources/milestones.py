"""Keeps, of all the changes to Fleet's objects, those by which a rollout is timed."""

from unstall.model.change import WatchEvent
from unstall.model.fleet_status import (
    BundleDeployment,
    GitRepo,
    ManagementCluster,
    Seen,
    TracedBundle,
    TracedCluster,
    TracedGroup,
)
from unstall.model.meta import Ref, Resource


class Milestones:
    def __init__(self) -> None:
        self.seen: dict[Ref, list[Seen]] = {}

    def note(self, change: WatchEvent, resource: Resource) -> None:
        if (gist := _gist(resource)) is None and resource.ref not in self.seen:
            return
        earlier = self.seen.setdefault(resource.ref, [])
        if change.deleted:
            earlier.append(Seen(change.time, None, change.listed))
        elif not earlier or _gist(earlier[-1].item) != gist:
            earlier.append(Seen(change.time, resource, change.listed))


def _gist(resource: Resource | None) -> object:
    match resource:
        case BundleDeployment():
            return resource.wanted_id, resource.is_installed, resource.is_ready
        case TracedBundle():
            return resource.metadata.generation, resource.metadata.labels, resource.spec
        case TracedGroup():
            return resource.metadata.labels, resource.spec
        case TracedCluster() | ManagementCluster():
            return resource.metadata.labels
        case GitRepo():
            return resource.status.commit
    return None
