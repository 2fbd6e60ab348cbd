"""Reads `kubectl describe` of the kinds that run no pods, such as Services and Ingresses."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from unstall.model import kinds
from unstall.model.masking import mask
from unstall.model.meta import Annotations, ObjectMeta, Origin, Ref, Resource
from unstall.sources.kinds import is_typed
from unstall.sources.parse import markup
from unstall.sources.paste import (
    describe_routing,
    describe_tree,
    names,
    prompts,
    remarks,
    times,
    values,
)
from unstall.sources.paste.paste import Paste
from unstall.sources.paste.times import DATE
from unstall.sources.paste.values import Json

# The kinds that are read from kubectl's generic describe.
_GENERIC = names.words(
    "HTTPRoute Gateway GatewayClass APIService ScaledObject MutatingWebhookConfiguration "
    "ValidatingWebhookConfiguration"
)
_QUOTA_ROW = r"(?m)^\s*+([a-z][\w./-]*+)[ \t]++(\d[\w.]*+)[ \t]++(\d[\w.]*+)$"
_CONDITION = (
    rf"(?m)^ *+(\w++)[ \t]++(True|False|Unknown)[ \t]++(?:({DATE})[ \t]++)?(\w++)[ \t]*+(.*)"
)
_RESOURCE_METRIC = r'resource (\S++) (?:of container "([^"]++)" )?on pods(\s++\(as a percentage)?'
# A line that is part of a description, though it is not indented.
_OWN_LINE = (
    rf"(?!Error|ERROR)[A-Z][\w ]{{1,40}}:(?:\s|$)|{_QUOTA_ROW[5:]}|Resource\s++Used|---"
    r"|No (?:resource|LimitRange) |Resource (?:Quotas|Limits)$|\w++\s++(?:True|False|Unknown)\s"
)
_AFTER_GAP = (
    r"(?:Endpoints|Address|Rules|TLS|Spec|Status|Subsets|Conditions):$|"
    r"Events:|No (?:resource|LimitRange) |Resource (?:Quotas|Limits)$|[\w ]{2,40}:\s\s"
)


class _Description(NamedTuple):
    kind: str
    text: str  # without the margin
    end: int  # the line after it

    def every(self, key: str) -> list[str]:
        return [each.strip() for each in re.findall(rf"(?m)^[ \t-]*+{key}:(.*)", self.text)]

    def get(self, key: str) -> str:
        """Return the value of a field. An annotation of that name lies deeper, and yields."""
        found = re.search(rf"(?m)^{key}:(.*)", self.text)
        return found[1].strip() if found else next(iter(self.every(key)), "")

    def conditions(self) -> list[Json]:
        rows = re.findall(_CONDITION, self.text)
        keys = ("type", "status", "lastTransitionTime", "reason", "message")
        return [
            dict(zip(keys, (*r[:2], times.parse_date(r[2]), *r[3:]), strict=True)) for r in rows
        ]


def _service(shown: _Description) -> Json:
    ports = [re.fullmatch(r"(\S++)\s++(\d{1,5})/(\w++)", each) for each in shown.every("Port")]
    targets = [each.partition("/")[0] for each in shown.every("TargetPort")] + [""] * len(ports)
    spec = {
        "type": shown.get("Type") or None,
        "selector": values.labels(shown.get("Selector")),
        "clusterIP": values.text(shown.get("IP")),
        "clusterIPs": values.items(shown.get("IPs")),
        "externalIPs": values.items(shown.get("External IPs")),
        "externalName": shown.get("External Name"),
        "internalTrafficPolicy": shown.get("Internal Traffic Policy") or None,
        "ports": [
            {
                "name": values.text(port[1]),
                "port": port[2],
                "protocol": port[3],
                "targetPort": values.number_or_name(target),
            }
            for port, target in zip(ports, targets, strict=False)
            if port
        ],
    }
    listed = shown.every("Endpoints")
    return {
        "spec": spec,
        "status": values.load_balancer(shown.get("LoadBalancer Ingress")),
        "describedEndpoints": values.hosts(",".join(listed)) if listed else None,
    }


def _endpoints(shown: _Description) -> Json:
    subset: Json = {
        key[0].lower() + key[1:]: [{} for _ in values.items(",".join(shown.every(key)))]
        for key in ("Addresses", "NotReadyAddresses")
    }
    return {"subsets": [subset] if any(subset.values()) else []}


def _slice(shown: _Description) -> Json:
    pairs = zip(shown.every("Addresses"), shown.every("Ready"), strict=False)
    listed = ({"conditions": {"ready": ready != "false"}} for _, ready in pairs)
    return {"endpoints": [*listed], "showsNoPort": shown.get("Ports") == "<unset>"}


def _ingress(shown: _Description) -> Json:
    spec = describe_routing.ingress_spec(shown.text)
    spec["ingressClassName"] = values.text(shown.get("Ingress Class"))
    status = values.load_balancer(shown.get("Address"))
    return {"spec": spec, "status": status, "showsClass": bool(shown.every("Ingress Class"))}


def _budget(shown: _Description) -> Json:
    spec = {
        "selector": values.selector(shown.get("Selector")),
        "minAvailable": values.number_or_name(shown.get("Min available")),
        "maxUnavailable": values.number_or_name(shown.get("Max unavailable")),
    }
    counts = {
        "disruptionsAllowed": "Allowed disruptions",
        "currentHealthy": "Current",
        "desiredHealthy": "Desired",
        "expectedPods": "Total",
    }
    return {"spec": spec, "status": {name: values.text(shown.get(k)) for name, k in counts.items()}}


def _autoscaler(shown: _Description) -> Json:
    spec = {
        "scaleTargetRef": values.scale_target(shown.get("Reference")),
        "minReplicas": values.text(shown.get("Min replicas")),
        "metrics": [
            {
                "containerResource" if container else "resource": {
                    "name": name,
                    "container": container,
                    "target": {"type": "Utilization" if is_share else "AverageValue"},
                }
            }
            for name, container, is_share in re.findall(_RESOURCE_METRIC, shown.text)
        ],
    }
    conditions = shown.conditions()
    if not conditions and "<unknown>" in shown.text:
        conditions = [{"type": "ScalingActive", "status": "Unknown"}]
    return {"spec": spec, "status": {"conditions": conditions}}


def _namespace(shown: _Description) -> Json:
    return {"status": {"phase": shown.get("Status"), "conditions": shown.conditions()}}


def _quota(shown: _Description) -> Json:
    return values.quota(re.findall(_QUOTA_ROW, shown.text))


def _generic(shown: _Description) -> Json:
    tree = describe_tree.parse(shown.text.splitlines())
    fields: Json = describe_tree.to_json(tree, kinds.TYPED[shown.kind].record_type)
    return fields


# A describe does not print its kind. The first of these that starts one of its lines gives it away.
_LAYOUTS: dict[str, tuple[str, Callable[[_Description], Json]]] = {
    "Service": (r"Type:\s++(?:ClusterIP|NodePort|LoadBalancer|ExternalName)$", _service),
    "EndpointSlice": (r"AddressType:", _slice),
    "Endpoints": (r"Subsets:", _endpoints),
    "Ingress": (r"Default backend:|Ingress Class:", _ingress),
    "IngressClass": (
        r"Controller:\s++\S+/\S++$",
        lambda shown: {"spec": {"controller": shown.get("Controller")}},
    ),
    "NetworkPolicy": (
        r" *+PodSelector:",
        lambda shown: {"spec": describe_routing.policy_spec(shown.text)},
    ),
    "PodDisruptionBudget": (r" *+Allowed disruptions:", _budget),
    "HorizontalPodAutoscaler": (r"Min replicas:", _autoscaler),
    "Namespace": (
        r"Status:\s++(?:Active|Terminating)$(?!\n(?:Volume|Claim|IP|Reason|Term))",
        _namespace,
    ),
    "ResourceQuota": (r"Resource\s++Used\s++Hard$", _quota),
}


def opens(paste: Paste, index: int) -> bool:
    """Whether the description of such an object starts at this line."""
    return _description_at(paste, index) is not None


def read(paste: Paste) -> None:
    """Consume one object's description, as far as its events."""
    shown = _description_at(paste, paste.at)
    assert shown is not None
    paste.at, prompted = shown.end, paste.take_subject()
    is_whole = shown.text.startswith("Name:")
    namespace = re.search(r"(?m)^Namespace:[ \t]++(\S++)", shown.text)
    name = shown.get("Name") if is_whole else prompted.name
    ref = names.ref_of(shown.kind, namespace[1] if namespace else prompted.namespace, name)
    paste.subject, paste.table = ref, None
    is_cut = not paste.line(paste.at).lstrip().startswith("Events:")
    # A Service that is cut off may have more ports, and an empty list of addresses may go on.
    is_whole &= not (is_cut and ref.kind == "Service" and not shown.every("Session Affinity"))
    found = _record(shown, ref, Origin.DESCRIBE if is_whole else Origin.FRAGMENT)
    if found is None or (is_cut and _lacks_addresses(shown)):
        paste.lost_rows.append(shown.text.partition("\n")[0])
        return
    paste.objects.append(found)
    kept = repr(found) if "Message:" in shown.text else ""
    for message in shown.every("Message"):
        if repr(mask(message))[1:-1] not in kept:  # as that of a Gateway's listener
            paste.note(message)
    paste.described_objects[ref.kind].add(ref)
    if ref.kind == "Ingress":
        remarks.note_backends(paste, ref.namespace, describe_routing.backends(shown.text))
    elif ref.kind == "Namespace":
        paste.objects += filter(None, _quotas_within(shown, ref.name))


