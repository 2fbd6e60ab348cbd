"""A container's spec: its image, probes, ports, resources and restart rules."""

import re

import msgspec

from unstall.model import process
from unstall.model.masking import CLEAN, mask_fields
from unstall.model.masking.spans import MASK
from unstall.model.meta import Present, Quantity, Record

_ABSENT = msgspec.Raw()
# The one part of a container that differs between replicas, and would keep them from sharing it.
_TOKEN_VOLUME = re.compile(rb'"kube-api-access-\w{5}"')


class Endpoint(Record):
    """The target of an HTTP, TCP or gRPC probe. A path loses its query."""

    port: int | str = 0
    path: str = ""
    scheme: str = ""

    def __post_init__(self) -> None:
        # A query may hold a token.
        if "?" in self.path:
            msgspec.structs.force_setattr(self, "path", self.path.partition("?")[0])
        if self.path not in CLEAN:
            mask_fields(self, "path")


class ExecAction(Record):
    """What a probe runs. The command can hold secrets, so it is only searched for addresses."""

    raw_command: msgspec.Raw = msgspec.field(default=_ABSENT, name="command")

    def __post_init__(self) -> None:
        if self.raw_command:
            msgspec.structs.force_setattr(self, "raw_command", process.compact(self.raw_command))


class Probe(Record):
    http_get: Endpoint | None = None
    tcp_socket: Endpoint | None = None
    grpc: Endpoint | None = None
    exec: ExecAction | None = None
    initial_delay_seconds: int = 0
    period_seconds: int = 10
    timeout_seconds: int = 1
    success_threshold: int = 1
    failure_threshold: int = 3

    @property
    def endpoint(self) -> Endpoint | None:
        """What it connects to, or None for an exec probe."""
        return self.http_get or self.tcp_socket or self.grpc


class Port(Record):
    name: str = ""
    container_port: int = 0
    host_port: int = 0
    protocol: str = "TCP"


class Resources(Record):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Lifecycle(Record):
    post_start: Present | None = None


class ExitCodes(Record):
    operator: str = ""  # "In" or "NotIn"
    values: tuple[int, ...] = ()


class RestartRule(Record):
    action: str = ""  # "Restart" or "RestartAllContainers"
    exit_codes: ExitCodes = ExitCodes()


class Container(Record):
    """A container. Its `raw_` fields can hold secrets: read them through the properties."""

    name: str = ""
    image: str = ""
    image_pull_policy: str = ""
    restart_policy: str = ""  # "Always" makes an init container a sidecar
    restart_policy_rules: tuple[RestartRule, ...] = ()
    ports: tuple[Port, ...] = ()
    resources: Resources = Resources()
    lifecycle: Lifecycle = Lifecycle()
    startup_probe: Probe | None = None
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None
    raw_command: msgspec.Raw = msgspec.field(default=_ABSENT, name="command")
    raw_args: msgspec.Raw = msgspec.field(default=_ABSENT, name="args")
    raw_env: msgspec.Raw = msgspec.field(default=_ABSENT, name="env")
    raw_env_from: msgspec.Raw = msgspec.field(default=_ABSENT, name="envFrom")
    raw_volume_mounts: msgspec.Raw = msgspec.field(default=_ABSENT, name="volumeMounts")
    raw_security_context: msgspec.Raw = msgspec.field(default=_ABSENT, name="securityContext")

    def __post_init__(self) -> None:
        if self.image not in CLEAN:
            mask_fields(self, "image")
        for name in RAW_FIELDS:
            if raw := getattr(self, name):
                if name == "raw_volume_mounts":
                    raw = _TOKEN_VOLUME.sub(b'"kube-api-access"', raw)
                msgspec.structs.force_setattr(self, name, process.compact(raw))

    @property
    def command(self) -> tuple[str, ...]:
        """Its `command`, with `***` for each word that is no flag and not plainly harmless."""
        return self._command_line()[0]

    @property
    def args(self) -> tuple[str, ...]:
        """Its `args`, shown as `command` is."""
        return self._command_line()[1]

    def _command_line(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        from unstall.model.masking.allowed import show_arguments

        command, args = process.entries(self.raw_command, str), process.entries(self.raw_args, str)
        shown = show_arguments(command + args, program=bool(command))
        return shown[: len(command)], shown[len(command) :]

    @property
    def env(self) -> tuple[process.EnvVar, ...]:
        """Its variables, with `***` for each value that is not plainly harmless."""
        return process.entries(self.raw_env, process.EnvVar)

    def conceal(self, text: str) -> str:
        """Return what it wrote, without any credential of its own spec that it has repeated."""
        for raw in (self.raw_command, self.raw_args):
            for secret in process.secret_values(bytes(self.raw_env), bytes(raw)):
                text = text.replace(secret, MASK)
        return text

    @property
    def settings(self) -> dict[str, str | None]:
        """The values of `env` by name. A value is None if it comes from `valueFrom`."""
        return {each.name: None if each.value_from else each.value for each in self.env}

    @property
    def env_from(self) -> tuple[process.EnvFrom, ...]:
        """The Secrets and ConfigMaps whose every key is a variable."""
        return process.entries(self.raw_env_from, process.EnvFrom)

    @property
    def volume_mounts(self) -> tuple[process.VolumeMount, ...]:
        """Its mounts. That of the service account's token is named without its random suffix."""
        return process.entries(self.raw_volume_mounts, process.VolumeMount)

    @property
    def security_context(self) -> process.ContainerSecurityContext:
        """Its own security context. A user that it leaves unset is the pod's."""
        type_ = process.ContainerSecurityContext
        return next(iter(process.entries(self.raw_security_context, type_)), type_())


RAW_FIELDS = tuple(name for name in Container.__struct_fields__ if name.startswith("raw_"))
