"""What an agent tells `migrate` on its holder: that it is alive, and which plugins its node has.

It is an annotation, so that it needs no change to the CRD and older releases pass over it.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from unstall.ipam.migration.definitions import OURS, WHEREABOUTS
from unstall.ipam.settings import BootClock
from unstall.ipam.store import holders
from unstall.ipam.store.blocks import AnnotatedMetadata
from unstall.kube.typed_client import TypedClient, decode_items
from unstall.model import ipam
from unstall.model.errors import UnstallError
from unstall.model.meta import Record, Timestamp

ANNOTATION = f"{ipam.GROUP}/agent"
HOST = Path("/host")  # where a pod mounts its node's folders
HEARTBEAT = 60  # seconds
STALE_AFTER = timedelta(seconds=3 * HEARTBEAT)

_CHECK_EVERY, _UNREADY_PAUSE = 5.0, 0.5


class AgentReport(Record):
    """The content of the annotation."""

    folder: str  # the node's CNI plugins, by its path on the node
    plugins: tuple[str, ...] | None = None  # which of the two it has. None if it cannot be read
    # By the API server's clock. Only an agent beside Whereabouts gives it, and renews it.
    at: Timestamp | None = None


class AgentReports(NamedTuple):
    """The reports of all holders, and when they were read."""

    by_holder: dict[str, AgentReport]
    now: datetime  # by the API server's clock

    def is_stale(self, report: AgentReport) -> bool:
        """Whether an agent that renews its report has stopped doing so."""
        return report.at is not None and self.now - report.at > STALE_AFTER


class _AnnotatedHolder(Record):
    metadata: AnnotatedMetadata


def read_reports(objects: TypedClient) -> AgentReports:
    """Read the reports of all holders. One that cannot be understood counts as none."""
    answer = objects.client.list(holders.KIND.path(), partial(decode_items, type_=_AnnotatedHolder))
    reports = {}
    for meta in (each.metadata for each in answer.content):
        with suppress(msgspec.DecodeError):
            text = meta.annotations.get(ANNOTATION, "")
            reports[meta.name] = msgspec.json.decode(text, type=AgentReport)
    return AgentReports(reports, answer.time)


def find_plugins(folder: Path) -> AgentReport:
    """Report which plugins a folder has. It is read under /host if it is mounted there."""
    for place in (HOST / folder.relative_to(folder.anchor), folder):
        with suppress(OSError):
            found = {each.name for each in place.iterdir()} & {OURS, WHEREABOUTS}
            return AgentReport(str(folder), tuple(sorted(found)))
    return AgentReport(str(folder))


class AgentReporter:
    """Keeps one agent's report up to date."""

    def __init__(
        self, objects: TypedClient, folder: Path, holder: Callable[[], str], clock: BootClock
    ) -> None:
        """`holder` returns the holder's name while the agent can serve pods, and else ""."""
        self._objects, self._folder, self._holder, self._clock = objects, folder, holder, clock
        self._written: tuple[str, AgentReport] | None = None
        self._renew_at = 0.0

    def reconcile(self) -> float:
        """Write the report if it has changed or is due. Returns the seconds to the next call."""
        if not (holder := self._holder()):
            return _UNREADY_PAUSE
        report = find_plugins(self._folder)
        beats = WHEREABOUTS in (report.plugins or ())
        if (holder, report) != self._written or (beats and self._clock() >= self._renew_at):
            with suppress(UnstallError):  # the reconciler logs what is wrong with the API server
                self._write(holder, replace(report, at=self._now(holder)) if beats else report)
                self._written, self._renew_at = (holder, report), self._clock() + HEARTBEAT
        return _CHECK_EVERY

    def _now(self, holder: str) -> datetime:
        query = {"fieldSelector": f"metadata.name={holder}"}
        return self._objects.client.get(holders.KIND.path(), query).time

    def _write(self, holder: str, report: AgentReport) -> None:
        annotations = {ANNOTATION: msgspec.json.encode(report).decode()}
        holders.HolderStore(self._objects).patch(holder, {"metadata": {"annotations": annotations}})
