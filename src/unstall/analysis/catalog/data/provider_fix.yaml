# The steps for any cause that `causes/rules/needed_drivers.py` refines, which sets their tags.
- when: now
  text: If that DaemonSet belongs on the node, label the node to match it, or change its selector or tolerations.
  command: kubectl -n <provider_namespace> edit <provider>
  tag: kept-off
- when: now
  text: The driver's controller is ready, so its log says what it waits for.
  command: kubectl -n <provider_namespace> logs <provider_pod> --all-containers --tail=50
  tag: provider-runs
