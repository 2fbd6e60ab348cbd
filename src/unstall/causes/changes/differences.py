"""Compares two revisions field by field, and shows of each value only what can hold no secret.

Templates are compared as plain JSON, so a field needs no record to be seen. Entries of a list are
paired by their names, which then stand in the path: `containers[app].env[DB_HOST]`.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import msgspec

from unstall.causes.changes.revisions import Revision
from unstall.model import process
from unstall.model.finding import FieldChange
from unstall.model.masking import mask
from unstall.model.masking.allowed import show_arguments, show_value
from unstall.model.masking.spans import MASK
from unstall.model.meta import Origin
from unstall.model.pod import PodSpec
from unstall.systems.rollouts import REVISION_LABELS

Steps = tuple[str, ...]

_CONTAINERS = ("containers", "initContainers")
_PROCESS = ("image", "command", "args", "env", "envFrom")
_MAPS = ("labels", "annotations", "nodeSelector", "matchLabels", "options", "volumeAttributes")
_NAMED_BY = {"volumeMounts": "mountPath", "volumeDevices": "devicePath"}
# What controllers and the scheduler set in each pod differently.
_OF_ONE_POD = ("nodeName", "volumes", "affinity", "subdomain", "resourceClaims")
# The API validates the other fields as names, quantities, paths or words of a fixed list.
_FREE_TEXT = ("annotations", "httpHeaders", "options", "volumeAttributes", "gitRepo")
_IDENTIFIER = r"[\w./:@+=-]{0,400}"
_RESTART = r"(?i)restart|redeploy|rollme|timestamp|^date$|last-reloaded"
_CHECKSUM = r"(?i)checksum|hash|sha\d"
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)"
_MOST_DETAILS = 4
_MOST_WORDS = 200  # of a command line that is compared word by word, which takes quadratic time
_DEEPEST = 24


class FieldDiff(NamedTuple):
    """A field that differs, with the keys and entries' names that lead to it."""

    steps: Steps
    field: FieldChange
    # A variable's old and new value, to seek in an error. They may be secrets, and are never shown.
    hidden: tuple[str, str] | None = None

    def __repr__(self) -> str:
        return f"FieldDiff({self.field!r})"

    @property
    def container(self) -> str:
        """The container that it belongs to, if any."""
        return self.steps[1] if self.steps[0] in _CONTAINERS and self.steps[1:] else ""

    @property
    def is_of_process(self) -> bool:
        """Whether it is a container's image, command line or environment."""
        return bool(self.container and self.steps[2:]) and self.steps[2] in _PROCESS

    @property
    def is_restart(self) -> bool:
        """Whether it is an annotation that only makes the pods start anew."""
        return self.steps[0] == "annotations" and bool(re.search(_RESTART, self.steps[-1]))

    @property
    def is_checksum(self) -> bool:
        """Whether it is an annotation that stands for the contents of a ConfigMap or a Secret."""
        return self.steps[0] == "annotations" and bool(re.search(_CHECKSUM, self.steps[-1]))

    @property
    def name(self) -> str:
        """What a sentence calls it: a variable by its name, and others without their container."""
        if self.steps[2:3] == ("env",) and self.steps[3:]:
            return mask(self.steps[3])
        within = self.field.path.partition("].")[2] if self.container else ""
        return within or self.field.path


class TemplateDiff(NamedTuple):
    """What differs between two revisions."""

    differences: list[FieldDiff]
    is_complete: bool  # whether the evidence showed every field


def compare(old: Revision, new: Revision) -> TemplateDiff:
    """Compare the templates or, where the evidence lacks one, a pod of each revision."""
    before, after = _template(old), _template(new)
    # The API server gives every template a DNS policy, which a recording does not keep.
    is_complete = "dnsPolicy" in before and "dnsPolicy" in after
    if not (before and after):
        before, after = _pod(old), _pod(new)
    found = _walk((), "", before, after) if before and after else ()
    return TemplateDiff(list(found), is_complete)


