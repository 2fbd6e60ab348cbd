"""Reads what `check` is given with `-f`: manifests, a cluster's output, and scripts with pins.

`sorting` tells these apart, `documents` parses as kubectl does, `manifests` refuses what the API
server would, `operators` and `kustomize` spot workloads that the files do not spell out, and
`draft` gathers the plan. A cluster's output takes the same way as for `why`.
"""

from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

from unstall.model.plan import Plan
from unstall.model.snapshot import Snapshot
from unstall.sources.files import read_files
from unstall.sources.manifests.builder import PlanBuilder
from unstall.sources.manifests.loader import ManifestLoader

__all__ = ["read_plan"]


def read_plan(
    paths: Sequence[str],
    *,
    namespace: str = "default",
    all_planned: bool = False,
    stdin: BinaryIO | None = None,
) -> tuple[Snapshot, Plan]:
    """What exists and what is planned. Raises InputError for a broken manifest or a useless path.

    `namespace` is for manifests that name none. With `all_planned` the present state comes from
    elsewhere: exported objects count as manifests, and the plan's `unread` says what is left out.
    """
    plan = PlanBuilder(namespace, all_planned=all_planned)
    snapshot = read_files(paths, stdin=stdin, in_front=partial(ManifestLoader, plan))
    return snapshot, plan.plan(snapshot)
