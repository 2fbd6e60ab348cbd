"""A constructed rollout in which most pods start well, some slowly and some not at all.

Pulls are slow on one rack, a few nodes have run out of addresses, and the last pods find no room.
"""

import random
from itertools import accumulate

from tests import builders
from tests.builders import NETWORK, condition, ended, event, running, status_of

AGE = 240
NO_ADDRESS = NETWORK + "failed to allocate for range 0: no IP addresses available in range set: "
_WORKLOADS = ("checkout", "checkout", "catalog", "search")


def rollout(pods, nodes):
    chance = random.Random(1)
    objects = []
    for workload in dict.fromkeys(_WORKLOADS):
        objects.append(
            builders.thing("ReplicaSet", f"{workload}-7d9c6b", owner=f"Deployment/{workload}")
        )
    for number in range(pods):
        workload = _WORKLOADS[number % len(_WORKLOADS)]
        name = f"{workload}-7d9c6b-{''.join(chance.choices('bcdfghjklmnpqrstvwxz2456789', k=5))}"
        age = AGE - 130 * number // pods
        shared = {"age": age, "owner": f"ReplicaSet/{workload}-7d9c6b"}
        node = number * 7 % nodes
        if number >= pods * 0.97:
            refusal = f"0/{nodes} nodes are available: {nodes} Insufficient cpu."
            objects.append(builders.unscheduled(refusal, name, **shared))
        elif node % 24 == 17 and number > pods * 0.2:
            objects += _without_address(name, node, shared)
        else:
            objects += _started(
                name, node, workload, shared, chance, slow=0.5 <= node / nodes < 0.6
            )
    return objects


def _without_address(name, node, shared):
    age, about, subnet = shared["age"], f"Pod/{name}", f"10.42.{node % 256}"
    message = f"{NO_ADDRESS}{subnet}.1-{subnet}.30"
    return [
        builders.pod(name, node=f"worker-{node}", **shared),
        builders.scheduled(age, about),
        event("FailedCreatePodSandBox", message, 0, about=about, since=age - 2, count=age // 13),
    ]


def _started(name, node, workload, shared, chance, *, slow):
    about, image = f"Pod/{name}", f"registry.example/shop/{workload}:4.2"
    pull = chance.randint(48, 75) if slow else chance.randint(4, 9)
    steps = (
        chance.randint(1, 3),
        chance.randint(2, 4),
        pull,
        chance.randint(2, 4),
        1,
        chance.randint(3, 8),
    )
    bound, pulling, pulled, migrated, started, ready = (
        shared["age"] - at for at in accumulate(steps)
    )
    status = {
        "startTime": builders.ago(bound),
        "conditions": [
            condition("PodScheduled", True, bound),
            condition("Initialized", True, migrated),
            condition("Ready", True, ready),
        ],
        "initContainerStatuses": [
            status_of(ended(0, "Completed", age=migrated, ran=pulled - migrated), "migrate")
        ],
        "containerStatuses": [status_of(running(started), ready=True)],
    }
    done = f'Successfully pulled image "{image}" in {pull}s ({pull}s including waiting)'
    return [
        builders.pod(
            name,
            node=f"worker-{node}",
            state=running(started),
            container={"image": image},
            spec={"initContainers": [{"name": "migrate", "image": image}]},
            status=status,
            **shared,
        ),
        builders.scheduled(bound, about),
        event("Pulling", f'Pulling image "{image}"', pulling, about=about),
        event("Pulled", done, pulled, about=about),
        event("Started", "Started container app", started, about=about, container="app"),
    ]
