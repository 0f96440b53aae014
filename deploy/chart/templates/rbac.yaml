{{- /* The rules are in _webhook.tpl and _reconciler.tpl. */}}
{{- $watched := include "openstack-sync.namespaces" . | fromJsonArray | default (list "") }}
{{- range $component := list "webhook" "reconciler" }}
{{- range $suffix, $namespaces := dict "watched" $watched "own" (list $.Release.Namespace) "cluster" (list "") }}
{{- with $rules := include (printf "openstack-sync.%s.%s" $component $suffix) $ }}
{{- range $namespaces }}
{{- include "openstack-sync.grant" (dict "root" $ "component" $component "suffix" $suffix "namespace" . "rules" $rules) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
