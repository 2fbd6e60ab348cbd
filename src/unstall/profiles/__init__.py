"""Turns many pod starts into percentiles, rankings and comparisons, without I/O.

`starts` builds one `PodStart` for each pod. `selection` picks the pods, `outcomes` says how each
start ended, and `sli` computes upstream's start-up SLI.

Many times are known only as bounds, so `ranges` gives the least and the most that each can be.
`percentiles` and `rankings` aggregate those, and `run` holds the figures of one run, compares two
runs and judges `--slo` objectives.
"""
