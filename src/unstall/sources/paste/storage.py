"""Builds claims, volumes and StorageClasses from their rows and their descriptions."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from unstall.model import storage
from unstall.model.meta import NodeSelector, NodeSelectorTerm, ObjectMeta, Origin, Requirement
from unstall.sources.paste.describe_fields import FieldIndex
from unstall.sources.paste.names import NAME, NAMESPACE
from unstall.sources.paste.times import AGE

Stored = storage.PersistentVolumeClaim | storage.PersistentVolume | storage.StorageClass

_MODES = {
    "RWO": "ReadWriteOnce",
    "ROX": "ReadOnlyMany",
    "RWX": "ReadWriteMany",
    "RWOP": "ReadWriteOncePod",
}
# Empty cells leave no trace, so the cells after the name are known by their shapes.
_SIZE = r"(?P<size>\d[\d.]*+[A-Za-z]{0,2})"
_ACCESS = r"(?P<modes>R[OW][A-Z,]++)"
_CLASS = rf"(?: (?!{AGE}(?: Filesystem| Block)?$)(?P<class>{NAME}))?(?: .*?)??"
_WIDE = r"(?: (?P<mode>Filesystem|Block))?"
_ROWS = {
    "PersistentVolumeClaim": (
        rf"(?P<phase>Pending|Bound|Lost|Terminating)"
        rf"(?: (?P<volume>\S++) (?:0(?= )|{_SIZE} {_ACCESS}))?{_CLASS}{_WIDE}"
    ),
    "PersistentVolume": (
        rf"{_SIZE} {_ACCESS} (?:Retain|Delete|Recycle) (?P<phase>[A-Z][a-z]++)"
        rf"(?: (?P<claim>(?:{NAMESPACE})?/{NAME}))?{_CLASS}{_WIDE}"
    ),
    "StorageClass": (
        r"(?P<default>\(default\) )?(?P<provisioner>\S++)"
        r"(?: \w++ (?P<binding>Immediate|WaitForFirstConsumer))? .*"
    ),
}
KINDS = tuple(_ROWS)
_REQUIREMENT = r"([\w./-]{1,320}) (in|notin|exists|doesnotexist|gt|lt)\b(?: \[([^\]]*+)\])?"
_OPERATORS = {"notin": "NotIn", "doesnotexist": "DoesNotExist"}


def from_row(kind: str, meta: ObjectMeta, cells: Sequence[str]) -> Stored | None:
    """Return the object in a row of `kubectl get`, given the cells after its name."""
    found = re.fullmatch(_ROWS[kind], " ".join(cells))
    return found and _record(kind, meta, Origin.TABLE, found.groupdict(""))


def attachment_from_row(meta: ObjectMeta, row: Mapping[str, str]) -> storage.VolumeAttachment:
    """Return the attachment in a row of `kubectl get volumeattachments`."""
    source = storage.AttachmentSource(row.get("PV", ""))
    return storage.VolumeAttachment(
        metadata=meta,
        origin=Origin.TABLE,
        spec=storage.VolumeAttachmentSpec(row.get("ATTACHER", ""), row.get("NODE", ""), source),
        status=storage.VolumeAttachmentStatus(row.get("ATTACHED") == "true"),
    )


def from_description(kind: str, meta: ObjectMeta, fields: FieldIndex) -> Stored:
    """Return the object that `kubectl describe` shows."""
    shown = {
        "phase": "" if meta.deletion_timestamp else fields.text("Status"),
        "class": fields.text("StorageClass"),
        "volume": fields.text("Volume"),
        "claim": fields.text("Claim"),
        "size": fields.text("Capacity"),
        "modes": fields.text("Access Modes"),
        "mode": fields.text("VolumeMode"),
        "default": "yes" * (fields.text("IsDefaultClass") == "Yes"),
        "provisioner": fields.text("Provisioner"),
        "binding": fields.text("VolumeBindingMode"),
    }
    record = _record(kind, meta, Origin.DESCRIBE, shown)
    if isinstance(record, storage.PersistentVolumeClaim):
        users = fields.field("Used By", "Mounted By").items
        return replace(record, used_by=tuple(name for name in users if re.fullmatch(NAME, name)))
    if isinstance(record, storage.PersistentVolume):
        affinity = _node_affinity(fields.field("Node Affinity").body)
        driver = re.search(rf"\bDriver:\s++({NAME})", " ".join(fields.field("Source").body))
        csi = storage.CsiSource(driver[1] if driver else "")
        return replace(record, spec=replace(record.spec, node_affinity=affinity, csi=csi))
    return record


def _record(kind: str, meta: ObjectMeta, origin: Origin, shown: dict[str, str]) -> Stored:
    if kind == "StorageClass":
        marks = replace(meta.annotations, default_class="true" if shown["default"] else "")
        return storage.StorageClass(
            metadata=replace(meta, annotations=marks),
            origin=origin,
            provisioner=shown["provisioner"],
            volume_binding_mode=shown["binding"],
        )
    modes = tuple(_MODES[short] for short in shown["modes"].split(",") if short in _MODES)
    status = storage.VolumeStatus(shown["phase"])
    if kind == "PersistentVolumeClaim":
        # Its size and modes are those of its volume, so one that is not bound shows neither.
        wanted = storage.PersistentVolumeClaimSpec(
            shown["class"] or None, shown["volume"], modes, volume_mode=shown["mode"]
        )
        return storage.PersistentVolumeClaim(
            metadata=meta, origin=origin, spec=wanted, status=status
        )
    namespace, _, claim = shown["claim"].rpartition("/")
    spec = storage.PersistentVolumeSpec(
        storage_class_name=shown["class"],
        capacity={"storage": shown["size"]} if shown["size"] else {},
        access_modes=modes,
        volume_mode=shown["mode"],
        claim_ref=storage.ClaimReference(namespace, claim) if claim else None,
    )
    return storage.PersistentVolume(metadata=meta, origin=origin, spec=spec, status=status)


def _node_affinity(lines: Sequence[str]) -> storage.VolumeNodeAffinity:
    """Parse the lines "Term 0:  zone in [a, b]". A term's further rules follow on their own."""
    terms = tuple(
        NodeSelectorTerm(
            tuple(
                Requirement(key, _OPERATORS.get(word, word.title()), tuple(values.split(", ")))
                for key, word, values in re.findall(_REQUIREMENT, text)
            )
        )
        for text in re.split(r"Term \d++:", " ".join(lines))[1:]
    )
    return storage.VolumeNodeAffinity(NodeSelector(terms) if terms else None)
