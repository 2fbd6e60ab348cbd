"""Assembles and runs `unstall agent`: the enabled remedies on one node."""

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
from unstall.remedies.cpu.settings import CpuAgentSettings
from unstall.remedies.dra.settings import DraAgentSettings
from unstall.remedies.gate.settings import GateAgentSettings


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """The settings of the agent and of each of its remedies."""

    node: str
    state_dir: Path
    socket_path: Path
    ipam: IpamSettings
    gate: GateAgentSettings = field(default_factory=GateAgentSettings)
    cpu: CpuAgentSettings = field(default_factory=CpuAgentSettings)
    dra: DraAgentSettings = field(default_factory=DraAgentSettings)


def _build_ipam(context: ManagerContext, options: AgentOptions) -> Runnable:
    from unstall.ipam.agent.runnable import IpamAgent

    return IpamAgent(
        context.client,
        options.node,
        state_dir=options.state_dir,
        socket_path=options.socket_path,
        settings=options.ipam,
        events=context.events,
        registry=context.registry,
    )


def _build_gate(context: ManagerContext, options: AgentOptions) -> Runnable:
    from unstall.remedies.gate import agent

    return agent.build(
        context,
        options.gate,
        node=options.node,
        state_dir=options.state_dir,
        socket_path=options.socket_path,
    )


def _undo_gate(context: ManagerContext, options: AgentOptions) -> None:
    from unstall.remedies.gate import agent

    agent.undo(context, options.gate, node=options.node)


def _build_cpu(context: ManagerContext, options: AgentOptions) -> Runnable:
    from unstall.remedies.cpu import agent

    return agent.build(context, options.cpu, node=options.node, state_dir=options.state_dir)


def _undo_cpu(context: ManagerContext, options: AgentOptions) -> None:
    from unstall.remedies.cpu import agent

    agent.undo(context, options.cpu, node=options.node, state_dir=options.state_dir)


def _build_dra(context: ManagerContext, options: AgentOptions) -> Runnable:
    from unstall.remedies.dra import agent

    return agent.build(context, options.dra, node=options.node, state_dir=options.state_dir)


def _undo_dra(context: ManagerContext, options: AgentOptions) -> None:
    from unstall.remedies.dra import agent

    agent.undo(context, options.dra, node=options.node)


REMEDIES = {
    "ipam": Remedy(
        _build_ipam, no_dry_run="an address is only safe to use once its grant is written"
    ),
    "gate": Remedy(_build_gate, undo=_undo_gate),
    "cpu": Remedy(_build_cpu, undo=_undo_cpu),
    "dra": Remedy(_build_dra, undo=_undo_dra),
}


def run(
    manager_options: ManagerOptions, options: AgentOptions, *, stopped: Callable[[], bool]
) -> None:
    """Run the enabled remedies until `stopped` is true. With `--undo`, revert them and return."""
    remedies = select_remedies(REMEDIES, manager_options)
    with service.open_context("unstall-agent", manager_options) as context:
        if manager_options.undo:
            undo_remedies(remedies, context, options)
            return
        context.run(build_remedies(remedies, context, options), stopped)
