"""How Rancher Fleet 0.10 to 0.16 decides what to deploy, and what it then writes."""

from unstall.fleet.upstream.costs import (
    REQUESTS_PER_SECOND,
    SHARD_LABEL,
    SHARDS_APART_FROM,
    WORKERS_SETTING,
    Cost,
    controller_tag,
    cost_in,
)

__all__ = [
    "REQUESTS_PER_SECOND",
    "SHARDS_APART_FROM",
    "SHARD_LABEL",
    "WORKERS_SETTING",
    "Cost",
    "controller_tag",
    "cost_in",
]
