"""Runs the enabled remedies' work across nodes, in the one process that holds the Lease."""

import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from unstall.fleet.fastlane import settings as fleet_settings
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
from unstall.remedies.dra import settings as dra_settings
from unstall.remedies.gate import settings as gate_settings

LEASE = CONTROLLER_LEASE
FLEET_LEASE = "unstall-fleet"  # the lane runs alone, under an account that may read Secrets


@dataclass(frozen=True, kw_only=True)
class ControllerOptions:
    namespace: str  # of the Lease. Empty for the context's own
    lease_duration: float
    reclaim_on_node_deletion: bool
    gate: gate_settings.GateControllerSettings = field(
        default_factory=gate_settings.GateControllerSettings
    )
    dra: dra_settings.DraControllerSettings = field(
        default_factory=dra_settings.DraControllerSettings
    )
    fleet: fleet_settings.FastLaneSettings = field(default_factory=fleet_settings.FastLaneSettings)


def _ipam(shared: ManagerContext, plan: ControllerOptions) -> Runnable:
    from unstall.ipam.controller.runnable import IpamController

    return IpamController(
        shared.client,
        reclaim_on_node_deletion=plan.reclaim_on_node_deletion,
        events=shared.events,
        registry=shared.registry,
    )


def _gate(shared: ManagerContext, plan: ControllerOptions) -> Runnable:
    from unstall.remedies.gate import controller

    return controller.build(shared, plan.gate)


def _undo_gate(shared: ManagerContext, plan: ControllerOptions) -> None:
    from unstall.remedies.gate import controller

    controller.undo(shared, plan.gate)


def _dra(shared: ManagerContext, plan: ControllerOptions) -> Runnable:
    from unstall.remedies.dra import controller

    return controller.build(shared, plan.dra)


def _dra_sweep(shared: ManagerContext, plan: ControllerOptions) -> Runnable:
    from unstall.remedies.uninstall import cleanup

    return cleanup.build_selector_sweeper(shared, "dra", plan.dra.node_selector)


def _undo_dra(shared: ManagerContext, plan: ControllerOptions) -> None:
    from unstall.remedies.dra import controller

    controller.undo(shared, plan.dra)


def _fleet(shared: ManagerContext, plan: ControllerOptions) -> Runnable:
    from unstall.fleet.fastlane.controller import FastLane

    return FastLane(
        shared.client,
        replace(plan.fleet, write=plan.fleet.write and not shared.options.dry_run),
        namespace=plan.namespace or shared.client.namespace,
        events=shared.events,
        registry=shared.registry,
    )


REMEDIES = {
    "ipam": Remedy(_ipam, no_dry_run="pods would wait for addresses that it only pretends to free"),
    "gate": Remedy(_gate, undo=_undo_gate),
    "dra": Remedy(_dra, undo=_undo_dra),
    "fleet": Remedy(_fleet),
}


def run(options: ManagerOptions, plan: ControllerOptions, *, stopped: Callable[[], bool]) -> None:
    remedies = select_remedies(REMEDIES, options)
    with service.open_context("unstall-controller", options) as shared:
        if options.undo:
            undo_remedies(remedies, shared, plan)
            return
        parts = build_remedies(remedies, shared, plan)
        if "dra" in parts and plan.dra.node_selector:
            parts["dra-sweep"] = _dra_sweep(shared.for_remedy("dra"), plan)
        if options.dry_run:  # with the Lease, it would keep a real controller from working
            shared.run(parts, stopped)
            return
        # A renewal that meets silence must leave time for another.
        with shared.client.clone(timeout=plan.lease_duration / 4) as hasty:
            shared.run_elected(parts, _election(TypedClient(hasty), options, plan), stopped)


def _election(
    objects: TypedClient, options: ManagerOptions, plan: ControllerOptions
) -> LeaderElector:
    return LeaderElector(
        objects,
        namespace=plan.namespace or objects.client.namespace,
        name=FLEET_LEASE if options.enable == ("fleet",) else LEASE,
        identity=f"{socket.gethostname()}_{secrets.token_hex(4)}",
        duration=plan.lease_duration,
        clock=uptime,
    )
