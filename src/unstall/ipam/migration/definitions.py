"""NetworkAttachmentDefinitions: the ranges that each asks for, and the one edit that moves it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from unstall.ipam.ranges import IPRange, ranges_of
from unstall.ipam.store.blocks import AnnotatedMetadata
from unstall.model import ipam
from unstall.model.meta import Record
from unstall.model.networks import NetworkAttachmentDefinitionSpec
from unstall.systems.whereabouts import config
from unstall.systems.whereabouts.fields import GoJsonFields

WHEREABOUTS, OURS = config.TYPE, ipam.PLUGIN
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# While a definition has this annotation, the admission policy lets its type go back to Whereabouts.
SHARED = f"{ipam.GROUP}/shared"

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


class _DefinitionMetadata(AnnotatedMetadata):
    generation: int = 0


class EditableDefinition(Record):
    """A NetworkAttachmentDefinition, with the metadata that a compare-and-swap needs."""

    metadata: _DefinitionMetadata
    spec: NetworkAttachmentDefinitionSpec = NetworkAttachmentDefinitionSpec()


class MigratedNetwork(NamedTuple):
    """A definition, with the IPAM plugins and the ranges that it uses."""

    definition: EditableDefinition
    plugins: frozenset[str]  # those of the two that it uses
    ranges: tuple[IPRange, ...]
    fault: str = ""  # why its ranges are unknown

    @property
    def name(self) -> str:
        """The definition's "namespace/name"."""
        return f"{self.definition.metadata.namespace}/{self.definition.metadata.name}"

    @property
    def revision(self) -> tuple[str, int]:
        """The definition's UID and generation, which change if it is replaced or edited."""
        return self.definition.metadata.uid, self.definition.metadata.generation

    @property
    def has_served_version(self) -> bool:
        """Whether we serve its `cniVersion`.

        Whereabouts serves older ones too. Not every runtime reads `cniVersions`.
        """
        with suppress(ValueError):
            top = GoJsonFields.decode(self.definition.spec.config, "")
            return top.raw("cniVersion") in ipam.CNI_VERSIONS
        return False

    @property
    def was_applied_with_whereabouts(self) -> bool:
        """Whether its manifest, as last applied, would undo the switch."""
        with suppress(ValueError):
            applied = GoJsonFields.decode(
                self.definition.metadata.annotations.get(LAST_APPLIED, ""), ""
            )
            return WHEREABOUTS in _types(applied.child("spec").get("config", ""))
        return False


def parse_network(definition: EditableDefinition) -> MigratedNetwork:
    """Return a definition's plugins and ranges, or the fault that hides them."""
    text = definition.spec.config
    try:
        blocks = [
            (type_, block) for type_, block in _ipam_blocks(text) if type_ in (WHEREABOUTS, OURS)
        ]
        ranges = tuple(ip_range for _, block in blocks for ip_range in _ranges(block))
    except ValueError as error:
        named = frozenset(plugin for plugin in (WHEREABOUTS, OURS) if plugin in text)
        return MigratedNetwork(definition, named, (), str(error))
    return MigratedNetwork(definition, frozenset(type_ for type_, _ in blocks), ranges)


def replace_ipam_type(text: str, old: str, new: str) -> str:
    """Change each IPAM `type` from `old` to `new`, and no other byte, not even a like word."""
    for word in reversed(list(_STRING.finditer(text))):
        if json.loads(word[0]) == old:
            edited = f'{text[: word.start()]}"{new}"{text[word.end() :]}'
            if _types(edited) != _types(text):
                text = edited
    return text


def _ranges(block: Mapping[str, object]) -> tuple[IPRange, ...]:
    parsed = config.parse(block)
    if not (parsed.ranges or parsed.addresses):
        raise ValueError("it has no range, unless a flat file on the nodes adds one")
    return ranges_of(parsed)


def _types(text: str) -> list[str]:
    return [type_ for type_, _ in _ipam_blocks(text)]


def _ipam_blocks(text: str) -> list[tuple[str, Mapping[str, object]]]:
    top = GoJsonFields.decode(text, "its config")
    plugins = top.children("plugins") or [top]
    return [(each.child("ipam").get("type", ""), each.raw("ipam")) for each in plugins]
