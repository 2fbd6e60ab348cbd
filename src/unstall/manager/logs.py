"""One JSON object a line on stderr: a fixed message, and what varies as fields beside it."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from unstall.model.masking import mask

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """Formats a record and its `extra` fields as one masked line of JSON."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the record as one line of JSON, with its texts masked."""
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{key: value for key, value in vars(record).items() if key not in _STANDARD},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(_mask_value(line))  # all ASCII, so nobody's text can steer a terminal


def _mask_value(value: object) -> object:
    """Return a field as JSON's types, with each text in it masked."""
    if isinstance(value, dict):
        return {str(key): _mask_value(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_mask_value(inner) for inner in value]
    return value if isinstance(value, int | float | None) else mask(str(value))


@contextmanager
def to_stderr(level: str) -> Iterator[None]:
    """Log to stderr within the block. urllib3's loggers stay off: they show every address."""
    handler, ours = logging.StreamHandler(), logging.getLogger("unstall")
    handler.setFormatter(JsonFormatter())
    before = ours.level
    ours.addHandler(handler)
    ours.setLevel(level.upper())
    try:
        yield
    finally:
        ours.removeHandler(handler)
        ours.setLevel(before)
