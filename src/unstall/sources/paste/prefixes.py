"""Takes off what a CI runner, a log viewer or an editor puts before every line of an output."""

import re
from itertools import groupby

from unstall.sources.paste import describe, documents, event_tables, kubectl_get, prompts, times
from unstall.sources.paste.paste import Paste
from unstall.sources.paste.times import STAMP

_PREFIX = (
    # GitHub's job and step, a source in brackets or before a bar, and BuildKit's step and time.
    r"(?:[^\t]{1,200}+\t[^\t]{1,200}+\t(?=\d{4}-)|\[(?!\d)[^\]]{1,200}+\](?: |$)"
    r"|[\w.-]{1,100}+ ++\| ?|#\d++ [\d.]++ )?"
    # A time, or a line number.
    rf"(?:\[?(?P<stamp>{STAMP})\]?:?(?: |$)| {{0,6}}\d{{1,7}}(?:\t|:(?!\d\d:)|$))?"
)
_SHORTEST_RUN = 2
# Any output of kubectl has one of these. Most lines of a long log have none, and are passed over.
_SIGN = r'NAME|Name:|State:|Events:|SEEN|Warning|apiVersion|status"?:|state"?:|kubectl|\d/\d++\s'


def strip(paste: Paste) -> None:
    """Strips each run of prefixed lines in which that brings one of kubectl's layouts to light.

    A component's log and a watch of a table keep their time stamps, which date them.
    """
    found = [re.match(_PREFIX, line) for line in paste.lines]
    for prefixed, run in groupby(enumerate(found), key=lambda each: bool(each[1] and each[1][0])):
        prefixes = {index: match for index, match in run if match}
        if not prefixed or len(prefixes) < _SHORTEST_RUN:
            continue
        bare = Paste([m.string[m.end() :] for m in prefixes.values()], paste.opens_block)
        unread = (
            at
            for at, index in enumerate(prefixes)
            if re.search(_SIGN, bare.lines[at]) and not paste.opens_block(paste, index)
        )
        if not any(_opens_output(bare, at) for at in unread):
            continue
        for (index, match), line in zip(prefixes.items(), bare.lines, strict=True):
            if not (match["stamp"] and kubectl_get.opens(paste, index)):
                paste.lines[index] = line
                paste.witnessed += filter(None, [times.parse_date(match["stamp"] or "")])


def _opens_output(paste: Paste, index: int) -> bool:
    layouts = (kubectl_get, event_tables, describe, documents, prompts)
    return any(layout.opens(paste, index) for layout in layouts)
