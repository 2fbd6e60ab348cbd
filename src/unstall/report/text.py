"""Makes text from a cluster safe to print, and wraps it."""

import re
import textwrap
import unicodedata

# Whole escape sequences go, so that no "[31m" is left behind. Every repeat is bounded.
_ESCAPES = re.compile(r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,4}[@-~]")
_SHELL_WORD = re.compile(r"""(?:'[^']*+'|"[^"]*+"|\S)++""")
_TO_ASCII = str.maketrans(
    {"✗": "x", "✓": "ok", "●": "o", "█": "#", "▏": "|", "¦": "/", "…": "...", "→": "->"}
    | {"≥": ">=", "≤": "<=", "×": "x", "÷": "/", "└": "`", "─": "-", "“": '"', "”": '"'}
    | {"├": "+", "│": "|", "↻": "@"}
)


def inert(text: str) -> str:
    """Return `text` as one line, without anything that a terminal acts on, such as ESC or bidi."""
    if text.isprintable():
        return text
    plain = _ESCAPES.sub("", text)
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in plain)


def for_encoding(text: str, encoding: str) -> str:
    """Replace our symbols with ASCII if `encoding` cannot carry the text."""
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_TO_ASCII).encode(encoding, "replace").decode(encoding)
    return text


def wrap(text: str, width: int) -> list[str]:
    """Return `inert` lines that fit `width` columns. A name is split only if it is too long."""
    text = inert(text)
    if not text.isascii() and any(unicodedata.east_asian_width(c) in "WF" for c in text):
        width //= 2
    return textwrap.wrap(text, width, break_on_hyphens=False) or [""]


def wrap_command(command: str, width: int) -> list[str]:
    """Wrap a command so that a shell reads it unchanged: between words, with continuations."""
    lines: list[str] = []
    for word in _SHELL_WORD.findall(inert(command)):
        if lines and len(f"{lines[-1]} {word} \\") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(f"  {word}" if lines else word)
    return [f"{line} \\" for line in lines[:-1]] + lines[-1:]
