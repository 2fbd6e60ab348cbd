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


class RolloutMilestones:
    """The versions of each Fleet object that differ in something which times a rollout."""

    def __init__(self) -> None:
        self.seen: dict[Ref, list[Seen]] = {}

    def note(self, change: WatchEvent, resource: Resource) -> None:
        """Keep a change if it is a deletion or alters the object's rollout state."""
        if (state := _rollout_state(resource)) is None and resource.ref not in self.seen:
            return
        earlier = self.seen.setdefault(resource.ref, [])
        if change.deleted:
            earlier.append(Seen(change.time, None, change.listed))
        elif not earlier or _rollout_state(earlier[-1].item) != state:
            earlier.append(Seen(change.time, resource, change.listed))


def _rollout_state(resource: Resource | None) -> object:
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
