"""Finds Fleet's controller, and says what its release spends on each queued Bundle."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from unstall.model.meta import Ref
from unstall.model.workload import Workload
from unstall.systems.versions import Version

DEFAULT_REF = Ref("Deployment", "cattle-fleet-system", "fleet-controller")
SHARD_LABEL = "fleet.cattle.io/shard-ref"
WORKERS_SETTING = "BUNDLE_RECONCILER_WORKERS"
REQUESTS_PER_SECOND = 20  # the client's limit for each kind, until 0.13
SEPARATE_SHARDS_SINCE = (0, 14, 1)  # before, a Cluster change queued the Bundles of every shard

_KNOWN_MINORS = range(10, 17)
# By minor version: the patches in which a Bundle cost no request.
_FREE_PATCHES = {10: range(9, 11), 11: range(4, 6), 12: range(1)}


class FleetController(NamedTuple):
    """The controller's Deployment, its image tag and its number of Bundle workers."""

    workload: Workload
    tag: str
    workers: int


def find_controller(workloads: Iterable[Workload]) -> FleetController | None:
    """Return Fleet's controller, if it is among the workloads.

    The image is shared with `gitjob` and others, and a shard's Deployment has a suffix.
    """
    for workload in sorted(workloads, key=lambda each: len(each.name)):
        if workload.kind != DEFAULT_REF.kind or DEFAULT_REF.name not in workload.name:
            continue
        for container in workload.template.spec.containers if workload.template else ():
            if (tag := controller_tag(container.image)) is not None:
                workers = container.settings.get(WORKERS_SETTING) or ""
                count = int(workers) if workers.isdecimal() and len(workers) < 9 else 1
                return FleetController(workload, tag, max(count, 1))
    return None


class BundleCost(Enum):
    """The requests that the controller makes for a queued Bundle that has not changed."""

    STATUS_WRITES = auto()  # one status update, and a Content update for each BundleDeployment
    NOTHING = auto()
    LIMITED_SECRETS = auto()  # a Secret request for each BundleDeployment
    SECRETS = auto()  # the same, with no client limit


def cost_in(version: Version) -> BundleCost | None:
    """Return the cost in a version, or None if we have not read its source."""
    major, minor, patch = version
    if major or minor not in _KNOWN_MINORS:
        return None
    free = _FREE_PATCHES.get(minor)
    if free is None:
        return BundleCost.SECRETS
    if patch in free:
        return BundleCost.NOTHING
    return BundleCost.STATUS_WRITES if patch < free.start else BundleCost.LIMITED_SECRETS


def controller_tag(image: str) -> str | None:
    """Return the tag of Fleet's image, from any registry, or None for another image."""
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    return tag if name in ("fleet", "mirrored-fleet", "rancher-fleet") else None
