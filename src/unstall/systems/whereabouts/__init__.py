"""What Whereabouts 0.9.4 makes of its configuration, and how it records addresses.

`ranges` has the sets of addresses. `config` parses an `ipam` block into them, with `fields` to read
JSON as Go does. `names` has the names and keys of its objects, `reservations` judges its pools'
entries against the pods, and `lock` has the timing of its one lease.
"""
