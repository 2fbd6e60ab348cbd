"""Works out what a change of a cluster's labels would make Fleet do. It changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from unstall.fleet.preview import files, live, relabelling
from unstall.fleet.preview.inputs import PreviewInputs
from unstall.fleet.preview.results import Consequence, Effect, Preview
from unstall.fleet.upstream import options, releases, targeting, values
from unstall.fleet.upstream.option_schema import UnknownSpecError, Unstructured
from unstall.fleet.upstream.releases import FleetRelease
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.model.fleet import Bundle, Cluster, ClusterGroup, NamespaceMapping
from unstall.model.meta import Ref
from unstall.model.phrasing import join_names, pluralize
from unstall.model.snapshot import Unread

LabelChanges = Mapping[str, str | None]  # None removes a label


def preview(
    connection: Connection,
    cluster: str,
    changes: LabelChanges,
    *,
    namespace: str = "",
    paths: Sequence[str] = (),
    release: FleetRelease | None = None,
) -> Preview:
    """Return what the changes would do, by the files at `paths` or else the live cluster.

    `cluster` is Fleet's name for it, or Rancher's.
    """
    if paths:
        return _preview(*files.read(paths, cluster, namespace), changes, release)
    with Client(connection) as client:
        return _preview(*live.read(TypedClient(client), cluster, namespace), changes, release)


def _preview(
    inputs: PreviewInputs, cluster: Cluster, changes: LabelChanges, release: FleetRelease | None
) -> Preview:
    """Judge by `release`, or else the controller's. If both are unknown, try each behaviour."""
    release = release or releases.parse(inputs.tag)
    change = _LabelChange(inputs, cluster, changes)
    answers = [
        list(change.consequences(each)) for each in ([release] if release else releases.DISTINCT)
    ]
    unread = [*inputs.unread, *change.gaps()]
    if uncertain := _release_dependent(answers):
        seen = f"{inputs.tag} is not from {releases.RANGE}" if inputs.tag else "it was not found"
        why = f"{seen}, and it matters for {join_names(uncertain)}; give --fleet-version"
        unread.append(Unread("Fleet's version", why))
        release = releases.NEWEST
    return Preview(
        cluster=cluster.ref,
        changes=dict(changes),
        release=str(release or ""),
        consequences=tuple(answers[0]),
        unread=tuple(unread),
    )


class _LabelChange:
    """One cluster before and after its labels change."""

    def __init__(self, inputs: PreviewInputs, cluster: Cluster, changes: LabelChanges) -> None:
        self._inputs, self._cluster = inputs, cluster
        found = inputs.objects.values()
        self._groups = groups = [each for each in found if isinstance(each, ClusterGroup)]
        labels = {k: v for k, v in {**cluster.metadata.labels, **changes}.items() if v is not None}
        self._before = targeting.target_cluster(cluster, groups)
        self._after = targeting.target_cluster(cluster, groups, labels)
        self._mappings = [each for each in found if isinstance(each, NamespaceMapping)]
        self._namespace = inputs.objects.get(Ref("Namespace", "", cluster.namespace))
        self._without_values: set[str] = set()

    def consequences(self, release: FleetRelease) -> Iterator[Consequence]:
        """Yield the effect on each Bundle under that release's rules."""
        if self._before == self._after:
            return
        for bundle in self._bundles():
            full_spec = cache(partial(self._full_spec, bundle))
            if found := relabelling.predict_effect(
                bundle, full_spec, self._before, self._after, release
            ):
                effect, why = found
                if effect is Effect.ADDED and self._cluster.spec.paused:
                    why += "; the cluster is paused, so it is only staged"
                yield Consequence(bundle.ref, effect, why)

    def gaps(self) -> Iterator[Unread]:
        """Yield what the inputs lack. Call it after `consequences`, which finds missing values."""
        namespace = self._cluster.namespace
        yield from self._absent_groups()
        if self._namespace is None and any(each.namespace != namespace for each in self._mappings):
            yield Unread(f"Namespace {namespace}", "its labels decide which mappings reach it")
        old, new = (options.template_labels(each.labels) for each in (self._before, self._after))
        if self._without_values and old != new:
            names = sorted(self._without_values)
            why = f"they are in Secrets, and may read these labels: {join_names(names)}"
            yield Unread(f"The Helm values of {pluralize(len(names), 'Bundle')}", why)

    def _absent_groups(self) -> Iterator[Unread]:
        """Yield a gap if Bundles target groups that the files may have left out."""
        groups = [each for each in self._groups if each.namespace == self._cluster.namespace]
        if self._inputs.lists_groups:
            return  # Fleet lets a Bundle name one that does not exist
        names = {"", *(each.name for each in groups)}
        bundles = [
            bundle.name
            for bundle in self._bundles()
            for each in (*bundle.spec.targets, *bundle.spec.target_restrictions)
            if each.cluster_group not in names
            or (each.cluster_group_selector is not None and not groups)
        ]
        if bundles:
            why = (
                f"the input lacks those that decide on {join_names(bundles)}; "
                "add `kubectl get clustergroups -A -o json`"
            )
            yield Unread("ClusterGroups", why)

    def _bundles(self) -> Iterator[Bundle]:
        namespace = self._cluster.namespace
        own = self._namespace.metadata.labels if self._namespace else {}
        labels = own | {"kubernetes.io/metadata.name": namespace}
        for ref in sorted(self._inputs.specs, key=lambda ref: (ref.name, ref.namespace)):
            bundle = self._inputs.objects[ref]
            if not isinstance(bundle, Bundle) or bundle.metadata.deletion_timestamp:
                continue
            if targeting.reaches(bundle, namespace, self._mappings, labels):
                yield bundle

    def _full_spec(self, bundle: Bundle) -> Unstructured:
        spec = self._inputs.specs[bundle.ref]
        if spec.get("valuesHash"):
            with suppress(UnknownSpecError):
                return values.restore(spec, self._inputs.secret_of(bundle) or {})
            self._without_values.add(bundle.name)
        return spec


def _release_dependent(answers: Sequence[Sequence[Consequence]]) -> list[str]:
    """Return the names of the Bundles on which the releases' answers disagree."""
    effects = [
        {(c.bundle.name, c.effect) for c in each if c.effect is not Effect.NOTED}
        for each in answers
    ]
    return sorted({name for name, _ in set.union(*effects) - set.intersection(*effects)})
