"""Reads a preview's inputs from dumps and manifests. Nothing is contacted."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from unstall.fleet.preview.inputs import TYPES, PreviewInputs
from unstall.fleet.upstream import targeting
from unstall.model.errors import InputError
from unstall.model.fleet import GROUP, REPO_LABEL, Cluster
from unstall.model.meta import Location, Ref, Resource
from unstall.model.snapshot import Unread
from unstall.sources import decode, kinds
from unstall.sources.files import content, support_bundles, walk
from unstall.sources.files.object_sink import ObjectSink
from unstall.sources.manifests.file import is_observed
from unstall.sources.parse import documents, limits, sniff
from unstall.sources.parse.cursor import Cursor
from unstall.sources.parse.safe_yaml import YamlError
from unstall.sources.parse.sniff import open_text

_DUMP = (
    "kubectl get clusters.fleet.cattle.io,clustergroups,bundles,bundlenamespacemappings -A -o json"
)
_WORKSPACE = "fleet-default"  # for manifests that name no namespace
_GROUPS = {"Namespace": "", "Secret": "", "Deployment": "apps"}
# The kinds from which Fleet makes Bundles, and the label by which a Bundle names its source.
_BUNDLE_LABELS = {"GitRepo": REPO_LABEL, "HelmOp": f"{GROUP}/fleet-helm-name"}
_MOST_CHARS = limits.GIB

_KindsAndObjects = list[tuple[str, dict[Any, Any]]]


def read(paths: Sequence[str], name: str, namespace: str) -> tuple[PreviewInputs, Cluster]:
    """Return Fleet's objects in `paths`, and the cluster of this name. Raises InputError."""
    loader = _PreviewLoader(namespace or _WORKSPACE)
    for path in dict.fromkeys(paths):
        walk.walk_path(path, loader)
    inputs, found = loader.inputs, list(loader.inputs.objects.values())
    for kind in ("Cluster", "Bundle"):
        if all(each.kind != kind for each in found):
            where = ", ".join(map(walk.display_name, paths))
            raise InputError(where, f"no {kind} of Fleet's is there; save `{_DUMP}`")
    cluster = targeting.find_cluster([c for c in found if isinstance(c, Cluster)], name, namespace)
    inputs.secret_of = lambda bundle: loader.secrets.get((bundle.namespace, bundle.name))
    inputs.unread += _without_bundles(loader.sources, found, cluster.namespace)
    return inputs, cluster


def _without_bundles(
    sources: Sequence[Ref], found: Sequence[Resource], namespace: str
) -> Iterator[Unread]:
    """Yield each GitRepo or HelmOp manifest in the namespace whose Bundles are missing."""
    made = {
        (label, each.metadata.labels.get(label))
        for each in found
        if each.kind == "Bundle" and each.namespace == namespace
        for label in _BUNDLE_LABELS.values()
    }
    for ref in sources:
        if ref.namespace == namespace and (_BUNDLE_LABELS[ref.kind], ref.name) not in made:
            yield Unread(
                f"{ref.kind} {ref.name}", f"its Bundles are not in the input; save `{_DUMP}`"
            )


