"""Builds a pod from the fields of its describe, or of any part of one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from unstall.model import pod as model
from unstall.model.container import Container, Endpoint, Port, Probe, Resources
from unstall.model.meta import Condition, LabelSelector, Origin, Present, Ref
from unstall.sources.paste import describe_process, times
from unstall.sources.paste.describe_fields import HEADING, DescribeField, FieldIndex
from unstall.sources.paste.names import words

PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
WAITING_REASONS = words(
    "ContainerCreating PodInitializing CrashLoopBackOff ErrImagePull ImagePullBackOff "
    "ErrImageNeverPull InvalidImageName ImageInspectError CreateContainerConfigError "
    "CreateContainerError RunContainerError PostStartHookError"
)
_EXIT_REASONS = ("OOMKilled", "StartError", "ContainerCannotRun")
_SECTIONS = ("Init Containers", "Containers", "Ephemeral Containers", "Volumes")
_STATES = ("State", "Last State", "Last Termination State")
_STATE_KEYS = ("Reason", "Message", "Exit Code", "Signal", "Started", "Finished")
_CONTAINER_KEYS = frozenset(
    (*_STATES, "Container ID", "Image", "Port", "Ports", "Host Port", "Host Ports", "Ready")
) | {"Restart Count", "Limits", "Requests", "Liveness", "Readiness", "Startup"}
_VOLUME_KEYS = ("Type", "ClaimName", "SecretName", "Name", "Reference")
_LABEL = r"[\w./-]++=[\w.-]*+"
# kubectl shows a port's name since 1.34.
_PORT = r"(?<!\d)\d{1,5}/(UDP|SCTP|)\w*+(?: \(([\w-]++)\))?"
_SPREAD = (
    r"([\w./-]++):(\w++) when max skew (\d{1,9}) is exceeded for selector "
    rf"({_LABEL}(?:,{_LABEL})*+)"
)
_PROBE_NUMBERS = {
    "delay": "initial_delay_seconds",
    "timeout": "timeout_seconds",
    "period": "period_seconds",
    "#success": "success_threshold",
    "#failure": "failure_threshold",
}


@dataclass
class _PodPart:
    """A container or a volume. Its section is empty where the text was cut above it."""

    section: str
    name: str = ""
    fields: list[DescribeField] = field(default_factory=list)
    states: dict[str, list[DescribeField]] = field(default_factory=dict)


def build(fields: Sequence[DescribeField], ref: Ref) -> model.Pod:
    """Return the pod that the fields describe."""
    own, parts = _split(fields)
    top = FieldIndex(own)
    # What was cut off above a "Containers:" line can only be an init container.
    cut_is_init = "Containers" in top.keys
    init = [p for p in parts if p.section == "Init Containers" or (cut_is_init and not p.section)]
    main = [p for p in parts if p.section == "Containers" or not (cut_is_init or p.section)]
    gates = [line.split() for line in top.field("Readiness Gates").items]
    group = top.text("PodGroupName")
    spec = model.PodSpec(
        node_name=top.text("Node", "Host").partition("/")[0],
        service_account_name=top.text("Service Account"),
        runtime_class_name=top.text("Runtime Class Name"),
        init_containers=tuple(map(_container, init)),
        containers=tuple(map(_container, main)),
        volumes=tuple(_volume(part) for part in parts if part.section == "Volumes"),
        node_selector=top.pairs("Node-Selectors"),
        tolerations=tuple(map(_toleration, top.field("Tolerations").items)),
        topology_spread_constraints=_spreads(top.field("Topology Spread Constraints").items),
        scheduling_gates=tuple(
            map(model.Named, top.field("Scheduling Gates", "SchedulingGates").items)
        ),
        scheduling_group=model.SchedulingGroup(group) if group else None,
        readiness_gates=tuple(model.ReadinessGate(g[0]) for g in gates if g[0] != "Type"),
    )
    conditions = {each.type: each for each in top.conditions()}
    for gate in gates:
        if gate[-1] in ("True", "False", "Unknown"):
            conditions.setdefault(gate[0], Condition(type=gate[0], status=gate[-1]))
    status = model.PodStatus(
        phase=top.text("Status") if top.text("Status") in PHASES else "",
        reason=top.text("Reason"),
        message=top.message(),
        qos_class=top.text("QoS Class"),
        nominated_node_name=top.text("NominatedNodeName"),
        pod_ip=top.text("IP"),
        start_time=times.parse_date(top.text("Start Time")),
        conditions=tuple(conditions.values()),
        init_container_statuses=tuple(_statuses(init)),
        container_statuses=tuple(_statuses(main)),
    )
    meta = top.meta(ref.namespace, ref.name)
    return model.Pod(metadata=meta, origin=Origin.DESCRIBE, spec=spec, status=status)


def _split(fields: Sequence[DescribeField]) -> tuple[list[DescribeField], list[_PodPart]]:
    """Return the pod's own fields, and its containers and volumes."""
    own: list[DescribeField] = []
    parts: list[_PodPart] = []
    section, part, state = "", None, None
    for index, each in enumerate(fields):
        key = each.key
        if state is None and (implied := _implied_state(fields[index : index + 3])):
            part = part or _add_part(parts, section, "")
            state = part.states[implied.key] = [implied]
        if state is not None and key in _STATE_KEYS:
            state.append(each)
            continue
        state = None
        if key == HEADING:
            is_volume = any(following.key == "Type" for following in fields[index + 1 : index + 2])
            part = _add_part(parts, "Volumes" if is_volume else section, each.value)
        elif (part and part.section == "Volumes" and key in _VOLUME_KEYS) or (
            part and part.section != "Volumes" and key in describe_process.KEYS
        ):
            part.fields.append(each)
        elif key in _CONTAINER_KEYS:
            if part is None or (key == "State" and key in part.states):
                part = _add_part(parts, section, "")
            part.fields.append(each)
            if key in _STATES:
                state = part.states["State" if key == "State" else "Last State"] = [each]
        else:
            own.append(each)
            section, part = (key, None) if key in _SECTIONS else (section, part)
    return own, parts


