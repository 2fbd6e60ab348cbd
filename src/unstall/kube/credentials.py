"""What a request proves its user with: a header, a client certificate, or both."""

import base64
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from unstall.model.errors import UsageError
from unstall.model.masking.spans import MASK

_SHORTEST_TOKEN = 12  # a shorter one may be a word of the answer


@dataclass(frozen=True, repr=False)
class Credentials:
    """An Authorization header and a client certificate. Either may be empty."""

    authorization: str = ""
    certificate: bytes = b""  # PEM, followed by its key
    expiry: float = field(default=math.inf, compare=False)  # Unix time
    serial: int = field(default=0, compare=False)  # of the renewal that gave them

    @property
    def expired(self) -> bool:
        """Whether their expiry has passed."""
        return time.time() >= self.expiry

    def masked_in(self, answer: bytes) -> bytes:
        """Return an answer without our token, which a proxy may quote as it refuses it."""
        token = self.authorization.partition(" ")[2].encode()
        return answer.replace(token, MASK.encode()) if len(token) >= _SHORTEST_TOKEN else answer


def read_data_or_file(path: str, encoded: str, what: str) -> bytes:
    """Return what a kubeconfig gives either inline, in base64, or as a file."""
    try:
        if encoded:
            return base64.b64decode("".join(encoded.split()), validate=True)
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"the kubeconfig's {what} is not valid base64") from None
