{{- define "openstack-sync.reconciler.args" -}}
- --instance={{ required "instance is required; name this installation with --set instance=SITE" .Values.instance }}
{{- with .Values.reconciler }}
- --resync={{ .resync }}
- --prune-delay={{ .pruneDelay }}
- --prune-limit={{ has (toString .pruneLimit) (list "off" "false") | ternary "off" (int .pruneLimit) }}
- --max-firmware-applies={{ int .maxFirmwareApplies }}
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

{{/* In the watched namespaces. */}}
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

{{/* In the release's namespace. */}}
{{- define "openstack-sync.reconciler.own" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [openstack-sync-{{ .Values.instance }}]
  verbs: [get, update]
{{- /* The history of deletions. It is created by an apply, so that right can be limited to a name. */}}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [openstack-sync-{{ .Values.instance }}]
  verbs: [get, create, patch]
{{- end }}

{{/* To tell a teardown from a request to delete. */}}
{{- define "openstack-sync.reconciler.cluster" -}}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
  resourceNames:
    {{- range include "openstack-sync.crds" . | fromJsonArray }}
    - {{ .metadata.name }}
    {{- end }}
{{- end }}
