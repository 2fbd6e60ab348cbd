"""Sorts the text of one file into objects, container logs, node evidence and prose."""

import re
from dataclasses import dataclass, field
from typing import TextIO

from unstall.model.errors import InputError
from unstall.model.masking import mask
from unstall.model.snapshot import Unread
from unstall.sources import stuck_states
from unstall.sources.files import json_stream, limits, logs, node_evidence, yaml_stream
from unstall.sources.files.object_sink import ObjectSink, OnObject, TooManyFaultsError
from unstall.sources.parse.cursor import CHUNK, Cursor, Prose
from unstall.sources.snapshot_builder import Item

_PART_START = rf"\n(?={json_stream.START}|{yaml_stream.START}|{node_evidence.START}|==== START )"
_YAML_FILLER = r"#|%YAML |(?:---|\.\.\.)(?!\S)"
_SIGN_OF_DUMP = rf'(?m)(?:apiVersion|metadata)"? ?:|^==== START logs |^{node_evidence.START}'
EMPTY = "empty"
_NO_OBJECT = "no Kubernetes object in it"
_NAMED_FAULTS = 5


@dataclass(kw_only=True)
class Content:
    items: list[Item] = field(default_factory=list)
    usable: bool = False  # even without `text`, and even if `items` is empty, as for an empty List
    text: str = ""  # for the paste reader
    # The objects within `text`. The paste reader judges better how whole a quoted object is.
    fallback: list[Item] = field(default_factory=list)
    complaint: str = ""  # why the file is bad input, if `text` has no structure either
    caveats: list[Unread] = field(default_factory=list)  # for when `text` does have structure
    failing: list[Unread] = field(default_factory=list)  # objects of kinds that we do not read
    lost_states: set[str] = field(default_factory=set)  # unless the paste reader finds them
    routine: bool = False  # whether `text` is a journal that a tool collected
    listed: str = ""  # the kind of which the file is one whole, typed list
    other_kinds: set[str] = field(default_factory=set)  # if it holds nothing else

    @property
    def is_broken(self) -> bool:
        """As opposed to sound, but about something else."""
        return self.complaint not in ("", _NO_OBJECT)


def read_content(name: str, stream: TextIO, on_object: OnObject | None = None) -> Content:
    cursor = Cursor(name, stream)
    cursor.want(CHUNK)
    head, is_small = cursor.text, cursor.exhausted
    if is_small and not head.strip():
        raise InputError(name, EMPTY)
    if not (is_small or re.search(_SIGN_OF_DUMP, head)):
        if re.match(r"\s*(?:\[\s*[\[{]|\{\n)", head):
            raise InputError(name, _NO_OBJECT)
        return Content(text=str(Prose(name, cursor.rest())))
    harvest = ObjectSink(name, on_object)
    prose = split(cursor, harvest)
    content = _from_paste(head, harvest, prose) if is_small else _from_dump(harvest, prose)
    content.failing = harvest.failing
    content.items += harvest.existing
    if is_small and not harvest.logs and (shown := stuck_states.shown_in(head)):
        # Those that fall to the paste reader are its to find again.
        kept = () if content.fallback else harvest.records(with_deleted=True)
        content.lost_states = shown - stuck_states.held_by(kept)
    return content


def split(cursor: Cursor, harvest: ObjectSink) -> Prose:
    """Gives the harvest each piece of JSON or YAML, and returns the text around them."""
    prose = Prose(cursor.name)
    try:
        _read_parts(cursor, harvest, prose)
    except TooManyFaultsError:
        why = f"the rest is not read, after {limits.FAULTS} broken places"
        harvest.faults.insert(1, harvest.faults[-1]._replace(why=why))
    return prose


def _read_parts(cursor: Cursor, harvest: ObjectSink, prose: Prose) -> None:
    json_reader = json_stream.JsonReader(cursor, harvest)
    yaml_reader = yaml_stream.YamlReader(cursor, harvest, prose)
    while True:
        start = cursor.offset
        if not cursor.skip_space():
            return
        indented = cursor.offset > start and cursor.text[cursor.pos - 1 : cursor.pos] in (" ", "\t")
        if cursor.match(json_stream.START):
            if not json_reader.read():
                cursor.skip_through(_PART_START)
        elif not indented and cursor.match(yaml_stream.START):
            yaml_reader.read()
        elif cursor.match(node_evidence.START):
            if evidence := node_evidence.read_dump(cursor, prose):
                harvest.kubelet.append(evidence)
        elif cursor.match(_YAML_FILLER):
            cursor.skip_through("\n")
        elif not logs.read_section(cursor, harvest):
            prose.extend(cursor.through(_PART_START))


def _from_paste(text: str, harvest: ObjectSink, prose: Prose) -> Content:
    """A small file may be someone's cut and paste, where the parts make sense only together."""
    faults = harvest.faults
    is_cut_list = any(fault.cut_off and fault.in_list for fault in faults)
    if prose and not (harvest.logs or harvest.kubelet or is_cut_list):
        content = Content(items=[*harvest.unread()], usable=harvest.has_objects, text=text)
        content.fallback = [*harvest.records(), *_unread_faults(harvest)]
        content.caveats = _read_loosely(harvest)
        if faults and re.match(rf"\s*(?:{json_stream.START}|(?:---\n)?apiVersion:)", text):
            content.complaint = str(faults[0])
        return content
    content = _from_dump(harvest, prose)
    if not content.usable or any(not (fault.in_list or fault.cut_off) for fault in faults):
        content.text = text
    if is_cut_list and not content.usable:
        content.items += _unread_faults(harvest)
    elif not content.usable:
        content.caveats = _read_loosely(harvest)
    return content


def _read_loosely(harvest: ObjectSink) -> list[Unread]:
    return [Unread(harvest.name, f"read only loosely: {fault}") for fault in harvest.faults[:1]]


def _from_dump(harvest: ObjectSink, prose: Prose) -> Content:
    records, unread = harvest.records(), harvest.unread()
    if not (harvest.has_objects or harvest.logs or harvest.kubelet):
        return Content(text=str(prose), complaint=_complaint(harvest, prose))
    if harvest.objects == len(unread) == 1 and not (
        records or harvest.lists or harvest.other_kinds
    ):
        raise InputError(unread[0].what, unread[0].why)
    unread += _unread_faults(harvest)
    unread += harvest.unread_nameless()
    if harvest.refusal:
        unread.append(Unread(harvest.name, _refusal(harvest)))
    items: list[Item] = [*records, *harvest.kubelet, *unread]
    items += (log for log in harvest.logs if log.lines)
    return Content(
        items=items,
        usable=True,
        text=str(prose),
        listed=harvest.lists[0] if len(harvest.lists) == 1 and not (unread or prose) else "",
        other_kinds=set() if items else harvest.other_kinds,
    )


def _complaint(harvest: ObjectSink, prose: Prose) -> str:
    if harvest.faults:
        return str(harvest.faults[0])
    if harvest.refusal:
        return _refusal(harvest)
    return "" if prose else _NO_OBJECT


def _refusal(harvest: ObjectSink) -> str:
    return f"holds an error from the API server: {' '.join(mask(harvest.refusal).split())[:300]}"


def _unread_faults(harvest: ObjectSink) -> list[Unread]:
    faults = harvest.faults
    if len(faults) > _NAMED_FAULTS:
        faults = [*faults[: _NAMED_FAULTS - 1], faults[-1]]
    only_logs = not harvest.has_objects and all(fault.in_log for fault in harvest.faults)
    because = "it holds only logs, so no pod or event is lost" if only_logs else ""
    return [Unread(harvest.name, str(fault), because) for fault in faults]
