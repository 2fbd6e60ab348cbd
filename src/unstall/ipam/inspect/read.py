"""Reads what an operator's commands need, and notes what the cluster withholds."""

from typing import TypeVar

from unstall.ipam.inspect.state import IpamState
from unstall.ipam.store import blocks, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import EpochStore
from unstall.ipam.store.holders import HolderStore
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import TypedClient, decode_json
from unstall.model import ipam
from unstall.model.kinds import KINDS, Kind
from unstall.model.meta import Record, Timestamp
from unstall.model.networks import NetworkAttachmentDefinition
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.remedies import CONTROLLER_LEASE
from unstall.model.snapshot import Unread

T = TypeVar("T")

SCHEDULED = "spec.nodeName!="  # selects the pods that are bound to a node
_LEASES = Kind("leases", "coordination.k8s.io")
_SKEW = 60  # seconds by which a controller's clock may be behind the API server's


class _LeaderLeaseSpec(Record):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    renew_time: Timestamp | None = None


class _LeaderLease(Record):
    spec: _LeaderLeaseSpec = _LeaderLeaseSpec()


class _LeaderLeaseList(Record):
    items: list[_LeaderLease]


def read_state(objects: TypedClient, *, pods: str | None = None) -> IpamState:
    """Read IPAM's objects, and the pods that the field selector `pods` matches, if it is given.

    Grants and holders must be readable. Any other kind that is not is noted in `unread`.
    """
    unread: list[Unread] = []

    def listing(kind: Kind, type_: type[T], labels: str = "", fields: str = "") -> list[T] | None:
        try:
            return objects.list(kind, type_, labels=labels, fields=fields).items
        except ApiError as error:
            if not (kind.custom and error.no_such_kind):
                unread.append(Unread(kind.plural, str(error)))
            return None

    # A pod exists before a holder reports it, and a grant before a pod shows its address.
    holders = {each.name: each for each in HolderStore(objects).list_all()}
    found_pods = None if pods is None else listing(KINDS["Pod"], Pod, fields=pods)
    found_blocks = BlockStore(objects).list_all()
    named = {grant.holder for grant in blocks.grants_of(found_blocks).values()}
    if named - holders.keys() - {ipam.IMPORTED}:  # one may have registered meanwhile
        holders |= {each.name: each for each in HolderStore(objects).list_all()}
    epoch, nodes = EpochStore(objects).get_by_listing(), listing(KINDS["Node"], Node)
    return IpamState(
        blocks=found_blocks,
        holders=list(holders.values()),
        nodes=None if nodes is None else {node.name: node for node in nodes},
        definitions=listing(KINDS["NetworkAttachmentDefinition"], NetworkAttachmentDefinition)
        or (),
        pools=listing(
            whereabouts_sync.KIND, whereabouts_sync.EditableIPPool, labels=f"!{ipam.RETIRED_LABEL}"
        )
        or (),
        pods=found_pods or (),
        epoch=epoch,
        unread=unread,
    )


def has_leader(objects: TypedClient) -> bool | None:
    """Whether a controller in any namespace holds its Lease. None if Leases cannot be read."""
    try:
        answer = objects.client.list(
            _LEASES.path(),
            lambda content: decode_json(content, _LeaderLeaseList).items,
            {"fieldSelector": f"metadata.name={CONTROLLER_LEASE}"},
        )
    except ApiError:
        return None
    return any(
        (answer.time - spec.renew_time).total_seconds() < spec.lease_duration_seconds + _SKEW
        for spec in (lease.spec for lease in answer.content)
        if spec.holder_identity and spec.renew_time
    )
