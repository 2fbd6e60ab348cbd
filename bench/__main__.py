"""Runs the named benchmarks, or all."""

import sys

from bench import agent, chains, check, logs, profile, radar, record, stages, table, why

BENCHMARKS = {
    "paste": why.paste,
    "dump": why.dump,
    "stuck": why.stuck,
    "growth": why.growth,
    "live": why.live,
    "services": chains.live,
    "chains": chains.growth,
    "radar": radar.first_answer,
    "logs": logs.plain,
    "log-growth": logs.growth,
    "check": check.large,
    "burst": record.burst,
    "churn": record.memory,
    "profile": profile.growth,
    "stages": stages.planted,
    "agent": agent.idle,
}

sys.exit(table.run(BENCHMARKS, sys.argv[1:]))
