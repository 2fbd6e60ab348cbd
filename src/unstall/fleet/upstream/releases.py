"""Where Fleet's releases differ. Each boundary was found by comparing the tagged sources."""

import re
from dataclasses import dataclass

from unstall.systems import versions
from unstall.systems.versions import Version

_LAST_VERIFIED = {10: 16, 11: 14, 12: 19, 13: 15, 14: 10, 15: 6, 16: 1}  # patch, by minor version
_CHART_PREFIX = re.compile(r"^.*\d[-+_]up(?=v?\d)")


@dataclass(frozen=True, order=True)
class FleetRelease:
    """A release 0.`minor`.`patch` of Fleet, with a property for each known difference."""

    minor: int
    patch: int = 0

    def __str__(self) -> str:
        return f"0.{self.minor}.{self.patch}"

    @property
    def is_verified(self) -> bool:
        """Whether we compared its source. A later patch is probably alike, but gets no writes."""
        return self.patch <= _LAST_VERIFIED.get(self.minor, -1)

    @property
    def matches_display_name(self) -> bool:
        """Whether `clusterName` also matches a cluster's display name."""
        return self.since(14, 2) or self._backported({13: 7})

    @property
    def separates_customizations(self) -> bool:
        """Whether target customizations only set options, and do not select clusters."""
        return self.since(16)

    @property
    def partitions_ungrouped(self) -> bool:
        """Whether a listed partition can hold a cluster that is in no group."""
        return self.since(13)

    @property
    def removes_vetoed(self) -> bool:
        """Whether it deletes a BundleDeployment once `doNotDeploy` applies."""
        return self.since(12, 3)

    @property
    def deletes_early_writes(self) -> bool:
        """Whether it deletes a BundleDeployment that appears just before it would create its own.

        Its create fails with AlreadyExists, so it never learns the UID, and the same pass removes
        every BundleDeployment whose UID it did not note. From 0.14.4 it reads the UID afresh.
        """
        return FIRST_DELETING <= self <= LAST_DELETING

    @property
    def keeps_values_in_secrets(self) -> bool:
        """Whether Helm values are moved from the spec to a Secret."""
        return self.since(12, 1) or self._backported({10: 11, 11: 6})

    @property
    def finalizes_contents(self) -> bool:
        """Whether a Content gets a finalizer named after its Bundle."""
        return self.since(10, 1) and not self.labels_contents

    @property
    def labels_contents(self) -> bool:
        """Whether a BundleDeployment has a label with its Content's name."""
        return self.since(14, 1)

    def since(self, minor: int, patch: int = 0) -> bool:
        """Whether this is the given release or a later one."""
        return (self.minor, self.patch) >= (minor, patch)

    def _backported(self, first_patches: dict[int, int]) -> bool:
        return self.minor in first_patches and self.patch >= first_patches[self.minor]


FIRST_DELETING, LAST_DELETING = FleetRelease(12, 3), FleetRelease(14, 3)
OLDEST, NEWEST = FleetRelease(min(_LAST_VERIFIED)), FleetRelease(*max(_LAST_VERIFIED.items()))
# One for each way in which releases choose clusters and their options, the newest first.
DISTINCT = (NEWEST, FleetRelease(15, 6), FleetRelease(12, 19), FleetRelease(10, 6))
RANGE = f"0.{min(_LAST_VERIFIED)} to 0.{max(_LAST_VERIFIED)}"
VERIFIED = f"{OLDEST} to {NEWEST}"


def from_version(version: Version) -> FleetRelease | None:
    """Return the release of that version, or None outside `RANGE`."""
    major, minor, patch = version
    return FleetRelease(minor, patch) if major == 0 and minor in _LAST_VERIFIED else None


def strip_chart_version(text: str) -> str:
    """Return Fleet's version from a chart's, such as "104.1.0+up0.10.2". Other text stays."""
    return _CHART_PREFIX.sub("", text.strip())


def parse(text: str) -> FleetRelease | None:
    """Return the release that an image tag or a typed version names, or None outside `RANGE`."""
    text = strip_chart_version(text)
    version = versions.parse(text) or versions.parse(f"{text}.0")
    return from_version(version) if version else None
