"""Explains a snapshot, wherever it came from."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from unstall.analysis import catalog
from unstall.analysis.cluster import GRACE, SLOW, ClusterView
from unstall.causes import engine, missing_evidence, scope
from unstall.causes.report import ReportOptions, build_report
from unstall.model.errors import InputError, UsageError
from unstall.model.finding import Report
from unstall.model.fleet_status import BundleDeployment, GitRepo, TracedBundle
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.model.target import Target

if TYPE_CHECKING:
    from unstall.fleet.explain import Downstream
    from unstall.systems.advisories import Advisory


def explain(
    snapshot: Snapshot,
    target: Target | None = None,
    *,
    slow: float = SLOW,
    grace: float = GRACE,
    ignore: Collection[str] = (),
    all_timelines: bool = False,
    advisories: "Sequence[Advisory] | None" = None,
    kubectl_flags: str = "",
    downstream: "Downstream | None" = None,
    brief: bool = False,
) -> Report:
    """Find what holds up the target's pods, or all pods in the snapshot.

    A start counts as slow from `slow` seconds, and an error from `grace` seconds. `ignore` holds
    cause ids or whole stages. `kubectl_flags` goes into commands as it is, so it must be quoted.
    `advisories` replaces the built-in catalogue of known bugs. With `brief`, the findings that a
    short report would only count have no text and no objects.
    """
    question = ReportOptions(causes_named(ignore), all_timelines, kubectl_flags)
    view, target = ClusterView(snapshot, slow, grace, advisories), target or Target()
    if concerns_fleet(snapshot, target):
        from unstall.fleet.explain import explain_rollouts

        return explain_rollouts(view, target, question, downstream)
    asked = scope.select(view, target)
    found = engine.diagnose_all(view, asked, question.silenced)
    if snapshot.prose_files and not (snapshot.objects or snapshot.events or found.stalls):
        raise InputError(snapshot.prose_files[0], missing_evidence.NOTHING)
    unsaid = missing_evidence.find_gaps(view, asked, found, failing=question.fails_on(found.stalls))
    return build_report(view, asked, found, replace(question, brief=brief), unsaid)


def concerns_fleet(snapshot: Snapshot, target: Target) -> bool:
    """Whether to trace Fleet: for one of its objects, or for a dump of them with no target."""
    if target.kind or target.selector or not target.spans_namespaces:
        return target.is_fleet
    if snapshot.milestones or snapshot.every(BundleDeployment):
        return True
    return bool(snapshot.every(TracedBundle) or snapshot.every(GitRepo)) and not snapshot.every(Pod)


def causes_named(names: Collection[str]) -> set[str]:
    """Return the cause ids that these names stand for. A name is a cause id or a stage."""
    ids: set[str] = set()
    for name in names:
        meant = {id_ for id_ in catalog.causes() if name in (id_, id_.partition("/")[0])}
        if not meant:
            raise UsageError(f"no cause or stage is called {name!r}{_suggestion(name)}")
        ids |= meant
    return ids


def _suggestion(name: str) -> str:
    from difflib import get_close_matches

    ids = list(catalog.causes())
    close = [id_ for id_ in ids if id_.endswith(f"/{name}")] or get_close_matches(name, ids, n=1)
    return f"; did you mean {close[0]}?" if close else "; `unstall causes` lists them"
