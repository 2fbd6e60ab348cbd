"""Parses and validates the variables and the configuration of a CNI call."""

import re
from functools import cached_property

from unstall.ipam.agent import gc
from unstall.ipam.agent.journal import Attachment
from unstall.ipam.cni import networks, status_client
from unstall.ipam.cni.wire import WireRequest
from unstall.ipam.errors import CniCode, CniError
from unstall.model.ipam import CNI_VERSIONS
from unstall.systems.whereabouts.fields import GoJsonFields

_FIRST_VERSION = {"CHECK": "0.4.0", "GC": "1.1.0", "STATUS": "1.1.0"}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,254}")
_INTERFACE = re.compile(r"(?!\.\.?$)[^/:\s]{1,15}")
_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,9})?")
_LONGEST_VARIABLE = 1 << 14


class CniCall:
    """One execution of the plugin. Each part is checked when it is used, so a DEL needs little."""

    def __init__(self, request: WireRequest) -> None:
        self._request = request
        self.command = self._variable("CNI_COMMAND")
        called_at = self._variable("called_at")
        if not _SECONDS.fullmatch(called_at):
            raise CniError(CniCode.UNDECODABLE, "the request does not say when it was made")
        self.at = float(called_at)
        try:
            self.config = GoJsonFields.decode(
                request.get("config", b""), "the network configuration"
            )
        except ValueError as error:
            raise CniError(CniCode.UNDECODABLE, str(error)) from None
        self.is_idle_query = self.command == "STATUS" and status_client.FIELD in request
        version = self.config.raw("cniVersion")
        self.version = version if isinstance(version, str) else ""

    def check_version(self) -> None:
        """Raise CniError unless we serve the call's `cniVersion`, and it has this command."""
        first = _FIRST_VERSION.get(self.command, CNI_VERSIONS[0])
        if self.version not in CNI_VERSIONS[CNI_VERSIONS.index(first) :]:
            raise CniError(
                CniCode.INCOMPATIBLE_VERSION,
                f"incompatible CNI versions: {self.command} needs a cniVersion from {first} "
                f"to {CNI_VERSIONS[-1]}, and the configuration has {self.version[:20]!r}",
            )

    @property
    def has_name(self) -> bool:
        """Whether the configuration has a valid network name."""
        name = self.config.raw("name")
        return isinstance(name, str) and _NAME.fullmatch(name) is not None

    @property
    def name(self) -> str:
        """The network's name. Raises a CNI error if it is missing or invalid."""
        if not self.has_name:
            raise bad_config("name must be letters, digits and _ . -")
        return str(self.config.raw("name"))

    @property
    def sandbox(self) -> str:
        """The value of CNI_CONTAINERID. Raises a CNI error if it is missing or invalid."""
        return self._required("CNI_CONTAINERID", _NAME)

    @property
    def interface(self) -> str:
        """The value of CNI_IFNAME. Raises a CNI error if it is missing or invalid."""
        return self._required("CNI_IFNAME", _INTERFACE)

    def network(self) -> networks.NetworkConfig:
        """Parse the `ipam` block, with the defaults from the host's flat file."""
        try:
            return networks.load(self.config.raw("ipam"), self._request.get("flat_file"))
        except ValueError as error:
            raise bad_config(str(error)) from None

    def attachment(self) -> Attachment:
        """Return the attachment that an ADD asks for."""
        netns = self._required("CNI_NETNS")
        return Attachment(
            network=self.name,
            sandbox=self.sandbox,
            interface=self.interface,
            namespace=self.arguments.get("K8S_POD_NAMESPACE", ""),
            pod=self.arguments.get("K8S_POD_NAME", ""),
            pod_uid=self.arguments.get("K8S_POD_UID", ""),
            netns=netns,
            netns_inode=gc.netns_inode(netns),
        )

    @cached_property
    def arguments(self) -> dict[str, str]:
        """The pairs of CNI_ARGS."""
        pairs = [each.partition("=") for each in self._variable("CNI_ARGS").split(";") if each]
        for key, equals, _ in pairs:
            if not equals:
                raise bad_environment(f"CNI_ARGS has {key!r}, which is not KEY=VALUE")
        return {key: value for key, _, value in pairs}

    def _required(self, name: str, form: re.Pattern[str] | None = None) -> str:
        value = self._variable(name)
        if not value:
            raise bad_environment(f"{name} is not set")
        if form and not form.fullmatch(value):
            raise bad_environment(f"{name} cannot be {value!r}")
        return value

    def _variable(self, name: str) -> str:
        value = self._request.get(name, b"")
        if len(value) > _LONGEST_VARIABLE:
            raise bad_environment(f"{name} is over {_LONGEST_VARIABLE:,} bytes")
        return value.decode(errors="backslashreplace")


def bad_config(why: str) -> CniError:
    """Return the error for an invalid network configuration."""
    return CniError(CniCode.BAD_CONFIG, f"invalid network configuration: {why}")


def bad_environment(why: str) -> CniError:
    """Return the error for an invalid CNI variable."""
    return CniError(CniCode.BAD_ENVIRONMENT, f"invalid environment: {why}")
