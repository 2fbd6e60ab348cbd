"""Commands that hold commands."""

from collections.abc import Sequence
from importlib import import_module

import click

from unstall.cli import values


class CommandGroup(click.Group):
    """Flags may come before the command, as with kubectl."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, values.as_click_reads(args, self.list_commands(ctx)))


def lazy(package: str, commands: Sequence[str]) -> type[click.Group]:
    """Each command is a module of `package`."""

    class Lazy(CommandGroup):
        """Imports only the command that runs, since start-up time is most of a small answer."""

        def list_commands(self, ctx: click.Context) -> list[str]:
            return list(commands)

        def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
            if cmd_name not in commands:
                return None
            found: click.Command = import_module(f"{package}.{cmd_name}").command
            return found

    return Lazy
