"""A forecast as SARIF 2.1.0, for code scanning."""

import os
import re
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from unstall.analysis import catalog
from unstall.model.finding import Finding
from unstall.model.forecast import Forecast
from unstall.model.meta import Location
from unstall.model.snapshot import Unread
from unstall.report import json
from unstall.report.forecast import markdown, words

_Object = dict[str, object]


def render(forecast: Forecast) -> str:
    """Render a SARIF log with a rule for each cause and a result for each finding."""
    causes = list(dict.fromkeys(finding.cause for finding in forecast.findings))
    driver = {"name": "unstall", "version": version("unstall"), "rules": list(map(_rule, causes))}
    invocation = {
        "executionSuccessful": not forecast.inconclusive,
        "toolExecutionNotifications": list(map(_notification, forecast.unread)),
    }
    results = [_result(f, causes.index(f.cause), strict=forecast.strict) for f in forecast.findings]
    return json.render(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
        }
    )


def _rule(cause: str) -> _Object:
    return {"id": cause, "shortDescription": {"text": catalog.causes()[cause].definition}}


def _notification(unread: Unread) -> _Object:
    text = _plain(f"Unjudged: {unread.what}: {unread.why}")
    return {"level": "error" if unread.needed else "warning", "message": {"text": text}}


def _result(finding: Finding, rule_index: int, *, strict: bool) -> _Object:
    subject = finding.objects[0]
    name = "/".join(filter(None, (subject.namespace, subject.kind, subject.name)))
    place: _Object = {"logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}]}
    # Standard input, a pipe and an archive's member are nothing that a viewer could open.
    if finding.location and Path(finding.location.file).is_file():
        place["physicalLocation"] = _physical(finding.location)
    sentences = (f"{words.headline(finding)}.", finding.summary, *finding.evidence)
    return {
        "ruleId": finding.cause,
        "ruleIndex": rule_index,
        "level": "error" if finding.active or strict else "note",
        "message": {
            "text": _plain(" ".join(sentences)),
            "markdown": _braces("\n\n".join(markdown.body(finding))),
        },
        "locations": [place],
        "properties": {"confidence": finding.confidence, "advisory": finding.advisory},
    }


def _physical(location: Location) -> _Object:
    """Return a file location, relative where possible, as code scanning matches it to the
    repository.
    """
    path = Path(location.file)
    if path.is_relative_to(here := Path.cwd()):
        path = path.relative_to(here)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": location.line}}


def _plain(text: str) -> str:
    """Escape SARIF's plain text, in which square brackets make a link."""
    return _braces(re.sub(r"[\\\[\]]", r"\\\g<0>", text))


def _braces(text: str) -> str:
    """Double the braces, since single ones mark a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
