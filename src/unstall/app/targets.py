"""Targets, named as kubectl names objects."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from unstall.model import kinds
from unstall.model.errors import UsageError
from unstall.model.target import Target
from unstall.systems import selectors

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]{0,252}")


def parse(
    words: Sequence[str], *, namespace: str = "", all_namespaces: bool = False, selector: str = ""
) -> Target:
    """Return the target that a command's arguments name. Raises UsageError."""
    target = _object_in(words)
    if target.kind == "Namespace":
        target, namespace = Target(), target.name
    if target.kind and selector:
        raise UsageError("give a name or a selector, not both")
    selectors.parse(selector)
    return replace(
        target,
        namespace=namespace and object_name(namespace),
        all_namespaces=all_namespaces,
        selector=selector,
    )


def object_name(name: str) -> str:
    """Return the name. Raises UsageError if no Kubernetes object could have it."""
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} is not a Kubernetes name")
    return name


def _object_in(words: Sequence[str]) -> Target:
    """Parse `TYPE/NAME`, `TYPE NAME` or a pod's bare name. A bare `pods` means all of them."""
    if not words or list(words) in (["pods"], ["pod"], ["po"]):
        return Target()
    known = [kind for kind in kinds.KINDS.values() if kind.target]
    if len(words) == 1 and words[0].endswith("s") and any(k.is_called(words[0]) for k in known):
        raise UsageError(f"name one, as in {words[0]}/NAME, or give no target for all pods")
    parts = "/".join(words).split("/")
    if len(parts) > 2:
        raise UsageError(f"give one target, as TYPE/NAME, not {' '.join(words)!r}")
    type_, name = parts if len(parts) == 2 else ("pod", parts[0])
    kind, (word, group) = kinds.find(type_), kinds.split_type(type_)
    if kind is kinds.KINDS["ManagementCluster"]:  # Fleet's Cluster answers to Rancher's name too
        kind = kinds.KINDS["Cluster"]
    if kind and kind.target:
        return Target(kind=kind.name, name=object_name(name))
    if group and _NAME.fullmatch(type_):
        word = kind.name.lower() if kind else word
        return Target(kind=word, group=group, name=object_name(name))
    raise UsageError(
        f"cannot explain a {type_!r}; the type is one of {', '.join(k.name.lower() for k in known)}"
        ", or a custom resource with its API group, as in rayclusters.ray.io"
    )
