{{- if .Values.fleet.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "unstall.metadata" (list . "fleet") | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "unstall.selector" "fleet" | nindent 6 }}
  strategy: {type: Recreate}  # so that switching `write` off takes effect at once
  template:
    {{- include "unstall.pod" (list . "fleet" .Values.fleet) | nindent 4 }}
      tolerations: {{ toJson .Values.fleet.tolerations }}
      securityContext: {{ include "unstall.unprivileged" . }}
      containers:
        - name: lane
          {{- include "unstall.container" (list . .Values.fleet) | nindent 10 }}
          securityContext: {{- include "unstall.confined" . | nindent 12 }}
          {{- include "unstall.probes" (list 9467 "/healthz" "/readyz") | nindent 10 }}
          args:
            - controller
            - --enable=fleet
            {{- include "unstall.serviceArgs" (list . (include "unstall.isDry" (list . "fleet")) 9467) | nindent 12 }}
            - --fleet-namespace={{ .Values.fleet.namespace }}
            {{- with .Values.fleet.version }}
            - --fleet-version={{ . }}
            {{- end }}
            {{- if .Values.fleet.write }}
            - --write
            {{- end }}
            {{- range .Values.fleet.extraArgs }}
            - {{ include "unstall.literal" . }}
            {{- end }}
{{- end }}
