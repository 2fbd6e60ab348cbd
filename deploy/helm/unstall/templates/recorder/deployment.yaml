{{- if .Values.recorder.enabled }}
{{- $kept := .Values.recorder.persistence }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "unstall.metadata" (list . "recorder") | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "unstall.selector" "recorder" | nindent 6 }}
  strategy: {type: Recreate}  # a recording has one writer
  template:
    {{- include "unstall.pod" (list . "recorder" .Values.recorder) | nindent 4 }}
      tolerations: {{ toJson .Values.recorder.tolerations }}
      securityContext: {{ include "unstall.unprivileged" . }}
      volumes:
        - name: data
          {{- if $kept.enabled }}
          persistentVolumeClaim: {claimName: {{ $kept.existingClaim | default "unstall-recorder" | quote }}}
          {{- else }}
          emptyDir: {sizeLimit: {{ $kept.size }}}
          {{- end }}
      containers:
        - name: recorder
          {{- include "unstall.container" (list . .Values.recorder) | nindent 10 }}
          securityContext: {{- include "unstall.confined" . | nindent 12 }}
          {{- include "unstall.probes" (list 9464 "/metrics" "/metrics") | nindent 10 }}
          # A folder of its own, which holds no lost+found for a reader to trip over.
          volumeMounts: [{name: data, mountPath: /data, subPath: recordings}]
          args:
            - record
            - --all-namespaces
            # A recording keeps the target that it began with.
            - --output=/data/{{ ternary "starts-and-fleet" "starts" .Values.recorder.fleet }}.jsonl
            - --max-folder-size={{ if and $kept.enabled $kept.existingClaim }}volume{{ else }}{{ $kept.size }}{{ end }}
            - --metrics-address=[$(POD_IP)]:9464
            {{- if .Values.recorder.fleet }}
            - --fleet
            {{- end }}
            {{- range .Values.recorder.extraArgs }}
            - {{ include "unstall.literal" . }}
            {{- end }}
{{- if and $kept.enabled (not $kept.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "unstall.metadata" (list . "recorder") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ $kept.size }}}}
  {{- with $kept.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}
