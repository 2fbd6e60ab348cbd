{{- define "unstall.installer" -}}
name: install-plugin
{{ include "unstall.container" (list . .Values.agent) }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL], add: [DAC_OVERRIDE]}  # root does not own every node's folder
  seccompProfile: {type: RuntimeDefault}
volumeMounts: [{name: cni-bin, mountPath: /host{{ .Values.host.cniBinDir }}}]
{{- end }}

{{/* Takes a command, which succeeds once the container has done its work. */}}
{{- define "unstall.unreadyUntil" -}}
startupProbe:
  exec: {command: {{ toJson . }}}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 300
{{- end }}

{{- define "unstall.agentDaemonSet" }}
{{- $remedies := include "unstall.agentRemedies" . }}
{{- $restarts := include "unstall.restartsKubelet" . }}
{{- /* The installer waits for the node's other plugins, which must hold up no remedy but ipam. */}}
{{- $installsFirst := and (eq $remedies "ipam") (not .Values.cpu.undo) }}
{{- $cniBin := print "/host" .Values.host.cniBinDir }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "unstall.metadata" (list . .Component) | nindent 2 }}
  annotations:
    unstall.io/remedies: {{ include "unstall.acting" . | quote }}
    unstall.io/lifts: {{ include "unstall.lifted" . | quote }}
spec:
  selector:
    matchLabels: {{- include "unstall.selector" .Component | nindent 6 }}
  updateStrategy:
    # No surge: a second agent would wait for the first one's port and journal.
    rollingUpdate: {maxUnavailable: {{ toJson .Values.agent.maxUnavailable }}, maxSurge: 0}
  template:
    {{- include "unstall.pod" (list . .Component .Values.agent) | nindent 4 }}
      # It must start before the pod network and the cluster's DNS do.
      hostNetwork: true
      dnsPolicy: Default
      hostPID: {{ not (empty $restarts) }}
      tolerations: {{ toJson .Values.agent.tolerations }}
      securityContext: {runAsUser: 0, runAsGroup: 0, seLinuxOptions: {type: spc_t}}
      volumes: {{- include "unstall.agentVolumes" . | nindent 8 }}
      initContainers:
        {{- if $installsFirst }}
        - command: [install-plugin, {{ $cniBin }}, "60"]
          {{- include "unstall.installer" . | nindent 10 }}
        {{- end }}
      containers:
        {{- if $remedies }}
        - name: agent
          {{- include "unstall.container" (list . .Values.agent) | nindent 10 }}
          securityContext:
            {{- if $restarts }}
            # What nsenter needs to reach the node's service manager.
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [SYS_ADMIN, SYS_CHROOT, SYS_PTRACE]}
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            {{- else }}
            {{- include "unstall.confined" . | nindent 12 }}
            {{- end }}
          args: {{- include "unstall.agentArgs" . | nindent 12 }}
          volumeMounts: {{- include "unstall.agentMounts" . | nindent 12 }}
          {{- include "unstall.probes" (list .Values.agent.port "/healthz" "/readyz") | nindent 10 }}
        {{- end }}
        {{- if .Values.cpu.undo }}
        {{- /* No init container, since an undo that fails must hold up no other remedy. */}}
        - name: restore-quotas
          {{- include "unstall.container" (list . .Values.agent) | nindent 10 }}
          command: [sh, -c, 'trap exit TERM; "$0" "$@" & wait $! || exit; touch /dev/shm/restored; sleep inf & wait', unstall]
          args:
            - agent
            - --node-name=$(NODE_NAME)
            - --enable=cpu
            - --cpu-cgroup-root=/host/sys/fs/cgroup
            - --undo
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
          securityContext: {{- include "unstall.confined" . | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/unstall}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup}
          {{- include "unstall.unreadyUntil" (list "test" "-e" "/dev/shm/restored") | nindent 10 }}
        {{- end }}
        {{- if .Values.cpu.enabled }}
        - {{ include "unstall.cpuRelay" . | indent 10 | trim }}
        {{- end }}
        {{- if and .Values.ipam.enabled (not $installsFirst) }}
        - command: [sh, -c, 'trap exit TERM; install-plugin "$0" 60 & wait $! || exit; sleep inf & wait', {{ $cniBin }}]
          {{- include "unstall.installer" . | nindent 10 }}
          {{- include "unstall.unreadyUntil" (list "install-plugin" "--check" $cniBin) | nindent 10 }}
        {{- end }}
{{- end }}

{{- include "unstall.eachAgent" (list . "unstall.agentDaemonSet") }}
