"""Recordings: what a watch reported, as JSON Lines. `wire` defines the format."""

from unstall.sources.recording.merging import combine
from unstall.sources.recording.replay import replay
from unstall.sources.recording.writer import Writer

__all__ = ["Writer", "combine", "replay"]
