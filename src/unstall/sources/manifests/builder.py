"""Gathers the plan, file by file."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from unstall.model.meta import Location, Ref, Resource
from unstall.model.node import KubeletConfig, Node
from unstall.model.plan import InstanceType, NodeGroupLimits, Pin, Plan, Subnet
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot, Unread
from unstall.sources.files import support_bundles
from unstall.sources.files.walk import InputPath
from unstall.sources.manifests import kustomize
from unstall.sources.manifests.file import ManifestFile
from unstall.sources.parse import sniff

_NAMED_FILES = 3
_SHADOWED = "another manifest of the same name replaces it; check each on its own"
_UNBUILT = "it is not built; use `kubectl kustomize DIR | unstall check -f -`"


class PlanBuilder:
    """Collects the manifests, pins and gaps of all the files."""

    def __init__(self, namespace: str, *, all_planned: bool) -> None:
        self.namespace = namespace
        self.all_planned = all_planned
        self.pins: dict[str, list[Pin]] = {}  # for each file that was searched
        self.unread: list[Unread] = []
        self.outputs: list[str] = []  # the paths that held a cluster's output
        self.unjudged: list[tuple[str, str]] = []  # each is what was not judged, and why
        self.exported: list[tuple[str, str]] = []  # the same, among a cluster's output
        self.without_manifests: dict[str, list[Pin]] = {}
        self._objects: dict[Ref, Resource] = {}
        self._locations: dict[Ref, Location] = {}
        self._backups: list[str] = []
        self._paths: set[str] = set()
        self._kustomizations: dict[InputPath, kustomize.Kustomization] = {}
        self._kubelet_configs: dict[Location, KubeletConfig] = {}
        self._for_kind_cluster: set[Location] = set()
        self._pod_limits: list[NodeGroupLimits] = []
        self._cloud: list[InstanceType | Subnet] = []

    def add(self, source: InputPath, manifests: ManifestFile) -> None:
        """Add one file. A manifest replaces an earlier one of its name, which is reported."""
        self._paths.add(source.path)
        if manifests.kustomization:
            self._kustomizations[source] = manifests.kustomization
        self._kubelet_configs |= manifests.kubelet_configs
        self._for_kind_cluster |= manifests.for_kind_cluster
        self._cloud += manifests.cloud
        self.unjudged += manifests.unjudged
        self._pod_limits += manifests.pod_limits
        for record, location in manifests.planned:
            self._add(
                self._with_generated_name(record) if location in manifests.generated else record,
                location,
            )

    def plan(self, snapshot: Snapshot) -> Plan:
        """Return the plan, given the snapshot that was read beside it."""
        unread = list(self.unread)
        unjudged = [
            *self.unjudged,
            *((source.name, _UNBUILT) for source in self._unbuilt_kustomizations()),
        ]
        if not snapshot.every(Pod) and not snapshot.every(Node):  # or their pods would be here
            unjudged += self.exported
        if self._backups:
            why = "a later manifest of the same name replaces it"
            unread.append(Unread(_abbreviate(self._backups), why, "kubectl applies no backup file"))
        foreign = self._for_kind_cluster if self._has_other_cluster(snapshot) else set()
        if foreign:
            where = _abbreviate(sorted(map(str, foreign)))
            why = "it is for a cluster that kind would create; --deep reads a running one's"
            harmless = "it does not configure this cluster's nodes"
            unread.append(Unread(f"kubelet configuration at {where}", why, harmless))
        if self.all_planned:
            unread += snapshot.unread
        if self.all_planned and self.outputs:
            why = "its nodes, running pods and other state are left out: --live reads the cluster's"
            unread.append(Unread(_abbreviate(self.outputs), why, "the cluster itself was read"))
        return Plan(
            objects=self._objects,
            locations=self._locations,
            pins=[pin for found in self.pins.values() for pin in found],
            scanned=list(self.pins),
            kubelet_configs={at: c for at, c in self._kubelet_configs.items() if at not in foreign},
            pod_limits=self._pod_limits,
            instance_types=[each for each in self._cloud if isinstance(each, InstanceType)],
            subnets=[each for each in self._cloud if isinstance(each, Subnet)],
            unread=unread,
            unjudged=_group_by_reason(unjudged),
            without_manifests=self.without_manifests,
        )

    def _unbuilt_kustomizations(self) -> Iterator[InputPath]:
        """Yield those that do more than list files which were read."""
        read = self._paths | {posixpath.dirname(source.path) for source in self._kustomizations}
        for source, found in self._kustomizations.items():
            # A file of Secrets is never opened.
            wanted = (each for each in found.resources if not support_bundles.is_clutter(each))
            if found.transforms or not read.issuperset(
                kustomize.resolve(source.path, each) for each in wanted
            ):
                yield source

    def _has_other_cluster(self, snapshot: Snapshot) -> bool:
        """Whether the cluster is not kind's, so that a kind config is irrelevant."""
        providers = (node.spec.provider_id for node in snapshot.every(Node))
        return self.all_planned or not all(each.startswith("kind://") for each in providers)

    def _add(self, record: Resource, location: Location) -> None:
        ref = record.ref
        if self._objects.get(ref, record) != record:
            earlier = self._locations[ref]
            what = f"{ref.kind} {ref.name} at {earlier}"
            if sniff.is_backup(earlier.file) and sniff.has_data_suffix(location.file):
                self._backups.append(what)
            else:
                self.unjudged.append((what, _SHADOWED))
        self._objects[ref], self._locations[ref] = record, location

    def _with_generated_name(self, record: Resource) -> Resource:
        """Name an object uniquely, as the server does for a `generateName`."""
        name = f"{record.name}*"
        if replace(record.ref, name=name) in self._objects:
            name += str(len(self._objects) + 1)
        return replace(record, metadata=replace(record.metadata, name=name))


def _group_by_reason(gaps: Iterable[tuple[str, str]]) -> list[Unread]:
    names: dict[str, list[str]] = {}
    for what, why in gaps:
        names.setdefault(why, []).append(what)
    return [Unread(_abbreviate(each), why) for why, each in names.items()]


def _abbreviate(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _NAMED_FILES
    return ", ".join(distinct[:_NAMED_FILES]) + (f" and {more:,} more" if more > 0 else "")
