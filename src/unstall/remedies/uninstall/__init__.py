"""Taking remedies out of a cluster safely.

`agents` reads what the chart's DaemonSets run, `obstacles` says why a remedy must stay for now, and
`sweep` removes what it left on the nodes. Helm runs those as hooks. Where no hook runs, the guards
do the job: `gate_guard` opens nodes that no agent will, `ipam_guard` has the API server refuse to
remove an `ipam` that is in use, and that of `dra` sweeps. `guards` removes them afterwards.
"""
