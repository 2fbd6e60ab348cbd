"""The networks that a pod joins: from the runtime's CNI configuration, and from definitions."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from unstall.kube.typed_client import TypedClient
from unstall.manager.nodes import LiveNode
from unstall.model.errors import UnstallError
from unstall.model.kinds import KINDS
from unstall.model.networks import NetworkAttachmentDefinition
from unstall.remedies.gate.ip_counters.counts import NoConfigError, UnreadableError
from unstall.remedies.gate.settings import GateAgentSettings
from unstall.systems.multus import HOST_LOCAL
from unstall.systems.whereabouts.fields import GoJsonFields

AWS, FLANNEL = "aws-cni", "flannel"
WRITING_TIME = 2.0  # seconds for which a CNI configuration may be missing as it is replaced

_ENDINGS = (".conf", ".conflist", ".json")
_MOST_BYTES = 2 << 20  # as in containerd
_USUAL_FOLDER = ("etc", "cni", "net.d")
# Their `ipam` block says nothing. Antrea's agent runs host-local in its own container.
_OWN_POOL = (AWS, "antrea")
_MULTUS = ("multus", "multus-shim")
_KEPT_FOR, _RETRY = 300, 5  # seconds, of a definition and of a failure to get it


class CniNetwork(NamedTuple):
    """A network, and what hands out its addresses."""

    name: str
    allocator: str  # the IPAM plugin, or the main plugin if it has none. Empty if it is unknown
    main: GoJsonFields = GoJsonFields({}, "")  # of the plugin that makes the interface

    @property
    def plugin(self) -> str:
        """The `type` of its main plugin."""
        return self.main.get("type", "")

    @property
    def ipam(self) -> dict[str, Any]:
        """The `ipam` section of its main plugin, or an empty one."""
        return self.main.raw("ipam") or {}


class CniFolder:
    """The CNI configuration folder. It notices when the runtime must be reading another.

    A kubelet is Ready only with a configuration, so the right folder has shown one by then.
    """

    def __init__(self, settings: GateAgentSettings, clock: Callable[[], float]) -> None:
        self._path, self._clock = settings.on_host(settings.cni_dir), clock
        self.has_held_config = False  # it has held a configuration
        self.error = ""  # why it seems to be the wrong one
        self._empty_since = math.inf

    def primary_networks(self, node: LiveNode) -> list[CniNetwork] | None:
        """Return every pod's networks, or None once this seems to be the wrong folder."""
        try:
            top = read_first_config(self._path)
        except (NoConfigError, UnreadableError) as error:
            if self.has_held_config or not node.is_ready or node.holds("NetworkUnavailable"):
                self.error, self._empty_since = "", math.inf
                raise
            self.error = (
                f"the node's network is ready, but {error}."
                " Set --gate-cni-dir (the chart's host.cniConfDir) to the runtime's folder"
            )
            self._empty_since = min(self._empty_since, self._clock())
            if self._clock() - self._empty_since < WRITING_TIME:
                raise
            return None
        self.has_held_config, self.error = True, ""
        return _primary_networks(top, self._path)


def read_first_config(folder: Path) -> GoJsonFields:
    """Read the first file by name. containerd goes no further, even if that one is broken."""
    try:
        files = [f for f in folder.iterdir() if f.name.endswith(_ENDINGS) and f.is_file()]
    except OSError as error:
        raise UnreadableError(f"cannot read {folder}: {error.strerror}") from None
    if not files:
        raise NoConfigError(f"{folder} holds no CNI configuration")
    return _read(min(files))


def _primary_networks(top: GoJsonFields, folder: Path) -> list[CniNetwork]:
    """Return the networks that this configuration gives every pod, seen through Multus."""
    try:
        own = _network(top)
        if own.plugin not in _MULTUS:
            return [own]
        if target := own.main.get("clusterNetwork", ""):
            return [_cluster_network(target, folder)]
        return [_network(each, own.name) for each in own.main.children("delegates")] or [own]
    except ValueError as error:
        raise NoConfigError(f"the CNI configuration in {folder} is not valid: {error}") from None


def _cluster_network(target: str, folder: Path) -> CniNetwork:
    """Follow Multus' `clusterNetwork`, if it is a file of the CNI folder.

    Multus gives the path in its own container, so only the end of that can be compared. It may also
    name a definition, a folder or a file elsewhere, and the agent can see none of those.
    """
    path = Path(target)
    beside = folder / path.name
    is_expected = path.parent.parts[-3:] in (folder.parts[-3:], _USUAL_FOLDER)
    if target.endswith(_ENDINGS) and (is_expected or beside.exists()):
        return _network(_read(beside))
    return CniNetwork(target, "")


def _read(path: Path) -> GoJsonFields:
    try:
        with path.open("rb") as file:
            top = GoJsonFields.decode(file.read(_MOST_BYTES), "it")
        if not top.get("name", ""):
            raise ValueError("it has no name")
        if not top.raw(needed := "plugins" if path.suffix == ".conflist" else "type"):
            raise ValueError(f"it has no {needed}")
        _plugins(top)
    except FileNotFoundError:
        raise NoConfigError(f"{path} does not exist") from None
    except OSError as error:
        raise UnreadableError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise NoConfigError(f"{path} is no valid CNI configuration: {error}") from None
    return top


def _plugins(top: GoJsonFields) -> list[GoJsonFields]:
    plugins = top.children("plugins") or [top]
    if not all(each.get("type", "") for each in plugins):
        raise ValueError("a plugin has no type")
    return plugins


def _network(top: GoJsonFields, name: str = "") -> CniNetwork:
    """Return the first plugin's network. A later one's IPAM, as in AWS's list, is not for it."""
    main = _plugins(top)[0]
    plugin = main.get("type", "")
    named = "" if plugin in _OWN_POOL else main.child("ipam").get("type", "")
    allocator = named or (HOST_LOCAL if plugin == FLANNEL else plugin)
    return CniNetwork(top.get("name", "") or name, allocator, main)


class DefinitionCache:
    """NetworkAttachmentDefinitions, each remembered for a while."""

    def __init__(self, objects: TypedClient, clock: Callable[[], float]) -> None:
        self._objects, self._clock = objects, clock
        self._known: dict[tuple[str, str], tuple[float, CniNetwork | str]] = {}

    def network(self, namespace: str, name: str) -> CniNetwork:
        """Return the network of a definition. Raises UnreadableError."""
        until, found = self._known.get((namespace, name), (float("-inf"), ""))
        if self._clock() >= until:
            try:
                found, keep = self._fetch(namespace, name), _KEPT_FOR
            except (UnstallError, ValueError) as error:
                found, keep = f"cannot read the network {namespace}/{name}: {error}", _RETRY
            self._known[namespace, name] = self._clock() + keep, found
        if isinstance(found, str):
            raise UnreadableError(found)
        return found

    def _fetch(self, namespace: str, name: str) -> CniNetwork:
        kind, named = KINDS["NetworkAttachmentDefinition"], f"metadata.name={name}"
        found = self._objects.list(
            kind, NetworkAttachmentDefinition, namespace=namespace, fields=named
        ).items
        if not found:
            raise ValueError("it does not exist")
        if not found[0].spec.config.strip():  # Multus then looks in a folder of its own
            return CniNetwork(name, "")
        return _network(GoJsonFields.decode(found[0].spec.config, "its config"), name)
