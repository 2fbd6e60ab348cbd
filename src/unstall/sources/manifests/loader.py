"""Decides, for each file under one `-f` argument, whether it is a plan or a cluster's output."""

import io
import posixpath
import re
from contextlib import suppress
from functools import partial
from typing import Any

from unstall.model.errors import InputError
from unstall.model.meta import Location, Origin, Resource
from unstall.model.plan import Pin
from unstall.model.snapshot import Unread
from unstall.sources import pins
from unstall.sources.files import streams, support_bundles
from unstall.sources.files.content import EMPTY, FileContent, read_content
from unstall.sources.files.loader import FileLoader
from unstall.sources.files.object_sink import ObjectSink
from unstall.sources.files.recorded import RecordingFile, is_recording
from unstall.sources.files.walk import InputPath
from unstall.sources.manifests import file, kustomize, pasted
from unstall.sources.manifests.builder import PlanBuilder
from unstall.sources.manifests.file import ManifestFile
from unstall.sources.parse import documents, limits, sniff
from unstall.sources.parse.encoding import open_text
from unstall.sources.parse.safe_yaml import YamlError, too_deep
from unstall.sources.snapshot_builder import SnapshotBuilder

SMALL_BYTES = limits.MIB  # a larger dump is streamed, and a larger script is not searched

_FOREIGN = r"/(?:node_modules|\.?venv|site-packages|__pycache__|\.tox|\.terraform|\.\w+_cache)/"
_RENDER = "render it first, as with `helm template ... | unstall check -f -`"
_QUOTED = "it shows a workload, but not as a manifest; give that a YAML file of its own"


