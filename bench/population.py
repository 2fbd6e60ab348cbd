"""Many pods and their events, copied from what a real node reported.

Of every twenty pods one cannot get a sandbox and one is in a crash loop. The rest are healthy.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from tests.command import CASES

NAMESPACES = [f"team-{number}" for number in range(10)]
CAUSES = {"network/cni-binary-missing", "container/app-crash"}

_MIX = ["cni-binary-missing", "crash-loop", *["healthy"] * 18]
PODS_PER_NODE = 30
PODS_PER_WORKLOAD = 50

Object = dict[str, Any]


def pod_with_events(
    number: int, case: str = "", workload: int | None = None, namespace: str = ""
) -> list[Object]:
    """By default, its number decides which case it is a copy of, and where it belongs."""
    text, original = _template(case or _MIX[number % len(_MIX)])
    workload = number // PODS_PER_WORKLOAD if workload is None else workload
    name, uid = f"app-{workload}-{number}", f"00000000-0000-4000-8000-{number:012}"
    namespace = namespace or NAMESPACES[workload % len(NAMESPACES)]
    text = text.replace(original["uid"], uid).replace("lab-node", f"node-{number // PODS_PER_NODE}")
    pod, *events = json.loads(text)
    owner = {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": f"app-{workload}",
        "uid": f"app-{workload}",
    }
    pod["metadata"] |= {
        "name": name,
        "namespace": namespace,
        "ownerReferences": [owner | {"controller": True}],
    }
    for index, event in enumerate(events):
        event["metadata"] |= {"name": f"{name}.{index}", "namespace": namespace}
        event["involvedObject"] |= {"name": name, "namespace": namespace}
        event["message"] = event["message"].replace(f"/{original['name']} ", f"/{name} ")
    return [pod, *events]


def ready_status(pod: Object) -> Object:
    """What a kubelet would report of this pod with one container, had it started at once."""
    status = json.loads(_template("healthy")[0])[0]["status"]
    text = re.sub(
        r"\d{4}-\d\d-\d\dT[\d:]{8}Z", pod["metadata"]["creationTimestamp"], json.dumps(status)
    )
    ready: Object = json.loads(text)
    ready["containerStatuses"][0]["name"] = pod["spec"]["containers"][0]["name"]
    ready.pop("initContainerStatuses", None)
    return ready | {"qosClass": pod["status"]["qosClass"]}


def write_dump(path: Path, pods: int, *, indented: bool, beside: Iterable[Object] = ()) -> None:
    write_list(path, chain(beside, _items(pods)), indented=indented)


def write_list(path: Path, items: Iterable[Object], *, indented: bool) -> None:
    """As kubectl writes a List when `indented`, and as the API server does otherwise."""
    with path.open("w", encoding="utf-8") as file:
        file.write(
            '{\n    "apiVersion": "v1",\n    "items": [\n'
            if indented
            else '{"apiVersion":"v1","items":['
        )
        for index, item in enumerate(items):
            file.write((",\n" if indented else ",") if index else "")
            file.write(_serialised(item, indented=indented))
        file.write('\n    ],\n    "kind": "List"\n}\n' if indented else '],"kind":"List"}')


def pods_in(megabytes: int, *, indented: bool) -> int:
    """How many pods make a dump of this size."""
    return megabytes * 10**6 * len(_MIX) // size_of(_items(len(_MIX)), indented=indented)


def size_of(items: Iterable[Object], *, indented: bool) -> int:
    return sum(len(_serialised(item, indented=indented)) for item in items)


def captured(case: str) -> list[Object]:
    """The objects of a captured case, as kubectl prints them."""
    path = CASES / "captured" / case / "objects.json"
    items: list[Object] = json.loads(path.read_bytes())["items"]
    for item in items:
        item["metadata"].pop("managedFields", None)
    return items


def _items(pods: int) -> Iterator[Object]:
    yield from (pod_with_events(number)[0] for number in range(pods))
    yield from (event for number in range(pods) for event in pod_with_events(number)[1:])


def _serialised(item: Object, *, indented: bool) -> str:
    if indented:
        return textwrap.indent(msgspec.json.format(json.dumps(item), indent=4), " " * 8)
    return json.dumps(item, separators=(",", ":"))


@cache
def _template(case: str) -> tuple[str, Object]:
    items = captured(case)
    pod = [item for item in items if item["kind"] == "Pod"][-1]
    events = [e for e in items if e.get("involvedObject", {}).get("uid") == pod["metadata"]["uid"]]
    return json.dumps([pod, *events]), pod["metadata"]
