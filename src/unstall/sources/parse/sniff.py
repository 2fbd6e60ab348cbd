"""Tells what a cluster wrote from what people wrote, and manifests from other files."""

import re
from pathlib import PurePosixPath
from typing import Any

from unstall.model.meta import Origin
from unstall.model.pod import Pod
from unstall.model.workload import WORKLOAD_KINDS, Workload, WorkloadStatus
from unstall.sources import kinds
from unstall.sources.files import node_evidence, support_bundles

# Nobody applies these by hand.
STATE_KINDS = (
    "Node",
    "Event",
    "IPPool",
    "OverlappingRangeIPReservation",
    "NodeSlicePool",
    "ResourceSlice",
)

_STAMP = (
    r'(?:(?:uid|resourceVersion)"?: ?["\']?\w|creationTimestamp"?: ?["\']?[12]|kind"?: ?"?Node\b'
    r'|phase"?: ?"?(?:Running|Pending|Succeeded|Failed)|kubeletVersion"?: ?"?v)'
)
# The metadata of a list that came from a server, which kubectl leaves empty.
_SERVED_LIST = (
    r'(?m)^(?: {0,4}"| ?)kind"?: "?\w*List"?,?\s+(?:"apiVersion": "[^"]*",\s+)?'
    r'"?metadata"?:[\s{]+"?resourceVersion'
)
_LIST = r'\bkind"?: ?"?\w*List\b'
_NODE_OUTPUT = (
    rf'\s*(?:==== START logs |{node_evidence.START}|\{{\s*"(?:kubeletconfig|policyName)")'
)
_PASTE_SUFFIXES = ("", ".txt", ".log", ".out")
_MANUAL_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".patch", ".diff")
_TEMPLATE_SUFFIXES = (
    *(".tpl", ".tmpl", ".gotmpl", ".template", ".tftpl", ".in", ".envsubst", ".erb"),
    *(".j2", ".jinja", ".jinja2", ".jsonnet", ".cue"),
)
# By suffix, how a language declares a workload or a chart without spelling out a manifest.
_GENERATORS = {
    ".jsonnet": r"\b(?:deployment|statefulSet|daemonSet|job|cronJob)\.new\(|\bhelm\.template\(",
    ".tf": r'(?m)^resource +"(?:helm_release|kubernetes_'
    r'(?:pod|deployment|stateful_set|daemon_?set|job|cron_job)(?:_v1)?)"',
}
_WORKLOAD = (
    rf"""\bkind["']?: *["']?(?:Pod|{"|".join(WORKLOAD_KINDS)})\b|\bcontainers["']?:\s*[-\[]"""
)
_FAILURE = r"\s*(?:[45]\d\d:? [A-Z]|Error\b|error: .*\s*\Z|<[!?a-zA-Z]|version https://git-lfs)"
_UNSEARCHED = r"""(?m)^kind: ["']?(?:Secret|CustomResourceDefinition)\b"""
_HEREDOC = r"""(?m)^\S.{0,200}<<-? ?["']?\w"""
_OPENING = r"""(?:---|[{\[]\s*["{]|(?:- )?["']?(?:apiVersion|kind|metadata|items)["']?:)"""


def is_observed(kind: str, obj: dict[str, Any]) -> bool:
    """Generators write a null creation time, and a status that is empty or all zeros."""
    stamps = ("uid", "resourceVersion", "creationTimestamp")
    return (
        (kind in STATE_KINDS and kinds.is_ours(kind, kinds.text_at(obj, "apiVersion")))
        or any(kinds.value_at(obj, f"metadata.{stamp}") for stamp in stamps)
        or _is_filled(obj.get("status"))
    )


def was_never_applied(record: object) -> bool:
    """For what came by way of a dump."""
    if isinstance(record, Workload):
        is_fresh = record.template is not None and record.status == WorkloadStatus()
    elif isinstance(record, Pod):
        is_fresh = bool(record.spec.containers) and not (
            record.spec.node_name or record.status.phase
        )
    else:
        return False
    is_stored = record.metadata.uid or record.metadata.creation_timestamp
    return is_fresh and record.origin is Origin.OBJECT and not is_stored


def has_stamp(text: str) -> bool:
    """In block YAML only the outer fields count, since a ConfigMap may quote anything."""
    is_block = re.search(r"(?m)^(?:- )?(?:apiVersion|kind): ", text)
    return re.search(rf"(?m)^[- ]{{0,4}}{_STAMP}" if is_block else _STAMP, text) is not None


def is_served_list(text: str) -> bool:
    """And nothing else that a plan would keep."""
    return bool(re.search(_SERVED_LIST, text)) and not re.search("\n---|KubeletConfiguration", text)


def begins_dump(head: str) -> bool:
    """For the start of a large file. A stream of manifests may hold a stray stamp."""
    stamped = [has_stamp(part) for part in head.split("\n---") if has_objects(part)]
    return 2 * sum(stamped) > len(stamped) or not stamped


