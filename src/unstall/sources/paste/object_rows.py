"""Reads the rows of `kubectl get` for the kinds that run no pods, such as Services and Ingresses.

An empty cell leaves no trace, and releases differ in their columns. So a row is known by the shapes
of its cells, between its name and its age.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from unstall.model import kinds
from unstall.model.meta import ObjectMeta, Origin, Resource
from unstall.sources.paste import names, times, values
from unstall.sources.paste.names import NAME, NAMESPACE
from unstall.sources.paste.times import AGE
from unstall.sources.paste.values import MORE, Json

_Cells = dict[str, str]

_LONGEST = 4096
_LIST = rf"\S++{MORE}"
_BUDGET = r"\d{1,9}%?|N/A"
_USE = r"([\w./-]++): ([\w.]++)/([\w.]++)"
_USES = rf"(?: {_USE},?)*+"


class _Table(NamedTuple):
    columns: str  # those that give the kind away
    cells: str  # each with the space before it
    fields: Callable[[_Cells], Json] = lambda _: {}
    sign: str = ""  # what gives a row away where there is no header


def _service(row: _Cells) -> Json:
    type_ = row["type"]
    ports = re.findall(r"(\d{1,5})(?::\d++)?/([A-Z]++)", row["ports"])
    spec = {
        "type": type_,
        "clusterIP": values.text(row["ip"]),
        "ports": [{"port": port, "protocol": protocol} for port, protocol in ports],
        "selector": values.labels(row["wide"]),
        "externalName": row["external"] if type_ == "ExternalName" else None,
        "externalIPs": values.items(row["external"]) if type_ in ("ClusterIP", "NodePort") else [],
    }
    return {"spec": spec, "status": values.load_balancer(row["external"] * ("Load" in type_))}


def _endpoints(row: _Cells) -> Json:
    # The cell is empty, and not `<none>`, if there are addresses and none of them is ready.
    ready: list[Json] = [{} for _ in values.hosts(row["ready"])]
    subset = {"addresses": ready} if row["ready"] else {"notReadyAddresses": [{}]}
    return {"subsets": [] if row["ready"] == "<none>" else [subset]}


def _slice(row: _Cells) -> Json:
    endpoints: list[Json] = [{} for _ in values.items(row["addresses"])]
    return {"endpoints": endpoints, "showsNoPort": row["ports"] == "<unset>"}


def _ingress(row: _Cells) -> Json:
    hosts = values.items(row["hosts"])
    spec = {
        "ingressClassName": values.text(row["class"]),
        "rules": [{"host": host} for host in hosts if host != "*"],
    }
    return {"spec": spec, "status": values.load_balancer(row["address"])}


def _budget(row: _Cells) -> Json:
    spec = {key: values.number_or_name(row[key]) for key in ("minAvailable", "maxUnavailable")}
    return {"spec": spec, "status": {"disruptionsAllowed": row["allowed"]}}


def _autoscaler(row: _Cells) -> Json:
    spec = {
        "scaleTargetRef": values.scale_target(row["target"]),
        "minReplicas": values.text(row["min"]),
    }
    # It still scales up with some of its metrics, and it reads none for a workload with no pods.
    unknown = ["<unknown>" in metric for metric in row["metrics"].split(", ")]
    is_blind = all(unknown) and row["replicas"] != "0"
    state = "False" if is_blind else "Unknown" if any(unknown) else "True"
    message = f"its targets are {row['metrics']}" * any(unknown)
    conditions = [{"type": "ScalingActive", "status": state, "message": message}]
    return {"spec": spec, "status": {"conditions": conditions}}


def _api_service(row: _Cells) -> Json:
    namespace, _, name = row["service"].partition("/")
    service = {"namespace": namespace, "name": name} if name else None
    return {"spec": {"service": service}, "status": _condition("Available", row)}


def _condition(type_: str, row: _Cells) -> Json:
    condition = {"type": type_, "status": row["status"], "reason": row.get("reason")}
    return {"conditions": [condition] if row["status"] else []}


_TABLES = {
    "Service": _Table(
        "CLUSTER-IP EXTERNAL-IP",
        r" (?P<type>ClusterIP|NodePort|LoadBalancer|ExternalName)(?: (?P<ip>\S++))?"
        r" (?P<external>\S++) (?P<ports><none>|\d[\w:/,]++)",
        _service,
        r" (?:ClusterIP|NodePort|LoadBalancer|ExternalName) ",
    ),
    "EndpointSlice": _Table(
        "ADDRESSTYPE ENDPOINTS",
        rf" (?:IPv[46]|FQDN) (?P<ports>{_LIST}) (?P<addresses>{_LIST})",
        _slice,
    ),
    "Endpoints": _Table("ENDPOINTS", rf"(?: (?P<ready><none>|[\w\[]*+[.:]{_LIST}))?", _endpoints),
    "Ingress": _Table(
        "HOSTS ADDRESS PORTS",
        rf"(?: (?P<class><none>|{NAME}))? (?P<hosts>{_LIST})(?: (?P<address>\S++))? 80(?:, 443)?",
        _ingress,
    ),
    "IngressClass": _Table(
        "CONTROLLER PARAMETERS",
        r"(?: \(default\))? (?P<controller>\S++) \S++",
        lambda row: {"spec": {"controller": row["controller"]}},
    ),
    "NetworkPolicy": _Table(
        "POD-SELECTOR",
        r" (?P<selector>.+?)",
        lambda row: {"spec": {"podSelector": values.selector(row["selector"])}},
    ),
    "HTTPRoute": _Table(
        "HOSTNAMES",
        r"(?: \[(?P<hosts>\S*)\])?",
        lambda row: {"spec": {"hostnames": values.items(row["hosts"].replace('"', ""))}},
    ),
    "Gateway": _Table(
        "CLASS ADDRESS PROGRAMMED",
        rf" (?P<class>{NAME})(?: [a-z\d:]\S*+)?(?: (?P<status>True|False|Unknown))?",
        lambda row: {
            "spec": {"gatewayClassName": row["class"]},
            "status": _condition("Programmed", row),
        },
    ),
    "GatewayClass": _Table(
        "CONTROLLER ACCEPTED",
        r" (?P<controller>\S++)(?: (?P<status>True|False|Unknown))?",
        lambda row: {
            "spec": {"controllerName": row["controller"]},
            "status": _condition("Accepted", row),
        },
    ),
    "PodDisruptionBudget": _Table(
        "ALLOWED DISRUPTIONS",
        rf" (?P<minAvailable>{_BUDGET}) (?P<maxUnavailable>{_BUDGET}) (?P<allowed>\d{{1,9}})",
        _budget,
    ),
    "HorizontalPodAutoscaler": _Table(
        "REFERENCE TARGETS",
        rf" (?P<target>[A-Z]\w++/{NAME}) (?P<metrics>.+?) (?P<min>\d{{1,9}}|<unset>)"
        r" \d{1,9} (?P<replicas>\d{1,9})",
        _autoscaler,
        r"<unknown>/",
    ),
    "APIService": _Table(
        "SERVICE AVAILABLE",
        rf" (?P<service>Local|{NAMESPACE}/{NAME}) (?P<status>True|False|Unknown)"
        r"(?: \((?P<reason>\w++)\))?",
        _api_service,
        r"^v\d\S++ \S++ (?:True|False) ",
    ),
    "ResourceQuota": _Table(
        "REQUEST LIMIT",
        _USES,  # some releases print these after the age, so the whole row is searched
        lambda row: values.quota(re.findall(_USE, row["all"])),
    ),
    "Namespace": _Table(
        "",  # many kinds have its columns, and no other
        r" (?P<phase>Active|Terminating)",
        lambda row: {"status": {"phase": row["phase"]}},
        r"^\S++ Terminating \S++$",
    ),
}
KINDS = tuple(_TABLES)
HEADERS = tuple((kind, set(each.columns.split())) for kind, each in _TABLES.items() if each.columns)
_SIGNS = "|".join(f"(?P<{kind}>{each.sign})" for kind, each in _TABLES.items() if each.sign)


def parse(line: str, kind: str, columns: Sequence[str], namespace: str) -> Resource | None:
    """Return the object in a row. `kind` is what its header or its command shows, if anything."""
    line = " ".join(line[:_LONGEST].split())
    start = re.match(rf"(?:{NAMESPACE} )?([a-z][a-z\d.]*+)/{NAME} ", line)
    if start and (named := kinds.find(start[1])) and kind != "APIService":
        kind = named.name
    elif not kind and (sign := re.search(_SIGNS, line)):
        kind = sign.lastgroup or ""
    if kind not in _TABLES:
        return None
    found = re.fullmatch(_pattern(kind, tuple(columns)), line)
    if found is None:
        return None
    row = found.groupdict("")
    rest = row["rest"].split() or [""]
    ref = names.ref_of(kind, row.get("namespace") or namespace, row["name"])
    meta = ObjectMeta(
        name=ref.name,
        namespace=ref.namespace,
        labels=values.labels(rest[-1]) if "LABELS" in columns else {},
        creation_timestamp=times.parse_when(row["age"])[0],
    )
    row |= {"wide": rest[0] if "SELECTOR" in columns else "", "all": line}
    return values.record(kind, meta, Origin.TABLE, _TABLES[kind].fields(row))


def _pattern(kind: str, columns: tuple[str, ...]) -> str:
    cells = _TABLES[kind].cells
    if kind == "Ingress" and columns and "CLASS" not in columns:
        cells = cells.replace(")?", "){0}", 1)  # before Kubernetes 1.18
    namespace = rf"(?:(?P<namespace>{NAMESPACE}) )"
    if not columns or not kinds.is_namespaced(kind):
        namespace += "??"
    elif columns[0] != "NAMESPACE":
        namespace = ""
    more = r"(?P<rest> .*+)?" if columns or kind != "Namespace" else "(?P<rest>)"
    return rf"{namespace}(?:[a-z][a-z\d.]*+/)?(?P<name>{NAME}){cells} (?P<age>{AGE}){more}"