def _add_part(parts: list[_PodPart], section: str, name: str) -> _PodPart:
    parts.append(_PodPart(section, name))
    return parts[-1]


def _implied_state(ahead: Sequence[DescribeField]) -> DescribeField | None:
    """Return the `State` line that was cut off above these details, if they imply one."""
    first = ahead[0]
    if first.key == "Reason" and first.value in WAITING_REASONS:
        return DescribeField("State", "Waiting")
    exited = first.value in _EXIT_REASONS or any(each.key == "Exit Code" for each in ahead)
    return (
        DescribeField("Last State", "Terminated") if first.key in _STATE_KEYS and exited else None
    )


def _container(part: _PodPart) -> Container:
    fields = FieldIndex(part.fields)
    inside, outside = (
        [int(port) for port in re.findall(r"(?<!\d)(\d{1,5})/", fields.text(key, f"{key}s"))]
        for key in ("Port", "Host Port")
    )
    outside += [0] * len(inside)
    details = re.findall(_PORT, fields.text("Port", "Ports"))
    return Container(
        name=part.name,
        image=fields.text("Image"),
        ports=tuple(
            Port(name, container_port=port, host_port=host_port, protocol=protocol or "TCP")
            for port, host_port, (protocol, name) in zip(inside, outside, details, strict=False)
        ),
        resources=Resources(
            requests=fields.quantities("Requests"), limits=fields.quantities("Limits")
        ),
        startup_probe=_probe(fields.text("Startup")),
        liveness_probe=_probe(fields.text("Liveness")),
        readiness_probe=_probe(fields.text("Readiness")),
        **describe_process.raw_fields(fields),
    )


