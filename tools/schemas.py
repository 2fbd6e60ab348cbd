"""Writes the JSON Schema of each output into a folder, from the records that are printed."""

import json
import sys
from pathlib import Path
from typing import Any, get_args

import msgspec

from unstall.app.demo import Demo
from unstall.fleet.preview.report import Bundles
from unstall.ipam import results
from unstall.ipam.migration.outcome import MigrationResult
from unstall.model.finding import Report
from unstall.model.forecast import Forecast
from unstall.model.profile import Profile
from unstall.report.causes import Catalogue
from unstall.report.profile import exports
from unstall.report.progress import Waited

# Keyed by the arguments that print them.
OUTPUTS: dict[str, type] = {
    "why -o json": Report,
    "check -o json": Forecast,
    "wait -o json": Waited,
    "profile -o json": Profile,
    "profile -o trace": exports.Trace,
    "causes -o json": Catalogue,
    "demo -o json": Demo,
    "fleet preview -o json": Bundles,
    "ipam status -o json": results.StatusAnswer,
    "ipam who -o json": results.WhoAnswer,
    "ipam audit -o json": results.AuditAnswer,
    "ipam release -o json": results.NodeRelease,
    "ipam migrate -o json": MigrationResult,
}


# Published keys of `$defs`, where they differ from the record's name.
_KEYS = {"WaitOutcome": "Outcome", "MigrationStep": "Step"}


def file_name(output: str) -> str:
    return "-".join(word for word in output.split() if word not in ("-o", "json")) + ".json"


def schema(output: str) -> dict[str, Any]:
    """No object is closed, so that a later release may add fields."""
    record = OUTPUTS[output]
    events = get_args(exports.TraceEvent) if record is exports.Trace else ()
    (_, *event_refs), parts = msgspec.json.schema_components([record, *events])
    text = json.dumps(parts)
    for name, key in _KEYS.items():
        text = text.replace(f'{name}"', f'{key}"')
    parts = json.loads(text)
    top = parts.pop(record.__name__)
    if events:
        top["properties"]["traceEvents"]["items"] = {"anyOf": event_refs}
    else:
        top["properties"]["schemaVersion"] = {"const": 1}
        top["required"] = list(dict.fromkeys(["schemaVersion", *top["required"]]))
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | top | {"title": f"unstall {output}", "$defs": dict(sorted(parts.items()))}


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for output in OUTPUTS:
        text = json.dumps(schema(output), indent=2) + "\n"
        (folder / file_name(output)).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
