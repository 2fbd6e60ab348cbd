"""What sends requests to a Service from outside: Ingresses, and HTTPRoutes with their Gateways."""

from unstall.model.masking import mask_fields
from unstall.model.meta import Condition, Record, Resource
from unstall.model.services import ServiceStatus


class BackendPort(Record):
    name: str = ""
    number: int = 0


class ServiceBackend(Record):
    name: str = ""
    port: BackendPort = BackendPort()


class IngressBackend(Record):
    service: ServiceBackend | None = None  # None for a resource of another kind


class IngressPath(Record):
    path: str = ""
    backend: IngressBackend = IngressBackend()

    def __post_init__(self) -> None:
        mask_fields(self, "path")


class IngressPaths(Record):
    paths: tuple[IngressPath, ...] = ()


class IngressRule(Record):
    host: str = ""
    http: IngressPaths = IngressPaths()


class IngressTLS(Record):
    secret_name: str = ""


class IngressSpec(Record):
    ingress_class_name: str = ""
    default_backend: IngressBackend | None = None
    rules: tuple[IngressRule, ...] = ()
    tls: tuple[IngressTLS, ...] = ()


class Ingress(Resource):
    """An Ingress. A row of `kubectl get` shows its class, hosts and address, and no back end."""

    kind: str = "Ingress"
    spec: IngressSpec = IngressSpec()
    status: ServiceStatus = ServiceStatus()
    shows_class: bool = True  # the describe of an older kubectl leaves it out

    @property
    def class_name(self) -> str:
        """The class that it names, in its spec or in the older annotation."""
        return self.spec.ingress_class_name or self.metadata.annotations.ingress_class


class IngressClassSpec(Record):
    controller: str = ""


class IngressClass(Resource):
    kind: str = "IngressClass"
    spec: IngressClassSpec = IngressClassSpec()

    @property
    def is_default(self) -> bool:
        """Whether new Ingresses that name no class get it."""
        return self.metadata.annotations.default_ingress_class == "true"


class GatewayReference(Record):
    """A route's parent or back end, or a listener's certificate. Its place implies its kind."""

    group: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    section_name: str = ""
    port: int = 0
    weight: int = 1


class RouteRule(Record):
    backend_refs: tuple[GatewayReference, ...] = ()


class RouteSpec(Record):
    hostnames: tuple[str, ...] = ()
    parent_refs: tuple[GatewayReference, ...] = ()
    rules: tuple[RouteRule, ...] = ()


class RouteParent(Record):
    parent_ref: GatewayReference = GatewayReference()
    conditions: tuple[Condition, ...] = ()


class RouteStatus(Record):
    parents: tuple[RouteParent, ...] = ()


class HTTPRoute(Resource):
    kind: str = "HTTPRoute"
    spec: RouteSpec = RouteSpec()
    status: RouteStatus = RouteStatus()


class ListenerTLS(Record):
    certificate_refs: tuple[GatewayReference, ...] = ()


class GatewayListener(Record):
    name: str = ""
    port: int = 0
    tls: ListenerTLS = ListenerTLS()


class GatewaySpec(Record):
    gateway_class_name: str = ""
    listeners: tuple[GatewayListener, ...] = ()


class ListenerStatus(Record):
    name: str = ""
    conditions: tuple[Condition, ...] = ()


class GatewayStatus(Record):
    conditions: tuple[Condition, ...] = ()
    listeners: tuple[ListenerStatus, ...] = ()


class Gateway(Resource):
    kind: str = "Gateway"
    spec: GatewaySpec = GatewaySpec()
    status: GatewayStatus = GatewayStatus()


class GatewayClassSpec(Record):
    controller_name: str = ""


class GatewayClass(Resource):
    kind: str = "GatewayClass"
    spec: GatewayClassSpec = GatewayClassSpec()
    status: GatewayStatus = GatewayStatus()
