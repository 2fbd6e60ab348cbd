"""Predicts stalls from a cluster, a dump, manifests, or manifests on top of a cluster."""

import dataclasses
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import BinaryIO

from unstall.analysis.cluster import ClusterView
from unstall.app.evidence import load_advisories
from unstall.app.explain import causes_named
from unstall.checks import run
from unstall.kube.config import Connection
from unstall.model.errors import UsageError
from unstall.model.forecast import Forecast
from unstall.model.plan import Plan, Sizing
from unstall.model.snapshot import Snapshot
from unstall.sources.snapshot_builder import SnapshotBuilder
from unstall.systems.advisories import Advisory

# Each check's name, and the module whose function `check` it is.
CHECKS = {
    "addresses": "unstall.checks.capacity",
    "networks": "unstall.checks.networks",
    "cpu": "unstall.checks.cpu",
    "versions": "unstall.checks.versions",
    "fleet": "unstall.fleet.check",
}


def load_inputs(
    connection: Connection,
    paths: Sequence[str] = (),
    *,
    live: bool = False,
    namespace: str = "",
    checks: Collection[str] = CHECKS,
    deep: bool = False,
    sizing: Sizing | None = None,
    stdin: BinaryIO | None = None,
) -> tuple[Snapshot, Plan]:
    """Return the present state and the plan to apply to it.

    The cluster is contacted if `live` says so, or if nothing else is given.
    """
    live = live or not (paths or sizing)
    if deep and not live:
        raise UsageError("--deep asks kubelets, so beside -f it needs --live")
    snapshot, plan = SnapshotBuilder().snapshot(), Plan()
    if paths:
        from unstall.sources.manifests import read_plan

        home = namespace or (_own_namespace(connection) if live else "default")
        snapshot, plan = read_plan(paths, namespace=home, all_planned=live, stdin=stdin)
    if live:
        from unstall.sources.cluster.inventory import read_inventory

        snapshot = read_inventory(connection, checks, namespace=namespace, deep=deep, plan=plan)
    return snapshot, dataclasses.replace(plan, sizing=sizing)


def check(
    snapshot: Snapshot,
    plan: Plan | None = None,
    *,
    checks: Collection[str] = CHECKS,
    namespace: str = "",
    ignore: Collection[str] = (),
    strict: bool = False,
    advisories: Sequence[Advisory] | None = None,
    kubectl_flags: str = "",
) -> Forecast:
    """Find the stalls that lie ahead once the plan is applied.

    `namespace` leaves out findings that concern only other namespaces. `ignore` holds ids of
    causes or advisories, or whole stages. With `strict`, a note is a failure. `advisories`
    replaces the built-in catalogue.
    """
    known = load_advisories() if advisories is None else advisories
    by_id = {advisory.id for advisory in known}.intersection(ignore)
    return run.forecast(
        ClusterView(snapshot, given_advisories=known, plan=plan or Plan()),
        import_checks(validate_checks(checks)),
        namespace=namespace,
        ignore=by_id | causes_named([name for name in ignore if name not in by_id]),
        strict=strict,
        kubectl_flags=kubectl_flags,
    )


def validate_checks(names: Collection[str]) -> Collection[str]:
    """Return the names as they are. Raises UsageError if one is not that of a check."""
    if unknown := sorted(set(names).difference(CHECKS)):
        raise UsageError(f"no check is called {unknown[0]!r}; there are {', '.join(CHECKS)}")
    return names


def import_checks(names: Collection[str]) -> dict[str, run.Check]:
    """Return these checks in the order in which they run. The others are never imported."""
    return {name: import_module(CHECKS[name]).check for name in CHECKS if name in names}


def _own_namespace(connection: Connection) -> str:
    from unstall.kube.client import Client

    with Client(connection) as client:
        return client.namespace
