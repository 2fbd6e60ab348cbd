{{- define "unstall.laneRules" -}}
- {apiGroups: [fleet.cattle.io], resources: [bundles, clusters, clustergroups], verbs: [get, list, watch]}
- {apiGroups: [fleet.cattle.io], resources: [bundledeployments], verbs: [get]}
- {apiGroups: [fleet.cattle.io], resources: [gitreporestrictions, policies], verbs: [list]}
# Fleet keeps Helm values in Secrets, in namespaces that come and go.
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [fleet-controller], verbs: [list, watch]}
{{- if .Values.fleet.write }}
- {apiGroups: [fleet.cattle.io], resources: [bundledeployments], verbs: [create]}
- {apiGroups: [fleet.cattle.io], resources: [contents], verbs: [get, create]}
# The patch names the owner of a Secret that it has just created.
- {apiGroups: [""], resources: [secrets], verbs: [create, patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}
{{- end }}

{{- define "unstall.laneOwnRules" -}}
{{ include "unstall.electionRules" "unstall-fleet" }}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [unstall-fleet-halt], verbs: [list, watch]}
{{- if and .Values.fleet.write .Values.fleet.version }}
- {apiGroups: [""], resources: [configmaps], resourceNames: [unstall-fleet-version], verbs: [list, watch, patch]}
{{- end }}
{{- end }}

{{- if .Values.fleet.enabled }}
{{ include "unstall.account" (list . "fleet") }}
{{ include "unstall.grant" (dict "root" . "account" "fleet" "name" "fleet-lane" "rules" (include "unstall.laneRules" .)) }}
{{ include "unstall.grant" (dict "root" . "account" "fleet" "in" .Release.Namespace "rules" (include "unstall.laneOwnRules" .)) }}
{{- end }}
