"""Turns a pod and its events into a timeline of stages, without I/O.

`pod_events` classifies the events. From those and the pod's status, `current_stage` tells where the
pod is now, `transitions` when it entered each stage, and `parts` the work within stages, such as
pulls. `build` joins the three into a `Timeline`.
"""
