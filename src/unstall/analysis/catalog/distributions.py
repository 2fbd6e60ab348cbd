"""Adapts the commands that run on a node to its Kubernetes distribution, such as k3s."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from unstall.analysis.catalog.entries import CatalogEntry, load
from unstall.model.node import Node


class Distribution(CatalogEntry, frozen=True):
    """An entry of `data/distributions.yaml`: how to recognise it, and the commands to replace."""

    name: str
    marks: tuple[str, ...]
    commands: dict[str, str]


@cache
def distributions() -> Mapping[str, Distribution]:
    """Return the known distributions by name."""
    return {each.name: each for each in load("distributions", list[Distribution])}


def distribution_of(nodes: Iterable[Node]) -> str:
    """Return the name of the distribution that all these nodes show, or ""."""
    names = set(map(_detect, nodes))
    return names.pop() if len(names) == 1 else ""


def adapt(command: str, name: str) -> str:
    """Rewrite a command for the named distribution, if one is named."""
    if not name:
        return command
    commands = distributions()[name].commands
    parts = "|".join(map(re.escape, sorted(commands, key=len, reverse=True)))
    return re.sub(rf"(?<!\S)(?:{parts})", lambda found: commands[found[0]], command)


def _detect(node: Node) -> str:
    info = node.status.node_info
    shown = " ".join((info.kubelet_version, info.os_image, *node.metadata.labels))
    marked = (each for each in distributions().values() if any(m in shown for m in each.marks))
    return next((each.name for each in marked), "")
