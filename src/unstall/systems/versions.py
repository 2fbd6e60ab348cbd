"""Parses component versions, whatever a vendor has added to them."""

import re

_VERSION = re.compile(r"(?<![\d.])(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?!\d|\.\d)")
_PRE_RELEASE = re.compile(r"(?i)[-~.]?(?:alpha|beta|rc|pre)(?![a-z])")
_VENDOR = re.compile(r"[-+~](?!thick$)")

Version = tuple[int, int, int]

# How long the kubelet's gRPC connection to a DRA driver goes unused before it becomes idle.
DRA_IDLE_SECONDS = 30 * 60


def parse(text: str) -> Version | None:
    """Return the upstream release within "v1.34.1-eks-113cf36" or "containerd://2.2.0"."""
    return next(iter(find_all(text)), None)


def find_all(text: str) -> list[Version]:
    """Return every version in the text, in order."""
    return [(int(major), int(minor), int(patch)) for major, minor, patch in _VERSION.findall(text)]


def to_text(version: Version) -> str:
    """Format a version as "1.34.1"."""
    return ".".join(map(str, version))


def is_pre_release(text: str) -> bool:
    """Whether the version is an alpha, a beta or a release candidate."""
    return bool(_PRE_RELEASE.match(_suffix(text)))


def is_vendor_build(text: str) -> bool:
    """Whether the version has a vendor's suffix, such as "-eks-113cf36" or "+k3s1"."""
    return bool(_VENDOR.match(_suffix(text))) and not is_pre_release(text)


def _suffix(text: str) -> str:
    found = _VERSION.search(text)
    return text[found.end() :] if found else ""
