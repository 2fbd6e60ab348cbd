{{/* What each remedy adds to the agent. */}}

{{- define "unstall.agentArgs" -}}
- agent
- --node-name=$(NODE_NAME)
- --enable={{ include "unstall.agentRemedies" . }}
{{ include "unstall.serviceArgs" (list . .Values.dryRun .Values.agent.port) }}
{{- if .Values.ipam.enabled }}
- --ipam-cni-bin-dir={{ .Values.host.cniBinDir }}
{{- end }}
{{- with .Values.gate }}{{ if .enabled }}
- --gate-host-root=/host
- --gate-cni-dir={{ $.Values.host.cniConfDir }}
- --expect-cni-config
- --gate-taint={{ .taint }}
- --gate-source={{ .source }}
- --gate-min-free={{ .minFree }}
- --max-hold={{ .maxHold }}
{{- range .networks }}
- --gate-network={{ . }}
{{- end }}
{{- if .conditionOnly }}
- --gate-condition-only
{{- end }}
{{- if .retaint }}
- --gate-retaint
{{- end }}
{{- end }}{{ end }}
{{- if .Values.cpu.enabled }}
- --cpu-state-socket=/run/cpu-state/relay.sock
- --cpu-cgroup-root=/host/sys/fs/cgroup
{{- end }}
{{- if include "unstall.restartsKubelet" . }}
- {{ include "unstall.literal" (print "--dra-restart-command=" .Values.dra.restartCommand) }}
{{- end }}
{{- range .Values.agent.extraArgs }}
- {{ include "unstall.literal" . }}
{{- end }}
{{- end }}

{{/* The node's folders, by the volume's name. One without `at` is not for the agent's container. */}}
{{- define "unstall.hostFolders" -}}
{{- $host := .Values.host }}
{{- $ipam := .Values.ipam.enabled }}
{{- $cpu := .Values.cpu.enabled }}
{{- $gate := .Values.gate }}
{{- if or $ipam $cpu (include "unstall.restartsKubelet" .) }}
state: {path: {{ $host.stateDir }}, at: /var/lib/unstall, writable: true}
{{- else if .Values.cpu.undo }}
state: {path: {{ $host.stateDir }}}
{{- end }}
{{- if $ipam }}
cni-bin: {path: {{ $host.cniBinDir }}, at: /host{{ $host.cniBinDir }}}
socket: {path: /run/unstall, at: /run/unstall, writable: true}
netns: {path: /var/run/netns, at: /var/run/netns, follows: true}
{{- else if and $gate.enabled .All.ipam.enabled }}
socket: {path: /run/unstall, at: /run/unstall}
{{- end }}
{{- if or $ipam $gate.enabled }}
cni-conf: {path: {{ $host.cniConfDir }}, at: /host{{ $host.cniConfDir }}}
{{- end }}
{{- if and $gate.enabled (or (has $gate.source (list "auto" "host-local")) $gate.networks) }}
host-local: {path: {{ $host.hostLocalDir }}, at: /host{{ $host.hostLocalDir }}}
{{- range $name, $path := dict "flannel" "/run/flannel" "kindnet" "/run/cni-ipam-state" }}
{{- if ne $path $host.hostLocalDir }}
{{ $name }}: {path: {{ $path }}, at: /host{{ $path }}}
{{- end }}
{{- end }}
{{- end }}
{{- if $cpu }}
{{- /* A missing folder stops the whole pod, which says the most, but only cpu may pay for that. */}}
kubelet: {path: {{ $host.kubeletDir }}, exists: {{ eq (include "unstall.agentRemedies" .) "cpu" }}}
cgroups: {path: /sys/fs/cgroup, at: /host/sys/fs/cgroup, writable: true, exists: true}
{{- else if .Values.cpu.undo }}
cgroups: {path: /sys/fs/cgroup, exists: true}
{{- end }}
{{- end }}

{{- define "unstall.agentVolumes" -}}
{{- range $name, $folder := include "unstall.hostFolders" . | fromYaml }}
- name: {{ $name }}
  hostPath: {path: {{ $folder.path }}, type: {{ ternary "DirectoryOrCreate" "Directory" (not $folder.exists) }}}
{{- end }}
{{- if .Values.cpu.enabled }}
- {name: cpu-state, emptyDir: {}}
- {name: cover, emptyDir: {}}
{{- end }}
{{- if include "unstall.restartsKubelet" . }}
- {name: tmp, emptyDir: {sizeLimit: 16Mi}}
{{- end }}
{{- end }}

{{- define "unstall.agentMounts" -}}
{{- range $name, $folder := include "unstall.hostFolders" . | fromYaml }}
{{- if $folder.at }}
- name: {{ $name }}
  mountPath: {{ $folder.at }}
  readOnly: {{ not $folder.writable }}
  {{- if $folder.follows }}
  mountPropagation: HostToContainer  # so that what the node unmounts is not held here
  {{- end }}
{{- end }}
{{- end }}
{{- if .Values.cpu.enabled }}
- {name: cpu-state, mountPath: /run/cpu-state, readOnly: true}
{{- end }}
{{- if include "unstall.restartsKubelet" . }}
- {name: tmp, mountPath: /tmp}
{{- end }}
{{- end }}
