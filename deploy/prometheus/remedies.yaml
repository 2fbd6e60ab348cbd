# Alerts on the metrics of `unstall agent` and `unstall controller`.
groups:
  - name: unstall-remedies
    rules:
      - alert: UnstallRemedyNotWorking
        expr: unstall_part_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.part }} cannot do its work. Its /readyz says why"

      - alert: UnstallGateFailedOpen
        expr: unstall_gate_failed_open == 1
        labels: {severity: warning}
        annotations:
          summary: A node takes pods although its addresses could not be counted

      - alert: UnstallGateStillClosed
        expr: unstall_gate_closed_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: A node has had too few addresses for ten minutes

      - alert: UnstallGateCapReached
        expr: unstall_gate_exhausted_nodes > unstall_gate_tainted_nodes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More nodes have run out of addresses than may be tainted

      - alert: UnstallKubeletDeadlocked
        expr: unstall_dra_deadlocked_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pods with a device claim hang on some nodes. Restart the kubelet, not the driver

      - alert: UnstallCanariesFailing
        expr: unstall_dra_connections_failing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A DRA connection is not being kept alive, and will deadlock

      - alert: UnstallDriverUnprotected
        expr: unstall_dra_connections_unprotected{reason!="skipped"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: DRA driver {{ $labels.driver }} gets no canaries ({{ $labels.reason }}), and may deadlock

      - alert: UnstallKubeletRestartsHalted
        expr: unstall_dra_restarts_halted == 1
        labels: {severity: critical}
        annotations:
          summary: A node has not come back from a kubelet restart

      - alert: UnstallWriteBackAwaited
        expr: unstall_ipam_awaited_nodes > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Grants were lost, and no address is claimed until some nodes write theirs back. Run `unstall ipam status`

      - alert: UnstallAddressContested
        expr: unstall_ipam_contested_addresses > 0
        labels: {severity: critical}
        annotations:
          summary: An address may be in use twice. Run `unstall ipam audit`

      - alert: UnstallFleetVersionStale
        expr: unstall_fleet_shadowing{reason="stale-version"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The value fleet.version no longer fits Fleet's image, so the fast lane only shadows

      - alert: UnstallFleetLaneHalted
        expr: unstall_fleet_halted == 1
        labels: {severity: warning}
        annotations:
          summary: Fleet disagreed with the fast lane, which has stopped writing
