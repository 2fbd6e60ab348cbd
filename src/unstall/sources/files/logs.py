"""Keeps the ends of container logs. They are never searched: an operator's log quotes any error."""

import io

from unstall.model.masking import mask, mask_private_keys
from unstall.model.node import ContainerLog
from unstall.sources.files.object_sink import ObjectSink, ParseFailure
from unstall.sources.parse.cursor import CHUNK, Cursor, tail

SECTION_START = r"==== START logs for container (\S{1,63}) of pod ([^\s/]{1,63})/(\S{1,253}) ====\n"
# The marker follows the log's last character, which need not end a line.
_SECTION_END = "==== END logs for container "
_REQUEST_ERRORS = ("Request log error: ", "Create log request error: ")

_TAIL_LINES = 20
_TAIL_CHARS = 64 * 1024
_CUT_CHARS = 1024


def read_section(cursor: Cursor, sink: ObjectSink) -> bool:
    """Consumes one log of `kubectl cluster-info dump`, if one begins at the cursor."""
    start = cursor.match(SECTION_START)
    if not start:
        return False
    container, namespace, pod = start.groups()
    cursor.pos = start.end()
    text = tail(cursor.through(_SECTION_END), _TAIL_CHARS)
    if text.endswith(_SECTION_END):
        cursor.skip_through("\n")
    else:
        why = f"cut off in the log of {namespace}/{pod}"
        sink.add_failure(ParseFailure(cursor.line, why, cut_off=True, in_log=True))
    text = text.removesuffix(_SECTION_END)
    lines = () if text.startswith(_REQUEST_ERRORS) else _last_lines(text)
    sink.logs.append(ContainerLog(namespace, pod, container, lines))
    return True


def read_tail(stream: io.BufferedReader) -> tuple[str, ...]:
    """The last lines of a file that is all one log. A program may have written any bytes."""
    kept = b""
    while block := stream.read(CHUNK):
        kept = (kept + block)[-_TAIL_CHARS:]
    return _last_lines(kept.decode(errors="replace").replace("\r\n", "\n"))


def _last_lines(text: str) -> tuple[str, ...]:
    """Return the end of a log's tail, without a start whose secret may have lost its name."""
    was_cut = len(text.encode(errors="replace")) >= _TAIL_CHARS - _CUT_CHARS
    text = mask_private_keys(text).rstrip("\n")
    lines = text.split("\n") if text else []
    if was_cut and 0 < len(lines) <= _TAIL_LINES:
        lines[0] = mask(lines[0])[_CUT_CHARS:]
    return tuple(lines[-_TAIL_LINES:])
