"""Secondary networks: Multus' NetworkAttachmentDefinition and Whereabouts' objects."""

from unstall.model.meta import Record, Resource


class NetworkAttachmentDefinitionSpec(Record):
    config: str = ""  # a CNI configuration, as JSON


class NetworkAttachmentDefinition(Resource):
    kind: str = "NetworkAttachmentDefinition"
    spec: NetworkAttachmentDefinitionSpec = NetworkAttachmentDefinitionSpec()


class IPAllocation(Record):
    """The pod and interface that Whereabouts has reserved an address for."""

    podref: str = ""  # "namespace/name"
    id: str = ""  # of the sandbox
    ifname: str = ""


class IPPoolSpec(Record):
    range: str = ""
    allocations: dict[str, IPAllocation] = {}


class IPPool(Resource):
    """A Whereabouts IPPool. Calico has a kind of the same name, which is not this."""

    kind: str = "IPPool"
    spec: IPPoolSpec = IPPoolSpec()


class OverlappingRangeIPReservation(Resource):
    """Whereabouts' claim on one address across overlapping ranges. Its name holds the address."""

    kind: str = "OverlappingRangeIPReservation"
    spec: IPAllocation = IPAllocation()


class NodeSlice(Record):
    node_name: str = ""  # empty for a free slice
    slice_range: str = ""


class NodeSlicePoolSpec(Record):
    range: str = ""
    slice_size: str = ""


class NodeSlicePoolStatus(Record):
    allocations: tuple[NodeSlice, ...] = ()


class NodeSlicePool(Resource):
    """Whereabouts' division of a range into one slice for each node."""

    kind: str = "NodeSlicePool"
    spec: NodeSlicePoolSpec = NodeSlicePoolSpec()
    status: NodeSlicePoolStatus = NodeSlicePoolStatus()
