"""What a file's path tells, in the folders that known tools write.

kubectl cluster-info dump  nodes.json, NS/pods.json, NS/POD/logs.txt
oc adm must-gather         namespaces/NS/core/pods.yaml, cluster-scoped-resources/core/nodes/,
                           namespaces/NS/pods/POD/CONTAINER/CONTAINER/logs/current.log
troubleshoot               cluster-resources/pods/NS.json, cluster-resources/nodes.json,
                           cluster-resources/pods/logs/NS/POD/CONTAINER.log
"""

import re
from itertools import pairwise

from unstall.model.kinds import TYPED, is_namespaced
from unstall.model.logs import ContainerLog
from unstall.model.snapshot import Coverage
from unstall.model.workload import WORKLOAD_KINDS

# The kind in each folder or file. The first row wins a plural. troubleshoot also writes the plural
# of a short name, as in `pvcs`, and puts hyphens between words, as in `storage-classes`. Three of
# its folders are in the singular.
_RESOURCES = {
    spelling: name
    for name, kind in reversed(TYPED.items())
    for spelling in (
        kind.plural,
        *(f"{short}s" for short in kind.short_names),
        re.sub(r"\B(?=[A-Z])", "-", name).lower() + kind.plural.removeprefix(name.lower()),
    )
} | {"ingress": "Ingress", "network-policy": "NetworkPolicy", "resource-quota": "ResourceQuota"}

_NAMES_OF_DUMPS = {*_RESOURCES, "pod", "event", "describe", "json", "jsonl", "yaml", "yml", "rec"}
_CLUTTER = {".git", "__MACOSX", ".DS_Store", "Thumbs.db", "audit_logs", "must-gather.logs"}
_NEVER_EVIDENCE = (
    r"(?i)\.(?:png|jpe?g|gif|svg|pdf|html?|pcap|db|pprof|swp|pem|crt|key)$"
    r"|(?:^|/)(?:\._[^/]*|secrets?\.(?:json|ya?ml)|[^/]*audit[^/]*\.log(?:\.gz)?)$"
    r"|(?:^|/)aggregated-discovery-apis?\.yaml$"  # what the API server serves, from `oc`
    # The older parts of a container's log on a node.
    r"|/pods/[^/_]+_[^/_]+_[^/_]+/[^/]+/\d+\.log[^/]+$"
)

# Each gives the part of a path that names a resource.
_RESOURCE_PATHS = (
    r"/cluster-resources/(?:custom-resources/)?([^/.]+?)(?:-errors)?(?:/|\.[^/]*/|\.json$)",
    r"/cluster-scoped-resources/[^/]+/([^/.]+)",
    r"/namespaces/[^/]+/(?:core|apps|batch|policy|autoscaling|[^/.]+\.[^/]+)/([^/.]+)",
)
_BUNDLE_MARK = (
    r"/(?:cluster-resources/(?:nodes|(?:pods|events)/[^/]+)\.json$"
    r"|cluster-scoped-resources/|namespaces/[^/]+/core/[^/]+\.yaml$)"
)
_LOG_PATHS = (
    r"/namespaces/(?P<ns>[^/]+)/pods/(?P<pod>[^/]+)/(?P<name>[^/]+)/[^/]+/logs/"
    r"(?:current|(?P<previous>previous))\.log$",
    r"/cluster-resources/pods/logs/(?P<ns>[^/]+)/(?P<pod>[^/]+)/(?P<name>[^/]+?)"
    r"(?P<previous>-previous)?(?<!-errors)\.log$",
    # A node's own files, which `kind export logs` also saves.
    r"/(?P<ns>[a-z0-9-]+)_(?P<pod>[a-z0-9.-]+)_[0-9a-f-]{32,36}/(?P<name>[^/]+)/\d+\.log$",
    r"/(?P<pod>[a-z0-9.-]+)_(?P<ns>[a-z0-9-]+)_(?P<name>[a-z0-9-]+)-[0-9a-f]{12,64}\.log$",
)
_OTHER_LOGS = r"/namespaces/[^/]+/pods/[^/]+/[^/]+/[^/]+/|/cluster-resources/pods/logs/"
_JOURNAL = r"kubelet(?:[_.]service)?(?:\.log|\.txt)?(?:\.gz)?$"
_LISTINGS = (
    r"/cluster-resources/(?P<resource>[^/]+)/(?P<namespace>[^/.]+)\.json$",
    r"/namespaces/(?P<namespace>[^/]+)/[^/]+/(?P<resource>[^/.]+)\.yaml$",
    r"/(?P<namespace>[^/]*)/(?P<resource>[^/.]+)\.(?:json|yaml)$",
)


