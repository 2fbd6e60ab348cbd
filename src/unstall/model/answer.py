"""The base of every command's answer, with the one rule for whether it passes."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from unstall.model.meta import Record
from unstall.model.snapshot import Unread


class Conclusion(StrEnum):
    """What an answer amounts to. A command exits with 0, 1 or 3 for these."""

    CLEAR = "clear"  # all of the input was understood, and nothing in it is failing
    FAILING = "failing"
    NO_VERDICT = "no-verdict"  # nothing was found, but evidence that could change that is missing


class Answer(Record):
    """What a command returns. Each subclass says what is failing and what it could not read."""

    if TYPE_CHECKING:

        @property
        def unread(self) -> Sequence[Unread]: ...

    @property
    def active(self) -> bool:
        """Whether something is failing."""
        raise NotImplementedError

    @property
    def inconclusive(self) -> bool:
        """Whether finding nothing may only mean that evidence was missing."""
        return any(unread.needed for unread in self.unread)

    @property
    def conclusion(self) -> Conclusion:
        """FAILING if anything fails, else NO_VERDICT if needed evidence is missing, else CLEAR."""
        if self.active:
            return Conclusion.FAILING
        return Conclusion.NO_VERDICT if self.inconclusive else Conclusion.CLEAR
