"""What decides how many pods of a workload run: autoscalers and disruption budgets."""

from unstall.model.kinds import group_of
from unstall.model.meta import Condition, LabelSelector, Record, Ref, Resource


class ScaleTarget(Record):
    kind: str = "Deployment"  # KEDA's default
    name: str = ""
    api_version: str = ""


class MetricTarget(Record):
    type: str = ""


class ResourceMetric(Record):
    name: str = ""
    container: str = ""  # empty for the whole pod
    target: MetricTarget = MetricTarget()


class MetricSpec(Record):
    """One of an autoscaler's metrics. Only those of CPU and memory are read."""

    resource: ResourceMetric | None = None
    container_resource: ResourceMetric | None = None


class AutoscalerSpec(Record):
    scale_target_ref: ScaleTarget = ScaleTarget()
    min_replicas: int | None = None
    metrics: tuple[MetricSpec, ...] | None = None


class AutoscalerStatus(Record):
    conditions: tuple[Condition, ...] = ()


class HorizontalPodAutoscaler(Resource):
    kind: str = "HorizontalPodAutoscaler"
    spec: AutoscalerSpec = AutoscalerSpec()
    status: AutoscalerStatus = AutoscalerStatus()

    @property
    def target(self) -> Ref:
        """What it scales."""
        named = self.spec.scale_target_ref
        return Ref(named.kind, self.namespace, named.name, group_of(named.api_version))


class ScaledObject(Resource):
    """KEDA's autoscaler, which may take a workload down to no pods."""

    kind: str = "ScaledObject"
    spec: AutoscalerSpec = AutoscalerSpec()


class BudgetSpec(Record):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Record):
    disruptions_allowed: int | None = None
    current_healthy: int | None = None
    desired_healthy: int | None = None
    expected_pods: int | None = None
    conditions: tuple[Condition, ...] = ()


class PodDisruptionBudget(Resource):
    kind: str = "PodDisruptionBudget"
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()
