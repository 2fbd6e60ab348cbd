"""Reads what `check` is given with `-f`: manifests, a cluster's output, and scripts with pins.

- `loader` keeps what people wrote, and passes a cluster's output on to `sources.files`.
- `text` parses one file, and explains why if it cannot.
- `file` sorts that file's documents. `records` validates a manifest as the API server would,
  `node_config` reads kubelet settings, and `operators` and `kustomize` spot workloads that the
  files do not spell out.
- `builder` gathers the files into the plan.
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
    """Return what exists and what is planned.

    Raises InputError for a broken manifest or a useless path. `namespace` is for manifests that
    name none. With `all_planned` the present state comes from elsewhere: exported objects count as
    manifests, and the plan's `unread` says what is left out.
    """
    plan = PlanBuilder(namespace, all_planned=all_planned)
    snapshot = read_files(paths, stdin=stdin, in_front=partial(ManifestLoader, plan))
    return snapshot, plan.plan(snapshot)
