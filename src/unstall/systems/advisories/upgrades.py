"""Finds the oldest version to upgrade to."""

from collections.abc import Collection, Iterable, Sequence

from unstall.systems import versions
from unstall.systems.advisories import components
from unstall.systems.advisories.components import CONTAINERD, KIND, KUBELET, Build
from unstall.systems.advisories.entries import Advisory


def to_avoid(known: Iterable[Advisory], applying: Collection[str]) -> list[Advisory]:
    """Return the advisories in `applying`, by id, and all that a version alone would bring."""
    return [a for a in known if a.id in applying or (a.grade == "A" and not a.reported_by)]


def target(build: Build, avoided: Sequence[Advisory]) -> str:
    """Return what to upgrade to: "containerd 2.2.3", "kindest/node:v1.34.8" for kind, or ""."""
    if image := kind_image(build, avoided):
        return image
    found = fixed_release(build, avoided)
    return found and f"{build.component} {found}"


def fixed_release(build: Build, avoided: Sequence[Advisory]) -> str:
    """Return the oldest fix, from the present version on, that has none of these bugs, or ""."""
    present = versions.parse(build.version) or (0, 0, 0)
    fixes = (
        versions.parse(each.fixed)
        for advisory in avoided
        if advisory.component == build.component
        for each in advisory.affected
    )
    for fix in sorted(fix for fix in fixes if fix and fix >= present):
        # The variant is part of the tag, and stays.
        candidate = build._replace(version=versions.to_text(fix), image=build.image + build.version)
        if _is_clear(candidate, avoided):
            return candidate.version
    return ""


def kind_image(build: Build, avoided: Sequence[Advisory]) -> str:
    """Return the oldest newer kind image with none of these bugs and no older runtime, or ""."""
    present = versions.parse(build.kind_tag)
    if present is None:
        return ""
    runtimes = components.kind_runtimes()
    floor = versions.find_all(runtimes.get(present, ""))
    for version, runtime in sorted(runtimes.items()):
        tag = versions.to_text(version)
        parts = (Build(KUBELET, tag), Build(CONTAINERD, runtime))
        newer = version > present and versions.find_all(runtime) >= floor
        if newer and all(_is_clear(part, avoided) for part in parts):
            return f"{KIND}:v{tag}"
    return ""


def _is_clear(build: Build, avoided: Sequence[Advisory]) -> bool:
    return not any(map(build.is_affected_by, avoided))
