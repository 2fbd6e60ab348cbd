"""Reads the tables of `kubectl get`, and watches of them with a time stamp before each line."""

import re
from datetime import datetime, timedelta

from msgspec.structs import replace

from unstall.model import dra
from unstall.model.meta import Condition, ObjectMeta, Origin, Resource
from unstall.model.node import Node, NodeInfo, NodeSpec, NodeStatus
from unstall.model.pod import Pod, PodRow, PodSpec, PodStatus
from unstall.model.workload import WORKLOAD_KINDS, Workload, WorkloadSpec, WorkloadStatus
from unstall.sources import identity, namesakes, timestamps
from unstall.sources.parse import markup
from unstall.sources.paste import fleet, names, object_rows, prompts, storage, times, values
from unstall.sources.paste.names import NAME, NAMESPACE
from unstall.sources.paste.paste import Paste
from unstall.sources.paste.times import AGE, STAMP
from unstall.systems import naming

_POD = (
    rf"(?:(?P<namespace>{NAMESPACE})\s++)?(?:pods?/|po/)?(?P<name>{NAME})\s++(?:●\s++)?"
    r"(?P<ready>\d{1,3})/(?P<total>\d{1,3})\s++(?P<status>[A-Z][\w:/.-]{2,80}+)"
    rf"(?:\s++(?P<restarts>\d{{1,9}})(?:\s++\((?P<since>{AGE})\))?(?:\s++(?P<age>{AGE}))?"
    r"(?:\s++(?P<ip><none>|[0-9a-f]{1,4}[.:][0-9a-fx.:]{2,40}+)\s++(?P<node>\S++))?(?:\s.*)?)?"
)
# Below a header that says "pods", a row may have any name and other columns, as in k9s.
_ANY_POD = (
    r"(?P<names>(?:(?!\s\d++/\d).){1,400}?)\s++(?:●\s++)?(?P<ready>\d{1,3})/(?P<total>\d{1,3})\s++"
    r"(?:(?P<earlier>\d{1,9})\s++)?(?P<status>[A-Z][\w:/.-]{2,80}+)(?P<rest>\s++\d.*)?"
)
# A count of ready containers, or a name that is alone or set apart as a column.
_PIECE_OF_ROW = rf"\d ?/ ?\d{{1,3}}+(?![/.])|^{NAME}(?:\s\s|\t|\s++\d|$)"
_NODE = (
    rf"(?:node/)?(?P<name>{NAME})\s++(?P<status>(?:Ready|NotReady|Unknown)(?:,\w++)*+)\s++"
    rf"(?:\S++\s++)?(?P<age>{AGE})(?:\s++(?P<version>v\d\S*+)(?:\s.*)?)?"
)
_HEADER = r"(?:EVENT\s++)?(?:NAMESPACE\s++)?NAME(?:\s++%?[A-Z][A-Z()/:-]*+)++"
# k9s marks the column that it sorts by, and the cells that have just changed.
_K9S_MARKS = dict.fromkeys(map(ord, "Δ↑↓"))
# A header shows the kind by the columns that it has. The first match wins.
_KINDS = (
    ("Pod", {"READY", "RESTARTS"}),
    ("PersistentVolumeClaim", {"STATUS", "VOLUME", "CAPACITY"}),
    ("PersistentVolume", {"CAPACITY", "STATUS", "CLAIM"}),
    ("StorageClass", {"PROVISIONER"}),
    ("VolumeAttachment", {"ATTACHER", "PV", "NODE"}),
    ("DaemonSet", {"DESIRED", "CURRENT", "NODE", "SELECTOR"}),
    ("Deployment", {"UP-TO-DATE", "AVAILABLE"}),
    ("ReplicaSet", {"DESIRED", "CURRENT", "READY"}),
    ("ResourceClaim", {"ALLOCATIONMODE", "STATE"}),
    ("Job", {"COMPLETIONS", "DURATION"}),
    *object_rows.HEADERS,
)
_ENDINGS = ("Completed", "Error", "OOMKilled")
# A row of these that cannot be read may hide a failure.
_MUST_BE_READ = (
    "Pod",
    *WORKLOAD_KINDS,
    "Service",
    "Endpoints",
    "Ingress",
    "HorizontalPodAutoscaler",
    "APIService",
)
_WHOLE_HEADERS = {
    "READY AGE": "StatefulSet",
    "STATE AGE": "ResourceClaim",
    "STATUS AGE": "Namespace",
}


