"""`kubectl_complete-unstall`, which kubectl runs to complete `kubectl unstall`.

It gets the words so far, of which the last is unfinished. It prints a candidate to a line, and
then one of Cobra's directives.
"""

import sys

from click.shell_completion import ShellComplete

from unstall.cli import output
from unstall.cli.main import unstall

_OFFER_FILES, _NO_FILES = ":0", ":4"


def main() -> None:
    """Print the completions for the words in `sys.argv`."""
    *words, prefix = sys.argv[1:] or [""]
    items = ShellComplete(unstall, {}, "unstall", "").get_completions(words, prefix)
    plain = [item for item in items if item.type == "plain"]
    lines = [f"{item.value}\t{item.help}" if item.help else item.value for item in plain]
    lines.append(_NO_FILES if plain == items else _OFFER_FILES)
    output.write_document("".join(f"{line}\n" for line in lines))