def begins_manifests(head: str) -> bool:
    """For the start of a large YAML file. A List may name its kind only at its end."""
    return bool(re.search(r"(?m)^(?: *- )?apiVersion: ", head)) and not has_stamp(head)


def is_node_output(text: str) -> bool:
    return re.match(_NODE_OUTPUT, text) is not None


def has_objects(text: str) -> bool:
    """A chart's values and its Chart.yaml may each have one of these fields."""
    names = ("apiVersion", "kind", "metadata")
    field = r"""(?m)(?:^(?:- )?|[{,]\s{0,64})["']?%s["']?:"""
    return sum(bool(re.search(field % name, text)) for name in names) > 1


def has_workload(text: str) -> bool:
    """Whether it shows a workload anywhere, however that is quoted or damaged."""
    return re.search(_WORKLOAD, text) is not None


def is_failure(text: str) -> bool:
    """Whether it is what a failed download or command leaves in a file."""
    return re.match(_FAILURE, text) is not None


def is_ytt_template(text: str) -> bool:
    """Its code is in comments, so it parses, with a null for each value that is computed."""
    return "#@" in text and has_objects(text) and bool(re.search(r"(?m)(?:^|: +)#@ \w", text))


def has_fresh_workload(text: str) -> bool:
    """For text that does not parse. A lenient reader would drop such a manifest in silence."""
    is_stored = re.search(r'\b(?:uid|resourceVersion)"?: ?["\']?\w', text)
    return not is_stored and has_objects(text) and re.search(r'\btemplate"?:', text) is not None


def has_list(text: str) -> bool:
    return re.search(_LIST, text) is not None


def is_empty_list(text: str) -> bool:
    return bool(re.search(r'\bitems"?: ?(?:\[\]|null)', text)) and has_list(text)


def is_cloud_output(text: str) -> bool:
    return re.match(r'[\s{"-]*(?:InstanceTypes|Subnets)"?:', text) is not None


def has_data_suffix(path: str) -> bool:
    return _suffix(path) in support_bundles.DATA_SUFFIXES


def generates_workload(path: str, text: str) -> bool:
    """Whether it is a template or a configuration language's source that declares one."""
    suffix = _suffix(path)
    if suffix in _GENERATORS and re.search(_GENERATORS[suffix], text):
        return True
    return suffix in _TEMPLATE_SUFFIXES and has_workload(text)


def is_backup(path: str) -> bool:
    return re.search(r"\.(?:ya?ml|json)(?:\.(?:bak|old|orig)|~)$", path) is not None


def is_script(path: str, text: str) -> bool:
    is_build_file = re.search(r"/(?:Make|Docker|Container|Jenkins|Tilt|Earth|[Jj]ust)file$", path)
    return text.startswith("#!") or _suffix(path) in (".sh", ".bash") or bool(is_build_file)


def is_manual(path: str) -> bool:
    return _suffix(path) in _MANUAL_SUFFIXES or bool(re.search(r"/README(?:\.txt)?$", path))


def is_data(path: str, text: str) -> bool:
    """Whether it is meant as YAML or JSON. Scripts and manuals only quote manifests."""
    if has_data_suffix(path) or path.endswith("/Kustomization") or is_cloud_output(text):
        return True
    if is_script(path, text) or is_manual(path):
        return False
    first = re.search(r"(?m)^[ \t]*+(?=[^#\s])", text)
    if first is None or re.compile(_OPENING).match(text, first.end()):
        return True
    return _suffix(path) in _PASTE_SUFFIXES and has_objects(text) and not re.search(_HEREDOC, text)


def may_be_paste(path: str, text: str, *, named: bool) -> bool:
    return not is_script(path, text) and (named or _suffix(path) in _PASTE_SUFFIXES)


def is_template(text: str, line: int) -> bool:
    """For a file with a fault at `line`. Rendered manifests may hold `{{` in their strings."""
    near = text.split("\n")[max(line - 1, 0) : line]
    action = r"(?m)^\{[{%]|\{\{-? *(?:\.Values|\.Release|\.Chart|include )"
    return any("{{" in each for each in near) or bool(re.search(action, document_at(text, line)))


def document_at(text: str, line: int) -> str:
    for part in text.split("\n---"):
        line -= part.count("\n") + 1
        if line <= 0:
            break
    return part


def searchable(text: str) -> str:
    """Blanks Secrets, and schemas, which are most of a chart and pin nothing."""
    return "\n---".join(
        "\n" * part.count("\n") if re.search(_UNSEARCHED, part) else part
        for part in text.split("\n---")
    )


def _suffix(path: str) -> str:
    return PurePosixPath(path.removesuffix(".gz")).suffix.lower()


def _is_filled(status: object) -> bool:
    pending = [status]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif value:
            return True
    return False
