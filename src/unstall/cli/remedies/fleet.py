"""The flags of `unstall controller` for Fleet's fast lane."""

from functools import wraps
from typing import Any

import click

from unstall.app.targets import object_name
from unstall.cli import options
from unstall.cli.options import Command
from unstall.fleet.fastlane.settings import LONGEST_SETTLE, FastLaneSettings
from unstall.model.errors import UsageError
from unstall.systems import versions

_DEFAULTS = FastLaneSettings()


def controller_flags(command: Command) -> Command:
    """Add the flags to a command, which receives them as `fleet: FastLaneSettings`."""

    @click.option("--write", is_flag=True, help="Let the Fleet lane write. Otherwise it shadows.")
    @click.option(
        "--fleet-namespace",
        default=_DEFAULTS.fleet_namespace,
        show_default=True,
        metavar="NAME",
        help="Where Fleet's controller runs.",
    )
    @click.option(
        "--fleet-version", default="", metavar="X.Y.Z", help="For an image whose tag has none."
    )
    @options.duration(
        "--fleet-settle", f"{_DEFAULTS.settle:g}s", "How long Fleet gets to see a change first."
    )
    @wraps(command)
    def gather(
        *, write: bool, fleet_namespace: str, fleet_version: str, fleet_settle: float, **rest: Any
    ) -> Any:
        if write and "fleet" not in rest["shared"].enable:
            raise UsageError("--write is for the Fleet lane: add --enable fleet")
        if fleet_version and not versions.parse(fleet_version):
            raise UsageError(f"--fleet-version takes one like 0.10.6, not {fleet_version!r}")
        if fleet_settle > LONGEST_SETTLE:
            raise UsageError(f"--fleet-settle must be at most {LONGEST_SETTLE}s")
        settings = FastLaneSettings(
            write=write and not rest["shared"].dry_run,
            fleet_namespace=object_name(fleet_namespace),
            version=fleet_version,
            settle=fleet_settle,
        )
        return command(fleet=settings, **rest)

    return gather