def is_clutter(relative_path: str) -> bool:
    """Whether a file or folder is of no use, judged by its path within what the user named."""
    parts = relative_path.split("/")
    return not _CLUTTER.isdisjoint(parts) or bool(re.search(_NEVER_EVIDENCE, "/" + relative_path))


def is_bundle_bulk(path: str) -> bool:
    """Whether a bundle keeps here a resource that we do not read, or a container's extras."""
    if re.search(_OTHER_LOGS, path):
        return container_log(path) is None
    return resource_of(path) not in ("", *_RESOURCES)


def resource_of(path: str) -> str:
    """Return the resource that a bundle keeps at this path, or ""."""
    found = _first_match(_RESOURCE_PATHS, path)
    return found[1] if found else ""


def bundle_root(path: str) -> str | None:
    """Return the folder of the must-gather or support bundle that this path shows, if any."""
    mark = re.search(_BUNDLE_MARK, path)
    return path[: mark.start() + 1] if mark else None


def container_log(path: str) -> ContainerLog | None:
    """Return a record, still without lines, if the path is that of a container's log."""
    found = _first_match(_LOG_PATHS, path)
    if found is None:
        return None
    previous = bool(found.groupdict().get("previous"))
    return ContainerLog(found["ns"], found["pod"], found["name"], (), previous)


def is_kubelet_journal(path: str) -> bool:
    """Whether the file is named like a kubelet's log."""
    return re.search(_JOURNAL, path) is not None


def is_error_report(path: str) -> bool:
    """Whether it is where troubleshoot says why it could not list a resource."""
    return bool(resource_of(path)) and path.endswith("-errors.json")


def why_harmless_to_lose(path: str, *, empty: bool) -> str:
    """Return why an answer can do without this file, or "" if it cannot."""
    resource = resource_of(path)
    if container_log(path) or (resource and path.endswith((".log", "-logs-errors.json"))):
        return "a log only helps to explain a failure, which its pod's status would show"
    if resource and _RESOURCES.get(resource) not in ("Pod", "Event", *WORKLOAD_KINDS):
        return "these only help to explain a stall, which the pods' own status would show"
    # A command that fails leaves the file that it was to write empty.
    words = re.split(r"[^a-z]+", path.rpartition("/")[2].lower())
    if empty and not (resource or _NAMES_OF_DUMPS.intersection(words)):
        return "its name does not suggest that it was meant to hold objects"
    return ""


def node_of(path: str) -> str:
    """Return the node whose folder, as in `nodes/NAME/`, holds this path, or ""."""
    folders = path.split("/")[:-1]
    after = [name for before, name in pairwise(folders) if before == "nodes"]
    return after[-1] if after else ""


def coverage(path: str, kind: str) -> Coverage | None:
    """Return what a typed list of this kind at this path is complete for, if anything.

    `kubectl get` writes a plain List, so a selection that someone saved promises nothing.
    """
    found = _first_match(_LISTINGS, path)
    if not found or _RESOURCES.get(found["resource"]) != kind:
        return None
    if not is_namespaced(kind):
        return Coverage(kind)
    return Coverage(kind, found["namespace"]) if found["namespace"] else None


def _first_match(patterns: tuple[str, ...], path: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(pattern, path) for pattern in patterns)), None)
