"""Reads component versions, whatever a vendor has added to them."""

import re

_VERSION = re.compile(r"(?<![\d.])(\d{1,4})\.(\d{1,4})\.(\d{1,4})(?!\d|\.\d)")
_PRE_RELEASE = re.compile(r"(?i)[-~.]?(?:alpha|beta|rc|pre)(?![a-z])")
_VENDOR = re.compile(r"[-+~](?!thick$)")

Version = tuple[int, int, int]

DRA_IDLE_SECONDS = 30 * 60


def parse(text: str) -> Version | None:
    """The upstream release within "v1.34.1-eks-113cf36" or "containerd://2.2.0"."""
    return next(iter(find_all(text)), None)


def find_all(text: str) -> list[Version]:
    return [(int(major), int(minor), int(patch)) for major, minor, patch in _VERSION.findall(text)]


def to_text(version: Version) -> str:
    return ".".join(map(str, version))


def is_pre_release(text: str) -> bool:
    return bool(_PRE_RELEASE.match(_suffix(text)))


def is_vendor_build(text: str) -> bool:
    return bool(_VENDOR.match(_suffix(text))) and not is_pre_release(text)


def _suffix(text: str) -> str:
    found = _VERSION.search(text)
    return text[found.end() :] if found else ""
