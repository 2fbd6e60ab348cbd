"""Which Bundles, clusters and GitRepos a target means."""

from collections.abc import Sequence
from typing import NamedTuple

from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import ClusterInfo
from unstall.fleet.upstream import names
from unstall.model.errors import UsageError
from unstall.model.fleet_status import GitRepo, TracedBundle
from unstall.model.meta import Ref
from unstall.model.phrasing import listed
from unstall.model.target import Target


class FleetScope(NamedTuple):
    bundles: Sequence[TracedBundle]
    sites: Sequence[ClusterInfo]
    repo: Ref | None = None  # if it is the target


def select(estate: FleetIndex, target: Target) -> FleetScope:
    """All of them, for a target that is not Fleet's. Raises UsageError."""
    namespace = "" if target.all_namespaces else target.namespace
    bundles, repo = estate.bundles, None
    if target.kind == "Cluster":
        return FleetScope(bundles, [site_named(estate, target.name, namespace)])
    if target.kind == "Bundle":
        refs = {each.ref for each in bundles}
        meant = _one(refs, target, namespace)
        bundles = [each for each in bundles if each.ref == meant]
    elif target.kind == "GitRepo":
        refs = {each.ref for each in estate.snapshot.every(GitRepo)} | {b.repo for b in bundles}
        repo = _one(refs, target, namespace)
        bundles = [each for each in bundles if each.repo == repo]
    sites = [site_named(estate, target.cluster)] if target.cluster else estate.sites
    return FleetScope(bundles, sites, repo)


def site_named(estate: FleetIndex, name: str, namespace: str = "") -> ClusterInfo:
    cluster = names.cluster_named([site.cluster for site in estate.sites], name, namespace)
    return next(site for site in estate.sites if site.cluster is cluster)


def _one(refs: set[Ref], target: Target, namespace: str) -> Ref:
    found = sorted(r for r in refs if r.name == target.name and namespace in ("", r.namespace))
    kind = target.kind.lower()
    if not found:
        raise UsageError(f"the evidence holds no {kind} named {target.name}")
    if len(found) > 1:
        where = listed(ref.namespace for ref in found)
        raise UsageError(f"there is a {target.kind} {target.name!r} in {where}: choose with -n")
    return found[0]