def opens(paste: Paste, index: int) -> bool:
    """Whether this line is a header or a row of such a table."""
    stamp, line = _split_stamp(paste.line(index))
    if stamp and fleet.parse_watch_line(line, stamp):
        return True
    return re.fullmatch(_HEADER, line) is not None or _row(paste, line) is not None


def read(paste: Paste) -> None:
    """Consume one header or row."""
    stamp, line = _split_stamp(paste.take())
    paste.witnessed += filter(None, [stamp])
    if stamp and (watch_lines := fleet.parse_watch_line(line, stamp)):
        paste.others += watch_lines
    elif row := _row(paste, line):
        if stamp:
            row = _date_row(row, paste.rows.get(row.ref), stamp)
        if (before := paste.rows.get(row.ref)) and naming.is_placeholder(row.name):
            row = identity.with_ref(row, paste.another(row.ref))
        elif before:
            paste.earlier_rows.append(before)
            in_order = bool(stamp) or row.ref in paste.watched
            paste.unread += namesakes.hidden_failure(row, [before], in_order=in_order)
        paste.watched.add(row.ref)
        paste.rows[row.ref] = _keep_last_ending(row, paste.rows.get(row.ref))
        if row.kind == "Pod" == _kind(paste.columns) and not paste.filtered:
            paste.listed_namespaces.add(row.namespace)
    else:
        paste.columns = tuple(word for word in line.split()[:24] if word != "EVENT")
        paste.table = None
        paste.watched.clear()
        paste.take_subject()


def is_lost_row(paste: Paste) -> bool:
    """Whether the next line, which is no row to us, stands among the rows that we judge."""
    if _kind(paste.columns) not in _MUST_BE_READ or not opens(paste, paste.at - 1):
        return False
    if re.match(r"(?!pods?/)[a-z.]++/", paste.line(paste.at)):
        return False  # another kind that has the same columns
    line, following = (_split_stamp(paste.line(at))[1] for at in (paste.at, paste.at + 1))
    if prompts.opens(paste, paste.at) or not re.search(r"\w", line):
        return False
    return bool(re.search(_PIECE_OF_ROW, line) or _row(paste, following))


def is_unready_row(paste: Paste, line: str) -> bool:
    """Whether this is a row of a kind that we do not read, with fewer ready than it wants."""
    cells = dict(zip(paste.columns, line.split(None, 24), strict=False))
    have = next((cells[key] for key in ("READY", "AVAILABLE", "CURRENT") if key in cells), "")
    counts = re.fullmatch(
        r"(\d{1,9})/(\d{1,9})", f"{have}/{cells['DESIRED']}" if "DESIRED" in cells else have
    )
    return counts is not None and int(counts[1]) < int(counts[2])


def _split_stamp(line: str) -> tuple[datetime | None, str]:
    line = markup.without_bullet(line if line.isascii() else line.translate(_K9S_MARKS))
    found = re.match(rf"(?:\[?({STAMP})\]?:?\s++)?(?:(?:ADDED|MODIFIED|DELETED)\s++)?", line)
    assert found is not None
    return times.parse_date(found[1] or ""), line[found.end() :]


def _kind(columns: tuple[str, ...]) -> str:
    if not columns:
        return ""
    after_name = columns[columns.index("NAME") + 1 :][:12]
    known = (kind for kind, needed in _KINDS if needed.issubset(after_name))
    return next(known, _WHOLE_HEADERS.get(" ".join(after_name[:2]), ""))


def _row(paste: Paste, line: str) -> Resource | None:
    kind = _kind(paste.columns)
    found = re.fullmatch(_POD, line)
    if kind == "Pod" and not found and (loose := re.fullmatch(_ANY_POD, line)):
        return _any_pod(paste, loose)
    if found:
        # A row may be cut after its status, but "it shows 0/1 Running" is a sentence.
        cut_row = kind == "Pod" or (not kind and "-" in found["name"] and not found["namespace"])
        if found["restarts"] or cut_row:
            return _pod(found, paste.subject.namespace, paste.columns)
    if found := re.fullmatch(_NODE, line):
        return _node(found)
    found_row = _other_row(paste, line, kind)
    if found_row is None and paste.columns and "  " in line:
        # What `grep` left of another table may follow this one.
        return object_rows.parse(line, "", (), paste.subject.namespace)
    return found_row


