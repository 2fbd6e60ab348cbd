"""Where each version of a component runs, or is asked for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from unstall.analysis.cluster import ClusterView
from unstall.checks.demands import Demand, demands_of
from unstall.model.meta import Location, Ref
from unstall.systems.advisories import components
from unstall.systems.advisories.components import KUBELET, Build, ComponentRecogniser


@dataclass(frozen=True)
class VersionUse:
    """One version of a component, with the nodes and workloads or the line that has it."""

    build: Build
    location: Location | None = None  # of a pin or a manifest. Without one, it is in the cluster
    nodes: Sequence[str] = ()
    owners: Sequence[Ref] = ()


@dataclass
class _UseSites:
    nodes: dict[str, None] = field(default_factory=dict)
    owners: dict[Ref, None] = field(default_factory=dict)


def uses_of(cluster: ClusterView) -> list[VersionUse]:
    """Return every recognised version on nodes, in workloads' images and in pins."""
    recogniser = ComponentRecogniser(cluster.advisories)
    pinned = [
        (build, pin.location)
        for pin in cluster.plan.pins
        for build in recogniser.pin(pin.name, pin.version)
    ]
    # A manifest's image is also found as a pin, which knows its very line.
    lines = {(build, location.file): location for build, location in reversed(pinned)}
    places: dict[tuple[Build, Location | None], _UseSites] = defaultdict(_UseSites)
    for node in cluster.nodes:
        for build in components.of_node(node):
            places[build, None].nodes[node.name] = None
    builds: dict[str, Build | None] = {}
    for demand in demands_of(cluster):
        manifest = cluster.plan.locations.get(demand.owner)
        for image, nodes in _images(demand).items():
            if image not in builds:
                builds[image] = recogniser.image(image)
            # A node image in a pod is some other cluster's node, and no component of this one.
            if (found := builds[image]) and found.component != KUBELET:
                location = manifest and lines.get((found, manifest.file), manifest)
                places[found, location].owners[demand.owner] = None
                places[found, location].nodes.update(dict.fromkeys(filter(None, nodes)))
    for build, location in pinned:
        # A dump that was cut down by hand looks like any other file, and is searched for pins.
        if cluster.snapshot.live or not (build.image and (build, None) in places):
            places.setdefault((build, location), _UseSites())
    return [VersionUse(*key, tuple(at.nodes), tuple(at.owners)) for key, at in places.items()]


def _images(demand: Demand) -> dict[str, list[str]]:
    """Return each image with the nodes that run it. Pods that a manifest replaces do not count."""
    images: dict[str, list[str]] = {image: [] for image in components.images_of(demand.pod.spec)}
    if demand.replaces:
        return images
    alike = defaultdict(list)
    for pod in demand.existing:
        alike[id(pod.spec.containers), id(pod.spec.init_containers)].append(pod.spec)
    for specs in alike.values():
        nodes = [spec.node_name for spec in specs]
        for image in components.images_of(specs[0]):
            images.setdefault(image, []).extend(nodes)
    return images
