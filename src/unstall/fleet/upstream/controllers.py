"""Finds Fleet's controller among a cluster's workloads."""

from collections.abc import Iterable
from typing import NamedTuple

from unstall.fleet.upstream.costs import WORKERS_SETTING, controller_tag
from unstall.model.meta import Ref
from unstall.model.workload import Workload

USUAL = Ref("Deployment", "cattle-fleet-system", "fleet-controller")


class Controller(NamedTuple):
    workload: Workload
    tag: str
    workers: int


def among(workloads: Iterable[Workload]) -> Controller | None:
    """The image is shared with `gitjob` and others, and a shard's Deployment has a suffix."""
    for workload in sorted(workloads, key=lambda each: len(each.name)):
        if workload.kind != USUAL.kind or USUAL.name not in workload.name:
            continue
        for container in workload.template.spec.containers if workload.template else ():
            if (tag := controller_tag(container.image)) is not None:
                workers = container.settings.get(WORKERS_SETTING) or ""
                count = int(workers) if workers.isdecimal() and len(workers) < 9 else 1
                return Controller(workload, tag, max(count, 1))
    return None
