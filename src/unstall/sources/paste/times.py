"""Parses ages and dates, as kubectl, logs and dashboards print them."""

import re
from datetime import UTC, datetime, timedelta

from unstall.sources import timestamps

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = "(?:" + "|".join(_MONTHS) + ")"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}
_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
_ZONE = r"(?:Z| ?[+-]\d\d:?\d\d)?(?: (?:UTC|GMT|[A-Z]{1,3}[SD]?T)\b)?"
# Hours east of UTC. Names that mean several zones, such as CST and IST, are left out.
_NAMED_ZONES = {
    "PST": -8,
    "PDT": -7,
    "MST": -7,
    "MDT": -6,
    "EST": -5,
    "EDT": -4,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
}

AGE = (
    r"(?:(?:\d\d?y|\d{1,4}[smhd]){1,3}(?: ago)?|<(?:unknown|invalid)>"
    r"|(?:an?|\d\d?) (?:sec|min|hour|day)[a-z]{0,4} ago)"
)
DATE = (
    rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]{_TIME}{_ZONE}"
    rf"|(?:[A-Z][a-z]{{2}}, )?\d\d? {_MONTH} \d{{4}} {_TIME}{_ZONE}"
    rf"|(?:[A-Z][a-z]{{2}} )?{_MONTH} {{1,2}}\d\d?(?:, \d{{4}},?)? {_TIME}(?: [AP]M)?{_ZONE}"
    r"(?: 20\d\d\b)?)"
)
# What `ts` and hand-made loops put before each line.
STAMP = rf"(?:{DATE}|{_TIME}|1\d{{9}}(?:\.\d{{1,9}})?)"


def parse_age(text: str) -> tuple[float, float] | None:
    """Return an age in seconds, and the size of its smallest unit, below which kubectl cuts off."""
    if text == "<invalid>":  # the client's clock is behind, so this has only just happened
        return 0.0, 1.0
    if not re.fullmatch(AGE, text):
        return None
    parts = re.findall(r"(\d+|^an?) ?([smhdy])", text)
    if not parts:
        return None
    seconds = sum((int(n) if n.isdigit() else 1) * _SECONDS[unit] for n, unit in parts)
    return float(seconds), float(_SECONDS[parts[-1][1]])


def parse_when(text: str) -> tuple[datetime | None, float]:
    """Return an age or a date as a time, with its precision in seconds."""
    if age := parse_age(text):
        return timestamps.age_placeholder(age[0]), age[1]
    return parse_date(text), 1.0


def parse_date(text: str) -> datetime | None:
    """Return a time stamp's time, in UTC if it has no zone.

    One with no year or no day becomes a placeholder, for `timestamps` to resolve.
    """
    if not re.fullmatch(STAMP, text):
        return None
    time = re.search(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)(?: ([AP])M)?", text)
    if time is None:
        return datetime.fromtimestamp(float(text), UTC)
    hour = int(time[1]) % 12 + (12 if time[4] == "P" else 0) if time[4] else int(time[1])
    since_midnight = timedelta(
        hours=hour, minutes=int(time[2]), seconds=float(time[3].replace(",", "."))
    )
    day = _day(text[: time.start()], text[time.end() :])
    return day and day + since_midnight - _offset(text[time.end() :])


def _offset(after_time: str) -> timedelta:
    if zone := re.match(r" ?([+-])(\d\d):?(\d\d)", after_time):
        offset = timedelta(hours=int(zone[2]), minutes=int(zone[3]))
        return -offset if zone[1] == "-" else offset
    name = re.match(r" ([A-Z]+)", after_time)
    return timedelta(hours=_NAMED_ZONES.get(name[1], 0) if name else 0)


def _day(before: str, after: str) -> datetime | None:
    numbers = [int(digits) for digits in re.findall(r"\d+", before)]
    if not numbers:
        return timestamps.NO_DAY
    if name := re.search(_MONTH, before):
        years = [*numbers[1:], *map(int, re.findall(r" (20\d\d)$", after)), timestamps.NO_YEAR]
        numbers = [years[0], _MONTHS.index(name[0]) + 1, numbers[0]]
    return day_of(*numbers)


def day_of(year: int, month: int, day: int) -> datetime | None:
    """Return midnight of a day in UTC, or None if the date is invalid or implausible."""
    try:
        midnight = datetime(year, month, day, tzinfo=UTC)
    except ValueError:
        return None
    return midnight if 1969 <= year < 3000 or year == timestamps.NO_YEAR else None
