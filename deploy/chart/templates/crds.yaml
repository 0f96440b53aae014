{{- /* The CRDs are templates, since Helm never upgrades those in crds/. They are kept on uninstall, since deleting a CRD deletes all its objects. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "argocd.argoproj.io/compare-options" "IgnoreExtraneous" }}
{{- range include "openstack-sync.crds" . | fromJsonArray }}
{{- $_ := set .metadata "annotations" $keep }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
