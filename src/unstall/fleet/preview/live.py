"""From the management cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import msgspec

from unstall.fleet import read as fleet
from unstall.fleet.preview.inputs import CONTROLLER, PreviewInputs
from unstall.fleet.upstream import targeting, values
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import TypedClient, decode_items
from unstall.model.errors import ClusterError
from unstall.model.fleet import Cluster, NamespaceMapping, ValuesSecret
from unstall.model.kinds import KINDS, SECRETS
from unstall.model.snapshot import Unread

_PAGE_SIZE = 100  # a Bundle's contents may take a megabyte


def read(objects: TypedClient, name: str, namespace: str) -> tuple[PreviewInputs, Cluster]:
    """Only what bears on one cluster."""
    estate = PreviewInputs(lists_groups=True)
    try:
        _list(objects, estate, "Cluster", namespace)
    except ApiError as error:
        if error.no_such_kind:
            raise ClusterError(fleet.NO_FLEET) from None
        if namespace or error.code != 403:
            raise
        _list(objects, estate, "Cluster", objects.client.namespace)
    clusters = [each for each in estate.objects.values() if isinstance(each, Cluster)]
    cluster = targeting.find_cluster(clusters, name, namespace)
    for kind in ("ClusterGroup", "Bundle"):
        _list(objects, estate, kind, cluster.namespace)
    with _optional(estate, "Bundles that other namespaces map to this one"):
        _read_mapped(objects, estate, cluster.namespace)
    with suppress(ApiError):  # the preview says so if the version would have mattered
        _list(objects, estate, "Deployment", fieldSelector=f"metadata.name={CONTROLLER}")

    @cache
    def secrets_in(namespace: str) -> dict[str, Mapping[str, str]]:
        with suppress(ApiError):
            fields = f"type={values.SECRET_TYPE}"
            listing = objects.list(SECRETS, ValuesSecret, namespace=namespace, fields=fields)
            return {each.name: each.data for each in listing.items}
        return {}

    estate.secret_of = lambda bundle: secrets_in(bundle.namespace).get(bundle.name)
    return estate, cluster


def _read_mapped(objects: TypedClient, estate: PreviewInputs, namespace: str) -> None:
    _list(objects, estate, "BundleNamespaceMapping")
    mapping = {e.namespace for e in estate.objects.values() if isinstance(e, NamespaceMapping)}
    if others := sorted(mapping - {namespace}):
        estate.add("Namespace", objects.get(KINDS["Namespace"], dict, namespace) or {})
    for other in others:
        _list(objects, estate, "Bundle", other)


def _list(
    objects: TypedClient, estate: PreviewInputs, kind: str, namespace: str = "", **query: str
) -> None:
    def take(page: bytes) -> tuple[()]:
        for obj in decode_items(page, dict[str, Any]):
            try:
                estate.add(kind, obj)
            except msgspec.ValidationError as error:
                estate.unread.append(Unread(f"{kind} {obj['metadata']['name']}", str(error)))
        return ()

    objects.pages(KINDS[kind], take, namespace, query, page_size=_PAGE_SIZE)


@contextmanager
def _optional(estate: PreviewInputs, what: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.no_such_kind:
            estate.unread.append(Unread(what, str(error)))
