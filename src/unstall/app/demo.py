"""Five public incidents, explained from bundled evidence by the same code as any other input."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import msgspec
import yaml12

from unstall.app import evidence
from unstall.app.explain import explain
from unstall.model.finding import Report
from unstall.model.meta import Record

_FOLDER = Path(__file__).parent / "incidents"


class Incident(Record, omit_defaults=False):
    """An entry of the bundled index of incidents."""

    number: int
    title: str
    source: str  # the public report
    captured: bool  # on a real node; otherwise the evidence was constructed
    evidence: str  # how it came to be
    now: datetime | None = None


class Replay(Incident, kw_only=True, omit_defaults=False):
    """An incident with its explanation."""

    report: Report


class Demo(Record, kw_only=True, omit_defaults=False):
    """The answer of `demo`."""

    schema_version: int = 1
    incidents: tuple[Replay, ...]


def incidents() -> list[Incident]:
    """Return the bundled incidents."""
    index = yaml12.parse_yaml((_FOLDER / "index.yaml").read_text(encoding="utf-8"))
    return msgspec.convert(index, list[Incident])


def replay(incident: Incident) -> Report:
    """Explain one incident from its bundled evidence."""
    return explain(evidence.from_files([str(_FOLDER / str(incident.number))], now=incident.now))


def replay_all(chosen: Iterable[Incident]) -> Demo:
    """Explain each of these incidents."""
    replays = (Replay(**msgspec.structs.asdict(each), report=replay(each)) for each in chosen)
    return Demo(incidents=tuple(replays))
