"""Finds the name that was probably meant, among those that exist."""

from collections.abc import Collection

# Among more names than this, one that is alike is so by chance.
_MOST_NAMES = 200
_SHORTEST_WITH_A_SLIP = 4
_SEPARATORS = str.maketrans("", "", "-_. ")


def near_miss(name: str, existing: Collection[str]) -> str:
    """Return the existing name of which this one is a misspelling, or ""."""
    candidates = existing if len(existing) <= _MOST_NAMES else ()
    return next((other for other in candidates if is_misspelt(name, other)), "")


def nearest(name: str, existing: Collection[str]) -> str:
    """Return the existing name that this one misspells, or has a word more or less than, or ""."""
    return near_miss(name, existing) or next(iter(extensions(name, existing)), "")


def extensions(name: str, existing: Collection[str]) -> list[str]:
    """Return the existing names that have words more or less than this one."""
    candidates = existing if len(existing) <= _MOST_NAMES else ()
    return [other for other in candidates if is_extension(name, other)]


def is_extension(name: str, other: str) -> bool:
    """Return whether one name is the other with words added, as redis-master is of redis."""
    short, long = sorted((name, other), key=len)
    return long.startswith(f"{short}-") or long.endswith(f"-{short}")


def is_misspelt(name: str, other: str) -> bool:
    """Whether they differ only in case, separators, or one slip of a letter.

    Names that differ in a digit or in their last letter are siblings, as zones and replicas are.
    """
    if name == other:
        return False
    short, long = sorted((each.lower().translate(_SEPARATORS) for each in (name, other)), key=len)
    if short == long or len(long) - len(short) > 1:
        return short == long
    at = next((i for i, letter in enumerate(short) if letter != long[i]), len(short))
    if long[at].isdigit() or short[at : at + 1].isdigit():
        return False
    if len(short) < len(long):
        return len(long) >= _SHORTEST_WITH_A_SLIP and short[at:] == long[at + 1 :]
    if short[at + 1 :] == long[at + 1 :]:
        return len(long) > _SHORTEST_WITH_A_SLIP and 0 < at < len(long) - 1
    return short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
