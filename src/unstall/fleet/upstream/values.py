"""Helm values: where Fleet keeps them, and when it would change them for a cluster."""

import base64
import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping

from unstall.fleet.upstream import gojson
from unstall.fleet.upstream.option_schema import Fields, UnfamiliarError

LABEL_REFERENCE = "global.fleet.clusterLabels."
TEMPLATE_START = "${"

SECRET_TYPE = "fleet.cattle.io/bundle-values/v1alpha1"

_DOTTED = re.compile(r"\.ClusterLabels\.(\w+)")
_LOOKUP = re.compile(
    rf'{_DOTTED.pattern}|\b(?:index|get|hasKey)\s+\$?\.ClusterLabels\s+["`]([^"`]+)["`]'
)
_GUARD = re.compile(r"\$\{-?\s*(?:if|with|range)\b")
_ALL_LABELS = re.compile(r"ClusterLabels|(?<![\w)\"`])[.$](?![\w.])")  # or the whole context
_BUNDLE_KEY = "values.yaml"
_DEEPEST = 50  # beyond this, Fleet fails the Bundle
_EXACT_UNTIL = 2**53
_LONGEST_KEY = 128  # YAML writes a longer one in another form


def restored(spec: Fields, data: Mapping[str, str]) -> Fields:
    """A Bundle's spec with the values of its Secret, whose `data` is still in base64.

    Raises UnfamiliarError if that is not the Secret which the Bundle was made with.
    """
    if hashlib.sha256(gojson.encoded(gojson.as_map(data))).hexdigest() != spec.get("valuesHash"):
        raise UnfamiliarError("the Bundle's Secret does not have its valuesHash")
    targets = [_with(each, data.get(each.get("name", ""))) for each in spec.get("targets") or ()]
    return _with(spec, data.get(_BUNDLE_KEY)) | {"targets": targets, "valuesHash": ""}


def texts(value: object) -> Iterator[str]:
    """Every key and string."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from texts(item)


def depend_on_cluster(helm: Fields) -> bool:
    """A template may also fail for some other cluster, which stops the whole Bundle."""
    return bool(helm.get("templateValues")) or any(
        TEMPLATE_START in text or text.startswith(LABEL_REFERENCE)
        for text in texts(helm.get("values"))
    )


def are_rendered(helm: Fields) -> bool:
    """Whether Fleet would replace anything, for a cluster that has any label."""
    has_template = any(TEMPLATE_START in text for text in _templates(helm))
    has_whole_ones = bool(helm.get("templateValues")) and not helm.get("disablePreProcess")
    return has_template or has_whole_ones or any(_references(helm.get("values")))


def labels_read(helm: Fields, before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Which of the labels that differ the values take in."""
    keys = {key for key, _ in before.items() ^ after.items()}
    referred = (text.removeprefix(LABEL_REFERENCE) for text in _references(helm.get("values")))
    # To such a reference, a missing label is an empty one.
    named = {key for key in referred if before.get(key, "") != after.get(key, "")}
    for action in (each for text in _templates(helm) for each in _actions(text)):
        named |= {dotted or quoted for dotted, quoted in _LOOKUP.findall(action)}
        if _ALL_LABELS.search(_LOOKUP.sub("x", action)):
            return sorted(keys)
    return sorted(named.intersection(keys))


def labels_required(helm: Fields) -> set[str]:
    """Those without which a template fails, and with it the Bundle on every cluster."""
    plain = (text for text in _templates(helm) if not _GUARD.search(text))
    return {key for text in plain for action in _actions(text) for key in _DOTTED.findall(action)}


def survive_yaml(value: object, depth: int = 0) -> bool:
    """Fleet writes values as YAML and reads them back. False where that might alter them."""
    if isinstance(value, Mapping):
        odd_keys = (
            key == "<<" or len(key) > _LONGEST_KEY or not key.isprintable() for key in value
        )
        inner = (survive_yaml(item, depth + 1) for item in value.values())
        return depth < _DEEPEST and not any(odd_keys) and all(inner)
    if isinstance(value, list):
        return depth < _DEEPEST and all(survive_yaml(item, depth + 1) for item in value)
    if isinstance(value, str):
        is_indented_block = "\n" in value and value[0].isspace()
        return value.replace("\n", "").replace("\t", "").isprintable() and not is_indented_block
    if isinstance(value, float):
        return abs(value) < _EXACT_UNTIL and (value != 0 or math.copysign(1, value) > 0)
    return True


def _templates(helm: Fields) -> Iterator[str]:
    return texts(
        [] if helm.get("disablePreProcess") else [helm.get("values"), helm.get("templateValues")]
    )


def _actions(text: str) -> Iterator[str]:
    return (each.partition("}")[0] for each in text.split(TEMPLATE_START)[1:])


def _references(value: object) -> Iterator[str]:
    """Fleet replaces only the values of a map, and looks into a list only for its maps."""
    for item in value.values() if isinstance(value, Mapping) else ():
        if isinstance(item, str) and item.startswith(LABEL_REFERENCE):
            yield item
        for inner in item if isinstance(item, list) else [item]:
            yield from _references(inner)


def _with(fields: Fields, encoded: str | None) -> Fields:
    if not encoded:
        return fields
    try:
        values = json.loads(base64.b64decode(encoded, validate=True))
    except (ValueError, RecursionError):
        raise UnfamiliarError("the Bundle's Secret does not hold JSON") from None
    return fields | {"helm": (fields.get("helm") or {}) | {"values": values}}
