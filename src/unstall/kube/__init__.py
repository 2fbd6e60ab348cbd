"""A small Kubernetes client: client-go's concepts over urllib3 and msgspec.

- `config` holds kubectl's connection flags, and `kubeconfig` resolves them to a context.
- `login` gets that context's `credentials`, if need be by `exec_plugin` or by `oidc`, whose
  refreshed tokens `token_store` saves.
- `transport` makes one HTTP exchange, with `tls` and `proxy`. `errors` names the failures.
- `client` adds paging, watches and the policy of `retry`, and returns bytes. `typed_client` decodes
  those into records.
- `reflector` is the list-and-watch loop. `informer` keeps a cache with it.
- `background` lets a caller keep a deadline around any of these.
"""
