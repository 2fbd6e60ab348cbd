"""What a Fleet release spends on a Bundle that is queued and has not changed."""

from enum import Enum, auto

from unstall.systems.versions import Version

SHARD_LABEL = "fleet.cattle.io/shard-ref"
WORKERS_SETTING = "BUNDLE_RECONCILER_WORKERS"
REQUESTS_PER_SECOND = 20  # the client's limit for each kind, until 0.13
SHARDS_APART_FROM = (0, 14, 1)  # before, a Cluster change queued the Bundles of every shard

_KNOWN = range(10, 17)
# By minor version: the patches in which a Bundle cost no request.
_FREE_PATCHES = {10: range(9, 11), 11: range(4, 6), 12: range(1)}


class Cost(Enum):
    STATUS_WRITES = auto()  # one status update, and a Content update for each BundleDeployment
    NOTHING = auto()
    LIMITED_SECRETS = auto()  # a Secret request for each BundleDeployment
    SECRETS = auto()  # the same, with no client limit


def cost_in(version: Version) -> Cost | None:
    """None for a release that we have not read."""
    major, minor, patch = version
    if major or minor not in _KNOWN:
        return None
    free = _FREE_PATCHES.get(minor)
    if free is None:
        return Cost.SECRETS
    if patch in free:
        return Cost.NOTHING
    return Cost.STATUS_WRITES if patch < free.start else Cost.LIMITED_SECRETS


def controller_tag(image: str) -> str | None:
    """The tag of "rancher/fleet:v0.10.6", from any registry. None for another image."""
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    return tag if name in ("fleet", "mirrored-fleet", "rancher-fleet") else None
