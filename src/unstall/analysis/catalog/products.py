"""Looks up what is known of other products' finalizers and sidecars."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

from unstall.analysis.catalog.entries import CatalogEntry, load


class KnownFinalizer(CatalogEntry, frozen=True, kw_only=True):
    """An entry of `data/finalizers.yaml`, which explains the fields."""

    marks: tuple[str, ...]
    controller: str
    deployment: str = ""
    waits_for: str
    risk: str = ""
    patience: int = 1


class KnownSidecar(CatalogEntry, frozen=True):
    """An entry of `data/sidecars.yaml`, which explains the fields."""

    names: tuple[str, ...]
    images: tuple[str, ...] = ()
    tag: str = ""


def known_finalizer(name: str) -> KnownFinalizer | None:
    """Return what is known of a finalizer. A mark that ends in a slash is a domain."""
    for row in _finalizers():
        if any(mark == name or (mark.endswith("/") and mark in name) for mark in row.marks):
            return row
    return None


def known_sidecar(name: str, image: str) -> KnownSidecar | None:
    """Return the row for a container with this name or image, if it is a known sidecar."""
    repository, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    words = {repository, tag.rpartition("-")[2]}  # as in docker:27-dind
    for row in _sidecars():
        if words & set(row.images) or any(fnmatchcase(name, each) for each in row.names):
            return row
    return None


@cache
def _finalizers() -> Sequence[KnownFinalizer]:
    return load("finalizers", list[KnownFinalizer])


@cache
def _sidecars() -> Sequence[KnownSidecar]:
    return load("sidecars", list[KnownSidecar])