class ManifestLoader(FileLoader):
    """A file's fate may hang on a later one, such as a kustomization. So all waits for `finish`."""

    judges_health = False

    def __init__(
        self,
        draft: PlanBuilder,
        name: str,
        collector: SnapshotBuilder,
        recordings: list[RecordingFile],
    ) -> None:
        super().__init__(name, collector, recordings)
        self._draft = draft
        self._sheets: dict[InputPath, ManifestFile] = {}
        self._broken: dict[InputPath, InputError] = {}
        self._templates: set[InputPath] = set()
        self._with_actions: set[InputPath] = (
            set()
        )  # files with `{{`, which in a chart are templates
        self._pins: dict[InputPath, list[Pin]] = {}
        self._has_text = False

    def wants(self, relative_path: str) -> bool:
        """A repository may be laid out like a bundle, so only a file's content rules it out."""
        if re.search(_FOREIGN, relative_path) or support_bundles.is_clutter(relative_path):
            return False
        return super().wants(relative_path) or sniff.has_data_suffix(relative_path)

    def read(self, place: InputPath, stream: io.BufferedReader) -> None:
        if is_recording(place, stream) or _is_log(place):
            super().read(place, stream)
            return
        head = stream.read(SMALL_BYTES)
        try:
            text = _text(place, head)
        except InputError:
            if place.named or sniff.has_data_suffix(place.path):
                raise
            return
        if not text.strip() and not stream.peek(1):
            if place.named:
                raise InputError(place.name, EMPTY)
        elif (
            not place.named and support_bundles.is_bundle_bulk(place.path) and sniff.has_stamp(text)
        ):
            return
        elif self._is_output(place, text, is_small=not stream.peek(1)):
            super().read(place, streams.put_back(head, stream))
        elif not stream.peek(1):
            if not self._read_written(place, text):
                super().read(place, streams.put_back(head, stream))
        elif sniff.has_objects(text) or sniff.begins_manifests(text) or sniff.is_cloud_output(text):
            self._read_large(place, head + stream.read(limits.OBJECT_CHARS - len(head)), stream)

    def finish(self) -> None:
        patches = {
            kustomize.resolve(place.path, patch)
            for place, each in self._sheets.items()
            if each.kustomization
            for patch in each.kustomization.patches
        }
        templates = self._templates | self._templates_of_charts()
        for place, error in self._broken.items():
            if place.path not in patches and place not in templates:
                raise error
        # The later of two manifests wins, and that must not be `web.yaml.bak`.
        for place in sorted(self._sheets, key=lambda place: sniff.has_data_suffix(place.path)):
            if place.path not in patches:
                self._draft.add(place, self._sheets[place])
        for place, found in self._pins.items():
            if not self._in_bundle(place):
                self._draft.pins[place.name] = found
        if templates:
            are = "is an unrendered template" if len(templates) == 1 else "are unrendered templates"
            why = f"{len(templates):,} of its files {are}; {_RENDER}"
            self._draft.unjudged.append((self._name, why))
        elif not self._has_manifests():
            pinned = [pin for found in self._pins.values() for pin in found]
            self._draft.without_manifests[self._name] = pinned
        if self.usable:
            self._draft.outputs.append(self._name)
        self.usable |= self._has_text
        super().finish()

    def _has_manifests(self) -> bool:
        """Or a cluster's state that is used, or a reason of its own for having neither."""
        return (self.usable and not self._draft.all_planned) or any(
            s.written or s.planned or s.kubelet_configs or s.unjudged or s.kustomization
            for s in self._sheets.values()
        )

    def _templates_of_charts(self) -> set[InputPath]:
        charts = {
            posixpath.dirname(place.path)
            for place in self._sheets
            if place.path.endswith("/Chart.yaml")
        }
        return {
            place
            for place in self._with_actions
            for folder in re.finditer("/templates/", place.path)
            if place.path[: folder.start()] in charts
        }

    def _is_output(self, place: InputPath, text: str, *, is_small: bool) -> bool:
        """Whether that is plain without parsing it."""
        if not is_small:
            if (
                sniff.is_cloud_output(text)
                or sniff.begins_manifests(text)
                or not sniff.begins_dump(text)
            ):
                return False
            is_dump = sniff.has_stamp(text) and sniff.is_data(place.path, text)
            return is_dump or sniff.may_be_paste(place.path, text, named=place.named)
        if self._draft.all_planned:
            return False
        if not place.named and self._in_bundle(place):
            return sniff.has_stamp(text) or sniff.is_empty_list(text) or not sniff.has_objects(text)
        return sniff.is_served_list(text)

    def _read_large(self, place: InputPath, content: bytes, rest: io.BufferedReader) -> None:
        if rest.peek(1):
            why = f"manifests of over {limits.format_size(limits.OBJECT_CHARS)} are not read"
            self._broken[place] = InputError(place.name, why)
        elif not self._read_written(place, _text(place, content)):
            super().read(place, streams.put_back(content, rest))

    def _read_written(self, place: InputPath, text: str) -> bool:
        """Returns False, and keeps nothing, if the text is all a cluster's output."""
        if "{{" in text:
            self._with_actions.add(place)
        if _may_be_manifest(place, text) and "apiVersion" in text:
            text = pasted.unprefixed(text)
        is_data = sniff.is_data(place.path, text)
        found = self._read_data(place, text) if is_data else self._read_other(place, text)
        if found is None:
            return False
        if not found.written and (found.observed or _is_evidence(text)):
            # A cluster's ConfigMap may hold its kubelets' configuration.
            self._draft.add(place, found)
            return False
        self._add_observed(place, found)
        self._sheets[place] = found
        # A script's heredoc does not end where its document does.
        searched = sniff.searchable(text) if is_data else text
        has_pins = self._pins[place] = list(pins.find(searched, place.name))
        if found == ManifestFile() and not found.unjudged:
            if place.named and not (has_pins or sniff.is_script(place.path, text)):
                why = "holds no manifest, no output of a cluster and no version pin"
                self._draft.unread.append(Unread(place.name, why))
            elif sniff.has_data_suffix(place.path) and sniff.is_failure(text):
                why = "holds the output of a failed download or command; fetch or render it again"
                self._draft.unread.append(Unread(place.name, why))
        self._has_text = True
        return True

    def _read_other(self, place: InputPath, text: str) -> ManifestFile | None:
        """For text that is not meant as YAML or JSON. None for a cluster's pasted output."""
        if place.named and (failure := re.match(r"\s*((?i:error)\b.{0,200})", text)):
            raise InputError(place.name, f"holds another program's error: {failure[1]}")
        if _is_paste(place, text):
            return None
        if sniff.generates_workload(place.path, text):
            self._templates.add(place)
        elif (place.named or _may_be_manifest(place, text)) and sniff.has_workload(text):
            return ManifestFile(unjudged=[(place.name, _QUOTED)])
        return ManifestFile()

    def _read_data(self, place: InputPath, text: str) -> ManifestFile | None:
        """None for output that was cut or pasted, and so is left to more lenient readers."""
        draft = self._draft
        if sniff.is_ytt_template(text):
            return ManifestFile(
                unjudged=[(place.name, "it is a template of ytt's; render it first")]
            )
        try:
            parsed = documents.parse(text, appended=sniff.has_stamp(text))
        except YamlError as error:
            if (bare := pasted.bare(text)) != text and not _is_paste(place, text):
                return self._read_data(place, bare)
            if sniff.has_fresh_workload(text):
                return self._reject(place, text, error)
            is_cut_dump = sniff.has_stamp(sniff.document_at(text, error.line))
            if is_cut_dump and sniff.begins_dump(text) and not draft.all_planned:
                return None
            if not (is_cut_dump and draft.all_planned) and _is_paste(place, text):
                return None
            return self._reject(place, text, error)
        if place.named and not parsed:
            raise InputError(place.name, "holds only comments and empty documents")
        try:
            found = file.read(
                place.name, parsed, namespace=draft.namespace, all_planned=draft.all_planned
            )
        except YamlError as error:
            return self._reject(place, text, error)
        except RecursionError:
            return self._reject(place, text, too_deep())
        return None if found == ManifestFile() and _is_paste(place, text) else found

    def _reject(self, place: InputPath, text: str, error: YamlError) -> ManifestFile:
        is_manifest = sniff.has_objects(text) or sniff.is_cloud_output(text)
        is_template = sniff.is_template(text, error.line)
        source = re.search(r"(?m)^# Source: (.{1,200})", sniff.document_at(text, error.line))
        why = f"an unrendered template; {_RENDER}" if is_template else error.why
        where = str(Location(place.name, error.line))
        is_manifest = is_manifest or sniff.has_workload(text)
        if is_template and not place.named:
            if is_manifest:
                self._templates.add(place)
        elif place.named or (is_manifest and sniff.has_data_suffix(place.path)):
            self._broken[place] = InputError(where, f"{why} (from {source[1]})" if source else why)
        elif is_manifest:
            harmless = "kubectl applies no backup file" if sniff.is_backup(place.path) else ""
            self._draft.unread.append(Unread(where, why, harmless))
        return ManifestFile()

    def _add_observed(self, place: InputPath, found: ManifestFile) -> None:
        harvest = ObjectSink(place.name, partial(self._note_object, place))
        for obj in found.observed:
            harvest.add_document(obj)
        found.observed.clear()
        self._add([*harvest.records(), *harvest.unread(), *harvest.unread_nameless()])
        self.usable |= bool(harvest.records())

    def _content_of(self, place: InputPath, stream: io.BufferedReader) -> FileContent:
        text = open_text(place.name, stream)
        return read_content(place.name, text, partial(self._note_object, place))

    def _note_object(self, place: InputPath, kind: str, obj: dict[str, Any]) -> None:
        """Notes an object in a cluster's output that leads to pods which no check can count."""
        draft = self._draft
        is_state = not draft.all_planned and sniff.is_observed(kind, obj)
        (draft.exported if is_state else draft.unjudged).extend(
            file.unjudged_object(place.name, kind, obj)
        )

    def _add_content(self, place: InputPath, content: FileContent) -> None:
        super()._add_content(place, content)
        if self._draft.all_planned:
            start = Location(place.name, 1)  # a dump is streamed without its lines
            records = (each for each in content.items if isinstance(each, Resource))
            applied = [
                (each, start)
                for each in records
                if file.is_applied(each.kind, owned=bool(each.metadata.owner_references))
            ]
            self._sheets[place] = ManifestFile(planned=applied)
        elif any(map(sniff.was_never_applied, content.items)):
            why = "its manifests count as already applied; give them a file of their own"
            self._draft.unread.append(Unread(place.name, why))


