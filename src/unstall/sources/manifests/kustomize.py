"""Reads a kustomization far enough to tell whether building it would change what we read."""

import posixpath
from dataclasses import dataclass
from typing import Any

from unstall.sources import kinds

_FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SOURCES = ("resources", "bases")
# Any other field may change a workload, or add one.
_INERT = (
    *("apiVersion", "kind", "metadata", "sortOptions", "buildMetadata"),
    *("configMapGenerator", "secretGenerator", "generatorOptions"),
)


@dataclass(frozen=True)
class Kustomization:
    """What a kustomization refers to. Its paths are relative to its folder."""

    resources: list[str]
    patches: list[str]
    transforms: bool  # it does more than list its resources


def read(name: str, document: dict[str, Any]) -> Kustomization | None:
    """Return the document as a kustomization, or None if it is something else."""
    resources = [each for key in _SOURCES for each in kinds.list_at(document, key)]
    if api_version := kinds.text_at(document, "apiVersion"):
        if not api_version.startswith("kustomize.config.k8s.io/"):
            return None
    elif not (document.get("kind") == "Kustomization" or posixpath.basename(name) in _FILE_NAMES):
        return None
    entries = (
        e for key in ("patches", "patchesStrategicMerge") for e in kinds.list_at(document, key)
    )
    return Kustomization(
        resources=list(map(str, resources)),
        patches=[
            each if isinstance(each, str) else kinds.text_at(each, "path") for each in entries
        ],
        transforms=any(value for key, value in document.items() if key not in _SOURCES + _INERT),
    )


def resolve(kustomization_path: str, relative: str) -> str:
    """Return the path of a file that a kustomization refers to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(kustomization_path), relative))
