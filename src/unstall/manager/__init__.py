"""What every remedy runs in: threads, supervision, election, Events, logs and endpoints.

A remedy is a `Part`. It follows objects with `kube.mirror.Mirror`, and acts in a `Loop`.
"""
