{{- define "openstack-sync.reconciler.args" -}}
- --instance={{ required "instance is required; name this installation with --set instance=SITE" .Values.instance }}
{{- with .Values.reconciler }}
- --resync={{ .resync }}
- --late-write-window={{ .lateWriteWindow }}
- --max-calls-per-second={{ int .maxCallsPerSecond }}
- --bios-sweep={{ .biosSweep }}
- --prune-delay={{ .pruneDelay }}
- --prune-limit={{ has (toString .pruneLimit) (list "off" "false") | ternary "off" (int .pruneLimit) }}
- --max-enrolling={{ int .maxEnrolling }}
- --max-firmware-applies={{ int .maxFirmwareApplies }}
- --max-firmware-failures={{ int .maxFirmwareFailures }}
- --max-deploying={{ int .maxDeploying }}
- --undeploy-delay={{ .undeployDelay }}
{{- if .pruneOrphans }}
- --prune-orphans
{{- end }}
{{- range .nautobot.urls }}
- {{ print "--nautobot-url=" . | quote }}
{{- end }}
{{- with .nautobot.location }}
- {{ print "--nautobot-location=" . | quote }}
{{- end }}
{{- if .dryRun }}
- --dry-run
{{- end }}
{{- end }}
{{- end }}

{{/* The reconciler's RBAC rules in the watched namespaces. */}}
{{- define "openstack-sync.reconciler.watched" -}}
{{- $kinds := .Files.Get "files/kinds.yaml" | fromYaml }}
{{- range include "openstack-sync.crds" . | fromJsonArray }}
- apiGroups: [{{ .spec.group }}]
  resources: [{{ .spec.names.plural }}]
  verbs: [{{ (get $kinds .spec.names.kind).verbs | join ", " }}]
{{- if (first .spec.versions).subresources }}
- {apiGroups: [{{ .spec.group }}], resources: [{{ .spec.names.plural }}/status], verbs: [patch]}
{{- end }}
{{- end }}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, list]}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
  {{- with .Values.reconciler.secretNames }}
  resourceNames: {{ toJson . }}
  {{- end }}
{{- end }}

{{/* The reconciler's RBAC rules in the release's namespace. */}}
{{- define "openstack-sync.reconciler.own" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [openstack-sync-{{ .Values.instance }}]
  verbs: [get, update]
{{- /* This ConfigMap records recent deletions. It is created by server-side apply, so `create` can be limited to its name. */}}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [openstack-sync-{{ .Values.instance }}]
  verbs: [get, create, patch]
{{- end }}

{{/* The reconciler's cluster-wide RBAC rules. It reads a CRD to learn whether an object is being deleted only because its CRD is. */}}
{{- define "openstack-sync.reconciler.cluster" -}}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
  resourceNames:
    {{- range include "openstack-sync.crds" . | fromJsonArray }}
    - {{ .metadata.name }}
    {{- end }}
{{- include "openstack-sync.namespaceRule" . }}
{{- end }}