def _probe(text: str) -> Probe | None:
    if not text:
        return None
    action, _, target = text.partition(" ")
    address = re.match(r"(?:<pod>)?(?:(https?)://)?[^:\s]*+:([\w-]{1,63}+)(\S*+)", target)
    endpoint = None
    if address:
        port = int(address[2]) if address[2].isdecimal() else address[2]
        endpoint = Endpoint(port=port, path=address[3], scheme=(address[1] or "").upper())
    numbers = re.findall(r" (delay|timeout|period|#success|#failure)=(\d{1,9})", text)
    return Probe(
        http_get=endpoint if action == "http-get" else None,
        tcp_socket=endpoint if action == "tcp-socket" else None,
        grpc=endpoint if action == "grpc" else None,
        exec=describe_process.exec_action(target) if action == "exec" else None,
        **{_PROBE_NUMBERS[name]: int(number) for name, number in numbers},
    )


def _statuses(parts: Sequence[_PodPart]) -> Iterator[model.ContainerStatus]:
    for part in parts:
        fields = FieldIndex(part.fields)
        if part.states or "Restart Count" in fields.keys:
            yield model.ContainerStatus(
                name=part.name,
                image=fields.text("Image"),
                ready={"True": True, "False": False}.get(fields.text("Ready")),
                restart_count=fields.number("Restart Count") or 0,
                state=_state(part.states.get("State", ())),
                last_state=_state(part.states.get("Last State", ())),
            )


def _state(lines: Sequence[DescribeField]) -> model.ContainerState:
    fields = FieldIndex(lines)
    started = times.parse_date(fields.text("Started"))
    match fields.text(*_STATES):
        case "Waiting":
            waiting = model.Waiting(reason=fields.text("Reason"), message=fields.message())
            return model.ContainerState(waiting=waiting)
        case "Running":
            return model.ContainerState(running=model.Running(started))
        case "Terminated":
            terminated = model.Terminated(
                exit_code=fields.number("Exit Code"),
                reason=fields.text("Reason"),
                message=fields.message(),
                started_at=started,
                finished_at=times.parse_date(fields.text("Finished")),
            )
            return model.ContainerState(terminated=terminated)
    return model.ContainerState()


def _volume(part: _PodPart) -> model.Volume:
    fields = FieldIndex(part.fields)
    match fields.text("Type").partition(" ")[0]:
        case "PersistentVolumeClaim":
            claim = model.ClaimSource(fields.text("ClaimName"))
            return model.Volume(part.name, persistent_volume_claim=claim)
        case "EphemeralVolume":
            return model.Volume(part.name, ephemeral=Present())
        case "ConfigMap":
            return model.Volume(part.name, config_map=model.ConfigMapSource(fields.text("Name")))
        case "Secret":
            return model.Volume(part.name, secret=model.SecretSource(fields.text("SecretName")))
        case "EmptyDir":
            return model.Volume(part.name, empty_dir=Present())
        case "Projected":
            return model.Volume(part.name, projected=Present())
        case "DownwardAPI":
            return model.Volume(part.name, downward_api=Present())
        case "Image":
            return model.Volume(part.name, image=model.ImageSource(fields.text("Reference")))
    return model.Volume(part.name)


def _spreads(lines: Sequence[str]) -> tuple[model.TopologySpreadConstraint, ...]:
    """Return the constraints whose selector is a plain list of labels."""
    return tuple(
        model.TopologySpreadConstraint(
            found[1],
            LabelSelector(dict(pair.split("=") for pair in found[4].split(","))),
            max_skew=int(found[3]),
            when_unsatisfiable=found[2],
        )
        for line in lines
        if (found := re.fullmatch(_SPREAD, line))
    )


def _toleration(line: str) -> model.Toleration:
    head = "" if line.startswith("op=") else line.split()[0]
    pair, _, effect = head.partition(":")
    key, _, value = pair.partition("=")
    # kubectl used to leave out "op=Exists", which a toleration with no value nearly always has.
    return model.Toleration(key, "Equal" if value else "Exists", value, effect)
