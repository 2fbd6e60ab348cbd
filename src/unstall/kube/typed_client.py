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
    items: list[T]
    version: str


class TypedClient:
    """Any failure but a ConflictError leaves it open whether a write took effect."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def get(self, kind: Kind, type_: type[T], name: str, namespace: str = "") -> T | None:
        try:
            with _naming(kind):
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
        """A `stale` listing comes from the server's cache, which is cheaper and may lag."""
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
        """What `decode` keeps of each page."""
        path = kind.path(namespace)
        with _naming(kind):
            if stale:
                content = self.client.get(path, {**query, "resourceVersion": "0"}).content
                version = decode_json(content, _page_of(msgspec.Raw)).metadata.resource_version
                return ObjectList([*decode(content)], version)
            answer = self.client.list(path, decode, query, page_size=page_size)
        return ObjectList(answer.content, answer.version)

    def create(self, kind: Kind, type_: type[T], body: Body, namespace: str = "") -> T:
        with _naming(kind):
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
        """A merge patch, so fields that we do not know stay. `version` is the one that was read."""
        if version:
            metadata = {**changes.get("metadata", {}), "resourceVersion": version}
            changes = {**changes, "metadata": metadata}
        path = kind.path(namespace, name) + (subresource and f"/{subresource}")
        return decode_json(self._write("PATCH", path, changes), type_)

    def merge_status(self, kind: Kind, name: str, status: Body) -> None:
        """A strategic patch, so a list's other entries stay. Only built-in kinds take one."""
        self._write("PATCH", f"{kind.path(name=name)}/status", {"status": status}, strategic=True)

    def delete(
        self, kind: Kind, name: str, *, namespace: str = "", version: str = "", **options: object
    ) -> None:
        """`options` are further fields of DeleteOptions."""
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
    return cast(list[T], decode_json(page, _page_of(cast(Hashable, type_))).items)


def decode_json(content: bytes | msgspec.Raw, type_: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=type_)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ApiError(200, f"an unfamiliar answer: {error}".encode()) from None


@contextmanager
def _naming(kind: Kind) -> Iterator[None]:
    """The server's own words for a missing CRD name neither it nor the cure."""
    try:
        yield
    except ApiError as error:
        if error.no_such_kind and kind.custom:
            error.args = (f"the cluster has no {kind.plural}.{kind.group}: install that CRD",)
        raise


@cache
def _page_of(type_: Any) -> Any:
    return msgspec.defstruct("Page", [("items", list[type_]), ("metadata", ListMeta, ListMeta())])
