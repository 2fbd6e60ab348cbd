"""Frames: which operation a message reports on, whatever went wrong with it."""

from collections.abc import Sequence
from functools import cache

import msgspec

from unstall.analysis.catalog.entries import CatalogEntry, load
from unstall.analysis.catalog.wording import squeeze
from unstall.model.meta import Record
from unstall.model.timeline import Stage


class Frame(Record):
    name: str
    stage: Stage
    echo: bool = False  # the message only repeats that something else has failed


class FrameRule(CatalogEntry, frozen=True, eq=False):
    """An entry of `data/frames.yaml`, which explains the fields."""

    name: str
    stage: Stage
    scopes: tuple[str, ...]
    reasons: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    echoes: tuple[str, ...] = ()


@cache
def frame_rules() -> Sequence[FrameRule]:
    return [
        msgspec.structs.replace(
            rule,
            phrases=tuple(map(squeeze, rule.phrases)),
            echoes=tuple(map(squeeze, rule.echoes)),
        )
        for rule in load("frames", list[FrameRule])
    ]


def find_rule(reason: str, text: str, name: str) -> FrameRule | None:
    """The rule for blanked text: by the frame's name, else the reason, else phrases alone."""
    rules = frame_rules()
    claimed = [rule for rule in rules if (rule.name == name if name else reason in rule.reasons)]
    for rule in claimed or rules:
        if any(phrase in text for phrase in rule.phrases):
            return rule
    return claimed[-1] if claimed else None
