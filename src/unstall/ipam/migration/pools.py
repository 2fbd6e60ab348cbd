"""A migration's writes to IPPools and AddressBlocks. Each is safe to repeat, and to stop after."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import msgspec

from unstall.ipam.migration.outcome import Obstacle, RefusedError
from unstall.ipam.migration.state import AffectedPool, MigratedRange
from unstall.ipam.migration.usage import STAGED, is_staged
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks, holders, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import KIND, EditableIPPool, is_mark, mark
from unstall.kube import retry
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model import ipam
from unstall.model.ipam import Grant
from unstall.model.networks import IPAllocation
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.ranges import AddressSet

# Names the run that last opened a pool. An earlier run that finds another name there stops.
RUN_ANNOTATION = f"{ipam.GROUP}/migration"

_POLICY = "unstall-whereabouts-entries"
_ATTEMPTS = 50


class PoolWriter:
    """Makes one run's writes. Its random id is on the pools that it opens and what it stages."""

    def __init__(self, objects: TypedClient) -> None:
        self._objects, self._blocks = objects, BlockStore(objects)
        self._run = holders.new_id()

    def create(self, subnet: MigratedRange, namespace: str) -> None:
        """Create an open pool, sealed if agents hold addresses that it has yet to mark."""
        seal = names.SEAL if self._grants(subnet) else ""
        body = {
            "apiVersion": names.API_VERSION,
            "kind": "IPPool",
            "metadata": {"name": subnet.pool_name, "annotations": {RUN_ANNOTATION: self._run}},
            "spec": {"range": f"{seal}{subnet.network}", "allocations": {}},
        }
        try:
            self._objects.create(KIND, EditableIPPool, body, namespace)
        except ConflictError:  # Whereabouts was quicker
            self._open(subnet.pool_name, namespace)

    def open(self, pool: EditableIPPool) -> None:
        """Open a pool, so that agents mark their new grants in it once they have noticed."""
        self._open(pool.metadata.name, pool.metadata.namespace)

    def current(self, pool: EditableIPPool) -> EditableIPPool:
        """Read a pool again. Refuses unless it has stayed open and ours since we opened it."""
        now = self._objects.get(KIND, EditableIPPool, pool.metadata.name, pool.metadata.namespace)
        if not now or now.is_retired or now.metadata.annotations.get(RUN_ANNOTATION) != self._run:
            raise changed_meanwhile(
                f"IPPool {pool} was made, deleted or taken up by another migration"
            )
        return now

    def stage(
        self, nodes: Mapping[NetworkAddress, str], grants: Mapping[NetworkAddress, Grant]
    ) -> set[NetworkAddress]:
        """Withhold addresses from all agents. Returns those that an agent has been granted.

        An agent that took one while Whereabouts still lists it would think it contested.
        """
        earlier = {grant.holder for grant in grants.values() if is_staged(grant)}
        granted = set(nodes)
        for node, addresses in _by_node(nodes).items():
            staged = Grant(node, f"{STAGED}{self._run}")
            granted.difference_update(self._blocks.transfer(addresses, [None, *earlier], staged))
        return granted

    def hand_over(self, affected: Sequence[AffectedPool]) -> None:
        """Give staged addresses to their nodes' agents, but for those that Whereabouts lists."""
        staged = {
            s: g for each in affected for s, g in self._grants(each.subnet).items() if is_staged(g)
        }
        theirs: set[NetworkAddress] = set()
        for subnet, pool in affected if staged else ():
            now = self._objects.get(
                KIND, EditableIPPool, pool.metadata.name, pool.metadata.namespace
            )
            if not (now and now.is_retired):
                theirs.update(self.current(pool).allocated(subnet.space))
        seen = {grant.holder for grant in staged.values()}
        self._blocks.transfer(theirs & staged.keys(), seen, None)
        nodes = {address: grant.node for address, grant in staged.items() if address not in theirs}
        for node, addresses in _by_node(nodes).items():
            self._blocks.transfer(addresses, seen, Grant(node, ipam.IMPORTED))

    def mark(self, affected: AffectedPool) -> set[NetworkAddress]:
        """Make the marks match the grants. Returns the grants that Whereabouts has given out.

        Grants are read after the pool, and an agent writes to the pool after each new grant. So the
        mark of a grant that we did not see either defeats our write, or follows it.
        """
        space, clashes = affected.subnet.space, set[NetworkAddress]()

        def attempt(pool: EditableIPPool) -> None:
            grants, theirs = self._grants(affected.subnet), pool.allocated(space)
            due = {
                key: mark(
                    ipam.IMPORTED if is_staged(grants[address]) else grants[address].holder, space
                )
                for address, key in pool.keys_for(grants.keys() - theirs.keys()).items()
            }
            present = {key: each for key, each in pool.spec.allocations.items() if is_mark(each)}
            changes = {k: due.get(k) for k in {*due, *present} if due.get(k) != present.get(k)}
            if changes:
                whereabouts_sync.patch_pool(self._objects, pool, changes)
            clashes.update(s for s in grants.keys() & theirs.keys() if not is_staged(grants[s]))

        self._retry(affected.pool, attempt)
        return clashes

    def retire(self, affected: AffectedPool, imported: Collection[NetworkAddress]) -> None:
        """Retire a pool. Imports become marks, which no DEL or reconciler removes. The rest go."""
        space = affected.subnet.space

        def attempt(pool: EditableIPPool) -> None:
            if not pool.allocated(space).items() <= affected.pool.allocated(space).items():
                raise changed_meanwhile(
                    f"Whereabouts has given out another address of IPPool {pool}"
                )
            changes: dict[str, IPAllocation | None] = {
                key: None for key, entry in pool.spec.allocations.items() if not is_mark(entry)
            }
            changes |= dict.fromkeys(pool.keys_for(imported).values(), mark(ipam.IMPORTED, space))
            whereabouts_sync.patch_pool(
                self._objects, pool, changes, labels={ipam.RETIRED_LABEL: "true"}
            )

        self._retry(affected.pool, attempt)

    def set_seal(self, pool: EditableIPPool, *, sealed: bool, if_retired: bool = True) -> None:
        """Seal or unseal a pool, unless another run has retired or opened it meanwhile."""
        name, namespace = pool.metadata.name, pool.metadata.namespace

        def attempt() -> None:
            now = self._objects.get(KIND, EditableIPPool, name, namespace)
            if now and now.is_retired == if_retired:
                changes = {"spec": {"range": f"{names.SEAL * sealed}{now.network}"}}
                version = now.metadata.resource_version
                self._objects.patch(
                    KIND, EditableIPPool, name, changes, namespace=namespace, version=version
                )

        _until_written(pool, attempt)

    def has_policy(self, pool: EditableIPPool) -> bool:
        """Whether the API server would refuse Whereabouts' entries once the pool is retired.

        It asks with a server-side dry run, which needs the right to patch the pool.
        """
        path = f"{KIND.path(pool.metadata.namespace, pool.metadata.name)}?dryRun=All"
        changes = {
            "metadata": {"labels": {ipam.RETIRED_LABEL: "true"}},
            "spec": {"allocations": {"0": {"id": self._run, "podref": "unstall/dry-run"}}},
        }
        try:
            self._objects.client.write("PATCH", path, msgspec.json.encode(changes))
        except ApiError as error:
            if _POLICY in str(error):
                return True
            raise
        return False

    def _open(self, name: str, namespace: str) -> None:
        meta = {"labels": {ipam.RETIRED_LABEL: None}, "annotations": {RUN_ANNOTATION: self._run}}
        self._objects.patch(KIND, EditableIPPool, name, {"metadata": meta}, namespace=namespace)

    def _grants(self, subnet: MigratedRange) -> dict[NetworkAddress, Grant]:
        found = self._blocks.list_covering(subnet.space, AddressSet.whole(subnet.network))
        return {
            address: grant
            for address, grant in blocks.grants_of(found).items()
            if subnet.contains(address)
        }

    def _retry(self, pool: EditableIPPool, attempt: Callable[[EditableIPPool], None]) -> None:
        _until_written(pool, lambda: attempt(self.current(pool)))


def _until_written(pool: EditableIPPool, attempt: Callable[[], None]) -> None:
    retry.on_conflict(
        attempt,
        attempts=_ATTEMPTS,
        failure=lambda: changed_meanwhile(f"IPPool {pool} kept changing"),
    )


def changed_meanwhile(what: str) -> RefusedError:
    """Return the refusal for a cluster that changed under the migration."""
    return RefusedError(Obstacle("changed", f"{what} meanwhile.", "Run this command again."))


def _by_node(nodes: Mapping[NetworkAddress, str]) -> dict[str, list[NetworkAddress]]:
    addresses = defaultdict(list)
    for address, node in nodes.items():
        addresses[node].append(address)
    return addresses
