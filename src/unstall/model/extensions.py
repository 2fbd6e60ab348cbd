"""What the API server itself calls through a Service: aggregated APIs and admission webhooks."""

from unstall.model.meta import Condition, LabelSelector, Record, Resource


class ServiceReference(Record):
    namespace: str = ""
    name: str = ""
    port: int = 443


class APIServiceSpec(Record):
    service: ServiceReference | None = None  # None for an API that the server has built in


class APIServiceStatus(Record):
    conditions: tuple[Condition, ...] = ()


class APIService(Resource):
    kind: str = "APIService"
    spec: APIServiceSpec = APIServiceSpec()
    status: APIServiceStatus = APIServiceStatus()


class WebhookClient(Record):
    service: ServiceReference | None = None  # None for one that is called by its URL


class WebhookRule(Record):
    resources: tuple[str, ...] = ()


class Webhook(Record):
    name: str = ""
    rules: tuple[WebhookRule, ...] = ()
    failure_policy: str = "Fail"
    object_selector: LabelSelector = LabelSelector()
    client_config: WebhookClient = WebhookClient()


class WebhookConfiguration(Resource):
    """A ValidatingWebhookConfiguration or a MutatingWebhookConfiguration."""

    webhooks: tuple[Webhook, ...] = ()
