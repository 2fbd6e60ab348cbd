"""Recovers records from a parsed document, which may be any piece of an object."""

from msgspec.structs import replace

from unstall.model.event import Event
from unstall.model.meta import Origin, Resource
from unstall.model.pod import Pod, PodStatus
from unstall.model.workload import WORKLOAD_KINDS
from unstall.sources.decode import RECORD_TYPES, from_builtins
from unstall.sources.paste.partial_objects import Mapping, Piece, kinds
from unstall.sources.paste.paste import Paste


def recover(paste: Paste, document: object, *, cut: bool) -> bool:
    """Adds what a document shows to the paste. Returns whether we knew what it was."""
    piece = Piece()
    known = False
    pending = [("", document)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, list):
            pending += [(key, item) for item in reversed(value)]
        elif not isinstance(value, dict):
            continue
        elif _is_object(value):
            known = True
            _add_object(paste, value, cut=cut)
        else:
            rest = piece.take(key, value)
            pending += reversed(rest.items())
    return _add_piece(paste, piece) or known


def _is_event(value: Mapping) -> bool:
    """A cut may take away what the event is about."""
    warns = value.get("type") == "Warning" and isinstance(value.get("message"), str)
    return warns or "involvedObject" in value or "regarding" in value


def _is_object(value: Mapping) -> bool:
    if _is_event(value):
        return True
    # A list that is cut off at the top has lost its `items` key, and kept its kind.
    kind = value.get("kind")
    return isinstance(kind, str) and "metadata" in value and not kind.endswith("List")


def _add_object(paste: Paste, obj: Mapping, *, cut: bool) -> None:
    kind = "Event" if _is_event(obj) else obj["kind"]
    status = obj.get("status") if isinstance(obj.get("status"), dict) else None
    if kind in WORKLOAD_KINDS or (kind == "Pod" and not status):
        _add_manifest(paste, obj)
        if not status:
            return
    # kubectl sorts keys, so a pod's phase comes after all that tells why it waits.
    whole = not cut and "apiVersion" in obj
    if kind == "Pod":
        whole &= "spec" in obj and "phase" in (status or ())
    elif kind in ("PersistentVolumeClaim", "Node"):
        whole &= bool(status)
    origin = Origin.OBJECT if whole else Origin.FRAGMENT
    records = list(from_builtins({**obj, "kind": kind}, origin=origin))
    for record in records:
        if isinstance(record, Event):
            paste.events.append(record)
        else:
            paste.objects.append(record)
    if not records and kind == "Pod":  # some field was garbled, but others may serve
        recover(paste, {key: obj[key] for key in obj if key != "kind"}, cut=True)
    elif not records and kind not in ("Secret", "ConfigMap"):
        _note_messages(paste, status if kind not in RECORD_TYPES else obj)


def _add_manifest(paste: Paste, obj: Mapping) -> None:
    spec = obj.get("spec")
    for key in ("jobTemplate", "template"):
        if isinstance(spec, dict) and isinstance(spec.get(key), dict):
            spec = spec[key].get("spec")
    pod = _convert("Pod", {"metadata": obj.get("metadata"), "spec": spec})
    if isinstance(pod, Pod):
        paste.manifests.append(pod)


def _convert(kind: str, obj: Mapping) -> Resource | None:
    record = next(from_builtins({**obj, "kind": kind}, origin=Origin.FRAGMENT), None)
    return record if isinstance(record, Resource) else None


def _note_messages(paste: Paste, document: object) -> None:
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict):
            if isinstance(value.get("message"), str):
                paste.note(value["message"])
            pending += reversed(value.values())


def _add_piece(paste: Paste, piece: Piece) -> bool:
    obj = piece.assemble()
    for message in piece.messages:
        paste.note(message)
    if not obj["spec"] and not obj["status"]:
        return piece.has_private or bool(piece.messages)
    prompted = paste.take_subject()
    kind = prompted.kind if prompted.kind in RECORD_TYPES else next(kinds(obj), "")
    record = _convert(kind, obj) or _convert(kind, {"status": obj["status"]})
    if record is None:
        _note_messages(paste, obj["status"])
        return bool(obj["spec"])
    name = record.name or prompted.name
    meta = replace(record.metadata, name=name, namespace=record.namespace or prompted.namespace)
    record = replace(record, metadata=meta)
    if isinstance(record, Pod) and record.status == PodStatus():
        paste.manifests.append(record)
    elif obj["status"] or obj["spec"].get("taints"):
        paste.objects.append(record)
    return True