def _text(place: InputPath, content: bytes) -> str:
    return open_text(place.name, io.BufferedReader(io.BytesIO(content))).read()


def _may_be_manifest(place: InputPath, text: str) -> bool:
    """As opposed to a script, a manual or a program, which only quote one."""
    if sniff.has_data_suffix(place.path):
        return True
    is_manual = not place.named and sniff.is_manual(place.path)
    return not is_manual and sniff.may_be_paste(place.path, text, named=place.named)


def _is_log(place: InputPath) -> bool:
    path = place.path
    return not place.named and bool(
        support_bundles.container_log(path)
        or support_bundles.is_error_report(path)
        or re.search(r"kubelet(?:[_.]service)?\.(?:log|gz)", path)
    )


def _is_evidence(text: str) -> bool:
    return sniff.is_node_output(text) or sniff.is_empty_list(text)


def _is_paste(place: InputPath, text: str) -> bool:
    """Scripts and manuals quote pieces of manifests, so only a named object or an event counts."""
    from unstall.sources.paste import read_text

    trial = SnapshotBuilder()
    with suppress(InputError):
        if sniff.may_be_paste(place.path, text, named=place.named):
            read_text(text, source=place.name, into=trial)
    shown = trial.snapshot()
    printed = (Origin.DESCRIBE, Origin.TABLE)
    return bool(shown.events or shown.kubelets) or any(
        each.origin in printed or each.metadata.uid for each in shown.objects.values()
    )
