"""The steps that the Helm chart runs before, while and after it removes a remedy."""

from collections.abc import Collection
from functools import partial

from unstall.ipam.inspect import read
from unstall.kube.typed_client import TypedClient
from unstall.manager import logs, nodes, service
from unstall.manager.reconcile import try_all
from unstall.manager.service import ManagerOptions, Stopped
from unstall.model.errors import ClusterError, UsageError
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.model.remedies import MARKING
from unstall.remedies.uninstall import agents, cleanup, guards, preflight
from unstall.remedies.uninstall.preflight import UninstallBlocker


def check(
    objects: TypedClient,
    namespace: str,
    *,
    keep: Collection[str] | None = None,
    released: Collection[str] | None = None,
    kubectl_flags: str = "",
) -> list[UninstallBlocker]:
    """Return what blocks the removal of the running remedies, other than those to `keep`.

    `released` are those that Helm believes to be running.
    """
    daemon_sets = agents.get_daemon_sets(objects, namespace)
    if not daemon_sets and keep is None and not _has_release(objects, namespace):
        raise UsageError(f"nothing of the chart's runs in {namespace}: give its -n")
    running = {name for each in daemon_sets for name in each.remedies}
    leaving = running.difference(keep or ())
    unknown = running.difference(running if released is None else released)
    found = list(preflight.release_blockers(unknown, namespace=namespace))
    if "ipam" in leaving:
        state = read.read_state(objects)
        if state.unread:
            raise ClusterError(f"cannot read {state.unread[0].what}: {state.unread[0].why}")
        found += preflight.ipam_blockers(state, flags=kubectl_flags)
    if "gate" in leaving:
        kubectl = f"kubectl {kubectl_flags}".rstrip()
        gate = next(each for each in daemon_sets if "gate" in each.remedies)
        found += preflight.gate_blockers(
            gate, annotate=f"{kubectl} annotate --overwrite -n {namespace}"
        )
    return found


def remove_guards(
    objects: TypedClient, namespace: str, *, keep: Collection[str], gate_guard: str
) -> None:
    """Delete the guards of the remedies that go. Call it once `check` has found no blocker.

    The guard of a gate that is already gone stays, since nobody was asked about its taint.
    """
    if "ipam" not in keep:
        guards.delete_guard(objects, guards.IPAM, namespace)
    if "gate" not in keep and any(
        "gate" in e.remedies for e in agents.get_daemon_sets(objects, namespace)
    ):
        guards.delete_guard(objects, gate_guard, namespace)


def remove_swept_guards(objects: TypedClient, namespace: str, swept: Collection[str]) -> None:
    """Remove the guard of `dra` after its sweep, which an upgrade that fails never reaches."""
    if "dra" in swept:
        guards.delete_guard(objects, guards.DRA, namespace)


def guard(
    options: ManagerOptions, namespace: str, *, taint: str, max_hold: float, stopped: Stopped
) -> None:
    """Run the guard of the one remedy that `options` enables."""
    with service.open_context("unstall-guard", options) as context:
        namespace = namespace or context.client.namespace
        if options.enable == ("gate",):
            runnable = guards.build_gate_guard(context, namespace, taint=taint, max_hold=max_hold)
        elif options.enable == ("dra",):
            runnable = cleanup.build_removal_sweeper(context, "dra", namespace)
        else:
            check_ipam = partial(check, namespace=namespace, keep=MARKING)
            runnable = guards.build_ipam_guard(context, namespace, check_ipam)
        context.run({"guard": runnable}, stopped)


def _has_release(objects: TypedClient, namespace: str) -> bool:
    ours = "app.kubernetes.io/name=unstall"
    return bool(objects.list(KINDS["Deployment"], Record, namespace=namespace, labels=ours).items)


def sweep_nodes(
    objects: TypedClient, remedies: Collection[str], *, start_taint: str, dry_run: bool
) -> int:
    """Remove these remedies' marks from every node, and return the number of nodes."""
    writer = nodes.NodeWriter(objects.client, dry_run=dry_run)
    every = objects.list(nodes.KIND, nodes.LiveNode).items
    with logs.to_stderr("info"):
        try_all(partial(cleanup.clear_node, writer, node, remedies, start_taint) for node in every)
    return len(every)
