"""How many nodes it takes to hold requests of several sizes for one resource."""

from bisect import bisect_left, insort
from collections.abc import Mapping


def nodes_to_hold(requests: Mapping[int, int], capacity: int) -> int:
    """Return how many nodes hold these requests for one resource, counted by size.

    It packs the largest first, each where it leaves least. Requests that exceed the capacity are
    left out.
    """
    used = 0
    free: list[tuple[int, int]] = []  # room left, and on how many nodes, in order
    for size in sorted((each for each in requests if 0 < each <= capacity), reverse=True):
        pods = requests[size]
        while pods:
            if (index := bisect_left(free, (size, 0))) < len(free):
                left, nodes = free.pop(index)
            else:
                left, nodes = capacity, -(-pods // (capacity // size))
                used += nodes
            each = min(left // size, pods)
            filled = min(pods // each, nodes)
            pods -= filled * each
            insort(free, (left - each * size, filled))
            if nodes > filled:
                insort(free, (left, nodes - filled))
    return used
