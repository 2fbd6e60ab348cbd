"""Lists and watches a target on a live cluster, and reports when a watch was out of date.

`feed` is the entry point. It runs one `watcher` for each kind, each in its own thread. A watcher
turns what it reads into updates with `deltas`, stamps them with the shared `clock`, and puts
them on the `queue` that the feed's caller takes from.
"""

from unstall.sources.watch.feed import Feed

__all__ = ["Feed"]
