"""Writes and replays recordings: what a watch reported, as the JSON Lines that `format` defines.

To record, `writer` appends updates to a locked file (`disk`). `last_written` drops repeats and
gives each new file the whole state, and `retention` rotates and deletes old files.

To read, `reader` yields one file's entries, `replay` applies all files to a store in time order,
and `merging` joins the resulting snapshot with other evidence.
"""

from unstall.sources.recording.merging import combine
from unstall.sources.recording.replay import replay
from unstall.sources.recording.writer import Writer

__all__ = ["Writer", "combine", "replay"]
