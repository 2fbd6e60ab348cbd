"""Turns bytes into text with "\\n" line ends, whichever program saved them."""

import codecs
import io
import re
from typing import TextIO

from unstall.model.errors import InputError

_SAMPLE_BYTES = 4096
_CONTROL = r"[\x00-\x06\x0e-\x19\x1c-\x1f]"
_MOST_CONTROL = 0.04  # of random bytes, 9% are such characters

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

# Without a mark, the bytes that are zero in mostly-ASCII text tell its width and byte order.
_ZERO_COLUMNS = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


_STRAY_BYTES = "unstall.windows-1252"
codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def open_text(name: str, stream: io.BufferedReader) -> TextIO:
    """Raises InputError if the stream does not hold text."""
    sample = stream.peek(_SAMPLE_BYTES)[:_SAMPLE_BYTES]
    encoding = _encoding_of(sample)
    text = sample.decode(encoding, "replace")
    if len(re.findall(_CONTROL, text)) > _MOST_CONTROL * len(text):
        raise InputError(name, "binary data, not text or a gzip, tar or zip archive")
    errors = _STRAY_BYTES if encoding == "utf-8-sig" else "replace"
    return io.TextIOWrapper(stream, encoding, errors, newline=None)


def _encoding_of(sample: bytes) -> str:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    zero = tuple(2 * sample[i::4].count(0) > len(sample[i::4]) for i in range(4))
    return next((name for columns, name in _ZERO_COLUMNS.items() if columns == zero), "utf-8-sig")