def _lacks_addresses(shown: _Description) -> bool:
    if shown.kind == "EndpointSlice":
        return not shown.every("Ready") and shown.get("Endpoints") != "<none>"
    return shown.kind == "Endpoints" and not shown.every("Addresses")


def _record(shown: _Description, ref: Ref, origin: Origin) -> Resource | None:
    fields = _LAYOUTS[shown.kind][1](shown) if shown.kind in _LAYOUTS else _generic(shown)
    # Only the generic layout shows more of the metadata than its heading does.
    head = values.record(ref.kind, None, origin, {"metadata": fields.pop("metadata", {})})
    meta = head.metadata if head else ObjectMeta()
    created = times.parse_date(shown.get("(?:CreationTimestamp|Created on)"))
    meta = replace(
        meta,
        name=ref.name,
        namespace=ref.namespace,
        labels=dict(_pairs(shown, "Labels")),
        annotations=msgspec.convert(dict(_pairs(shown, "Annotations")), Annotations),
        creation_timestamp=meta.creation_timestamp or created,
    )
    if ref.kind == "Namespace" and shown.get("Status") == "Terminating":
        # Its controller writes the conditions within seconds of the deletion.
        written = (each["lastTransitionTime"] for each in shown.conditions())
        meta = replace(meta, deletion_timestamp=min(filter(None, written), default=None))
    return values.record(ref.kind, meta, origin, fields)


