"""What decides how many pods of a workload run: autoscalers and disruption budgets."""

from unstall.model.meta import Condition, LabelSelector, Record, Resource


class ScaleTarget(Record):
    kind: str = "Deployment"  # KEDA's default
    name: str = ""


class AutoscalerSpec(Record):
    scale_target_ref: ScaleTarget = ScaleTarget()
    min_replicas: int | None = None


class AutoscalerStatus(Record):
    conditions: tuple[Condition, ...] = ()


class HorizontalPodAutoscaler(Resource):
    kind: str = "HorizontalPodAutoscaler"
    spec: AutoscalerSpec = AutoscalerSpec()
    status: AutoscalerStatus = AutoscalerStatus()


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
