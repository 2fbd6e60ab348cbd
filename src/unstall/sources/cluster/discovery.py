"""Asks the API server's discovery where it serves a kind that the registry lacks."""

from typing import TypeVar

from unstall.kube.client import Client
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import decode_json
from unstall.model.errors import ClusterError
from unstall.model.kinds import Kind, is_name
from unstall.model.meta import Record

R = TypeVar("R", bound=Record)


class _GroupVersion(Record):
    version: str


class _APIGroup(Record):
    versions: tuple[_GroupVersion, ...] = ()  # the preferred one first


class _APIResource(Record):
    name: str
    kind: str
    namespaced: bool = False
    short_names: tuple[str, ...] = ()


class _APIResourceList(Record):
    resources: tuple[_APIResource, ...] | None = None


class Discovery:
    """Finds kinds, and asks about each API group once. Every user may read discovery."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._groups: dict[str, list[Kind]] = {}

    def find(self, word: str, group: str) -> Kind | None:
        """Return the kind that this lower-case word names in the group, if that is served."""
        if group not in self._groups:
            try:
                self._groups[group] = self._read(group) if not group or is_name(group) else []
            except ApiError as error:
                raise ClusterError(f"cannot discover the API group {group}: {error}") from None
        return next((kind for kind in self._groups[group] if kind.is_called(word)), None)

    def _read(self, group: str) -> list[Kind]:
        root = f"/apis/{group}" if group else "/api"
        try:
            versions = self._get(root, _APIGroup).versions if group else (_GroupVersion("v1"),)
        except ApiError as error:
            if error.code == 404:
                return []
            raise
        return [
            Kind(
                each.name,
                group,
                (version,),
                custom=True,
                name=each.kind,
                short_names=each.short_names,
                namespaced=each.namespaced,
            )
            for version in (each.version for each in versions)
            for each in self._get(f"{root}/{version}", _APIResourceList).resources or ()
            if "/" not in each.name  # a subresource
        ]

    def _get(self, path: str, type_: type[R]) -> R:
        return decode_json(self._client.get(path).content, type_)
