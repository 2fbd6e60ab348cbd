"""The flags of `dra`."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from unstall.cli import options
from unstall.cli.options import Command
from unstall.cli.remedies.names import DOMAIN, LABEL, taint_key
from unstall.model.errors import UsageError
from unstall.remedies.dra.settings import DraAgentSettings, DraControllerSettings

_SHELL_WORDS = {"&&", "||", "|", ";", "&", ">", "<"}

_Decorator = Callable[[Command], Command]


def _flag(field: str) -> str:
    return f"--dra-{field.replace('_', '-')}"


def _duration(usual: object, field: str, least: int, most: int, about: str) -> _Decorator:
    def bounded(command: Command) -> Command:
        @wraps(command)
        def check(**given: Any) -> Any:
            if not least <= given[f"dra_{field}"] <= most:
                raise UsageError(f"{_flag(field)} must be from {least}s to {most}s")
            return command(**given)

        return options.duration(_flag(field), f"{getattr(usual, field):g}s", about)(check)

    return bounded


def _value(field: str, metavar: str, about: str, **more: Any) -> _Decorator:
    usual = getattr(DraControllerSettings(), field)
    return click.option(
        _flag(field), default=usual, show_default=True, metavar=metavar, help=about, **more
    )


def _gathering(
    command: Command, type_: Any, settle: Callable[..., object], flags: Sequence[_Decorator]
) -> Command:
    @wraps(command)
    def gather(**given: Any) -> Any:
        ours = {field.name: given.pop(f"dra_{field.name}") for field in fields(type_)}
        return command(dra=settle(**ours), **given)

    declared: Command = gather
    for flag in reversed(flags):
        declared = flag(declared)
    return declared


def agent_flags(command: Command) -> Command:
    """Add the agent's --dra-* flags, and pass them as `dra: DraAgentSettings`."""
    usual = DraAgentSettings()
    about = "Restarts the kubelet. It is split into words, and no shell runs it."
    flags = (
        click.option("--dra-restart-command", metavar="COMMAND", help=about),
        _duration(usual, "restart_timeout", 1, 180, "How long that command may take."),
        _duration(usual, "restart_spacing", 60, 604800, "The least time between two restarts."),
    )
    return _gathering(command, DraAgentSettings, _agent_settings, flags)


def controller_flags(command: Command) -> Command:
    """Add the controller's --dra-* flags, and pass them as `dra: DraControllerSettings`."""
    usual = DraControllerSettings()
    flags = (
        click.option(
            "--dra-canaries/--no-dra-canaries",
            default=True,
            help="Keep affected kubelets' driver connections in use.  [default: on]",
        ),
        _value("node_selector", "SELECTOR", "Only nodes with these labels, as in kubectl's -l."),
        _value("namespace", "NAME", "Of the canaries. It must be labelled for admin access."),
        _value("image", "IMAGE", "Of the canaries. It must hold the program `true`."),
        _duration(usual, "interval", 1, 900, "The longest time between a connection's canaries."),
        _duration(usual, "canary_timeout", 1, 300, "A canary that takes longer has failed."),
        _value("max_canaries", "COUNT", "At once, in all.", type=click.IntRange(min=1)),
        click.option("--dra-drivers", metavar="NAMES", help="Only these drivers get canaries."),
        click.option(
            "--dra-extra-drivers",
            metavar="NAMES",
            help="These get canaries, beside the drivers that are known to be safe.",
        ),
        click.option("--dra-skip-drivers", metavar="NAMES", help="These drivers get no canaries."),
        click.option("--dra-detect", is_flag=True, help="Find deadlocks. Needs nodes/proxy."),
        _duration(usual, "detect_interval", 1, 900, "The time between a kubelet's dumps."),
        _value("max_tainted", "COUNT", "Deadlocked nodes to taint.", type=click.IntRange(min=0)),
        _value("taint_key", "KEY", "Of that taint."),
        click.option(
            "--dra-restarts", is_flag=True, help="Let agents restart kubelets, one at a time."
        ),
    )
    return _gathering(command, DraControllerSettings, _controller_settings, flags)


def _agent_settings(*, restart_command: str | None, **given: Any) -> DraAgentSettings:
    try:
        words = tuple(shlex.split(restart_command or ""))
    except ValueError as error:
        raise UsageError(f"--dra-restart-command cannot be split into words: {error}") from None
    if _SHELL_WORDS.intersection(words):
        raise UsageError("no shell runs --dra-restart-command: use a script, or sh -c '...'")
    return DraAgentSettings(restart_command=words, **given)


def _controller_settings(**given: Any) -> DraControllerSettings:
    from unstall.systems import selectors

    for field in ("drivers", "extra_drivers", "skip_drivers"):
        given[field] = (
            tuple(name.strip() for name in given[field].split(",")) if given[field] else ()
        )
        for name in given[field]:
            _require(field, name, f"(?i){DOMAIN}", "drivers' names, with commas between")
    selectors.parse(given["node_selector"])
    _require("namespace", given["namespace"], LABEL, "a namespace's name")
    _require("image", given["image"], r"\S+", "an image")
    taint_key(given["taint_key"], _flag("taint_key"), default=DraControllerSettings().taint_key)
    for field in ("max_tainted", "restarts"):
        if given[field] and not given["detect"]:
            raise UsageError(f"{_flag(field)} needs --dra-detect")
    if not (given["canaries"] or given["detect"]):
        raise UsageError("--no-dra-canaries leaves nothing to do without --dra-detect")
    return DraControllerSettings(**given)


def _require(field: str, text: str, pattern: str, what: str) -> None:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise UsageError(f"{_flag(field)} takes {what}, not {text!r}")
