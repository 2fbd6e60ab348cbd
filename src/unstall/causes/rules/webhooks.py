"""Diagnoses an admission webhook that must answer and cannot, whether or not it has been called."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Backend, Diagnosis
from unstall.causes import ages
from unstall.causes.rules import backends
from unstall.model.extensions import Webhook, WebhookConfiguration
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names

NOT_FOUND = "service/webhook-not-found"


def diagnose(view: ClusterView, config: WebhookConfiguration, asked: bool) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each Service without which the API server refuses requests."""
    if not ages.is_due(view, config, asked):
        return
    for backend, hooks in _required(config).items():
        named = (name for hook in hooks for rule in hook.rules for name in rule.resources)
        what = join_names("all resources" if name in ("*", "*/*") else name for name in named)
        sends = f"The webhook {hooks[0].name} refuses changes{what and ' to '}{what}, as it calls"
        found = backends.diagnose_call(view, config, backend, sends)
        if found and found.cause == backends.BACKEND_NOT_FOUND:
            found = replace(found, cause=NOT_FOUND)
        if found:
            yield found


def refine_refusal(view: ClusterView, diagnosis: Diagnosis) -> Diagnosis:
    """Link a refused pod to the configurations whose webhook has no Service or port to call."""
    lacking = [b for b in diagnosis.backends if services.missing(view, b, b.service.namespace)]
    if not lacking:
        return diagnosis
    backend, configs = lacking[0], configurations(view)
    callers = view.memoize(
        ("webhooks", backend), lambda: tuple(c.ref for c in configs if backend in _required(c))
    )
    return replace(diagnosis, blocked_by=callers)


def configurations(view: ClusterView) -> Sequence[WebhookConfiguration]:
    """Return the configurations of both kinds, and ask for them."""
    view.ask_for("", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
    return view.every(WebhookConfiguration)


def _required(config: WebhookConfiguration) -> dict[Backend, list[Webhook]]:
    """Return the webhooks that fail closed, by their Service. One with no rules is never called."""
    found: dict[Backend, list[Webhook]] = {}
    for hook in config.webhooks:
        called, is_used = (
            hook.client_config.service,
            hook.rules or config.origin is not Origin.OBJECT,
        )
        is_off = "never-match" in hook.object_selector.match_labels.values()  # as Istio does it
        if called and called.name and is_used and hook.failure_policy == "Fail" and not is_off:
            ref = Ref("Service", called.namespace, called.name)
            found.setdefault(Backend(ref, called.port), []).append(hook)
    return found
