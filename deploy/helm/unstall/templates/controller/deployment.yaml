{{- if include "unstall.controllerRemedies" . }}
{{- $remedies := include "unstall.controllerRemedies" . | splitList "," }}
{{- $dry := list }}
{{- range $remedies }}{{ if include "unstall.isDry" (list $ .) }}{{ $dry = append $dry . }}{{ end }}{{ end }}
{{- $allDry := eq (len $dry) (len $remedies) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "unstall.metadata" (list . "controller") | nindent 2 }}
  annotations:
    unstall.io/remedies: {{ include "unstall.acting" . | quote }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels: {{- include "unstall.selector" "controller" | nindent 6 }}
  # One that stands by is ready, so a rolling update would prove nothing. Nothing waits on it for
  # the seconds that this takes, and a remedy that is switched off stops at once.
  strategy: {type: Recreate}
  template:
    {{- include "unstall.pod" (list . "controller" .Values.controller) | nindent 4 }}
      {{- if .Values.controller.hostNetwork }}
      hostNetwork: true
      dnsPolicy: Default
      {{- end }}
      tolerations:
        # It is what removes this one, and it may be on every node that it could run on.
        - {key: status-taint.cluster-autoscaler.kubernetes.io/unstall-dra-deadlock, operator: Exists}
        {{- if .Values.controller.hostNetwork }}
        - {key: {{ .Values.gate.taint }}, operator: Exists}
        - {key: status-taint.cluster-autoscaler.kubernetes.io/unstall-no-addresses, operator: Exists}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        {{- end }}
        {{- range .Values.controller.tolerations }}
        - {{ toJson . }}
        {{- end }}
      securityContext: {{ include "unstall.unprivileged" . }}
      containers:
        - name: controller
          {{- include "unstall.container" (list . .Values.controller) | nindent 10 }}
          securityContext: {{- include "unstall.confined" . | nindent 12 }}
          {{- include "unstall.probes" (list .Values.controller.port "/healthz" "/readyz") | nindent 10 }}
          args:
            - controller
            - --enable={{ include "unstall.controllerRemedies" . }}
            {{- include "unstall.serviceArgs" (list . $allDry .Values.controller.port) | nindent 12 }}
            {{- if and $dry (not $allDry) }}
            - --dry-run-remedies={{ join "," $dry }}
            {{- end }}
            {{- if .Values.ipam.enabled }}
            - --{{ ternary "" "no-" .Values.ipam.reclaimOnNodeDeletion }}reclaim-on-node-deletion
            {{- end }}
            {{- if and .Values.gate.enabled .Values.gate.retaint }}
            - --gate-max-tainted={{ .Values.gate.maxTainted }}
            {{- end }}
            {{- with .Values.dra }}{{ if .enabled }}
            - --{{ ternary "" "no-" .canaries }}dra-canaries
            - --dra-namespace={{ .namespace }}
            - --dra-image={{ .image }}
            - --dra-max-tainted={{ .maxTainted }}
            {{- with .drivers }}
            - --dra-extra-drivers={{ join "," . }}
            {{- end }}
            {{- with .nodeSelector }}
            {{- $terms := list }}
            {{- range $key, $value := . }}{{ $terms = append $terms (print $key "=" $value) }}{{ end }}
            - --dra-node-selector={{ join "," $terms }}
            {{- end }}
            {{- if .detect }}
            - --dra-detect
            {{- end }}
            {{- if .restartCommand }}
            - --dra-restarts
            {{- end }}
            {{- end }}{{ end }}
            {{- range .Values.controller.extraArgs }}
            - {{ include "unstall.literal" . }}
            {{- end }}
{{- end }}