class _PreviewLoader:
    """A FileVisitor that keeps Fleet's objects whole, with the Secrets of their values."""

    def __init__(self, namespace: str) -> None:
        self.inputs, self._namespace = PreviewInputs(), namespace
        self.secrets: dict[tuple[str, str], Mapping[str, str]] = {}
        self._manifests: dict[Ref, dict[str, Any]] = {}
        self.sources: list[Ref] = []  # the manifests from which Fleet would make Bundles

    def wants(self, relative_path: str) -> bool:
        is_data = relative_path.endswith("/") or sniff.has_data_suffix(relative_path)
        return is_data and not support_bundles.is_clutter(relative_path)

    def read(self, source: walk.InputPath, stream: io.BufferedReader) -> None:
        text = open_text(source.name, stream).read(_MOST_CHARS + 1)
        if len(text) > _MOST_CHARS:
            raise InputError(source.name, f"over the limit of {limits.format_size(_MOST_CHARS)}")
        if not text.strip():
            raise InputError(source.name, "empty")
        if sniff.is_failure(text):
            raise InputError(source.name, "holds the output of a failed command; save it again")
        if source.named or re.search(r"fleet|Namespace|Failure", text):
            objects, unread = _parse(source.name, text)
            self.inputs.unread += unread
            if source.named and not (objects or unread or sniff.is_empty_list(text)):
                self.inputs.unread.append(Unread(source.name, "holds no Kubernetes object"))
            if any(kind == "ClusterGroup" for kind, _ in objects):  # as `kubectl get` lists them
                self.inputs.lists_groups |= sniff.has_list(text)
            for kind, obj in objects:
                self._add(source, kind.rpartition("/")[2], obj)

    def fail(self, source: walk.InputPath, error: InputError) -> None:
        self.inputs.unread.append(Unread(error.source, error.why))

    def _add(self, source: walk.InputPath, kind: str, obj: dict[str, Any]) -> None:
        if kind == "Status" and obj.get("status") == "Failure":
            raise InputError(source.name, "holds an error from the API server; save it again")
        group = _GROUPS.get(kind, GROUP if kind in TYPES or kind in _BUNDLE_LABELS else None)
        api_version = kinds.text_at(obj, "apiVersion")
        if group is None or (api_version and api_version.rpartition("/")[0] != group):
            return
        if not (name := kinds.text_at(obj, "metadata.name")):
            raise InputError(source.name, f"a {kind} has no name")
        namespace = kinds.text_at(obj, "metadata.namespace") or self._namespace
        if kind != "Namespace":
            obj = obj | {"metadata": obj["metadata"] | {"namespace": namespace}}
        try:
            if kind == "Secret":
                self.secrets[namespace, name] = msgspec.convert(
                    obj.get("data") or {}, dict[str, str]
                )
            elif is_observed(kind, obj):
                if kind not in _BUNDLE_LABELS:  # a dump holds whichever Bundles it has made
                    self.inputs.add(kind, obj)
            else:
                self._add_manifest(Ref(kind, namespace, name), obj)
        except msgspec.ValidationError as error:
            raise InputError(source.name, f"{kind} {name}: {error}") from None

    def _add_manifest(self, ref: Ref, obj: dict[str, Any]) -> None:
        if ref.kind in _BUNDLE_LABELS:
            self.sources.append(ref)
            return
        self.inputs.add(ref.kind, obj)
        if ref.kind in TYPES and self._manifests.setdefault(ref, obj) != obj:
            why = "the input has two different ones of that name; give only one"
            self.inputs.unread.append(Unread(f"{ref.kind} {ref.name}", why))


def _parse(name: str, text: str) -> tuple[_KindsAndObjects, list[Unread]]:
    """Return the objects in a file with all their fields, and what was left unread.

    Manifests are parsed as by `check`, and a cluster's output and pastes are split as by `why`.
    Any damage is an InputError, since a Bundle that lost its end would seem to target less.
    """
    if not sniff.has_server_fields(text):
        with suppress(YamlError):
            return list(decode.objects_in(documents.parse(text))), []
    found: _KindsAndObjects = []
    sink = ObjectSink(name, lambda kind, obj: found.append((kind, obj)), builds_records=False)
    prose = content.split(Cursor(name, io.StringIO(text)), sink)
    if sink.failures:
        raise InputError(str(Location(name, sink.failures[0].line)), sink.failures[0].why)
    stray = next(filter(sniff.has_stray_fields, prose.pieces), None)
    if stray is None:
        return found, sink.unread()
    try:
        # A manifest may be indented, or begin with any key.
        return list(decode.objects_in(documents.parse(text))), []
    except YamlError:
        where = Location(name, text.count("\n", 0, text.index(stray)) + 1)
        why = "fields lie outside any object; save the text without wrapping or quoting"
        raise InputError(str(where), why) from None
