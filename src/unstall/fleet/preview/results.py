"""What a change of a cluster's labels would do to its Bundles."""

from enum import StrEnum

from unstall.model.answer import Answer
from unstall.model.masking import mask_fields
from unstall.model.meta import Record, Ref
from unstall.model.snapshot import Unread


class Effect(StrEnum):
    """What the change would do to one Bundle on the cluster."""

    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    BROKEN = "broken"  # Fleet would fail it, for every cluster
    NOTED = "noted"  # it is affected, and Fleet still writes nothing


class Consequence(Record):
    """One Bundle's effect, and the reason."""

    bundle: Ref
    effect: Effect
    why: str

    def __post_init__(self) -> None:
        mask_fields(self, "why")


class Preview(Answer, kw_only=True):
    """The answer for one cluster and one set of label changes."""

    cluster: Ref
    changes: dict[str, str | None]  # None removes a label
    release: str  # of Fleet. Empty if it is unknown, and makes no difference
    consequences: tuple[Consequence, ...]
    unread: tuple[Unread, ...]

    @property
    def active(self) -> bool:
        """Never: a preview lists what would change, and does not judge it."""
        return False

    def with_effect(self, effect: Effect) -> list[Consequence]:
        """Return the consequences that have this effect."""
        return [each for each in self.consequences if each.effect is effect]
