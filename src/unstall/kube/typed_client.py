"""Reads and changes objects as typed records. Changes are compare-and-swap where asked."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

import msgspec

from unstall.kube.client import Client
from unstall.kube.errors import ApiError, ConflictError, ListMeta
from unstall.model.kinds import Kind

T = TypeVar("T")
Body = Mapping[str, Any]


class ObjectList(NamedTuple, Generic[T]):
    """The items of a listing, and its resource version."""

    items: list[T]
    version: str


class TypedClient:
    """Reads and writes records. After any error but ConflictError, a write may have been made."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def get(self, kind: Kind, type_: type[T], name: str, namespace: str = "") -> T | None:
        """Return an object, or None if it does not exist."""
        try:
            with _explain_missing_crd(kind):
                return decode_json(self.client.get(kind.path(namespace, name)).content, type_)
        except ApiError as error:
            if error.no_such_object:
                return None
            raise

    def list(
        self,
        kind: Kind,
        type_: type[T],
        *,
        namespace: str = "",
        labels: str = "",
        fields: str = "",
        stale: bool = False,
    ) -> ObjectList[T]:
        """List objects. A `stale` listing comes from the server's cache: cheap, but may lag."""
        query = {"labelSelector": labels, "fieldSelector": fields}
        return self.pages(kind, partial(decode_items, type_=type_), namespace, query, stale=stale)

    def pages(
        self,
        kind: Kind,
        decode: Callable[[bytes], Iterable[T]],
        namespace: str,
        query: Mapping[str, str],
        *,
        stale: bool = False,
        page_size: int = 0,
    ) -> ObjectList[T]:
        """List objects, and keep what `decode` makes of each page."""
        path = kind.path(namespace)
        with _explain_missing_crd(kind):
            if stale:
                content = self.client.get(path, {**query, "resourceVersion": "0"}).content
                version = decode_json(content, _page_of(msgspec.Raw)).metadata.resource_version
                return ObjectList([*decode(content)], version)
            answer = self.client.list(path, decode, query, page_size=page_size)
        return ObjectList(answer.content, answer.version)

    def create(self, kind: Kind, type_: type[T], body: Body, namespace: str = "") -> T:
        """Create an object and return it. Raises ConflictError if it exists."""
        with _explain_missing_crd(kind):
            return decode_json(self._write("POST", kind.path(namespace), body), type_)

    def patch(
        self,
        kind: Kind,
        type_: type[T],
        name: str,
        changes: Body,
        *,
        namespace: str = "",
        version: str = "",
        subresource: str = "",
    ) -> T:
        """Apply a merge patch, which keeps unknown fields. With `version`, only to that version."""
        if version:
            metadata = {**changes.get("metadata", {}), "resourceVersion": version}
            changes = {**changes, "metadata": metadata}
        path = kind.path(namespace, name) + (subresource and f"/{subresource}")
        return decode_json(self._write("PATCH", path, changes), type_)

    def merge_status(self, kind: Kind, name: str, status: Body) -> None:
        """Patch a status strategically, which keeps a list's other entries. Built-in kinds only."""
        self._write("PATCH", f"{kind.path(name=name)}/status", {"status": status}, strategic=True)

    def delete(
        self, kind: Kind, name: str, *, namespace: str = "", version: str = "", **options: object
    ) -> None:
        """Delete an object, with `options` as DeleteOptions. Raises ConflictError if it is gone."""
        if version:
            options["preconditions"] = {"resourceVersion": version}
        self._write("DELETE", kind.path(namespace, name), options)

    def _write(self, method: str, path: str, body: Body, *, strategic: bool = False) -> bytes:
        try:
            return self.client.write(method, path, msgspec.json.encode(body), strategic=strategic)
        except ApiError as error:
            if error.code == 409 or (error.no_such_object and method != "POST"):
                raise ConflictError(str(error)) from None
            raise


def decode_items(page: bytes, type_: type[T]) -> list[T]:
    """Decode the items of one page of a list."""
    return cast(list[T], decode_json(page, _page_of(cast(Hashable, type_))).items)


def decode_json(content: bytes | msgspec.Raw, type_: type[T]) -> T:
    """Decode an answer. Raises ApiError, with code 200, if it does not fit the type."""
    try:
        return msgspec.json.decode(content, type=type_)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ApiError(200, f"an unfamiliar answer: {error}".encode()) from None


@contextmanager
def _explain_missing_crd(kind: Kind) -> Iterator[None]:
    """Reword the server's error for a missing CRD, which names neither it nor the cure."""
    try:
        yield
    except ApiError as error:
        if error.no_such_kind and kind.custom:
            error.args = (f"the cluster has no {kind.plural}.{kind.group}: install that CRD",)
        raise


@cache
def _page_of(type_: Any) -> Any:
    return msgspec.defstruct("Page", [("items", list[type_]), ("metadata", ListMeta, ListMeta())])
