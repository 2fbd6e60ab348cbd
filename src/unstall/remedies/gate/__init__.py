"""Keeps pods off a node until it has IP addresses for them.

On each node, `agent` feeds the counts of `ip_counters` to the `state_machine`, writes the result as
a condition, and lifts the start-up taint. For a node that runs out later, `controller` adds a
second taint, within the `taint_budget`. `marks` recognises and removes both taints.
"""
