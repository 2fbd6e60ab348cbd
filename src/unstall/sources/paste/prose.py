"""Text with no layout."""

import re

from unstall.sources.paste import lines
from unstall.sources.paste.paste import Paste
from unstall.sources.paste.times import DATE

_FRESH_START = rf"\s*+(?:[-*+•] |\d\d?[.)] |#{{1,6}} |(?:Error|ERROR|error:)|\[?{DATE})"


def read(paste: Paste) -> None:
    """Makes a note of one paragraph, list item or error."""
    first = paste.take()
    parts = [lines.without_bullet(first).lstrip("# ")]
    while not first.startswith("#") and paste.continues():
        line = paste.line(paste.at)
        if re.match(_FRESH_START, line) and not parts[-1].endswith((":", "=", ",")):
            break
        parts.append(paste.take().strip())
    paste.note(re.sub(r'(?<!\\)\\++"', '"', " ".join(parts)))