def compare_processes(template: PodSpec, pod: PodSpec) -> list[FieldDiff]:
    """Compare what a template's containers and a pod's run, as admission seldom changes that."""
    names = {each.name for each in (*template.init_containers, *template.containers)}
    before, after = (process.parse(msgspec.json.encode(each)) for each in (template, pod))
    found = _walk((), "", before, after)
    return [each for each in found if each.container in names and each.is_of_process]


def _template(revision: Revision) -> dict[str, Any]:
    template = process.parse(revision.template)
    if not isinstance(template, dict) or not isinstance(spec := template.get("spec"), dict):
        return {}
    metadata = template.get("metadata")
    for key in ("labels", "annotations"):
        entries = metadata.get(key) if isinstance(metadata, dict) else None
        pairs = entries.items() if isinstance(entries, dict) else ()
        spec[key] = {name: value for name, value in pairs if name not in REVISION_LABELS}
    spec.pop("serviceAccount", None)  # a copy of serviceAccountName
    return spec


def _pod(revision: Revision) -> dict[str, Any]:
    pod = next((each for each in revision.pods if each.origin is Origin.OBJECT), None)
    spec = process.parse(msgspec.json.encode(pod.spec)) if pod else None
    return {key: value for key, value in (spec or {}).items() if key not in _OF_ONE_POD}


def _walk(steps: Steps, path: str, before: Any, after: Any) -> Iterator[FieldDiff]:
    if before == after:
        return
    key, given = steps[-1] if steps else "", [each for each in (before, after) if each is not None]
    is_variable = steps[-2:-1] == ("env",)
    # An entry or a probe that is new or gone is one change, and not one for each of its fields.
    is_whole = len(given) == 1 and (path.endswith(("]", "Probe")) or not given[0])
    if all(isinstance(each, list) for each in given) and len(steps) < _DEEPEST:
        yield from _lists(steps, path, before or [], after or [])
    elif all(isinstance(each, dict) for each in given) and not (
        is_variable or is_whole or len(steps) >= _DEEPEST
    ):
        before, after = before or {}, after or {}
        for name in {**before, **after}:
            below = f"{path}[{name}]" if key in _MAPS else f"{path}.{name}".removeprefix(".")
            yield from _walk((*steps, name), below, before.get(name), after.get(name))
    elif not (len(given) == 1 and given[0] == {} and key in ("resources", "securityContext")):
        # The fields of a container that is new or gone can each be the cause.
        whole = given[0] if is_whole and len(steps) == 2 and steps[0] in _CONTAINERS else ()
        inner = (name for name in whole if whole[name]) if isinstance(whole, dict) else ()
        field = FieldChange(path, _show(steps, before), _show(steps, after))
        within = (name for name in inner if name in ("image", "resources"))
        values = (_one_word(before), _one_word(after)) if is_variable else ("", "")
        yield FieldDiff((*steps, *within), field, values if any(values) else None)


def _one_word(variable: Any) -> str:
    """Return a variable's value, unless it is a text whose words any error might have."""
    value = str(variable.get("value", "")) if isinstance(variable, dict) else ""
    return value if re.fullmatch(r"[\w.:-]{1,253}", value) else ""


def _lists(steps: Steps, path: str, before: list[Any], after: list[Any]) -> Iterator[FieldDiff]:
    if steps[-1] in ("command", "args"):
        yield from _arguments(steps, path, list(map(str, before)), list(map(str, after)))
        return
    old, new = (_by_name(each, _NAMED_BY.get(steps[-1], "name")) for each in (before, after))
    if old is not None and new is not None:
        for name in {**old, **new}:
            yield from _walk((*steps, name), f"{path}[{name}]", old.get(name), new.get(name))
        if old == new and list(old) != list(new):
            yield FieldDiff(steps, FieldChange(path, "one order", "another order"))
    elif len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _walk((*steps, str(index)), f"{path}[{index}]", *pair)
    else:
        for ours, theirs in ((before, after), (after, before)):
            others = set(map(repr, theirs))
            for index, entry in enumerate(ours):
                if repr(entry) not in others:
                    pair = (entry, None) if ours is before else (None, entry)
                    yield from _walk((*steps, str(index)), f"{path}[{index}]", *pair)


