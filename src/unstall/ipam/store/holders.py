"""AddressHolders, and the wait that makes it safe to take a holder's addresses away."""

import secrets
from collections.abc import Iterable

import msgspec

from unstall.ipam.settings import BootClock, IpamSettings
from unstall.kube.typed_client import Body, ObjectList, TypedClient
from unstall.model import ipam
from unstall.model.errors import ClusterError
from unstall.model.ipam import AddressHolder, AddressHolderSpec, Grant, Release
from unstall.model.kinds import Kind
from unstall.model.node import Node

KIND = Kind("addressholders", ipam.GROUP, (ipam.VERSION,), custom=True)

# Clocks on two machines may run at slightly different rates.
MARGIN = 1.05
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


def new_id() -> str:
    """Return a random id, for a holder, release, want, epoch or migration."""
    return secrets.token_hex(6)


def new_name(node: str) -> str:
    """Return a name for a new holder of this node."""
    return f"{node[:240].rstrip('.-')}-{new_id()}"


def heir_of(holder: AddressHolder) -> str:
    """Return the holder to which a release passes this one's addresses, or ""."""
    return holder.spec.release.heir if holder.spec.release else ""


def is_out_of_service(node: Node) -> bool:
    """Whether the node has the taint by which an operator says that its machine is off."""
    return any(taint.key == _OUT_OF_SERVICE for taint in node.spec.taints)


def is_replaced(holder: AddressHolder, node: Node) -> bool:
    """Whether another machine, or another boot, has registered under the name of its node.

    A kubelet whose Node was deleted registers again with a new UID, and its pods may have run on.
    """
    spec = holder.spec
    is_same_boot = bool(spec.boot_id) and spec.boot_id == node.status.node_info.boot_id
    return spec.node_uid not in ("", node.metadata.uid) and not is_same_boot


def longest_validity(all_holders: Iterable[AddressHolder]) -> float:
    """Return the validity to assume for a holder that was deleted, and took its own with it."""
    return max([IpamSettings().valid_for, *(each.spec.valid_seconds for each in all_holders)])


class HolderStore:
    """Reads and changes AddressHolders. It refuses one of a newer format."""

    def __init__(self, objects: TypedClient) -> None:
        self._objects = objects

    def list_all(self, node: str = "", *, stale: bool = False) -> list[AddressHolder]:
        """List the holders of one node, or without `node` those of all."""
        labels = node and ipam.node_label(node)
        return _check_format(
            self._objects.list(KIND, AddressHolder, labels=labels, stale=stale)
        ).items

    def list_by_name(self, name: str) -> ObjectList[AddressHolder]:
        """List one holder. It costs what a GET does, and also tells etcd's present version."""
        return _check_format(
            self._objects.list(KIND, AddressHolder, fields=f"metadata.name={name}")
        )

    def create(self, name: str, spec: AddressHolderSpec) -> AddressHolder:
        """Create a holder, labelled with its node."""
        body = {
            "apiVersion": f"{ipam.GROUP}/{ipam.VERSION}",
            "kind": "AddressHolder",
            "metadata": {"name": name, "labels": {ipam.node_label(spec.node): ""}},
            "spec": spec,
        }
        return self._objects.create(KIND, AddressHolder, body)

    def create_stand_in(self, grant: Grant, valid_seconds: float, release: Release) -> None:
        """Create a released holder for grants that have none, so that they get the usual wait.

        It takes the name in the grants, where an agent that is alive will find it and refuse.
        """
        imported = grant.holder == ipam.IMPORTED
        boot = ipam.IMPORTED if imported else ""
        spec = AddressHolderSpec(
            node=grant.node, valid_seconds=valid_seconds, boot_id=boot, release=release
        )
        self.create(new_name(grant.node) if imported else grant.holder, spec)

    def cancel_release(self, holder: AddressHolder) -> None:
        """Take the release off a holder, or delete a holder that only stands in for it."""
        if holder.spec.boot_id in ("", ipam.IMPORTED):
            self.delete(holder)
        else:
            self.update(holder, {"release": None})

    def update(self, holder: AddressHolder, spec: Body) -> AddressHolder:
        """Patch the spec. Raises ConflictError unless the holder is still as it was read.

        A release that has begun cannot be cleared.
        """
        release, version = holder.spec.release, holder.metadata.resource_version
        if release and release.begun and "release" in spec:
            # Others are taking its grants, so its agent must never again find it standing.
            spec = {**spec, "release": msgspec.to_builtins(spec["release"] or {}) | {"begun": True}}
        return self._objects.patch(
            KIND, AddressHolder, holder.name, {"spec": spec}, version=version
        )

    def patch(self, name: str, changes: Body) -> AddressHolder:
        """Patch, whatever the version, fields that have one writer: the status, or the recalls."""
        return self._objects.patch(KIND, AddressHolder, name, changes)

    def delete(self, holder: AddressHolder) -> None:
        """Delete a holder. Raises ConflictError unless it is still as it was read."""
        self._objects.delete(KIND, holder.name, version=holder.metadata.resource_version)


def _check_format(found: ObjectList[AddressHolder]) -> ObjectList[AddressHolder]:
    if newer := next((each for each in found.items if each.spec.format > ipam.FORMAT), None):
        raise ClusterError(f"AddressHolder {newer.name} has a newer format: upgrade unstall")
    return found


class ReleaseTimer:
    """Times releases by our own clock, from when we first saw each.

    An agent counts its validity from before it last read its holder and found no release there.
    So once a release has stood for that long, the agent gives out nothing more.
    """

    def __init__(self, clock: BootClock) -> None:
        self._clock = clock
        self._due: dict[tuple[str, str], float] = {}

    def observe(self, holders: Iterable[AddressHolder]) -> None:
        """Start timing each release that is new, and forget those that are gone."""
        now = self._clock()
        self._due = {
            key: self._due.get(key, now + holder.spec.valid_seconds * MARGIN)
            for holder in holders
            if holder.spec.release
            for key in [(holder.name, holder.spec.release.id)]
        }

    def remaining(self, holder: AddressHolder) -> float:
        """Return the seconds before an observed holder's release may begin."""
        release = holder.spec.release
        assert release is not None
        return 0 if release.begun else max(self._due[holder.name, release.id] - self._clock(), 0)
