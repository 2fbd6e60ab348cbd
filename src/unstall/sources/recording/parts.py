"""Which files make up one recording: FILE, and its rotated parts FILE.1, FILE.2 and so on."""

import re
from pathlib import Path

from unstall.sources.recording.format import Header

_NUMBERED = re.compile(r"(.+)\.([1-9][0-9]*)", re.DOTALL)


def split_name(name: str) -> tuple[str, int]:
    """("run", 2) for "run.2", and ("", 0) for a name without a number."""
    found = _NUMBERED.fullmatch(name)
    return (found[1], int(found[2])) if found else ("", 0)


def numbered(path: Path, suffix: str = "") -> list[Path]:
    """Whatever is named like a part of this file, with or without `suffix`, oldest first."""
    stem = path.name.removesuffix(suffix)
    names = {each: split_name(each.name.removesuffix(suffix)) for each in path.parent.iterdir()}
    return sorted((each for each in names if names[each][0] == stem), key=names.__getitem__)


def is_part_of(part: Header, newest: Header) -> bool:
    """Where a header does not name its recording, the target and the time decide."""
    if part.target != newest.target:
        return False
    if part.recording:
        return bool(newest.recording and newest.recording.began == part.recording.began)
    return part.time <= newest.time and (
        not newest.recording or newest.recording.began <= part.time
    )
