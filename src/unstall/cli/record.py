"""`unstall record`"""

import math
import sys
from contextlib import suppress

import click

from unstall.app.record import RecordOptions, record
from unstall.cli import options, signals, values
from unstall.cli.status import ExitStatus
from unstall.kube.config import Connection
from unstall.model.errors import UsageError
from unstall.model.target import Target
from unstall.report.text import inert
from unstall.systems import quantities

_SMALLEST_FILE = 1000
_EXAMPLES = """\b
Examples:
  unstall record -A -o starts.jsonl --duration 30m
  unstall record deploy/web -n shop -o web.jsonl
  unstall record -A -o /data/starts.jsonl --metrics-address :9464
  unstall record cluster/edge-3 -o rollout.jsonl
  unstall profile -f starts.jsonl
"""


@click.command("record", epilog=_EXAMPLES)
@options.target
@options.cluster
@click.option(
    "-o",
    "--output",
    "path",
    required=True,
    metavar="FILE",
    shell_complete=options.complete_paths,
    help="The recording.",
)
@click.option(
    "--max-size",
    default="256Mi",
    show_default=True,
    metavar="SIZE",
    help="Begin a new file at this size.",
)
@click.option(
    "--keep",
    type=click.IntRange(min=0),
    default=4,
    show_default=True,
    metavar="COUNT",
    help="How many older files to keep.",
)
@click.option(
    "--max-folder-size",
    metavar="SIZE|volume",
    help="Delete old files of the target to keep FILE's folder within this.",
)
@options.duration("--duration", None, "Stop after this long.  [default: at SIGINT or SIGTERM]")
@click.option("--metrics-address", metavar="HOST:PORT", help="Serve Prometheus metrics here.")
@click.option("--fleet", "with_fleet", is_flag=True, help="Also record all of Fleet's rollouts.")
@options.slow
@options.connection
def command(
    *,
    target: Target,
    path: str,
    max_size: str,
    keep: int,
    max_folder_size: str | None,
    duration: float | None,
    metrics_address: str | None,
    with_fleet: bool,
    slow: float,
    connection: Connection,
) -> ExitStatus:
    """Keep what happens to pods, for `why -f` and `profile -f`.

    Appends pods, events, nodes and workloads to FILE as they change, with their times of arrival.
    Environment values and arguments are never written. For a gitrepo, bundle or cluster of
    Fleet's, it records the rollout instead.
    """
    if sys.platform == "win32":
        raise UsageError("record needs file locks that Windows lacks; run it in WSL or the cluster")
    if path in ("", "-"):
        raise UsageError("-o takes the name of a file")
    record_options = RecordOptions(
        path=path,
        max_bytes=_size(max_size, "--max-size"),
        folder_bytes=_folder_size(max_folder_size),
        keep=keep,
        slow=slow,
        duration=duration,
        metrics_address=values.parse_listen_address(metrics_address),
        with_fleet=with_fleet,
    )
    with signals.until_signalled() as stopped:
        record(connection, target, record_options, say=_say, stopped=stopped)
    return ExitStatus.CLEAR


def _folder_size(text: str | None) -> float | None:
    if text is None:
        return None
    return math.inf if text == "volume" else _size(text, "--max-folder-size")


def _size(text: str, flag: str) -> int:
    amount = quantities.parse(text.removesuffix("B").replace("K", "k").replace("ki", "Ki"))
    if amount is None or amount < _SMALLEST_FILE:
        raise UsageError(f"{flag} takes a size from 1k, such as 500M or 1Gi, not {text!r}")
    return int(amount)


def _say(line: str) -> None:
    with suppress(OSError):  # a recording outlives whoever reads its progress
        click.echo(inert(line), err=True)
