"""Pods that got their addresses from Whereabouts. The real migration judges them."""

import json

import pytest

from tests.ipam.model import losses, networks
from unstall.ipam.migration.outcome import MigrationRequest, RefusedError
from unstall.ipam.migration.run import MigrationRun
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store.blocks import BlockStore
from unstall.model.ipam import IMPORTED, Grant
from unstall.model.kinds import KINDS

_RANGE, _POOL = "10.0.0.0/27", "10.0.0.0-27"  # the addresses of the network `wide`


def import_state(world, machine):
    [addresses] = networks.addresses_of(networks.NETWORKS["wide"])
    free = world.pick(sorted(addresses - world.checker.grants.keys()))
    if not (free and machine.is_on) or machine.is_condemned or losses.awaited_nodes(world):
        return
    runtime = world.runtime
    sandboxes = [
        runtime.new_sandbox(machine, runtime.new_pod(machine), "wide")
        for _ in range(world.pick([1, 1, 2]))
    ]
    for sandbox in sandboxes:
        runtime.annotate(sandbox, [free], network="old")
    _install(world.store, free[1], sandboxes[0].attachment.pod)
    run = MigrationRun(
        world.store, MigrationRequest(networks=("default/old",)), lambda _: None, lambda _: None
    )
    if len(sandboxes) == 2:
        before = world.checker.grants
        with pytest.raises(RefusedError) as refusal:
            run.read_checked(lambda state: ())
        assert [each.detail.split()[0] for each in refusal.value.obstacles] == [free[1]]
        assert world.checker.grants == before
        world.reach("imported state holds a duplicate")
        runtime.remove(sandboxes.pop())
    run.read_checked(lambda state: ())
    world.store.delete(KINDS["IPPool"], _POOL, namespace="default")
    world.store.delete(KINDS["NetworkAttachmentDefinition"], "old", namespace="default")
    BlockStore(world.store).transfer(
        [NetworkAddress.of(*free)], [None], Grant(machine.name, IMPORTED)
    )
    world.checker.given(sandboxes[0], (free,))
    world.reach("an address is imported")


def _install(store, address, pod):
    config = {"name": "old", "type": "macvlan", "ipam": {"type": "whereabouts", "range": _RANGE}}
    entry = {"id": pod, "podref": f"default/{pod}"}
    for kind, name, spec in (
        ("NetworkAttachmentDefinition", "old", {"config": json.dumps(config)}),
        ("IPPool", _POOL, {"range": _RANGE, "allocations": {address.split(".")[-1]: entry}}),
    ):
        body = {"metadata": {"name": name, "namespace": "default"}, "spec": spec}
        store.create(KINDS[kind], dict, body, "default")
