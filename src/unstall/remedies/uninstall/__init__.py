"""Takes remedies out of a cluster safely.

`agents` reads what the chart's workloads run, `preflight` says why a remedy must stay for now, and
`cleanup` removes what it left on the nodes. Helm runs those as hooks. Where no hook runs, the
`guards` do the job.
"""
