r"""What passes between the shim and the agent, one call to a connection.

    request   "unstall-cni 1\n", then "NAME LENGTH\n" and that many bytes for each field, then "\n"
    answer    "unstall-cni 1 CODE LENGTH\n" and the plugin's output. Code 0 is success

The fields are the CNI variables, `config` (standard input), `flat_file` if the host has one, and
`called_at`, in seconds since the boot. A tombstone is a request in a file.

The two sides upgrade apart. So unknown fields are ignored, the number rises only for a change that
an older agent would misread, and an agent goes on reading every lower number.
"""

import re
from io import BufferedIOBase

from unstall.ipam.errors import CniCode, CniError

FORMAT = 1
MAX_BYTES = 3 << 20  # the shim allows 1 MiB each for the configuration and the flat file

_MAX_FIELDS = 64
_LONGEST_LINE = 80
_GREETING = re.compile(rb"unstall-cni ([1-9][0-9]{0,5})\n")
_FIELD = re.compile(rb"(\w+) ([0-9]{1,12})\n")

WireRequest = dict[str, bytes]


def read_request(stream: BufferedIOBase) -> WireRequest:
    """Read one request. Raises CniError if it is malformed, too large or of a newer format."""
    greeting = _GREETING.fullmatch(stream.readline(_LONGEST_LINE))
    if greeting is None:
        raise CniError(CniCode.UNDECODABLE, "the request is not from the unstall-ipam plugin")
    if (format_ := int(greeting[1])) > FORMAT:
        why = f"the plugin speaks format {format_} and the agent {FORMAT}, so upgrade the agent"
        raise CniError(CniCode.TRY_LATER, why)
    request: WireRequest = {}
    room = MAX_BYTES
    for _ in range(_MAX_FIELDS):
        line = stream.readline(_LONGEST_LINE)
        if line == b"\n":
            return request
        field = _FIELD.fullmatch(line)
        if field is None:
            break
        size = int(field[2])
        if (room := room - size) < 0:
            raise CniError(CniCode.UNDECODABLE, f"the request is over {MAX_BYTES >> 20} MiB")
        request[field[1].decode()] = stream.read(size)
    raise CniError(CniCode.UNDECODABLE, "the request is malformed or cut off")


def request(fields: WireRequest) -> bytes:
    """Encode a request, as the shim does."""
    body = b"".join(b"%b %d\n%b" % (k.encode(), len(v), v) for k, v in fields.items())
    return b"unstall-cni %d\n%b\n" % (FORMAT, body)


def answer(code: int, output: bytes) -> bytes:
    """Encode an answer."""
    return b"unstall-cni %d %d %d\n%b" % (FORMAT, code, len(output), output)
