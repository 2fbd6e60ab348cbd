"""Keeps the kubelet's DRA connections from their idle deadlock.

`canaries` keeps the connections in use. `coverage` decides which drivers may get a canary, from the
facts in `drivers` and from what `survey` and `configs` watch. `detection` finds a deadlock that has
formed, and `agent` restarts the kubelet when `turns` lets it.
"""
