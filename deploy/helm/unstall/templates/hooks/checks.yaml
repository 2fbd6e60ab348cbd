{{- define "unstall.checkRules" -}}
{{- $guards := printf "[unstall-ipam-guard, unstall-%s]" (include "unstall.gateGuard" .) -}}
{{ include "unstall.ipamViewRules" . }}
- {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ include "unstall.agentNames" . }}], verbs: [get]}
{{ include "unstall.guardRemovalRules" $guards }}
{{- end }}

{{- $acting := include "unstall.acting" . }}
{{- $leaving := include "unstall.leaving" . | splitList "," }}
{{- $removal := list "--remove-guards" (print "--gate-guard=unstall-" (include "unstall.gateGuard" .)) }}

{{- /*
Helm takes these from one revision, whatever runs by then: for an uninstall the latest, even if it
failed, and for a rollback its target. A Job needs the image, so one is there only if it has work.
*/}}
{{- $flags := dict }}
{{- if include "unstall.involved" . }}
{{- $_ := set $flags "pre-delete" (concat (list "--keep=" (print "--released=" $acting)) $removal) }}
{{- end }}
{{- if or (has "ipam" $leaving) (has "gate" $leaving) }}
{{- $_ := set $flags "pre-upgrade" (prepend $removal (print "--keep=" $acting)) }}
{{- end }}
{{- /* A rollback may be automatic, with nobody there to confirm anything. The gate's guard stays. */}}
{{- if not (or .Values.ipam.enabled (include "unstall.hasPolicies" .)) }}
{{- $_ := set $flags "pre-rollback" (list (print "--keep=gate," $acting)) }}
{{- end }}
{{- range $event, $own := $flags }}
{{ include "unstall.hook" (dict "root" $ "on" $event "args" (prepend $own "check") "rules" (include "unstall.checkRules" $)) }}
{{- end }}

{{- if and (not .Values.ipam.enabled) (include "unstall.hasPolicies" .) }}
---
# While ipam is in use its guard's policy refuses this object, so a rollback or a sync that would
# switch ipam off stops before it has changed anything. That takes no image.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "unstall.metadata" (list . "without-ipam") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
