"""Runs the enabled remedies on one node."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from unstall.remedies.cpu import settings as cpu_settings
from unstall.remedies.dra import settings as dra_settings
from unstall.remedies.gate import settings as gate_settings
from unstall.remedies.ipam.settings import Settings
from unstall.remedies.runtime import service
from unstall.remedies.runtime.catalog import Remedy, built, chosen, undo
from unstall.remedies.runtime.parts import Part
from unstall.remedies.runtime.service import Options, Service


@dataclass(frozen=True, kw_only=True)
class Plan:
    node: str
    state_dir: Path
    socket_path: Path
    ipam: Settings
    gate: gate_settings.AgentSettings = field(default_factory=gate_settings.AgentSettings)
    cpu: cpu_settings.AgentSettings = field(default_factory=cpu_settings.AgentSettings)
    dra: dra_settings.AgentSettings = field(default_factory=dra_settings.AgentSettings)


def _ipam(shared: Service, plan: Plan) -> Part:
    from unstall.remedies.ipam.agent import IpamAgent

    return IpamAgent(
        shared.client,
        plan.node,
        state_dir=plan.state_dir,
        socket_path=plan.socket_path,
        settings=plan.ipam,
        events=shared.events,
        registry=shared.registry,
    )


def _gate(shared: Service, plan: Plan) -> Part:
    from unstall.remedies.gate import agent

    return agent.build(
        shared, plan.gate, node=plan.node, state_dir=plan.state_dir, socket_path=plan.socket_path
    )


def _undo_gate(shared: Service, plan: Plan) -> None:
    from unstall.remedies.gate import agent

    agent.undo(shared, plan.gate, node=plan.node)


def _cpu(shared: Service, plan: Plan) -> Part:
    from unstall.remedies.cpu import agent

    return agent.build(shared, plan.cpu, node=plan.node, state_dir=plan.state_dir)


def _undo_cpu(shared: Service, plan: Plan) -> None:
    from unstall.remedies.cpu import agent

    agent.undo(shared, plan.cpu, node=plan.node, state_dir=plan.state_dir)


def _dra(shared: Service, plan: Plan) -> Part:
    from unstall.remedies.dra import agent

    return agent.build(shared, plan.dra, node=plan.node, state_dir=plan.state_dir)


def _undo_dra(shared: Service, plan: Plan) -> None:
    from unstall.remedies.dra import agent

    agent.undo(shared, plan.dra, node=plan.node)


REMEDIES = {
    "ipam": Remedy(_ipam, no_dry_run="an address is only safe to use once its grant is written"),
    "gate": Remedy(_gate, undo=_undo_gate),
    "cpu": Remedy(_cpu, undo=_undo_cpu),
    "dra": Remedy(_dra, undo=_undo_dra),
}


def run(options: Options, plan: Plan, *, stopped: Callable[[], bool]) -> None:
    remedies = chosen(REMEDIES, options)
    with service.opened("unstall-agent", options) as shared:
        if options.undo:
            undo(remedies, shared, plan)
            return
        shared.run(built(remedies, shared, plan), stopped)
