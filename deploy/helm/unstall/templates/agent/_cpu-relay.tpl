{{/*
The only container that mounts the kubelet's folder. It passes cpu_manager_state to the agent.
A mount of that file alone would go stale, since the kubelet replaces it.
*/}}
{{- define "unstall.cpuRelay" -}}
name: cpu-state-relay
{{ include "unstall.container" (list . (dict "resources" .Values.cpu.resources)) }}
command: [python3, -I, -m, unstall.remedies.cpu.relay, /host/kubelet, /run/cpu-state/relay.sock]
securityContext: {{- include "unstall.confined" . | nindent 2 }}
volumeMounts:
  - {name: cpu-state, mountPath: /run/cpu-state}
  # It follows the node's unmounts, so that no pod's volume is held here.
  - {name: kubelet, mountPath: /host/kubelet, readOnly: true, mountPropagation: HostToContainer}
  # Empty folders cover the pods' volumes, the CSI drivers' mounts and the kubelet's keys.
  - {name: cover, mountPath: /host/kubelet/pods, readOnly: true}
  - {name: cover, mountPath: /host/kubelet/plugins, readOnly: true}
  # Not every node has `pki`, and only a folder that exists can be covered. A subPath makes it.
  - {name: kubelet, mountPath: /host/kubelet/pki, subPath: pki/.unstall, readOnly: true}
{{- end }}
