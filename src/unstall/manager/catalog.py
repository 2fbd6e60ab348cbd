"""Turns the names after --enable into remedies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from unstall.manager.attempts import try_all
from unstall.manager.reconcile import running
from unstall.manager.runnable import Runnable
from unstall.manager.service import Options, Service
from unstall.model.errors import UsageError

Plan = TypeVar("Plan")


@dataclass(frozen=True)
class Remedy(Generic[Plan]):
    build: Callable[
        [Service, Plan], Runnable
    ]  # imports the remedy, so one that is off costs nothing
    no_dry_run: str = ""  # why it cannot honour --dry-run, if it cannot
    undo: Callable[[Service, Plan], None] | None = None  # takes back all that it has changed


def chosen(known: Mapping[str, Remedy[Plan]], options: Options) -> dict[str, Remedy[Plan]]:
    offer = f"--enable takes {', '.join(known)}"
    if not options.enable:
        raise UsageError(f"no remedy is enabled: {offer}")
    for name in options.enable:
        if name not in known:
            raise UsageError(f"there is no remedy {name!r}: {offer}")
        if options.is_dry(name) and (why := known[name].no_dry_run):
            raise UsageError(f"{name} has no --dry-run: {why}")
        if options.undo and known[name].undo is None:
            raise UsageError(f"{name} has no --undo: its manual says how to leave it")
    for name in options.dry_run_remedies:
        if name not in options.enable:
            raise UsageError(f"--dry-run-remedies names {name!r}, which --enable does not")
    return {name: known[name] for name in options.enable}


def built(remedies: Mapping[str, Remedy[Plan]], shared: Service, plan: Plan) -> dict[str, Runnable]:
    return {name: each.build(shared.for_remedy(name), plan) for name, each in remedies.items()}


def undo(remedies: Mapping[str, Remedy[Plan]], shared: Service, plan: Plan) -> None:
    """Tries each, and then raises the first failure."""
    with running(shared.events.sender):
        try_all(
            partial(each.undo, shared.for_remedy(name), plan)
            for name, each in remedies.items()
            if each.undo
        )
