"""The flags of `gate`."""

import re
from collections.abc import Callable
from dataclasses import fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from unstall.cli import options
from unstall.cli.options import Command
from unstall.cli.remedies.names import DOMAIN, LABEL, taint_key
from unstall.model.errors import UsageError
from unstall.remedies.gate.settings import (
    HEARTBEAT,
    SOURCES,
    GateAgentSettings,
    GateControllerSettings,
    TaintCap,
)

_MOST_FREE = 1024
_URL = rf"(http://(?:{LABEL}(?:\.{LABEL})*|\[[0-9a-f:]+\]):([0-9]{{1,5}}))(?:/|/v1/enis)?"


def agent_flags(command: Command) -> Command:
    """Add the agent's flags for the gate, and pass them as `gate: GateAgentSettings`."""
    usual = GateAgentSettings()

    @_key("--gate-taint", usual.taint, "The start-up taint to lift.")
    @click.option(
        "--gate-source",
        type=click.Choice(SOURCES),
        default=usual.source,
        show_default=True,
        help="What hands out pod addresses.",
    )
    @click.option(
        "--gate-network",
        "gate_networks",
        multiple=True,
        metavar="NAMESPACE/NAME",
        callback=lambda _context, _option, given: tuple(map(_network, given)),
        help="A secondary network that must have addresses too. Repeatable.",
    )
    @click.option(
        "--gate-min-free",
        type=click.IntRange(1, _MOST_FREE),
        default=usual.min_free,
        show_default=True,
        metavar="COUNT",
        help="The free addresses that open the gate.",
    )
    @_duration("--max-hold", usual.max_hold, "The longest hold, unless no address is free.")
    @click.option("--gate-condition-only", is_flag=True, help="Set the condition, and no taint.")
    @click.option("--gate-retaint", is_flag=True, help="Close again when addresses run out.")
    @_duration("--gate-retaint-after", usual.retaint_after, "How long none must be free for that.")
    @_duration("--gate-min-open", usual.min_open, "How long an opened gate stays open, at least.")
    @_text("--gate-host-root", "DIR", "/", _folder, "Under which the host's folders are mounted.")
    @_text("--gate-cni-dir", "DIR", usual.cni_dir, _folder, "The host's CNI configurations.")
    @click.option(
        "--expect-cni-config",
        "gate_expects_config",
        is_flag=True,
        help="Be unready while the node is Ready and --gate-cni-dir is empty.",
    )
    @_text("--gate-aws-url", "URL", usual.aws_url, _url, "ipamd's introspection endpoint.")
    @_duration("--gate-aws-cooldown", usual.aws_cooldown, "ipamd's IP_COOLDOWN_PERIOD.")
    @wraps(command)
    def gather(*, max_hold: float, **given: Any) -> Any:
        given["gate_max_hold"], given["gate_host_root"] = max_hold, Path(given["gate_host_root"])
        ours = GateAgentSettings(**{f.name: given.pop(f"gate_{f.name}") for f in fields(usual)})
        if ours.max_hold < 1:
            raise UsageError("--max-hold must be at least 1s")
        return command(gate=ours, **given)

    return gather


def controller_flags(command: Command) -> Command:
    """Add the controller's --gate-* flags, and pass them as `gate: GateControllerSettings`."""
    usual = GateControllerSettings()

    @_key("--gate-exhausted-taint", usual.taint, "For nodes without addresses.")
    @_text("--gate-max-tainted", "COUNT|PERCENT", str(usual.cap), _cap, "How many may carry it.")
    @_duration("--gate-silence", usual.silence, "How long a silent agent's node keeps it.")
    @wraps(command)
    def gather(
        *, gate_exhausted_taint: str, gate_max_tainted: TaintCap, gate_silence: float, **given: Any
    ) -> Any:
        if gate_silence < 2 * HEARTBEAT:
            raise UsageError(f"--gate-silence must be at least {2 * HEARTBEAT:g}s, two heartbeats")
        ours = GateControllerSettings(
            taint=gate_exhausted_taint, cap=gate_max_tainted, silence=gate_silence
        )
        return command(gate=ours, **given)

    return gather


def _duration(flag: str, default: float, about: str) -> Callable[[Command], Command]:
    return options.duration(flag, f"{default:g}s", about)


def _text(
    flag: str, metavar: str, default: str, read: Callable[[str, str], object], about: str
) -> Callable[[Command], Command]:
    return click.option(
        flag,
        default=default,
        show_default=True,
        metavar=metavar,
        help=about,
        callback=lambda _context, _option, text: read(text, flag),
    )


def _key(flag: str, default: str, about: str) -> Callable[[Command], Command]:
    return _text(flag, "KEY", default, partial(taint_key, default=default), about)


def _folder(text: str, flag: str) -> str:
    if not text.startswith("/"):
        raise UsageError(f"{flag} takes an absolute path, not {text!r}")
    return text


def _url(text: str, flag: str) -> str:
    found = re.fullmatch(_URL, text)
    if not (found and 0 < int(found[2]) < 1 << 16):
        raise UsageError(f"{flag} takes http://HOST:PORT, not {text!r}")
    return found[1]


def _network(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(f"({LABEL})/({DOMAIN})", text)):
        raise UsageError(f"--gate-network takes NAMESPACE/NAME, not {text!r}")
    return found[1], found[2]


def _cap(text: str, flag: str) -> TaintCap:
    found = re.fullmatch("([0-9]{1,6})(%?)", text)
    if not found or (found[2] and int(found[1]) > 100):
        raise UsageError(f"{flag} takes a count, or a share such as 10%, not {text!r}")
    return TaintCap(int(found[1]), is_percent=bool(found[2]))