def _by_name(entries: list[Any], key: str) -> dict[str, Any] | None:
    """Return the entries by their names, or None if one has none. Of namesakes the last counts."""
    if all(isinstance(each, dict) and isinstance(each.get(key), str) for each in entries):
        return {each[key]: each for each in entries}
    return None


def _arguments(steps: Steps, path: str, old: list[str], new: list[str]) -> Iterator[FieldDiff]:
    """Yield each run of words that differs, with the flag that it is the value of."""
    before, after = (_command_line(steps, each) for each in (old, new))
    runs = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MOST_WORDS:
        edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        runs = [edit[1:] for edit in edits if edit[0] != "equal"]
    for start, end, new_start, new_end in runs:
        first = (*old[start:end], *new[new_start:new_end])[0]
        flag = before[start - 1] if start else ""
        back = int(flag.startswith("-") and "=" not in flag and not first.startswith("-"))
        words = before[start - back : end], after[new_start - back : new_end]
        yield FieldDiff(steps, FieldChange(path, *(" ".join(each) or None for each in words)))


def _command_line(steps: Steps, words: list[str]) -> tuple[str, ...]:
    shown = show_arguments(words, program=steps[-1] == "command")
    # The flag that the first of `args` belongs to may end `command`, and speak of a secret.
    is_value = steps[-1] == "args" and words and words[0][:1] not in "-/" and not words[0].isalpha()
    return (MASK, *shown[1:]) if is_value else shown


def _show(steps: Steps, value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, dict) and steps[-2:-1] == ("env",):
        if source := value.get("valueFrom"):
            return f"from {_source((*steps, 'valueFrom'), source)}"
        return show_value(steps[-1], str(value.get("value", "")))
    if isinstance(value, dict) and len(steps) == 2 and steps[0] in _CONTAINERS:
        return _show((*steps, "image"), value.get("image", ""))
    if isinstance(value, dict | list):
        details = list(_details(steps, "", value))
        more = ["…"] if details[_MOST_DETAILS:] else []
        return ", ".join(details[:_MOST_DETAILS] + more) or "{}"
    return _scalar(steps, str(value))


def _source(steps: Steps, source: Any) -> str | None:
    for field, kind in (("secretKeyRef", "Secret"), ("configMapKeyRef", "ConfigMap")):
        ref = source.get(field) if isinstance(source, dict) else None
        if isinstance(ref, dict):
            key, name = (_scalar(steps, str(ref.get(part, ""))) for part in ("key", "name"))
            optional = "optional " * (ref.get("optional") == "true")
            return f"the {optional}key {key} of the {kind} {name}"
    return _show(steps, source)


def _details(steps: Steps, path: str, value: Any) -> Iterator[str]:
    """Yield "path=value" for each field within, the nested ones first, as they say most."""
    if len(steps) >= _DEEPEST or steps[-1] in ("env", "args", "command"):
        is_line = isinstance(value, list) and steps[-1] == "command"
        yield f"{path}={' '.join(_command_line(steps, list(map(str, value)))) if is_line else MASK}"
    elif isinstance(value, list):
        for each in value:
            yield from _details((*steps, ""), path, each)
    elif isinstance(value, dict):
        for name in sorted(value, key=lambda name: not isinstance(value[name], dict)):
            is_in_path = not path and value[name] == steps[-1]  # as the entry's name
            if not is_in_path and (name, value[name]) != ("defaultMode", "420"):
                yield from _details((*steps, name), f"{path}.{name}".removeprefix("."), value[name])
        if path and not value:
            yield path
    else:
        yield f"{path}={_scalar(steps, value)}".removeprefix("=")


def _scalar(steps: Steps, value: str) -> str:
    if steps[0] == "annotations" and re.fullmatch(_TIME, value):
        return value
    if ("env" in steps[2:] and "valueFrom" not in steps[4:5]) or {"command", "args"} & {*steps[2:]}:
        return MASK  # of a shape that the API would refuse
    if "httpHeaders" in steps:
        return value if steps[-1] == "name" else MASK
    if not set(steps).isdisjoint(_FREE_TEXT):
        return show_value(steps[-1], value)
    text, mark, _ = mask(value).partition("?")  # a probe's query may hold a token
    return text + (mark and mark + MASK) if re.fullmatch(_IDENTIFIER, text) else MASK
