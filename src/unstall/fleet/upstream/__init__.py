"""A copy of how Rancher Fleet 0.10 to 0.16 decides what to deploy, and what it writes.

It does no I/O, and has to follow each new release of Fleet. In reading order:

- `releases` says where releases differ, and `controllers` finds the one that runs.
- `selection` and `targeting` match Bundles to clusters. `bundle_index` makes that fast.
- `option_schema`, `options` and `values` work out a cluster's options and Helm values.
- `render` builds the objects that Fleet writes, hashing `gojson`'s bytes as Fleet does.
- `unsupported` lists the cases that `render` cannot reproduce.
- `installed` reads which workloads an agent says it installed.
"""
