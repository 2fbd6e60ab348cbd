"""Assembles and runs `unstall controller`: the cluster-wide half of the enabled remedies."""

import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from unstall.fleet.fastlane.settings import FastLaneSettings
from unstall.ipam.settings import uptime
from unstall.kube.typed_client import TypedClient
from unstall.manager import service
from unstall.manager.leader_election import LeaderElector
from unstall.manager.runnable import Runnable
from unstall.manager.service import (
    ManagerContext,
    ManagerOptions,
    Remedy,
    build_remedies,
    select_remedies,
    undo_remedies,
)
from unstall.model.remedies import CONTROLLER_LEASE
from unstall.remedies.dra.settings import DraControllerSettings
from unstall.remedies.gate.settings import GateControllerSettings

FLEET_LEASE = "unstall-fleet"  # the fast lane runs alone, under an account that may read Secrets


@dataclass(frozen=True, kw_only=True)
class ControllerOptions:
    """The settings of the controller and of each of its remedies."""

    namespace: str  # of the Lease. Empty for the context's own
    lease_duration: float
    reclaim_on_node_deletion: bool
    gate: GateControllerSettings = field(default_factory=GateControllerSettings)
    dra: DraControllerSettings = field(default_factory=DraControllerSettings)
    fleet: FastLaneSettings = field(default_factory=FastLaneSettings)


def _build_ipam(context: ManagerContext, options: ControllerOptions) -> Runnable:
    from unstall.ipam.controller.runnable import IpamController

    return IpamController(
        context.client,
        reclaim_on_node_deletion=options.reclaim_on_node_deletion,
        events=context.events,
        registry=context.registry,
    )


def _build_gate(context: ManagerContext, options: ControllerOptions) -> Runnable:
    from unstall.remedies.gate import controller

    return controller.build(context, options.gate)


def _undo_gate(context: ManagerContext, options: ControllerOptions) -> None:
    from unstall.remedies.gate import controller

    controller.undo(context, options.gate)


def _build_dra(context: ManagerContext, options: ControllerOptions) -> Runnable:
    from unstall.remedies.dra import controller

    return controller.build(context, options.dra)


def _build_dra_sweep(context: ManagerContext, options: ControllerOptions) -> Runnable:
    from unstall.remedies.uninstall import cleanup

    return cleanup.build_selector_sweeper(context, "dra", options.dra.node_selector)


def _undo_dra(context: ManagerContext, options: ControllerOptions) -> None:
    from unstall.remedies.dra import controller

    controller.undo(context, options.dra)


def _build_fleet(context: ManagerContext, options: ControllerOptions) -> Runnable:
    from unstall.fleet.fastlane.controller import FastLane

    return FastLane(
        context.client,
        replace(options.fleet, write=options.fleet.write and not context.options.dry_run),
        namespace=options.namespace or context.client.namespace,
        events=context.events,
        registry=context.registry,
    )


REMEDIES = {
    "ipam": Remedy(
        _build_ipam, no_dry_run="pods would wait for addresses that it only pretends to free"
    ),
    "gate": Remedy(_build_gate, undo=_undo_gate),
    "dra": Remedy(_build_dra, undo=_undo_dra),
    "fleet": Remedy(_build_fleet),
}


def run(
    manager_options: ManagerOptions, options: ControllerOptions, *, stopped: Callable[[], bool]
) -> None:
    """Run the enabled remedies while this process holds the Lease, until `stopped` is true.

    With `--undo` it reverts them and returns. A dry run takes no Lease.
    """
    remedies = select_remedies(REMEDIES, manager_options)
    with service.open_context("unstall-controller", manager_options) as context:
        if manager_options.undo:
            undo_remedies(remedies, context, options)
            return
        runnables = build_remedies(remedies, context, options)
        if "dra" in runnables and options.dra.node_selector:
            runnables["dra-sweep"] = _build_dra_sweep(context.for_remedy("dra"), options)
        if manager_options.dry_run:  # with the Lease, it would keep a real controller from working
            context.run(runnables, stopped)
            return
        # A renewal that meets silence must leave time for another.
        with context.client.clone(timeout=options.lease_duration / 4) as lease_client:
            context.run_elected(
                runnables,
                _leader_elector(TypedClient(lease_client), manager_options, options),
                stopped,
            )


def _leader_elector(
    objects: TypedClient, manager_options: ManagerOptions, options: ControllerOptions
) -> LeaderElector:
    return LeaderElector(
        objects,
        namespace=options.namespace or objects.client.namespace,
        name=FLEET_LEASE if manager_options.enable == ("fleet",) else CONTROLLER_LEASE,
        identity=f"{socket.gethostname()}_{secrets.token_hex(4)}",
        duration=options.lease_duration,
        clock=uptime,
    )
