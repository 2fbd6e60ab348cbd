"""Reads text at a fixed time."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from unstall.model.meta import ObjectMeta, Ref
from unstall.sources.paste import read_text
from unstall.sources.snapshot_builder import SnapshotBuilder

CASES = Path(__file__).parents[2] / "cases"
NOW = datetime(2026, 3, 2, 12, 0, 0, tzinfo=UTC)
WEB = Ref("Pod", "shop", "web-0")
WEB_META = ObjectMeta(name="web-0", namespace="shop")


def read(*texts, now=NOW):
    builder = SnapshotBuilder()
    for text in texts:
        read_text(text, source="paste", into=builder)
    return builder.snapshot(now)


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def objects(text):
    return list(read(text).objects.values())


def events(text):
    return [event for told in read(text).events.values() for event in told]


def notes(text):
    return [note.text for note in read(text).notes]