def _pairs(shown: _Description, key: str) -> Iterator[tuple[str, str]]:
    """Yield the labels or annotations that fit on one line each."""
    block = re.search(rf"(?m)^{key}:(.*(?:\n(?![A-Z][\w ]*+:).*)*+)", shown.text)
    for line in block[1].splitlines() if block else ():
        if pair := re.fullmatch(r"([\w./-]++)(?:=|: ++)(.*)", line.strip()):
            yield pair[1], pair[2]


def _quotas_within(namespace: _Description, name: str) -> Iterator[Resource | None]:
    listed = namespace.text.partition("\nResource Quotas")[2].partition("\nResource Limits")[0]
    for text in re.split(r"\n\s*+(?=Name:)", listed)[1:]:
        shown = _Description("ResourceQuota", text, 0)
        yield _record(shown, Ref(shown.kind, name, shown.get("Name")), Origin.DESCRIBE)


def _description_at(paste: Paste, index: int) -> _Description | None:
    first = paste.line(index).strip()
    is_whole = re.fullmatch(rf"Name:\s++{names.NAME}", first) is not None
    # What `grep` leaves of a description is known by the command above it.
    is_piece = paste.subject.kind in _LAYOUTS and paste.subject.name and index == paste.at
    if not (
        is_whole or (is_piece and re.match(_OWN_LINE, first) and prompts.opens(paste, index - 1))
    ):
        return None
    if first.startswith("Events:"):
        return None
    # The first line of a paste is the one most likely to have lost its indentation.
    second = paste.line(index + 1)
    margin = markup.indent(second if is_whole and ":" in second else paste.line(index))
    end = _end(paste, index, margin)
    rest = (line[min(margin, markup.indent(line)) :] for line in paste.lines[index + 1 : end])
    text = "\n".join((first, *filter(None, rest)))
    kind = _kind(text) if is_whole else paste.subject.kind
    return _Description(kind, text, end) if kind else None


def _kind(text: str) -> str:
    if generic := re.search(r"(?m)^API Version:\s++(\S++)\nKind:\s++(\w++)$", text):
        is_ours = generic[2] in _GENERIC and is_typed(generic[2], generic[1])
        return generic[2] if is_ours and "\nMetadata:\n " in text else ""
    if re.search(r"(?m)^(?:Node|Containers|Pod Template|StorageClass|Roles):", text):
        return ""
    return next(
        (kind for kind, (key, _) in _LAYOUTS.items() if re.search(f"(?m)^(?:{key})", text)), ""
    )


def _end(paste: Paste, start: int, margin: int) -> int:
    """Return the line after a description. Before its `Events:`, any line is taken as its own."""
    stray = 0
    index = start + 1
    while (line := paste.line(index)) != markup.FENCE:
        text, is_nested = line.strip(), markup.indent(line) > margin
        if text and not is_nested:
            if text.startswith("Events:"):
                return index
            has_gap = not paste.line(index - 1)
            is_over = text.startswith(("Name:", "NAME", "Error")) or prompts.opens(paste, index)
            if is_over or (has_gap and not re.match(_AFTER_GAP, text)):
                break
            stray = stray or (0 if re.match(_OWN_LINE, text) else index)
        elif text and not paste.line(index - 1) and not re.match(r"[A-Z][\w ]*+:", text):
            break
        index += 1
    return stray or index
