"""The flags that the agent and the controller share."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from unstall.cli import options, values
from unstall.cli.options import Command
from unstall.kube.config import Connection


def flags(*, offered: str, enabled: Sequence[str]) -> Callable[[Command], Command]:
    """Add the shared flags, and pass them as `shared`. No remedy is imported until the command
    runs.
    """

    def decorate(command: Command) -> Command:
        @click.option(
            "--enable",
            multiple=True,
            default=enabled,
            show_default=bool(enabled),
            metavar="NAME,...",
            help=f"The remedies to run: {offered}.",
        )
        @click.option("--dry-run", is_flag=True, help="Log what would change, and change nothing.")
        @click.option(
            "--dry-run-remedies",
            multiple=True,
            metavar="NAME,...",
            help="The same for these alone, while the others act.",
        )
        @click.option("--undo", is_flag=True, help="Take back what these remedies did, and exit.")
        @click.option(
            "--metrics-address", metavar="HOST:PORT", help="Serve /healthz, /readyz and /metrics."
        )
        @click.option(
            "--log-level",
            type=click.Choice(["debug", "info", "warning", "error"]),
            default="info",
            show_default=True,
            help="The least that is logged.",
        )
        @options.connection
        @wraps(command)
        def gather(*, enable: Sequence[str], connection: Connection, **rest: Any) -> Any:
            from unstall.manager.service import ManagerOptions

            enable, dry = _names(enable), _names(rest.pop("dry_run_remedies"))
            shared = ManagerOptions(
                enable=enable,
                connection=connection,
                dry_run=rest.pop("dry_run") or set(dry) == set(enable),
                dry_run_remedies=dry,
                metrics_address=values.parse_listen_address(rest.pop("metrics_address")),
                log_level=rest.pop("log_level"),
                undo=rest.pop("undo"),
            )
            return command(shared=shared, **rest)

        return gather

    return decorate


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values.comma_separated(given))))
