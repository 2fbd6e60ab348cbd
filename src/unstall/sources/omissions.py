"""Takes out of a pod or a workload what a recording never holds: how its processes are set up."""

from typing import TypeVar

import msgspec
from msgspec.structs import replace

from unstall.model.container import RAW_FIELDS, Container, ExecAction
from unstall.model.event import Event
from unstall.model.meta import Resource
from unstall.model.pod import Pod, PodSpec
from unstall.model.template import PodTemplate
from unstall.model.workload import Workload, WorkloadSpec

Item = TypeVar("Item", bound=Resource | Event)

# The only variables that are recorded, and only of a template: switches and counts.
_SETTINGS = frozenset(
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
_BLANK = Container()
_NO_TEMPLATE = WorkloadSpec().raw_template
_NO_CONTEXT = PodSpec().security_context


def as_recorded(item: Item) -> Item:
    """Return the item without variables, arguments, mounts, its user and who deploys it."""
    if isinstance(item, Resource):
        notes = item.metadata.annotations
        if notes.helm_release or notes.helm_namespace or notes.argo_tracking_id:
            notes = replace(notes, helm_release="", helm_namespace="", argo_tracking_id="")
            item = replace(item, metadata=replace(item.metadata, annotations=notes))
    if isinstance(item, Pod):
        return replace(item, spec=_pod_spec(item.spec, frozenset()))
    if isinstance(item, Workload):
        spec, template = item.spec, _template(item.spec.template)
        text = msgspec.Raw(msgspec.json.encode(template)) if template else _NO_TEMPLATE
        if job := spec.job_template:
            job = replace(job, spec=replace(job.spec, template=_template(job.spec.template)))
        spec = replace(spec, raw_template=text, job_template=job)
        status = item.status
        if status.current_revision:
            status = replace(status, current_revision="")
        return replace(item, spec=spec, status=status)
    return item


def _template(template: PodTemplate | None) -> PodTemplate | None:
    return template and PodTemplate(template.metadata, _pod_spec(template.spec, _SETTINGS))


def _pod_spec(spec: PodSpec, settings: frozenset[str]) -> PodSpec:
    context = spec.security_context
    if context.fs_group is not None or context.fs_group_change_policy:
        context = replace(context, run_as_user=None, run_as_non_root=None)
    else:
        context = _NO_CONTEXT  # only the default itself is left out of a line
    return replace(
        spec,
        containers=tuple(_container(each, settings) for each in spec.containers),
        init_containers=tuple(_container(each, frozenset()) for each in spec.init_containers),
        security_context=context,
        enable_service_links=True,
        dns_policy=PodSpec().dns_policy,
    )


def _container(container: Container, settings: frozenset[str]) -> Container:
    fields = {name: getattr(_BLANK, name) for name in RAW_FIELDS}
    for name in ("startup_probe", "liveness_probe", "readiness_probe"):
        if (probe := getattr(container, name)) and probe.exec:
            fields[name] = replace(probe, exec=ExecAction())
    if kept := settings and [
        {"name": name, "valueFrom": {}} if value is None else {"name": name, "value": value}
        for name, value in container.settings.items()
        if name in settings
    ]:
        fields["raw_env"] = msgspec.Raw(msgspec.json.encode(kept))
    return replace(container, **fields)
