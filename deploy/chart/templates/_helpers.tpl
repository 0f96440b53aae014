{{/* The start of every name, short enough for "-reconciler" to follow in a label. */}}
{{- define "openstack-sync.name" -}}
{{- if not (hasKey .Values.reconciler "trustedCAs") }}
{{- fail "the values are those of an earlier chart; use --reset-then-reuse-values instead of --reuse-values" }}
{{- end }}
{{- $name := contains "openstack-sync" .Release.Name | ternary .Release.Name (print .Release.Name "-openstack-sync") }}
{{- $name | trunc 44 | trimSuffix "-" }}
{{- end }}

{{/* The name of cluster-scoped objects. It has the namespace, since releases in two namespaces may share a name. */}}
{{- define "openstack-sync.clusterName" -}}
{{ include "openstack-sync.name" . }}-{{ .Release.Namespace }}
{{- end }}

{{/* This and the next two take a list of the root context and a component's name. */}}
{{- define "openstack-sync.selector" -}}
app.kubernetes.io/name: openstack-sync
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "openstack-sync.labels" -}}
{{ include "openstack-sync.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "openstack-sync.metadata" -}}
name: {{ include "openstack-sync.name" (first .) }}{{ with last . }}-{{ . }}{{ end }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "openstack-sync.labels" . | nindent 2 }}
{{- end }}

{{/* The CRDs of the kinds that are switched on, as a JSON list. */}}
{{- define "openstack-sync.crds" -}}
{{- $kinds := .Files.Get "files/kinds.yaml" | fromYaml }}
{{- $crds := list }}
{{- range .Files.Get "files/crds.yaml" | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- if get $.Values.kinds (get $kinds $crd.spec.names.kind).switch }}{{ $crds = append $crds $crd }}{{ end }}
{{- end }}
{{- if not $crds }}{{ fail "every kind is switched off; set one of kinds.* to true" }}{{ end }}
{{- toJson $crds }}
{{- end }}

{{/* The watched namespaces, as a JSON list. It is empty if all are. */}}
{{- define "openstack-sync.namespaces" -}}
{{- .Values.clusterWide | ternary list (.Values.namespaces | default (list .Release.Namespace)) | toJson }}
{{- end }}

{{/* A role and its binding: a dict of root, component, suffix, rules, and a namespace, which is empty for the whole cluster. */}}
{{- define "openstack-sync.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $isOwn := eq .namespace .root.Release.Namespace }}
{{- $prefix := include ($isOwn | ternary "openstack-sync.name" "openstack-sync.clusterName") .root }}
{{- $name := printf "%s-%s-%s" $prefix .component .suffix }}
{{- range list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "openstack-sync.labels" (list $.root $.component) | nindent 4 }}
{{- if eq . $kind }}
rules: {{- $.rules | trim | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "openstack-sync.name" $.root }}-{{ $.component }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* The rule with which a program learns that a listed namespace is deleted, when its Role there has gone. */}}
{{- define "openstack-sync.namespaceRule" -}}
{{- with .Values.namespaces }}
- {apiGroups: [""], resources: [namespaces], resourceNames: {{ toJson . }}, verbs: [get]}
{{- end }}
{{- end }}

{{/* A component's arguments, as YAML: a list of the root context and the component's name. */}}
{{- define "openstack-sync.args" -}}
{{- $root := first . -}}
- --metrics-listen=[::]:9090
- --log-level={{ $root.Values.log.level }}
- --log-format={{ $root.Values.log.format }}
{{- range include "openstack-sync.namespaces" $root | fromJsonArray }}
- --namespace={{ . }}
{{- end }}
{{- range $kind, $isOn := $root.Values.kinds }}
{{- if $isOn }}
- --kind={{ $kind }}
{{- end }}
{{- end }}
{{ include (printf "openstack-sync.%s.args" (last .)) $root | trim }}
{{- end }}
