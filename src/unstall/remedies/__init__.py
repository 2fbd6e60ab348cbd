"""What changes a cluster. Each remedy is off until it is enabled.

`gate`, `cpu` and `dra` are independent. Each has `settings`, and an `agent` or a `controller`
module whose `build` returns a `manager.runnable.Runnable` and whose `undo` takes its changes back.
`uninstall` removes them safely. The other two remedies are `unstall.ipam` and
`unstall.fleet.fastlane`.
"""
