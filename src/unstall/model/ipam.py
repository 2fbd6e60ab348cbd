"""The custom resources in which unstall-ipam records who may use which address.

Every later release must read what these records wrote. `format` rises with a change that an older
release would misread, and a release refuses an object of a higher format.
"""

from typing import Literal

import msgspec

from unstall.model.meta import Record, Timestamp

PLUGIN = "unstall-ipam"
GROUP = "ipam.unstall.io"
VERSION = "v1alpha1"
FORMAT = 1
CNI_VERSIONS = ("0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")

BLOCK_SIZE = 16
PAGE_SIZE = 256  # addresses. One listing by label shows all the blocks of a page

SPACE_LABEL = f"{GROUP}/space"
PAGE_LABEL = f"{GROUP}/page"
# On a Whereabouts IPPool that no longer serves, and whose addresses have been imported.
RETIRED_LABEL = f"{GROUP}/retired"
# On a Node that holds addresses: the epoch in which its agent last wrote them back.
EPOCH_LABEL = f"{GROUP}/epoch"
# The AddressBlock that keeps the epoch. Its space is chosen so that its name sorts first, and a
# deletion of all blocks begins with it.
EPOCH_SPACE, EPOCH_BLOCK = f"{GROUP}/epoch-15982072", "0000010c60c8d29e-4-0"
# On what we change: the resource version that the change was made to.
EDITED_AFTER = f"{GROUP}/edited-after"
# Stands for the holder in a grant that a migration imported, until the node's agent takes it.
IMPORTED = "whereabouts"


def node_label(node: str) -> str:
    """Return the label key that marks a node's holder and its blocks.

    The name is in the key's prefix, since nothing else in a label has room for every node's name.
    """
    return f"{node}/{PLUGIN}"


class Versioned(Record):
    """The metadata that a compare-and-swap needs."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""  # empty for an object that does not exist yet
    labels: dict[str, str] = {}


class Grant(Record):
    """The node and the AddressHolder that an address is granted to."""

    node: str
    holder: str


class AddressBlockSpec(Record, omit_defaults=False):
    space: str  # the `network_name`
    first: str  # address
    grants: dict[str, Grant] = {}  # by the distance from `first`, in decimal
    format: int = FORMAT


class AddressBlock(Record):
    """An AddressBlock: sixteen addresses, each free or granted to one holder."""

    metadata: Versioned
    spec: AddressBlockSpec


class Extent(Record, order=True, omit_defaults=False):
    """The addresses from `first` to `last` in one space."""

    space: str
    first: str
    last: str


class Release(Record, omit_defaults=False):
    """A request to free the addresses of a holder that is thought dead.

    Until it has `begun`, a live agent removes it.
    """

    id: str
    reason: Literal["operator", "out-of-service", "node-deleted", "journal-lost"]
    heir: str = ""  # the holder that takes the addresses over. Without one, they become free
    begun: bool = False


class AddressHolderSpec(Record, kw_only=True, omit_defaults=False):
    node: str
    # How long after its last confirmation the agent still gives out addresses.
    valid_seconds: float
    node_uid: str = msgspec.field(default="", name="nodeUID")
    boot_id: str = msgspec.field(default="", name="bootID")
    release: Release | None = None
    recalls: tuple[Extent, ...] = ()  # where the agent must keep no idle address
    format: int = FORMAT


class Want(Record):
    """A request for addresses in a range where pods wait and none is free. A new `id` renews it."""

    id: str
    extent: Extent


class Use(Record):
    """What a granted address is doing."""

    space: str
    address: str
    state: Literal["attached", "idle", "quarantined", "contested"]
    network: str = ""
    pod: str = ""  # "namespace/name"
    interface: str = ""


class AddressHolderStatus(Record):
    wants: tuple[Want, ...] = ()
    # For people. It lags, so nothing is ever freed on its word.
    uses: tuple[Use, ...] = ()
    reported_at: Timestamp | None = None


class AddressHolder(Record):
    """An AddressHolder: one journal on one node. A node that loses its journal gets a new one."""

    metadata: Versioned
    spec: AddressHolderSpec
    status: AddressHolderStatus = AddressHolderStatus()

    @property
    def name(self) -> str:
        """Its `metadata.name`, by which grants refer to it."""
        return self.metadata.name

    @property
    def grant(self) -> Grant:
        """What a block records for its addresses.

        A holder whose `bootID` is IMPORTED stands in for its node's imported grants, in a release.
        """
        return Grant(self.spec.node, IMPORTED if self.spec.boot_id == IMPORTED else self.name)
