"""What Fleet does with one Bundle when a cluster's labels change."""

from collections.abc import Callable
from typing import NamedTuple

from unstall.fleet.preview.results import Effect
from unstall.fleet.upstream import options, targeting, values
from unstall.fleet.upstream.option_schema import UnknownSpecError, Unstructured
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import TargetCluster, TargetingResult, TargetMatch
from unstall.model.fleet import Bundle
from unstall.model.phrasing import join_names

ExplainedEffect = tuple[Effect, str]
_STAYS = "what is installed stays, and gets no more updates"


def predict_effect(
    bundle: Bundle,
    full_spec: Callable[[], Unstructured],
    before: TargetCluster,
    after: TargetCluster,
    release: FleetRelease,
) -> ExplainedEffect | None:
    """Return what the change does to the Bundle and why, or None if nothing.

    `full_spec` gives the Bundle's spec with its values, and is called only if they matter.
    """
    spec = bundle.spec
    was, now = (targeting.match(spec, each, release) for each in (before, after))
    had, gets = (
        match.deploys and targeting.partition_of(spec, each, release) is not None
        for match, each in ((was, before), (now, after))
    )
    if gets:
        new = _DeployedState.build(full_spec(), now, after, release)
        old = _DeployedState.build(full_spec(), was, before, release) if had else None
        return _effect_while_matching(bundle, old, new)
    if had:
        return _effect_of_losing(bundle, now, after, release)
    if was.outcome is TargetingResult.UNMATCHED and now.outcome is TargetingResult.VETOED:
        return Effect.NOTED, f"matches, but {_titles(bundle, now)} says doNotDeploy"
    if now.deploys and not was.deploys:
        return Effect.NOTED, "matches, but none of its rollout's partitions lists the cluster"
    return None


def _effect_of_losing(
    bundle: Bundle, now: TargetMatch, after: TargetCluster, release: FleetRelease
) -> ExplainedEffect:
    if now.deploys:
        return Effect.NOTED, f"no partition of its rollout lists the cluster any more; {_STAYS}"
    if now.outcome is TargetingResult.UNMATCHED:
        return Effect.REMOVED, "; ".join(
            targeting.mismatch_reasons(bundle.spec, after, release)[:3]
        )
    veto = f"{_titles(bundle, now)} says doNotDeploy"
    if release.removes_vetoed:
        return Effect.REMOVED, veto
    return Effect.NOTED, f"{veto}, but in Fleet {release} {_STAYS}"


class _DeployedState(NamedTuple):
    """How a Bundle is deployed, before or after."""

    match: TargetMatch
    labels: dict[str, str]  # those that its values can read
    merged: Unstructured
    is_complete: bool  # whether `merged` holds all the options and values

    @classmethod
    def build(
        cls, spec: Unstructured, match: TargetMatch, cluster: TargetCluster, release: FleetRelease
    ) -> "_DeployedState":
        labels = options.template_labels(cluster.labels)
        try:
            merged = options.merge_for_cluster(spec, match.targets, cluster.labels, release)
        except UnknownSpecError:
            return cls(match, labels, {"helm": _all_values(spec, match)}, is_complete=False)
        return cls(match, labels, merged, is_complete=not spec.get("valuesHash"))

    @property
    def missing(self) -> list[str]:
        required = values.labels_required(self.merged.get("helm", {})) if self.labels else set()
        return sorted(required - self.labels.keys())


def _all_values(spec: Unstructured, match: TargetMatch) -> Unstructured:
    """Return the values of all layers unmerged, which is enough to see which labels they read."""
    helms = [each.get("helm") for each in (spec, *(spec["targets"][at] for at in match.targets))]
    parts = ("values", "templateValues")
    return {
        "values": {"all": [h.get(part) for h in helms if isinstance(h, dict) for part in parts]}
    }


def _effect_while_matching(
    bundle: Bundle, old: _DeployedState | None, new: _DeployedState
) -> ExplainedEffect | None:
    if new.missing:
        missing = join_names(new.missing)
        why = f"its Helm values need the label {missing}, so it fails for every cluster"
        return None if old and old.missing else (Effect.BROKEN, why)
    if old is None:
        paused = "; it is paused, so it is only staged" if bundle.spec.paused else ""
        return Effect.ADDED, f"gets the options of {_titles(bundle, new.match)}{paused}"
    if old.match != new.match and (old.merged != new.merged or not new.is_complete):
        switch = f"{_titles(bundle, new.match)} applies in place of {_titles(bundle, old.match)}"
        return Effect.CHANGED, switch
    if old.merged != new.merged:
        return Effect.CHANGED, "a cluster's first or last label changes its deployment ID"
    helm = new.merged.get("helm", {})
    if read := values.labels_read(helm, old.labels, new.labels):
        return Effect.CHANGED, f"its Helm values read the label {join_names(read)}"
    if bool(old.labels) != bool(new.labels) and values.are_rendered(helm):
        return Effect.CHANGED, "Fleet renders its Helm values only for a cluster that has a label"
    return None


def _titles(bundle: Bundle, match: TargetMatch) -> str:
    return join_names(
        targeting.entry_title("target", bundle.spec.targets[at], at) for at in match.targets
    )
