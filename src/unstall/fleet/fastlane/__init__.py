"""The fast lane: writes a newly matching Bundle's BundleDeployment ahead of Fleet's queue.

Fleet later adopts the object. In shadow mode, the default, the fast lane writes nothing and only
compares what it would have written with what Fleet writes. In reading order:

- `controller` runs the informers and the loop, as `settings` say.
- `installation` and `version_pin` tell which release runs, and whether writing is safe.
- `match_index` turns a change of a Cluster or ClusterGroup into newly matching pairs.
- `reconciler` decides what to do with each pair, and counts that in `metrics`.
- `desired` renders a pair's objects, and `writer` creates them.
- `verify` compares them with Fleet's: before the first write, and after each match.
- `circuit_breaker` halts all writing after a mismatch.
"""
