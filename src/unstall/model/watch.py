"""The updates that a watch reports and a recording stores. Times are by the watcher's clock."""

from datetime import datetime

from unstall.model.event import Event
from unstall.model.masking import mask_fields
from unstall.model.meta import Record, Resource

# The first bytes of every recording, of whatever version.
RECORDING_MARK = b'{"format":"unstall-recording"'
# The kind of a gap in which nothing at all was recorded.
EVERY_KIND = "All"


class WatchEvent(Record):
    """An object or Event that was added, changed or deleted, with its time of arrival."""

    time: datetime
    item: Resource | Event
    uid: str  # of the object or event itself, which a later change replaces
    deleted: bool = False
    # It came with a listing, so it happened at some earlier time and `time` does not date it.
    listed: bool = False
    # For a pod that was watched before: each fact, the API's date for it, and when it arrived.
    arrivals: tuple[tuple[str, datetime, datetime], ...] = ()


class Synced(Record):
    """Marks the end of a listing: every object of this kind and scope has been reported."""

    time: datetime
    kind: str
    namespace: str = ""  # empty for all
    narrowed: bool = False  # by a selector or a name, so other objects of the kind may exist


class Gap(Record):
    """A stretch in which changes to a kind may have been missed, or arrived late."""

    time: datetime  # its end
    since: datetime
    kind: str
    why: str

    def __post_init__(self) -> None:
        mask_fields(self, "why")


class WatchDenied(Record):
    """A kind that cannot be watched at all, as when the right to it is missing."""

    time: datetime
    kind: str
    why: str

    def __post_init__(self) -> None:
        mask_fields(self, "why")


Update = WatchEvent | Synced | Gap | WatchDenied
