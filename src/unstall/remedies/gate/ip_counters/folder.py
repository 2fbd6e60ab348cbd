"""Reads the CNI configuration folder, and notices when the runtime must be reading another."""

import math
from collections.abc import Callable

from unstall.manager.nodes import LiveNode
from unstall.remedies.gate.ip_counters import networks
from unstall.remedies.gate.ip_counters.counts import NoConfigError, UnreadableError
from unstall.remedies.gate.ip_counters.networks import CniNetwork
from unstall.remedies.gate.settings import GateAgentSettings

WRITING_TIME = 2.0  # seconds for which a CNI configuration may be missing as it is replaced


class CniFolder:
    """A kubelet is Ready only with a configuration, so the right folder has shown one by then."""

    def __init__(self, settings: GateAgentSettings, clock: Callable[[], float]) -> None:
        self._path, self._clock = settings.on_host(settings.cni_dir), clock
        self.is_proven = False  # it has held a configuration
        self.doubt = ""  # why it seems to be the wrong one
        self._doubted_since = math.inf

    def configured(self, node: LiveNode) -> list[CniNetwork] | None:
        """Return the primary networks, or None once the doubt has lasted."""
        try:
            top = networks.first_in(self._path)
        except (NoConfigError, UnreadableError) as error:
            if self.is_proven or not node.is_ready or node.holds("NetworkUnavailable"):
                self.doubt, self._doubted_since = "", math.inf
                raise
            self.doubt = (
                f"the node's network is ready, but {error}."
                " Set --gate-cni-dir (the chart's host.cniConfDir) to the runtime's folder"
            )
            self._doubted_since = min(self._doubted_since, self._clock())
            if self._clock() - self._doubted_since < WRITING_TIME:
                raise
            return None
        self.is_proven, self.doubt = True, ""
        return networks.configured(top, self._path)
