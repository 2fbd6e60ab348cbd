"""Sends each file under one `-f` argument to the plan, or if a cluster wrote it to `files`."""

import io
import posixpath
import re
from functools import partial
from typing import Any

from unstall.model.errors import InputError
from unstall.model.meta import Location, Resource
from unstall.model.snapshot import Unread
from unstall.sources.files import streams, support_bundles
from unstall.sources.files.content import EMPTY
from unstall.sources.files.loader import FileLoader
from unstall.sources.files.object_sink import ObjectSink
from unstall.sources.files.recorded import is_recording
from unstall.sources.files.walk import InputPath
from unstall.sources.manifests import file, kustomize
from unstall.sources.manifests.builder import PlanBuilder
from unstall.sources.manifests.file import ManifestFile
from unstall.sources.manifests.text import RENDER, read_text
from unstall.sources.parse import limits, sniff
from unstall.sources.parse.sniff import LargeFile

SMALL_BYTES = limits.MIB  # a larger dump is streamed, and a larger script is not searched

_FOREIGN = r"/(?:node_modules|\.?venv|site-packages|__pycache__|\.tox|\.terraform|\.\w+_cache)/"


class ManifestLoader:
    """Keeps manifests and scripts for the plan, and passes a cluster's output on to `evidence`.

    A later file, such as a kustomization, can change what an earlier one means. So manifests reach
    the plan only in `finish`.
    """

    def __init__(self, plan: PlanBuilder, evidence: FileLoader) -> None:
        self._plan = plan
        self._evidence = evidence
        self._files: dict[InputPath, ManifestFile] = {}
        self._searched: list[InputPath] = []  # for version pins
        self._broken: dict[InputPath, InputError] = {}
        self._templates: set[InputPath] = set()
        self._with_actions: set[InputPath] = set()  # with `{{`, which in a chart makes a template

    def wants(self, relative_path: str) -> bool:
        """Whether to open a file. A repository may be laid out like a bundle, so YAML always is."""
        if re.search(_FOREIGN, relative_path) or support_bundles.is_clutter(relative_path):
            return False
        return self._evidence.wants(relative_path) or sniff.has_data_suffix(relative_path)

    def read(self, source: InputPath, stream: io.BufferedReader) -> None:
        if is_recording(source, stream) or _is_log(source):
            self._read_evidence(source, stream)
            return
        head = stream.read(SMALL_BYTES)
        try:
            text = _decode(source, head)
        except InputError:
            if source.named or sniff.has_data_suffix(source.path):
                raise
            return
        is_bulk = not source.named and support_bundles.is_bundle_bulk(source.path)
        if is_bulk and sniff.has_server_fields(text):
            return
        if stream.peek(1):
            self._read_large(source, head, text, stream)
        elif not text.strip():
            if source.named:
                raise InputError(source.name, EMPTY)
        elif self._is_plainly_output(source, text) or not self._read_manifests(source, text):
            self._read_evidence(source, streams.put_back(head, stream))

    def fail(self, source: InputPath, error: InputError) -> None:
        self._evidence.fail(source, error)

    def finish(self) -> None:
        """Add the files to the plan. Raises InputError for a broken manifest or a useless path."""
        plan, evidence = self._plan, self._evidence
        patches = {
            kustomize.resolve(source.path, patch)
            for source, each in self._files.items()
            if each.kustomization
            for patch in each.kustomization.patches
        }
        templates = self._templates | self._templates_of_charts()
        for source, error in self._broken.items():
            if source.path not in patches and source not in templates:
                raise error
        # The later of two manifests wins, and that must not be `web.yaml.bak`.
        for source in sorted(self._files, key=lambda source: sniff.has_data_suffix(source.path)):
            if source.path not in patches:
                plan.add(source, self._files[source])
        pins = {source: self._files[source].pins for source in self._searched}
        plan.pins |= {each.name: pins[each] for each in pins if not evidence.is_in_bundle(each)}
        if templates:
            are = "is an unrendered template" if len(templates) == 1 else "are unrendered templates"
            plan.unjudged.append(
                (evidence.name, f"{len(templates):,} of its files {are}; {RENDER}")
            )
        elif not self._has_input():
            plan.without_manifests[evidence.name] = [pin for each in pins.values() for pin in each]
        if evidence.usable:
            plan.outputs.append(evidence.name)
        evidence.usable |= bool(self._searched)
        evidence.finish(judges_health=False)

    def _is_plainly_output(self, source: InputPath, text: str) -> bool:
        """Whether a small file is a cluster's output with nothing for the plan, without parsing."""
        if self._plan.all_planned:
            return False
        if source.named or not self._evidence.is_in_bundle(source):
            return sniff.is_served_list(text)
        is_served = sniff.has_server_fields(text) or sniff.is_empty_list(text)
        return is_served or not sniff.has_objects(text)

    def _read_large(
        self, source: InputPath, head: bytes, text: str, rest: io.BufferedReader
    ) -> None:
        """Stream a large dump, or read large manifests whole. `text` is `head` decoded."""
        match sniff.classify_large(source.path, text, named=source.named):
            case LargeFile.CLUSTER_OUTPUT:
                self._read_evidence(source, streams.put_back(head, rest))
            case LargeFile.MANIFESTS:
                whole = head + rest.read(limits.OBJECT_CHARS - len(head))
                if rest.peek(1):
                    why = (
                        f"manifests of over {limits.format_size(limits.OBJECT_CHARS)} are not read"
                    )
                    self._broken[source] = InputError(source.name, why)
                elif not self._read_manifests(source, _decode(source, whole)):
                    self._read_evidence(source, streams.put_back(whole, rest))

    def _read_manifests(self, source: InputPath, text: str) -> bool:
        """Keep a file for the plan. Return False if it turns out to be all a cluster's output."""
        plan = self._plan
        if "{{" in text:
            self._with_actions.add(source)
        found = read_text(source, text, namespace=plan.namespace, all_planned=plan.all_planned)
        if found is None:
            return False
        plan.unread += found.unread
        if found.error:
            self._broken[source] = found.error
        if found.is_template:
            self._templates.add(source)
        if found.is_cluster_output:
            plan.add(source, found)  # a cluster's ConfigMap may hold its kubelets' configuration
            return False
        self._files[source] = found
        self._searched.append(source)
        sink = ObjectSink(source.name, partial(self._note_unjudged, source))
        for obj in found.observed:
            sink.add_document(obj)
        found.observed.clear()
        self._evidence.add([*sink.records(), *sink.unread(), *sink.unread_nameless()])
        self._evidence.usable |= bool(sink.records())
        return True

    def _read_evidence(self, source: InputPath, stream: io.BufferedReader) -> None:
        """Read a cluster's output as `why` does. With `all_planned`, plan its exports too."""
        content = self._evidence.read(source, stream, partial(self._note_unjudged, source))
        if content is None:
            return
        if self._plan.all_planned:
            start = Location(source.name, 1)  # a dump is streamed without its lines
            records = (each for each in content.items if isinstance(each, Resource))
            applied = [
                (each, start)
                for each in records
                if file.is_applied(each.kind, owned=bool(each.metadata.owner_references))
            ]
            self._files[source] = ManifestFile(planned=applied)
        elif any(map(file.was_never_applied, content.items)):
            why = "its manifests count as already applied; give them a file of their own"
            self._plan.unread.append(Unread(source.name, why))

    def _note_unjudged(self, source: InputPath, kind: str, obj: dict[str, Any]) -> None:
        """Note an object in a cluster's output that leads to pods which no check can count."""
        plan = self._plan
        is_state = not plan.all_planned and file.is_observed(kind, obj)
        (plan.exported if is_state else plan.unjudged).extend(
            file.unjudged_object(source.name, kind, obj)
        )

    def _has_input(self) -> bool:
        """Whether the path gave manifests, state that is used, or a reason for giving neither."""
        return (self._evidence.usable and not self._plan.all_planned) or any(
            f.written or f.planned or f.kubelet_configs or f.unjudged or f.kustomization
            for f in self._files.values()
        )

    def _templates_of_charts(self) -> set[InputPath]:
        paths = (source.path for source in self._files)
        charts = {posixpath.dirname(path) for path in paths if path.endswith("/Chart.yaml")}
        return {
            source
            for source in self._with_actions
            for folder in re.finditer("/templates/", source.path)
            if source.path[: folder.start()] in charts
        }


def _decode(source: InputPath, content: bytes) -> str:
    return sniff.open_text(source.name, io.BufferedReader(io.BytesIO(content))).read()


def _is_log(source: InputPath) -> bool:
    path = source.path
    return not source.named and bool(
        support_bundles.container_log(path)
        or support_bundles.is_error_report(path)
        or re.search(r"kubelet(?:[_.]service)?\.(?:log|gz)", path)
    )
