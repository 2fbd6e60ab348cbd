"""Runs the enabled remedies on one node."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from unstall.ipam.settings import IpamSettings
from unstall.manager import service
from unstall.manager.runnable import Runnable
from unstall.manager.service import (
    ManagerContext,
    ManagerOptions,
    Remedy,
    build_remedies,
    select_remedies,
    undo_remedies,
)
from unstall.remedies.cpu import settings as cpu_settings
from unstall.remedies.dra import settings as dra_settings
from unstall.remedies.gate import settings as gate_settings


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    node: str
    state_dir: Path
    socket_path: Path
    ipam: IpamSettings
    gate: gate_settings.GateAgentSettings = field(default_factory=gate_settings.GateAgentSettings)
    cpu: cpu_settings.CpuAgentSettings = field(default_factory=cpu_settings.CpuAgentSettings)
    dra: dra_settings.DraAgentSettings = field(default_factory=dra_settings.DraAgentSettings)


def _ipam(shared: ManagerContext, plan: AgentOptions) -> Runnable:
    from unstall.ipam.agent.runnable import IpamAgent

    return IpamAgent(
        shared.client,
        plan.node,
        state_dir=plan.state_dir,
        socket_path=plan.socket_path,
        settings=plan.ipam,
        events=shared.events,
        registry=shared.registry,
    )


def _gate(shared: ManagerContext, plan: AgentOptions) -> Runnable:
    from unstall.remedies.gate import agent

    return agent.build(
        shared, plan.gate, node=plan.node, state_dir=plan.state_dir, socket_path=plan.socket_path
    )


def _undo_gate(shared: ManagerContext, plan: AgentOptions) -> None:
    from unstall.remedies.gate import agent

    agent.undo(shared, plan.gate, node=plan.node)


def _cpu(shared: ManagerContext, plan: AgentOptions) -> Runnable:
    from unstall.remedies.cpu import agent

    return agent.build(shared, plan.cpu, node=plan.node, state_dir=plan.state_dir)


def _undo_cpu(shared: ManagerContext, plan: AgentOptions) -> None:
    from unstall.remedies.cpu import agent

    agent.undo(shared, plan.cpu, node=plan.node, state_dir=plan.state_dir)


def _dra(shared: ManagerContext, plan: AgentOptions) -> Runnable:
    from unstall.remedies.dra import agent

    return agent.build(shared, plan.dra, node=plan.node, state_dir=plan.state_dir)


def _undo_dra(shared: ManagerContext, plan: AgentOptions) -> None:
    from unstall.remedies.dra import agent

    agent.undo(shared, plan.dra, node=plan.node)


REMEDIES = {
    "ipam": Remedy(_ipam, no_dry_run="an address is only safe to use once its grant is written"),
    "gate": Remedy(_gate, undo=_undo_gate),
    "cpu": Remedy(_cpu, undo=_undo_cpu),
    "dra": Remedy(_dra, undo=_undo_dra),
}


def run(options: ManagerOptions, plan: AgentOptions, *, stopped: Callable[[], bool]) -> None:
    remedies = select_remedies(REMEDIES, options)
    with service.open_context("unstall-agent", options) as shared:
        if options.undo:
            undo_remedies(remedies, shared, plan)
            return
        shared.run(build_remedies(remedies, shared, plan), stopped)