def _other_row(paste: Paste, line: str, kind: str) -> Resource | None:
    cells = line.split(None, 20)
    age = next((cell for cell in reversed(cells[1:]) if re.fullmatch(AGE, cell)), None)
    if kind in object_rows.KINDS or (age and not paste.columns):
        if kind in ("Namespace", "HTTPRoute") and paste.listed_kind not in ("", kind):
            return None  # other kinds have the same columns
        shown = kind or paste.listed_kind
        return object_rows.parse(line, shown, paste.columns, paste.subject.namespace)
    if kind in ("", "Pod") or age is None or len(cells) < 3:
        return None
    row = dict(zip(paste.columns, cells, strict=False))
    prefix, _, name = row["NAME"].rpartition("/")
    if not re.fullmatch(NAME, name) or (prefix and names.kind_of(prefix) != kind):
        return None
    ref = names.ref_of(kind, row.get("NAMESPACE", paste.subject.namespace), name)
    meta = _meta(ref.namespace, name, age)
    if paste.columns[-1] == "LABELS":
        meta = replace(meta, labels=_labels(line))
        cells.pop()
    if kind in storage.KINDS:
        return storage.from_row(kind, meta, cells[paste.columns.index("NAME") + 1 :])
    if kind == "VolumeAttachment":
        return storage.attachment_from_row(meta, row)
    if kind == "ResourceClaim":
        return _device_claim(meta, row.get("STATE", ""))
    found_workload = _workload(kind, meta, row)
    if found_workload and "IMAGES SELECTOR" in " ".join(paste.columns) and age in cells[2:]:
        # Its containers and their images stand between its age and its selector.
        picks = values.label_selector(" ".join(cells[len(cells) - cells[::-1].index(age) + 2 :]))
        return replace(found_workload, spec=replace(found_workload.spec, selector=picks))
    return found_workload


def _meta(namespace: str, name: str, age: str | None) -> ObjectMeta:
    created = times.parse_when(age or "")[0]
    return ObjectMeta(name=name, namespace=namespace, creation_timestamp=created)


def _cell_value(cell: str | None) -> str:
    return "" if cell in (None, "<none>", "<unset>") else str(cell)


def _any_pod(paste: Paste, row: re.Match[str]) -> Pod | None:
    """Parse a pod's row with any name or column order, by rewriting it as kubectl would."""
    cells = [f"{row['ready']}/{row['total']}", row["status"], row["earlier"], row["rest"]]
    found = re.fullmatch(_POD, " ".join(["pod", *filter(None, cells)]))
    namespace, name = paste.subject.namespace, " ".join(row["names"].split())
    if paste.columns[0] == "NAMESPACE" and " " in name:
        namespace, name = name.split(" ", 1)
    if found is None or not (found["restarts"] or " " not in name):
        return None
    pod = _pod(found, namespace, paste.columns)
    return replace(pod, metadata=replace(pod.metadata, name=name))


def _pod(row: re.Match[str], namespace: str, columns: tuple[str, ...]) -> Pod:
    since = times.parse_age(row["since"] or "")
    age = row["age"] or (row.string.rsplit(None, 1)[-1] if columns[-1:] == ("AGE",) else None)
    meta = _meta(row["namespace"] or namespace, row["name"], age)
    gates = re.search(r"\s(\d{1,2})/(\d{1,2})$", row.string[-8:]) if row["node"] else None
    return Pod(
        metadata=replace(meta, labels=_labels(row.string)),
        origin=Origin.TABLE,
        spec=PodSpec(node_name=_cell_value(row["node"])),
        status=PodStatus(pod_ip=_cell_value(row["ip"])),
        listing=PodRow(
            status=row["status"],
            ready=int(row["ready"]),
            total=int(row["total"]),
            restarts=int(row["restarts"] or 0),
            since_restart=since[0] if since else None,
            gates_pending=gates is not None and gates[1] != gates[2],
        ),
    )


def _labels(line: str) -> dict[str, str]:
    """Return the labels in the last column of `--show-labels`."""
    return values.labels(line.rsplit(None, 1)[-1])


