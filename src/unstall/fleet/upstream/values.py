"""Helm values: where Fleet keeps them, and when it would change them for a cluster."""

import base64
import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping

from unstall.fleet.upstream import gojson
from unstall.fleet.upstream.option_schema import UnknownSpecError, Unstructured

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


def restore(spec: Unstructured, data: Mapping[str, str]) -> Unstructured:
    """Return a Bundle's spec with the values from its Secret, whose `data` is still in base64.

    Raises UnknownSpecError if that is not the Secret which the Bundle was made with.
    """
    if hashlib.sha256(gojson.marshal(gojson.as_map(data))).hexdigest() != spec.get("valuesHash"):
        raise UnknownSpecError("the Bundle's Secret does not have its valuesHash")
    targets = [
        _with_values(each, data.get(each.get("name", ""))) for each in spec.get("targets") or ()
    ]
    return _with_values(spec, data.get(_BUNDLE_KEY)) | {"targets": targets, "valuesHash": ""}


def strings_in(value: object) -> Iterator[str]:
    """Yield every key and string, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from strings_in(item)


def depend_on_cluster(helm: Unstructured) -> bool:
    """Whether the values hold a template or a reference to a cluster's label.

    A template may also fail for some other cluster, which stops the whole Bundle.
    """
    return bool(helm.get("templateValues")) or any(
        TEMPLATE_START in text or text.startswith(LABEL_REFERENCE)
        for text in strings_in(helm.get("values"))
    )


def are_rendered(helm: Unstructured) -> bool:
    """Whether Fleet would replace anything, for a cluster that has any label."""
    has_template = any(TEMPLATE_START in text for text in _templates(helm))
    has_whole_ones = bool(helm.get("templateValues")) and not helm.get("disablePreProcess")
    return has_template or has_whole_ones or any(_references(helm.get("values")))


def labels_read(
    helm: Unstructured, before: Mapping[str, str], after: Mapping[str, str]
) -> list[str]:
    """Return the keys of the changed labels that the values read."""
    keys = {key for key, _ in before.items() ^ after.items()}
    referred = (text.removeprefix(LABEL_REFERENCE) for text in _references(helm.get("values")))
    # To such a reference, a missing label is an empty one.
    named = {key for key in referred if before.get(key, "") != after.get(key, "")}
    for action in (each for text in _templates(helm) for each in _actions(text)):
        named |= {dotted or quoted for dotted, quoted in _LOOKUP.findall(action)}
        if _ALL_LABELS.search(_LOOKUP.sub("x", action)):
            return sorted(keys)
    return sorted(named.intersection(keys))


def labels_required(helm: Unstructured) -> set[str]:
    """Return the labels without which a template fails, and the Bundle on every cluster."""
    plain = (text for text in _templates(helm) if not _GUARD.search(text))
    return {key for text in plain for action in _actions(text) for key in _DOTTED.findall(action)}


def survive_yaml(value: object, depth: int = 0) -> bool:
    """Whether the values are sure to be unchanged when Fleet writes YAML and reads it back."""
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


def _templates(helm: Unstructured) -> Iterator[str]:
    return strings_in(
        [] if helm.get("disablePreProcess") else [helm.get("values"), helm.get("templateValues")]
    )


def _actions(text: str) -> Iterator[str]:
    return (each.partition("}")[0] for each in text.split(TEMPLATE_START)[1:])


def _references(value: object) -> Iterator[str]:
    """Yield the label references that Fleet replaces: values of maps, in lists as well."""
    for item in value.values() if isinstance(value, Mapping) else ():
        if isinstance(item, str) and item.startswith(LABEL_REFERENCE):
            yield item
        for inner in item if isinstance(item, list) else [item]:
            yield from _references(inner)


def _with_values(fields: Unstructured, encoded: str | None) -> Unstructured:
    if not encoded:
        return fields
    try:
        values = json.loads(base64.b64decode(encoded, validate=True))
    except (ValueError, RecursionError):
        raise UnknownSpecError("the Bundle's Secret does not hold JSON") from None
    return fields | {"helm": (fields.get("helm") or {}) | {"values": values}}
