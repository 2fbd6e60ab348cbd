"""`unstall fleet preview`: the flags, and the labels in the syntax of `kubectl label`."""

from collections.abc import Sequence

import click

from unstall.app.targets import object_name
from unstall.cli import options, output
from unstall.cli.status import ExitStatus
from unstall.fleet.preview import predict, report
from unstall.fleet.upstream import releases, selection
from unstall.fleet.upstream.options import exported_labels
from unstall.kube.config import Connection
from unstall.model.errors import UsageError
from unstall.report import json

_EXAMPLES = """\b
Examples:
  unstall fleet preview edge-12 env=prod canary-
  unstall fleet preview c-m-4x7kq2zn tier=gold -o json
  unstall fleet preview edge-12 env=prod -f fleet.json --fleet-version 0.10.6

\b
Exit status:
  0  answered    2  bad usage or input    3  no verdict, for lack of evidence
"""
_RANCHER_GROUP = "management.cattle.io"


@click.command("preview", epilog=_EXAMPLES)
@click.argument("cluster")
@click.argument("labels", nargs=-1, required=True, metavar="KEY=VALUE|KEY- ...")
@click.option("-n", "--namespace", default="", help="Of the Cluster.  [default: any]")
@options.files
@click.option("--fleet-version", metavar="X.Y.Z", help="Use this, and not its image's tag.")
@output.formats("text", "json")
@options.connection
def command(
    *,
    cluster: str,
    labels: Sequence[str],
    namespace: str,
    files: Sequence[str],
    fleet_version: str | None,
    output_format: str,
    connection: Connection,
) -> ExitStatus:
    """List the Bundles that a change of labels would add, remove or reconfigure.

    CLUSTER is Fleet's name for it, or Rancher's. Labels are given as to `kubectl label`.
    """
    release = None if fleet_version is None else releases.parse(fleet_version)
    if fleet_version is not None and release is None:
        raise UsageError(f"--fleet-version takes one from {releases.RANGE}, not {fleet_version!r}")
    prefix, _, name = cluster.rpartition("/")
    changes = _parse_changes(labels)
    if prefix.endswith(_RANCHER_GROUP):
        _refuse_uncopied(changes)
    if prefix.partition(".")[0].lower() not in ("", "cluster", "clusters"):
        namespace = prefix
    answer = predict.preview(
        connection,
        object_name(name),
        changes,
        namespace=namespace and object_name(namespace),
        paths=files,
        release=release,
    )
    if output_format == "json":
        output.write_document(json.render(report.as_data(answer)))
    else:
        output.write_text(report.render(answer, output.page()))
    return ExitStatus.of(answer)


def _parse_changes(words: Sequence[str]) -> dict[str, str | None]:
    changes: dict[str, str | None] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (equals or key.endswith("-")):
            raise UsageError(f"give a label as KEY=VALUE, or KEY- to remove it, not {word!r}")
        key, wanted = (key, value) if equals else (key[:-1], None)
        if not selection.is_key(key):
            raise UsageError(f"{key!r} is not a label's key")
        if not selection.is_value(value):
            raise UsageError(f"{value!r} is not a label's value")
        if changes.setdefault(key, wanted) != wanted:
            raise UsageError(f"the label {key} is given twice")
    return changes


def _refuse_uncopied(changes: predict.LabelChanges) -> None:
    """Raise UsageError for a label that Rancher would not copy to Fleet's Cluster."""
    passed_on = exported_labels(dict.fromkeys(changes, ""))
    if kept := sorted(changes.keys() - passed_on.keys()):
        raise UsageError(f"Rancher does not pass the label {kept[0]} on to Fleet's Cluster")
