"""Keeps an agent unready while its CNI configuration folder cannot be the runtime's."""

import os
import threading
from pathlib import Path

from unstall.kube.objects import Objects
from unstall.remedies.runtime import nodes
from unstall.remedies.runtime.service import Service
from unstall.remedies.runtime.threads import Loop, running

_ENDINGS = (".conf", ".conflist", ".json")
_PAUSE = 3.0  # seconds


class ConfigFolder:
    """A kubelet is only Ready with a configuration, so a Ready node's empty folder is a wrong one.

    It looks until it has seen a configuration once, and asks the API server nothing after that.
    """

    def __init__(self, shared: Service, node: str, *, name: str, folder: Path) -> None:
        """`name` is the host's for `folder`."""
        self._shared, self._node, self._folder = shared, node, folder
        self._problem, self._looks = "starting", 0
        self._wrong = (
            f"The node is Ready, but {name} holds no CNI configuration, so the runtime reads"
            " another folder. Set the chart's host.cniConfDir, or --gate-cni-dir."
        )

    def problem(self) -> str:
        return self._problem

    def run(self, stop: threading.Event) -> None:
        with running(Loop("cni-config", self._look)):
            stop.wait()

    def _look(self) -> float | None:
        _, _, files = next(os.walk(self._folder), ("", [], []))
        if any(name.endswith(_ENDINGS) for name in files):
            self._problem = ""
            return None
        node = Objects(self._shared.client).get(nodes.KIND, nodes.LiveNode, self._node)
        if not (node and node.is_ready):
            self._problem, self._looks = "", 0
            return _PAUSE
        self._problem, self._looks = self._wrong, self._looks + 1
        if self._looks == 2:  # the status may lag, so a second look must agree
            self._shared.events.warn(self._node, "CNIFolderEmpty", self._wrong)
        return _PAUSE
