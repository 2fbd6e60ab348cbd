"""The commands `unstall ipam status`, `who`, `audit` and `release`.

`read` reads the cluster into the `IpamState` of `state`, which indexes it and makes no request.
`queries` answers `status` and `who` from one reading, and `audit` from several. Only `release`
writes.
"""
