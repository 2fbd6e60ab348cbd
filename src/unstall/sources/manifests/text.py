"""Reads the text of one file that may hold manifests or version pins."""

import re
from contextlib import suppress

from unstall.model.errors import InputError
from unstall.model.meta import Location, Origin
from unstall.model.snapshot import Unread
from unstall.sources import pins
from unstall.sources.files.walk import InputPath
from unstall.sources.manifests import file
from unstall.sources.manifests.file import ManifestFile
from unstall.sources.parse import documents, markup, sniff
from unstall.sources.parse.safe_yaml import YamlError, too_deep
from unstall.sources.snapshot_builder import SnapshotBuilder

RENDER = "render it first, as with `helm template ... | unstall check -f -`"
_QUOTED = "it shows a workload, but not as a manifest; give that a YAML file of its own"
_UNSEARCHED = r"""(?m)^kind: ["']?(?:Secret|CustomResourceDefinition)\b"""


def read_text(
    source: InputPath, text: str, *, namespace: str, all_planned: bool
) -> ManifestFile | None:
    """Return what the text adds to the plan, or None for a cluster's cut or pasted output.

    Raises InputError for a named file that is of no use. A broken manifest is returned as `error`.
    """
    may_be_manifest = sniff.may_be_manifest(source.path, text, named=source.named)
    if may_be_manifest and "apiVersion" in text and not sniff.has_objects(text):
        stripped = markup.strip_line_prefix(text)
        text = stripped if sniff.has_objects(stripped) else text
    is_data = sniff.is_data(source.path, text)
    found = (
        _read_data(source, text, namespace, all_planned) if is_data else _read_other(source, text)
    )
    if found is None:
        return None
    found.is_cluster_output = not found.written and bool(
        found.observed or sniff.is_node_output(text) or sniff.is_empty_list(text)
    )
    if not found.is_cluster_output:
        # A script's heredoc does not end where its document does.
        found.pins = list(pins.find(_searchable(text) if is_data else text, source.name))
        if why := _why_useless(source, text, found):
            found.unread.append(Unread(source.name, why))
    return found


def _read_other(source: InputPath, text: str) -> ManifestFile | None:
    """Read text that is not meant as YAML or JSON."""
    if source.named and (failure := re.match(r"\s*((?i:error)\b.{0,200})", text)):
        raise InputError(source.name, f"holds another program's error: {failure[1]}")
    if _is_pasted_output(source, text):
        return None
    if sniff.generates_workload(source.path, text):
        return ManifestFile(is_template=True)
    is_meant = source.named or sniff.may_be_manifest(source.path, text, named=False)
    if is_meant and sniff.has_workload(text):
        return ManifestFile(unjudged=[(source.name, _QUOTED)])
    return ManifestFile()


def _read_data(
    source: InputPath, text: str, namespace: str, all_planned: bool
) -> ManifestFile | None:
    """Read text that is meant as YAML or JSON. If it does not parse, try it without its markup."""
    if sniff.is_ytt_template(text):
        return ManifestFile(unjudged=[(source.name, "it is a template of ytt's; render it first")])
    try:
        parsed = documents.parse(text, appended=sniff.has_server_fields(text))
    except YamlError as error:
        stripped = markup.strip_fences_and_prompts(text, keep=sniff.has_part_of_manifest)
        if stripped != text and not _is_pasted_output(source, text):
            return _read_data(source, stripped, namespace, all_planned)
        if _is_damaged_output(source, text, error.line, all_planned):
            return None
        return _reject(source, text, error)
    if source.named and not parsed:
        raise InputError(source.name, "holds only comments and empty documents")
    try:
        found = file.read(source.name, parsed, namespace=namespace, all_planned=all_planned)
    except YamlError as error:
        return _reject(source, text, error)
    except RecursionError:
        return _reject(source, text, too_deep())
    return None if found.is_empty and _is_pasted_output(source, text) else found


def _is_damaged_output(source: InputPath, text: str, line: int, all_planned: bool) -> bool:
    """Whether text with a syntax error at `line` is for the lenient readers of cluster output."""
    if sniff.has_unapplied_workload(text):
        return False  # they would drop that manifest in silence
    is_cut_dump = sniff.has_server_fields(sniff.document_at(text, line))
    if is_cut_dump and all_planned:
        return False
    return (is_cut_dump and sniff.is_mostly_dump(text)) or _is_pasted_output(source, text)


def _is_pasted_output(source: InputPath, text: str) -> bool:
    """Whether the paste reader finds a cluster's state in the text.

    Scripts and manuals quote pieces of manifests, so only a named object or an event counts.
    """
    from unstall.sources import paste

    trial = SnapshotBuilder()
    with suppress(InputError):
        if sniff.may_be_paste(source.path, text, named=source.named):
            paste.read_text(text, source=source.name, into=trial)
    shown = trial.snapshot()
    printed = (Origin.DESCRIBE, Origin.TABLE)
    return bool(shown.events or shown.kubelets) or any(
        each.origin in printed or each.metadata.uid for each in shown.objects.values()
    )


def _reject(source: InputPath, text: str, error: YamlError) -> ManifestFile:
    """Return a file with an error as a template, a broken manifest, an unread one, or nothing."""
    is_manifest = sniff.has_objects(text) or sniff.is_aws_output(text) or sniff.has_workload(text)
    is_template = sniff.is_template_at(text, error.line)
    if is_template and not source.named:
        return ManifestFile(is_template=is_manifest)
    why = f"an unrendered template; {RENDER}" if is_template else error.why
    where = str(Location(source.name, error.line))
    if source.named or (is_manifest and sniff.has_data_suffix(source.path)):
        origin = re.search(r"(?m)^# Source: (.{1,200})", sniff.document_at(text, error.line))
        return ManifestFile(error=InputError(where, f"{why} (from {origin[1]})" if origin else why))
    harmless = "kubectl applies no backup file" if sniff.is_backup(source.path) else ""
    return ManifestFile(unread=[Unread(where, why, harmless)] if is_manifest else [])


def _why_useless(source: InputPath, text: str, found: ManifestFile) -> str:
    """Return why the user should hear that a file gave nothing, or "" if that is no news."""
    if not found.is_empty or found.unjudged:
        return ""
    if source.named and not (found.pins or sniff.is_script(source.path, text)):
        return "holds no manifest, no output of a cluster and no version pin"
    if sniff.has_data_suffix(source.path) and sniff.is_failure(text):
        return "holds the output of a failed download or command; fetch or render it again"
    return ""


def _searchable(text: str) -> str:
    """Return YAML with its Secrets blanked, and its CRDs, which are large and pin nothing."""
    return "\n---".join(
        "\n" * part.count("\n") if re.search(_UNSEARCHED, part) else part
        for part in text.split("\n---")
    )
