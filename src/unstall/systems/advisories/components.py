"""Tells which component, at which version, a node, an image or a pin stands for."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from unstall.model.node import Node
from unstall.model.pod import PodSpec
from unstall.systems import versions
from unstall.systems.advisories.entries import Advisory, read_data

KUBELET, CONTAINERD, RUNC = "kubelet", "containerd", "runc"
KIND = "kindest/node"


class Build(NamedTuple):
    """One version of a component."""

    component: str
    version: str  # as written, so perhaps no version at all
    image: str = ""  # the repository whose tag gave it
    kind_tag: str = ""  # of the kind node image that it is part of

    def __str__(self) -> str:
        return f"{self.component} {self.version}"

    def is_affected_by(self, advisory: Advisory) -> bool:
        """Whether the advisory covers this component, variant and version."""
        return (
            advisory.component == self.component
            and advisory.variant in f"{self.image}:{self.version}"
            and advisory.range_of(self.version) is not None
        )


def of_node(node: Node) -> Iterator[Build]:
    """Yield a node's kubelet and container runtime."""
    info = node.status.node_info
    kind_tag = info.kubelet_version if node.spec.provider_id.startswith("kind://") else ""
    if info.kubelet_version:
        yield Build(KUBELET, info.kubelet_version, kind_tag=kind_tag)
    runtime, _, version = info.container_runtime_version.partition("://")
    if version:
        yield Build(runtime.lower(), version, kind_tag=kind_tag)


def images_of(spec: PodSpec) -> Iterator[str]:
    """Yield the images of a pod's containers and init containers."""
    return (container.image for container in (*spec.containers, *spec.init_containers))


def split_image(image: str) -> tuple[str, str]:
    """Return an image's repository and tag. The tag is empty if there is none."""
    name = image.partition("@")[0]
    repository, colon, tag = name.rpartition(":")
    return (repository, tag) if colon and "/" not in tag else (name, "")


@cache
def kind_runtimes() -> Mapping[versions.Version, str]:
    """Return the containerd in each known kind node image, by the image's Kubernetes version."""
    tags = read_data("kind", dict[str, list[str]])
    return {
        version: runtime
        for runtime, listed in tags.items()
        for version in versions.find_all(" ".join(listed))
    }


@cache
def _built_in() -> Mapping[str, list[str]]:
    return read_data("images", dict[str, list[str]])


class ComponentRecogniser:
    """Maps images and pinned names to components: the built-in ones, and these advisories'."""

    def __init__(self, advisories: Iterable[Advisory] = ()) -> None:
        self._by_image = {end: name for name, ends in _built_in().items() for end in ends}
        self._by_name = {"kubernetes": KUBELET, "crio": "cri-o"}
        for advisory in advisories:
            name = advisory.component
            self._by_name[name.lower()] = name
            ends = advisory.images or (() if name in _built_in() else (name,))
            self._by_image.update(dict.fromkeys(ends, name))

    def image(self, image: str) -> Build | None:
        """Return the build that an image stands for, by the end of its repository."""
        repository, tag = split_image(image)
        parts = repository.split("/")[-8:]
        for start in range(len(parts)):
            end = "/".join(parts[start:])
            if component := self._by_image.get(end):
                return Build(component, tag, repository, tag if end == KIND else "")
        return None

    def pin(self, name: str, version: str) -> list[Build]:
        """Return the builds that a pinned version stands for.

        A kubelet's brings containerd too, whose version is known only for a kind node image.
        """
        build = self.image(f"{name}:{version}")
        if build is None:
            component = self._by_name.get(name)
            return [Build(component, version)] if component else []
        release = versions.parse(build.version)
        if build.component != KUBELET or release is None:
            return [build]
        runtime = kind_runtimes().get(release, "") if build.kind_tag else ""
        return [build, build._replace(component=CONTAINERD, version=runtime)]
