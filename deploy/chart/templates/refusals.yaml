{{- /* This renders nothing. It refuses what values.schema.json cannot judge, before any pod fails on it. */}}
{{- if and .Values.clusterWide .Values.namespaces }}
{{- fail "clusterWide watches every namespace; set it to false, or leave namespaces empty" }}
{{- end }}

{{- $milliseconds := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 "d" 86400000 }}
{{- range $key, $least := dict "resync" 100 "lateWriteWindow" 1000 "biosSweep" 1000 "pruneDelay" 0 "undeployDelay" 0 }}
{{- $text := get $.Values.reconciler $key }}
{{- $total := 0.0 }}
{{- range regexFindAll "[0-9]+[a-z]+" $text -1 }}
{{- $total = addf $total (mulf (regexFind "[0-9]+" .) (get $milliseconds (regexFind "[a-z]+" .))) }}
{{- end }}
{{- if or (lt $total (float64 $least)) (gt $total (mulf 20 365 $milliseconds.d)) }}
{{- fail (printf "reconciler.%s: %s is out of range; give at least %dms, and at most 20 years" $key $text $least) }}
{{- end }}
{{- end }}

{{- /* A program refuses a flag that is given twice, and a second namespace or kind would lack its rights. */}}
{{- $withValues := list "--namespace" "--prune-orphans" "--dry-run" "--nautobot-url" "--nautobot-location" "--tls-dir" "--tls-secret" }}
{{- range $component := list "webhook" "reconciler" }}
{{- $flags := $withValues }}
{{- range include "openstack-sync.args" (list $ $component) | fromYamlArray }}
{{- $flags = append $flags (splitList "=" . | first) }}
{{- end }}
{{- range (get $.Values $component).extraArgs }}
{{- if has (splitList "=" . | first) (without $flags "--tls-name") }}
{{- fail (printf "%s.extraArgs: the chart sets %s; use its value in values.yaml instead" $component .) }}
{{- end }}
{{- end }}
{{- end }}

{{- $reconciler := lookup "apps/v1" "Deployment" .Release.Namespace (print (include "openstack-sync.name" .) "-reconciler") }}
{{- range dig "spec" "template" "spec" "containers" list $reconciler }}
{{- range .args }}
{{- if and $.Values.instance (hasPrefix "--instance=" .) (ne . (print "--instance=" $.Values.instance)) }}
{{- fail (printf "instance: %s is not this release's %s, which every object and marker names; set it back, or see \"Changing the instance\" in docs/install.md" $.Values.instance (trimPrefix "--instance=" .)) }}
{{- end }}
{{- end }}
{{- end }}
