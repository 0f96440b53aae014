{{- $metadata := include "openstack-sync.metadata" (list . "") }}
{{- with .Values.serviceMonitor }}{{ if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (fromYaml $metadata) (pick . "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "openstack-sync.selector" (list $ "") | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .interval }}}
{{- end }}{{ end }}

{{- with .Values.prometheusRule }}{{ if .enabled }}
{{- $rules := $.Files.Get "files/alerts.yaml" }}
{{- $rules = regexReplaceAll "(openstack_sync_[a-z_]+)\\{" $rules (printf "${1}{namespace=%q," $.Release.Namespace) | replace ",}" "}" }}
{{- with .docsBaseUrl }}
{{- $rules = replace "runbook_url: " (printf "runbook_url: %s/" (trimSuffix "/" .)) $rules }}
{{- end }}
{{- $rules = fromYaml $rules }}
{{- /* Alertmanager routes by this label, and an alert on a missing series has none of its own. */}}
{{- range (first $rules.groups).rules }}{{ $_ := set .labels "namespace" $.Release.Namespace }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- merge (fromYaml $metadata) (pick . "labels") | toYaml | nindent 2 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}{{ end }}

{{- with .Values.dashboard }}{{ if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- merge (fromYaml $metadata) (pick . "labels") | toYaml | nindent 2 }}
data:
  openstack-sync.json: {{ $.Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}{{ end }}
