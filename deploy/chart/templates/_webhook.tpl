{{- define "openstack-sync.webhook.host" -}}
{{ include "openstack-sync.name" . }}-webhook.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "openstack-sync.webhook.args" -}}
- --listen=[::]:9443
- --shutdown-delay=5s
{{- if .Values.webhook.certManager.enabled }}
- --tls-dir=/tls
{{- else }}
- --tls-secret={{ include "openstack-sync.name" . }}-webhook
- --tls-name={{ include "openstack-sync.webhook.host" . }}
- --webhook-configuration={{ include "openstack-sync.clusterName" . }}
{{- end }}
{{- end }}

{{/* The webhook's RBAC rules in the watched namespaces. */}}
{{- define "openstack-sync.webhook.watched" -}}
{{- range include "openstack-sync.crds" . | fromJsonArray }}
- {apiGroups: [{{ .spec.group }}], resources: [{{ .spec.names.plural }}], verbs: [list, watch]}
{{- end }}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- end }}

{{/* The webhook's RBAC rules in the release's namespace. The chart creates the Secret, because `create` cannot be limited to a name. */}}
{{- define "openstack-sync.webhook.own" -}}
{{- if not .Values.webhook.certManager.enabled }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "openstack-sync.name" . }}-webhook]
  verbs: [get, update]
{{- end }}
{{- end }}

{{- define "openstack-sync.webhook.cluster" -}}
{{- if not .Values.webhook.certManager.enabled }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "openstack-sync.clusterName" . }}]
  verbs: [get, patch]
{{- end }}
{{- include "openstack-sync.namespaceRule" . }}
{{- end }}
