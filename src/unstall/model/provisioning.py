"""What shapes future pods and nodes: LimitRanges, quotas, and Karpenter's pools and classes."""

from unstall.model.meta import ObjectMeta, Quantity, Record, Requirement, Resource
from unstall.model.node import Taint


class LimitRule(Record):
    type: str = ""
    default: dict[str, Quantity] = {}
    default_request: dict[str, Quantity] = {}
    max: dict[str, Quantity] = {}
    min: dict[str, Quantity] = {}


class LimitRangeSpec(Record):
    limits: tuple[LimitRule, ...] = ()


class LimitRange(Resource):
    kind: str = "LimitRange"
    spec: LimitRangeSpec = LimitRangeSpec()


class PodLimits(Record):
    """The kubelet's settings that limit its pods, as Karpenter's objects state them."""

    max_pods: int | str | None = None  # text is an expression
    pods_per_core: int = 0


class NodeClassSpec(Record):
    kubelet: PodLimits = PodLimits()


class NodeClass(Resource):
    """Karpenter's EC2NodeClass, which has its settings for nodes on AWS."""

    kind: str = "EC2NodeClass"
    spec: NodeClassSpec = NodeClassSpec()


class NodeClassRef(Record):
    kind: str = ""
    name: str = ""


class NodeTemplateSpec(Record):
    startup_taints: tuple[Taint, ...] = ()
    taints: tuple[Taint, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    node_class_ref: NodeClassRef = NodeClassRef()
    kubelet: PodLimits = PodLimits()  # v1beta1 has it here, and v1 in the node class


class NodeTemplate(Record):
    metadata: ObjectMeta = ObjectMeta()
    spec: NodeTemplateSpec = NodeTemplateSpec()


class NodePoolSpec(Record):
    template: NodeTemplate = NodeTemplate()


class NodePool(Resource):
    """Karpenter's NodePool, which has the template of the nodes that it may create."""

    kind: str = "NodePool"
    spec: NodePoolSpec = NodePoolSpec()


class QuotaStatus(Record):
    hard: dict[str, Quantity] = {}
    used: dict[str, Quantity] = {}


class ResourceQuota(Resource):
    kind: str = "ResourceQuota"
    status: QuotaStatus = QuotaStatus()
