"""Reads a preview's inputs from the management cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import msgspec

from unstall.fleet.preview.inputs import PreviewInputs
from unstall.fleet.read import NO_FLEET
from unstall.fleet.upstream import targeting, values
from unstall.fleet.upstream.controllers import DEFAULT_REF
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import TypedClient, decode_items
from unstall.model.errors import ClusterError
from unstall.model.fleet import Cluster, NamespaceMapping, ValuesSecret
from unstall.model.kinds import KINDS, SECRETS
from unstall.model.snapshot import Unread

_PAGE_SIZE = 100  # a Bundle's contents may take a megabyte


def read(objects: TypedClient, name: str, namespace: str) -> tuple[PreviewInputs, Cluster]:
    """Return the objects that bear on the named cluster, and that cluster."""
    inputs = PreviewInputs(lists_groups=True)
    try:
        _list(objects, inputs, "Cluster", namespace)
    except ApiError as error:
        if error.no_such_kind:
            raise ClusterError(NO_FLEET) from None
        if namespace or error.code != 403:
            raise
        _list(objects, inputs, "Cluster", objects.client.namespace)
    clusters = [each for each in inputs.objects.values() if isinstance(each, Cluster)]
    cluster = targeting.find_cluster(clusters, name, namespace)
    for kind in ("ClusterGroup", "Bundle"):
        _list(objects, inputs, kind, cluster.namespace)
    with _optional(inputs, "Bundles that other namespaces map to this one"):
        _read_mapped(objects, inputs, cluster.namespace)
    with suppress(ApiError):  # the preview says so if the version would have mattered
        _list(objects, inputs, "Deployment", fieldSelector=f"metadata.name={DEFAULT_REF.name}")

    @cache
    def secrets_in(namespace: str) -> dict[str, Mapping[str, str]]:
        with suppress(ApiError):
            fields = f"type={values.SECRET_TYPE}"
            listing = objects.list(SECRETS, ValuesSecret, namespace=namespace, fields=fields)
            return {each.name: each.data for each in listing.items}
        return {}

    inputs.secret_of = lambda bundle: secrets_in(bundle.namespace).get(bundle.name)
    return inputs, cluster


def _read_mapped(objects: TypedClient, inputs: PreviewInputs, namespace: str) -> None:
    _list(objects, inputs, "BundleNamespaceMapping")
    mapping = {e.namespace for e in inputs.objects.values() if isinstance(e, NamespaceMapping)}
    if others := sorted(mapping - {namespace}):
        inputs.add("Namespace", objects.get(KINDS["Namespace"], dict, namespace) or {})
    for other in others:
        _list(objects, inputs, "Bundle", other)


def _list(
    objects: TypedClient, inputs: PreviewInputs, kind: str, namespace: str = "", **query: str
) -> None:
    def take(page: bytes) -> tuple[()]:
        for obj in decode_items(page, dict[str, Any]):
            try:
                inputs.add(kind, obj)
            except msgspec.ValidationError as error:
                inputs.unread.append(Unread(f"{kind} {obj['metadata']['name']}", str(error)))
        return ()

    objects.pages(KINDS[kind], take, namespace, query, page_size=_PAGE_SIZE)


@contextmanager
def _optional(inputs: PreviewInputs, what: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if not error.no_such_kind:
            inputs.unread.append(Unread(what, str(error)))
