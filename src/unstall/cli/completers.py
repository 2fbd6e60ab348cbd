"""What Tab offers as a flag's value. None contacts a cluster, so none can hang a shell."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def paths(context: click.Context, flag: click.Parameter, begun: str) -> "list[CompletionItem]":
    return click.Path().shell_complete(context, flag, begun)


def one_of(names: Iterable[str]) -> Completer:
    return lambda _context, _flag, begun: [name for name in names if name.startswith(begun)]


def causes(context: click.Context, flag: click.Parameter, begun: str) -> list[str]:
    from unstall.analysis import catalog

    return one_of(catalog.causes())(context, flag, begun)
