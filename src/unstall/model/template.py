"""A workload's pod template, with the few environment variables that are kept."""

import msgspec

from unstall.model.masking import mask_fields
from unstall.model.meta import ObjectMeta, Record
from unstall.model.pod import Container, PodSpec, Present

# The only environment variables that are kept: switches and counts, which can hold no secret.
SETTINGS = frozenset(
    {
        # The AWS VPC CNI
        "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG",
        "ENABLE_IPv4",
        "ENABLE_IPv6",
        "ENABLE_MULTI_NIC",
        "ENABLE_POD_ENI",
        "ENABLE_PREFIX_DELEGATION",
        "ENABLE_SUBNET_DISCOVERY",
        "MAX_ENI",
        "MINIMUM_IP_TARGET",
        "WARM_ENI_TARGET",
        "WARM_IP_TARGET",
        "WARM_PREFIX_TARGET",
        # Fleet
        "BUNDLE_RECONCILER_WORKERS",
    }
)


class Setting(Record):
    """An entry of a container's `env`."""

    name: str = ""
    value: str | int | bool = ""
    value_from: Present | None = None

    def __post_init__(self) -> None:
        if self.name in SETTINGS and isinstance(self.value, str):  # any other is dropped
            mask_fields(self, "value")


class TemplateContainer(Container):
    """A container that keeps the environment variables in `SETTINGS`, and drops the others."""

    env: tuple[Setting, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.env:
            kept = tuple(setting for setting in self.env if setting.name in SETTINGS)
            msgspec.structs.force_setattr(self, "env", kept)

    @property
    def settings(self) -> dict[str, str | None]:
        """Its kept variables by name. A value is None if it comes from `valueFrom`."""
        return {each.name: None if each.value_from else str(each.value) for each in self.env}


class TemplateSpec(PodSpec):
    """A pod spec whose containers keep their settings."""

    containers: tuple[TemplateContainer, ...] = ()


class PodTemplate(Record):
    metadata: ObjectMeta = ObjectMeta()
    spec: TemplateSpec = TemplateSpec()
