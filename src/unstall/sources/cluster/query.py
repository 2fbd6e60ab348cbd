"""One request for objects, and the records that answer it."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import msgspec

from unstall.kube.client import Client, Parameters, Response
from unstall.kube.errors import ApiError
from unstall.model.event import Event
from unstall.model.kinds import KINDS, SECRETS, Kind
from unstall.model.meta import GenericResource, ObjectMeta, Ref, Resource
from unstall.model.pod import Pod
from unstall.model.snapshot import Coverage
from unstall.sources import decode
from unstall.sources.interning import PodInterner

Found = Resource | Event

_NOT_AN_OBJECT = b"the answer is not a Kubernetes object"


class _Labels(msgspec.Struct):
    labels: dict[str, str] = {}


class _Labelled(msgspec.Struct):
    metadata: _Labels


@dataclass(frozen=True)
class Query:
    """A request for one object if it has a name, else for all that the other fields let through."""

    kind: str
    namespace: str = ""
    name: str = ""
    labels: str = ""
    node: str = ""  # of pods
    about: Ref | None = None  # of events; without a name, every object of its kind
    phase: str = ""  # of namespaces
    metadata_only: bool = False  # of a listing
    search: bool = False  # a name is sought by a list, which can span namespaces
    discovered: Kind | None = None  # for a kind outside the registry, whose `kind` has its group

    @classmethod
    def of(cls, kind: Kind, namespace: str = "", name: str = "") -> "Query":
        """Return the query for objects of a kind, whether from the registry or from discovery."""
        if KINDS.get(kind.name) is kind:
            return cls(kind.name, namespace, name)
        return cls(f"{kind.name}.{kind.group}", namespace, name, discovered=kind)

    @property
    def api(self) -> Kind:
        """Where the API serves the kind."""
        return self.discovered or KINDS[self.kind]

    @property
    def page_size(self) -> int:
        """How many objects to ask for at once, or 0 for the usual. A Bundle may take a megabyte."""
        return 100 if self.kind == "Bundle" else 0

    @property
    def coverage(self) -> Coverage | None:
        """The scope that its answer lists in full, if any."""
        narrowed = self.name or self.labels or self.about or self.phase or self.metadata_only
        return None if narrowed else Coverage(self.kind, self.namespace, self.node)

    def run(self, client: Client, interner: PodInterner | None = None) -> Response[list[Found]]:
        """Send the request, trying each version of the kind's API in turn."""
        *newer, oldest = self.api.versions
        for version in newer:
            try:
                return self._run(client, version, interner)
            except ApiError as error:
                if not error.no_such_kind:
                    raise
        return self._run(client, oldest, interner)

    def _run(
        self, client: Client, version: str, interner: PodInterner | None
    ) -> Response[list[Found]]:
        if self.api is SECRETS:
            return self._run_for_secret(client)
        name = "" if self.search else self.name
        path = self.api.path(self.namespace, name, version=version)
        if name:
            answer = client.get(path)
            return Response([decode_object(self.api, answer.content)], answer.time)
        decoded = partial(self._decode, interner)
        return client.list(
            path,
            decoded,
            self.selectors,
            page_size=self.page_size,
            metadata_only=self.metadata_only,
        )

    def _run_for_secret(self, client: Client) -> Response[list[Found]]:
        """Ask for one Secret's metadata, and keep its labels. Annotations can hold all of it."""
        answer = client.get_metadata(SECRETS.path(self.namespace, self.name))
        try:
            labels = msgspec.json.decode(answer.content, type=_Labelled).metadata.labels
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise ApiError(200, _NOT_AN_OBJECT) from None
        metadata = ObjectMeta(self.name, self.namespace, labels=labels)
        return Response([GenericResource(self.kind, metadata)], answer.time)

    def _decode(self, interner: PodInterner | None, page: bytes) -> list[Found]:
        found = decode_page(self.api, page)
        for each in found:
            if interner and isinstance(each, Pod):
                interner.apply(each)
        return found

    @property
    def selectors(self) -> Parameters:
        """The label and field selectors that pick these objects out of their collection."""
        about = self.about or Ref()
        fields = {
            "metadata.name": self.name,
            "spec.nodeName": self.node,
            "status.phase": self.phase,
            "involvedObject.kind": about.kind,
            "involvedObject.name": about.name,
        }
        terms = ",".join(f"{field}={value}" for field, value in fields.items() if value)
        return {"labelSelector": self.labels, "fieldSelector": terms}


@cache
def _decoder(kind: str) -> msgspec.json.Decoder[Any]:
    type_ = decode.RECORD_TYPES[kind]
    items = list[type_]  # type: ignore[valid-type]
    return msgspec.json.Decoder(msgspec.defstruct("Page", [("items", items)]))


def decode_object(kind: Kind, content: bytes | msgspec.Raw) -> Found:
    """Return the record for one object's JSON. Raises ApiError if it is something else."""
    found = decode_page(kind, b'{"items":[%b]}' % content)
    if len(found) != 1:
        raise ApiError(200, _NOT_AN_OBJECT)
    return found[0]


def decode_page(kind: Kind, page: bytes) -> list[Found]:
    """Return the records in one page of a list. Raises ApiError if it is something else."""
    try:
        if kind.record:
            found = [_record(kind.name, item) for item in _decoder(kind.name).decode(page).items]
        else:
            found = [decode.to_generic(kind.name, kind.group, each) for each in _objects(page)]
    except msgspec.ValidationError:
        found = _decode_leniently(kind, page)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ApiError(200, b"the answer is not JSON") from None
    if not all(isinstance(each, Event) or each.name for each in found):
        raise ApiError(200, _NOT_AN_OBJECT)
    return found


def _record(kind: str, item: Resource | decode.ApiEvent) -> Found:
    if isinstance(item, decode.ApiEvent):
        return item.to_event()
    # The items of a list do not say their kind, and one record serves every workload.
    return item if item.kind == kind else msgspec.structs.replace(item, kind=kind)


def _decode_leniently(kind: Kind, page: bytes) -> list[Found]:
    """Decode more slowly, since a null where a list belongs should not cost a whole listing."""
    try:
        return [decode.to_record(kind.name, each) for each in _objects(page)]
    except (ValueError, msgspec.DecodeError) as error:
        raise ApiError(200, f"an unfamiliar {kind.name}: {error}".encode()) from None


def _objects(page: bytes) -> list[dict[str, Any]]:
    items = msgspec.json.decode(page, type=dict[str, Any])["items"]
    return msgspec.convert(items or [], list[dict[str, Any]])
