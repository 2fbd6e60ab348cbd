"""A thousand nodes come and go through a /22, half of them without draining."""

import random
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ipam.live import acts
from tests.ipam.model.store import Store
from tests.ipam.stepped import World, ranges
from tests.lab import accounts, ipam, objects, wait_for
from tests.lab.agents import Fleet
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.model.kinds import KINDS

RANGE, NODES, AT_ONCE, PODS = {"range": "10.8.0.0/22"}, 1000, 20, 3
SPEED = 50
SCALE_DOWN = ("karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler")


def tainted(rng):
    return {"taints": [{"key": rng.choice(SCALE_DOWN), "effect": "NoSchedule"}]}


@pytest.mark.simulation
def test_on_default_settings_with_a_node_replaced_every_ten_seconds(tmp_path):
    """The clock is moved, and the API server is the model's."""
    world, rng, live = World(Store(), tmp_path), random.Random(1), deque()
    store, range_, used, most = world.objects, ranges(**RANGE), {}, 0
    world.start_controller()

    def grants():
        return blocks.grants_of(BlockStore(store).list_all()).values()

    def leave(agent, drains):
        if drains:
            store.patch(KINDS["Node"], dict, agent.node, {"spec": tainted(rng)})
            for pod in range(PODS):
                world.delete(agent, f"{agent.node}-{pod}")
            world.tick(0)
            assert not any(grant.node == agent.node for grant in grants())
        world.kill(agent)
        store.delete(KINDS["Node"], agent.node)
        del used[agent.node]

    for number in range(NODES):
        name = f"n{number}"
        store.create(KINDS["Node"], dict, {"metadata": {"name": name}})
        live.append(agent := world.agent(name))
        given = {world.add(agent, f"{name}-{pod}", range_)[0] for pod in range(PODS)}
        assert given.isdisjoint(set().union(*used.values()))
        used[name] = given
        if len(live) > AT_ONCE:
            leave(live.popleft(), drains=number % 2)
        world.tick(7.5)
        most = max(most, len(grants()))
        assert not world.controllers[0].active, "the range ran short"
    while live:
        leave(live.popleft(), drains=len(live) % 2)
    world.wait(400)
    assert (list(grants()), HolderStore(store).list_all(), most < 1022 / 2) == ([], [], True)


@pytest.mark.soak
def test_with_real_agents_the_shim_and_an_api_server(control_plane, tmp_path, capsys):
    """The run above at fifty times its speed: five nodes leave a second, and a release takes 6 s."""
    cluster = control_plane
    with Fleet(cluster.kubeconfig) as fleet:
        ipam.install(cluster)
        accounts.install(cluster)
        controller = fleet.controller_process(
            kubeconfig=accounts.kubeconfig(cluster, "unstall-controller")
        )
        used, peaks = set(), []

        def granted():
            listed = cluster.request("GET", f"{ipam.API}/addressblocks")["items"]
            return sum(len(each["spec"].get("grants", {})) for each in listed)

        def live_and_leave(number):
            name, pods = f"n{number}", [f"n{number}-{pod}" for pod in range(PODS)]
            cluster.create(objects.node(name))
            agent = fleet.agent(name, valid_for=300 / SPEED)
            given = {acts.add(agent, pod, RANGE) for pod in pods}
            assert used.isdisjoint(given)
            used.update(given)
            peaks.append(granted())
            used.difference_update(given)
            if number % 2:
                acts.edit_node(cluster, name, **tainted(random.Random(number)))
                for pod in pods:
                    acts.delete(agent, pod, RANGE)
                wait_for(lambda: not acts.granted(cluster, name), f"{name} to hand all back")
            agent.stop()
            cluster.request("DELETE", f"/api/v1/nodes/{name}")

        with ThreadPoolExecutor(AT_ONCE) as pool:
            lives = []
            for number in range(NODES):
                lives.append(pool.submit(live_and_leave, number))
                time.sleep(10 / SPEED)
            for each in lives:
                each.result()
        wait_for(lambda: not (granted() or acts.holders(cluster)), "every address to return")
        assert not controller.logged("asking for idle addresses"), "the range ran short"
        reclaimed = controller.metric("unstall_ipam_reclaimed_addresses_total")
    with capsys.disabled():
        print(
            f"\n{NODES:,} nodes: at most {max(peaks)} of 1,022 granted, {reclaimed:,.0f} reclaimed"
        )
    assert reclaimed > 1022
