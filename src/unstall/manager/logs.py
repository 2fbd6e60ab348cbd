"""One JSON object a line on stderr: a fixed message, and what varies as fields beside it."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from unstall.model.masking import mask

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{key: value for key, value in vars(record).items() if key not in _STANDARD},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(_masked(line))  # all ASCII, so nobody's text can steer a terminal


def _masked(value: object) -> object:
    """Return a field as JSON's types, with each text in it masked."""
    if isinstance(value, dict):
        return {str(key): _masked(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(inner) for inner in value]
    return value if isinstance(value, int | float | None) else mask(str(value))


@contextmanager
def to_stderr(level: str) -> Iterator[None]:
    """Only our own loggers write. urllib3's would show each address and each spare connection."""
    handler, ours = logging.StreamHandler(), logging.getLogger("unstall")
    handler.setFormatter(JsonLines())
    before = ours.level
    ours.addHandler(handler)
    ours.setLevel(level.upper())
    try:
        yield
    finally:
        ours.removeHandler(handler)
        ours.setLevel(before)
