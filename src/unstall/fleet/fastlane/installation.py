"""Tells which release of Fleet is running, and whether the fast lane may write beside it."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from unstall.fleet.fastlane.settings import FastLaneSettings
from unstall.fleet.upstream import releases
from unstall.fleet.upstream.controllers import controller_tag
from unstall.fleet.upstream.releases import FleetRelease
from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.model.kinds import KINDS
from unstall.model.meta import Record, Resource
from unstall.systems import versions

_NAME = "fleet-controller"
_GIVEN = "fleet.version (--fleet-version)"
# Fleet's other tags are pre-releases, hotfixes and experiments.
_PLAIN_RELEASE = re.compile(r"v?\d+\.\d+\.\d+(-linux)?(-amd64|-arm64)?(\+[\w.-]+)?")


class HoldReason(StrEnum):
    """The kinds of `WriteHold`. The values are metric labels."""

    DELETES_WRITES = "deletes-writes"
    NOT_COMPARED = "not-compared"
    UNKNOWN_VERSION = "unknown-version"
    STALE_VERSION = "stale-version"


class WriteHold(NamedTuple):
    """Why Fleet's version lets the fast lane only shadow, even if it was asked to write."""

    reason: HoldReason
    why: str


class FleetInstallation(NamedTuple):
    """The release that runs, and any hold on writing."""

    release: FleetRelease  # whose rules the fast lane follows: the nearest that is known
    hold: WriteHold | None = None


class _FleetContainer(Record):
    name: str = ""
    image: str = ""


class _FleetPodSpec(Record):
    containers: tuple[_FleetContainer, ...] = ()


class _FleetTemplate(Record):
    spec: _FleetPodSpec = _FleetPodSpec()


class _FleetSpec(Record):
    replicas: int = 1
    template: _FleetTemplate = _FleetTemplate()


class _FleetReplicaStatus(Record):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    available_replicas: int = 0


class ControllerDeployment(Resource):
    """The fields of the Deployment fleet-controller that give its version and health."""

    spec: _FleetSpec = _FleetSpec()
    status: _FleetReplicaStatus = _FleetReplicaStatus()

    @property
    def image(self) -> str:
        """The image of Fleet's container, or else of the first."""
        every = self.spec.template.spec.containers
        fleets = (each for each in every if each.name == _NAME or controller_tag(each.image))
        return next(fleets, every[0] if every else _FleetContainer()).image


def controller_informer(
    client: Client, settings: FastLaneSettings, wake: Callable[[], None]
) -> Informer[ControllerDeployment]:
    """Return an informer for Fleet's Deployment.

    A given version makes the namespace optional, so it is then checked wherever Fleet runs.
    """
    return Informer(
        client,
        KINDS["Deployment"],
        ControllerDeployment,
        namespace="" if settings.version else settings.fleet_namespace,
        fields=f"metadata.name={_NAME}",
        on_change=lambda _before, _after: wake(),
    )


def pick_controller(
    found: Sequence[ControllerDeployment], namespace: str
) -> ControllerDeployment | None:
    """Return the Deployment in that namespace, or else the first."""
    return min(found, key=lambda each: (each.namespace != namespace, each.namespace), default=None)


def identify(
    controller: ControllerDeployment | None, given: str, confirm: Callable[[str], WriteHold | None]
) -> FleetInstallation | str:
    """Return the installation, or why the fast lane should not even shadow.

    Where the image has no version to check `given` against, `confirm` is asked about the image.
    """
    if why := _why_unavailable(controller, given):
        return why
    image, given = controller.image if controller else "", releases.strip_chart_version(given)
    tag = releases.strip_chart_version(image.partition("@")[0].rpartition("/")[2].partition(":")[2])
    tagged = versions.parse(tag)
    if not given:
        if tagged and controller_tag(image):
            return _from_version(tag, is_release=bool(_PLAIN_RELEASE.fullmatch(tag)))
        why = f"the image {image} does not tell Fleet's version: set {_GIVEN}"
        return FleetInstallation(releases.NEWEST, WriteHold(HoldReason.UNKNOWN_VERSION, why))
    if tagged and tagged != versions.parse(given):
        why = f"{_GIVEN} is {given}, but Fleet's image is {image}: correct or remove it"
        return FleetInstallation(_nearest_release(tag), WriteHold(HoldReason.STALE_VERSION, why))
    if image and tag in ("", "latest") and "@" not in image:
        why = f"the image {image} may be another release after any restart: name it by its digest"
        return FleetInstallation(
            _nearest_release(given), WriteHold(HoldReason.UNKNOWN_VERSION, why)
        )
    # A given version vouches for a vendor's rebuild, but not for a pre-release.
    text = tag if versions.is_pre_release(tag) else given
    found = _from_version(text, is_release=bool(_PLAIN_RELEASE.fullmatch(text)))
    return found if found.hold or tagged else found._replace(hold=confirm(image))


def _why_unavailable(controller: ControllerDeployment | None, given: str) -> str:
    if controller is None:
        missing = f"there is no Deployment {_NAME}: give --fleet-namespace or --fleet-version"
        return "" if given else missing
    status = controller.status
    # Scaling Fleet down is how people stop all deployments in a hurry.
    if not (controller.spec.replicas and status.available_replicas):
        return "Fleet's controller is not running"
    is_current = status.observed_generation == controller.metadata.generation
    if not is_current or status.updated_replicas != status.replicas:
        return "Fleet's controller is being replaced"
    return ""


def _nearest_release(text: str) -> FleetRelease:
    is_older = (versions.parse(text) or ()) < (0, releases.OLDEST.minor)
    return releases.parse(text) or (releases.OLDEST if is_older else releases.NEWEST)


def _from_version(text: str, *, is_release: bool) -> FleetInstallation:
    release = _nearest_release(text)
    if release.deletes_early_writes:
        why = (
            f"Fleet {text} may delete a BundleDeployment that was written ahead of it, as "
            f"{releases.FIRST_DELETING} to {releases.LAST_DELETING} do: upgrade Fleet"
        )
        return FleetInstallation(release, WriteHold(HoldReason.DELETES_WRITES, why))
    if not (is_release and releases.parse(text) and release.is_verified):
        known = releases.VERIFIED
        why = f"Fleet {text} is not among the releases that this Unstall knows ({known})"
        return FleetInstallation(release, WriteHold(HoldReason.NOT_COMPARED, why))
    return FleetInstallation(release)
