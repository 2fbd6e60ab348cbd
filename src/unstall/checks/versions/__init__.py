"""The `versions` check: known start-up bugs on nodes, in images, and pinned in files.

`uses` lists where each version of a component runs or is pinned. `matches` finds the advisories
that apply, with `preconditions` testing what else each needs, and `predictions` words the result.
This module adds what passed and what could not be judged.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unstall.analysis.cluster import ClusterView
from unstall.checks.results import CheckResult
from unstall.checks.versions import predictions
from unstall.checks.versions.matches import AdvisoryMatch, AdvisoryMatcher
from unstall.checks.versions.uses import VersionUse, uses_of
from unstall.model.forecast import Passed
from unstall.model.phrasing import join_names, pluralize
from unstall.model.pod import Pod
from unstall.model.snapshot import Unread
from unstall.systems import remedies, versions
from unstall.systems.advisories import upgrades
from unstall.systems.advisories.components import CONTAINERD, KUBELET, RUNC

_CHECK = "versions"
_ONLY_SHOWN = "the verdict is on the versions that the evidence states"


def check(cluster: ClusterView) -> Iterator[CheckResult]:
    """Yield every result of the `versions` check."""
    uses = uses_of(cluster)
    matcher = AdvisoryMatcher(cluster)
    matches = [each for advisory in cluster.advisories for each in matcher.matches(advisory, uses)]
    avoided = upgrades.to_avoid(cluster.advisories, {match.advisory.id for match in matches})
    reported = [match for match in matches if not match.advisory.reported_by]
    yield from predictions.formed_deadlocks(cluster)
    canaries = any(map(remedies.is_canary, cluster.snapshot.every(Pod)))
    yield from (predictions.prediction_for(match, avoided, canaries=canaries) for match in reported)
    catalogued = {advisory.component for advisory in cluster.advisories}
    uses = [use for use in uses if use.build.component in catalogued]
    yield from _unjudged(cluster, uses)
    yield from _sound_components(uses, matches)
    yield from _sound_files(cluster, uses, reported)


def _unjudged(cluster: ClusterView, uses: Sequence[VersionUse]) -> Iterator[Unread]:
    hidden = []
    for build in (use.build for use in uses if versions.parse(use.build.version) is None):
        inside = build.component == CONTAINERD and build.image
        hidden.append(f"containerd in {build.image}" if inside else predictions.name_of(build))
    infos = [node.status.node_info for node in cluster.nodes]
    if silent := sum(not info.kubelet_version for info in infos):
        hidden.append(f"the kubelet on {pluralize(silent, 'node')}")
    if silent := sum(not info.container_runtime_version for info in infos):
        hidden.append(f"the runtime on {pluralize(silent, 'node')}")
    if infos:
        hidden.append(RUNC)
    if hidden:
        yield Unread(
            f"known bugs in {join_names(hidden, 4)}",
            "no object or tag shows the version",
            harmless_because=_ONLY_SHOWN,
        )
    if not infos and (cluster.snapshot.live or cluster.snapshot.objects):
        yield Unread(
            f"known bugs in the {KUBELET} and the runtime",
            "no Node is in the evidence",
            harmless_because=_ONLY_SHOWN,
        )


def _sound_components(
    uses: Sequence[VersionUse], matches: Sequence[AdvisoryMatch]
) -> Iterator[Passed]:
    affected = {use.build for match in matches for use in match.uses}
    sound = defaultdict(list)
    for use in uses:
        release = versions.parse(use.build.version)
        if release and not use.location and use.build not in affected:
            sound[use.build.component].append(release)
    names = [
        f"{component} {join_names(map(versions.to_text, sorted(releases)), 2)}"
        for component, releases in sound.items()
    ]
    if names:
        yield Passed(_CHECK, f"No known bug is seen to apply to {join_names(names, 6)}.")


def _sound_files(
    cluster: ClusterView, uses: Sequence[VersionUse], matches: Sequence[AdvisoryMatch]
) -> Iterator[Passed]:
    """Pass the files that pin no bad version. One whose pins name no version is not judged."""
    judged: dict[str, bool] = {}
    for use in uses:
        if use.location:
            known = versions.parse(use.build.version) is not None
            judged[use.location.file] = known or judged.get(use.location.file, False)
    bad = {match.location.file for match in matches if match.location}
    files = dict.fromkeys((*cluster.plan.scanned, *judged))
    if sound := [file for file in files if judged.get(file, True) and file not in bad]:
        where = (
            sound[0] if len(sound) == 1 else pluralize(len(sound), "other file" if bad else "file")
        )
        yield Passed(_CHECK, f"No version with a known bug is pinned in {where}.")
