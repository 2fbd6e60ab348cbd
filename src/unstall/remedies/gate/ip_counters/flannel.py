"""The subnets that Flannel's plugin hands to host-local, which flanneld writes into a file."""

from posixpath import dirname

from unstall.remedies.gate.ip_counters import mounts
from unstall.remedies.gate.ip_counters.counts import NoConfigError, UnreadableError
from unstall.remedies.gate.ip_counters.networks import CniNetwork
from unstall.remedies.gate.settings import GateAgentSettings
from unstall.systems.whereabouts.fields import parse_cidr

_SUBNET_FILE = "/run/flannel/subnet.env"
_KEYS = ("FLANNEL_SUBNET", "FLANNEL_IPV6_SUBNET")


def subnets(network: CniNetwork, settings: GateAgentSettings) -> list[str]:
    """Return the node's subnets, or none if the file's folder is out of sight.

    The plugin's configuration is installed before flanneld starts, and every ADD fails until this
    file is there too. Raises ValueError for a subnet that cannot be read.
    """
    named = network.main.get("subnetFile", "") or _SUBNET_FILE
    path = settings.on_host(named)
    if not (path.parent.is_dir() and mounts.shows(settings, dirname(named))):
        return []
    try:
        lines = path.read_text("utf-8").splitlines()
    except FileNotFoundError:
        lines = []
    except OSError as error:
        raise UnreadableError(f"cannot read {path}: {error.strerror}") from None
    entries = (line.partition("=") for line in lines)
    # It names the gateway, as in 10.244.1.1/24.
    found = [str(parse_cidr(value, key)[1]) for key, _, value in entries if key in _KEYS]
    if not found:
        raise NoConfigError(f"flanneld has yet to write the node's subnet to {path}")
    return found
