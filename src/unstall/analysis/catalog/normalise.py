"""Reduces a message to the form in which phrases are sought."""

import re

BLANK = '""'

# Every repeat is possessive and starts at the edge of a word, which keeps the search linear.
_PART = r"[\w./:@+=~%?&#*\[\]-]"
_QUOTED = rf"""(?:
      " {_PART}*+ (?: [ \t]*+ \n \s*+ {_PART}*+ ){{0,2}}+ "         # a name, perhaps wrapped
    | " (?!\d{{3}}\ ) (?=[a-z./]*+[\d-]) {_PART}++ \  {_PART}++ "  # or rejoined with a space
    | (?<=exec:\s) " [^"]*+ "                                    # a command
    | ' {_PART}++ '
)"""
_BARE = r"""(?<![./-]) (?:
      https?:// [^\s"]*+
    | k8s_ [\w.-]++                         # CRI-O's sandbox and container names
    | (?<=\[) [\w.-]++ / [\w./:-]++ (?=\])  # Multus' [namespace/pod/uid:network]
    | manifest \s++ for \s++ [\w./:@-]++ (?=\s++not)
    | [\w-]++ (?:
          (?: (?:\.[\w-]++)++ (?::\d++)? | :\d++ ) / [\w./-]++ (?::[\w.-]++)?  # an image
        | \( [0-9a-f-]{32,64}+ \)           # pod_namespace(uid)
    )
    | [0-9a-f] [0-9a-f-]{31,}+              # an id or digest
)"""
_NAMES = rf"(?x) (?<!\w) (?: {_QUOTED} | {_BARE} )"


def unescape(message: str) -> str:
    """Undo what logs and word processors do to quotes, and remove Markdown's bold."""
    if "\\" in message:
        message = message.replace("\\n", "\n").replace("\\t", " ").replace("\\", "")
    message = message.replace("**", "")
    if not message.isascii():
        message = message.replace("“", '"').replace("”", '"').replace("‘", "'").replace("’", "'")
    return message


def squeeze(text: str) -> str:
    """Drop case and all spacing, so that a line wrapped in mid-word reads as it did before."""
    return "".join(text.lower().split())


def blank_names(text: str) -> str:
    """Squeeze text without the names, ids and URLs in it, which users choose."""
    return squeeze(re.sub(_NAMES, BLANK, text.lower()))