def _date_row(row: Resource, before: Resource | None, stamp: datetime) -> Resource:
    """Date a row by its stamp. The first row has the smallest age, which is the most exact."""
    created = before.metadata.creation_timestamp if before else None
    age = timestamps.age_of(row.metadata.creation_timestamp)
    reborn = age is not None and created and stamp - age > created + max(age, timedelta(minutes=1))
    if created is None or reborn:
        created, before = None if age is None else stamp - age, None
    row = replace(row, metadata=replace(row.metadata, creation_timestamp=created))
    # A pod that is ready in its first row became so at some unknown time.
    if not (isinstance(row, Pod) and isinstance(before, Pod) and _is_ready(row)):
        return row
    became = (Condition(type="Ready", status="True", last_transition_time=stamp),)
    conditions = before.status.conditions if _is_ready(before) else became
    return replace(row, status=replace(row.status, conditions=conditions))


def _keep_last_ending(row: Resource, before: Resource | None) -> Resource:
    """Carry over why a container last ended, which shows only until the back-off begins."""
    if not (isinstance(row, Pod) and isinstance(before, Pod) and row.listing and before.listing):
        return row
    shown = before.listing.status
    ending = shown if shown.removeprefix("Init:") in _ENDINGS else before.listing.last_ending
    return replace(row, listing=replace(row.listing, last_ending=ending))


def _is_ready(pod: Pod) -> bool:
    row = pod.listing
    return row is not None and row.status == "Running" and row.ready == row.total


def _node(row: re.Match[str]) -> Node:
    states = row["status"].split(",")
    ready = {"Ready": "True", "NotReady": "False"}.get(states[0], "Unknown")
    # The columns before it hold spaces, and their number differs between releases of kubectl.
    runtime = re.search(r"\s([a-z][\w-]{0,30}://v?\d\S*+)", row.string)
    return Node(
        metadata=replace(_meta("", row["name"], row["age"]), labels=_labels(row.string)),
        origin=Origin.TABLE,
        spec=NodeSpec(unschedulable="SchedulingDisabled" in states),
        status=NodeStatus(
            conditions=(Condition(type="Ready", status=ready),),
            node_info=NodeInfo(
                kubelet_version=row["version"] or "",
                container_runtime_version=runtime[1] if runtime else "",
            ),
        ),
    )


def _device_claim(meta: ObjectMeta, state: str) -> Resource | None:
    states = set(state.split(","))
    if not states <= {"pending", "allocated", "reserved", "deleted"}:
        return None
    allocation = dra.AllocationResult() if "allocated" in states else None
    status = dra.ResourceClaimStatus(allocation=allocation)
    return dra.ResourceClaim(metadata=meta, origin=Origin.TABLE, status=status)


def _workload(kind: str, meta: ObjectMeta, row: dict[str, str]) -> Workload | None:
    def number(column: str) -> int:
        return int(row[column]) if re.fullmatch(r"[0-9]{1,9}", row.get(column, "")) else 0

    ratio = re.fullmatch(r"(\d{1,9})/(\d{1,9})", row.get("COMPLETIONS") or row.get("READY", ""))
    if not ratio and not row.get("DESIRED", "").isdecimal():
        return None
    ready = int(ratio[1]) if ratio else number("READY" if "READY" in row else "AVAILABLE")
    spec = WorkloadSpec()
    if kind == "Job":
        ended = (Condition(type=row.get("STATUS", ""), status="True"),)
        shown = ended[0].type in ("Complete", "Failed", "Suspended")
        status = WorkloadStatus(succeeded=ready, conditions=ended if shown else ())
    elif kind == "DaemonSet":
        status = WorkloadStatus(
            desired_number_scheduled=number("DESIRED"),
            current_number_scheduled=number("CURRENT"),
            number_ready=ready,
        )
    else:
        spec = WorkloadSpec(replicas=int(ratio[2]) if ratio else number("DESIRED"))
        status = WorkloadStatus(
            replicas=max(number("CURRENT"), number("UP-TO-DATE"), ready),
            ready_replicas=ready,
            updated_replicas=number("UP-TO-DATE"),
        )
    return Workload(kind=kind, metadata=meta, origin=Origin.TABLE, spec=spec, status=status)
