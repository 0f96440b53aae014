{{- $name := include "openstack-sync.name" . }}
{{- $onlyFor := dict "labels" "IronicHost" "deletions" "IronicInstance" }}
{{- range $kind, $route := dict "Mutating" "mutate" "Validating" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "openstack-sync.clusterName" $ }}
  labels: {{- include "openstack-sync.labels" (list $ "webhook") | nindent 4 }}
  {{- if $.Values.webhook.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}-webhook
  {{- end }}
webhooks:
  {{- $hooks := eq $route "validate" | ternary (list $route "annotations") (list $route) }}
  {{- if and (eq $route "validate") $.Values.kinds.IronicHost }}{{ $hooks = append $hooks "labels" }}{{ end }}
  {{- if and (eq $route "validate") $.Values.kinds.IronicInstance }}{{ $hooks = append $hooks "deletions" }}{{ end }}
  {{- range $hook := $hooks }}
  - name: {{ $hook }}.openstack-sync.understack.rackspace.net
    # The webhook or cert-manager fills in the caBundle.
    clientConfig:
      service: {name: {{ $name }}-webhook, namespace: {{ $.Release.Namespace | quote }}, path: /{{ $route }}, port: 443}
    rules:
      {{- range include "openstack-sync.crds" $ | fromJsonArray }}
      {{- if or (not (hasKey $onlyFor $hook)) (eq .spec.names.kind (get $onlyFor $hook)) }}
      - apiGroups: [{{ .spec.group }}]
        apiVersions: [v1alpha1]
        resources: [{{ .spec.names.plural }}]
        operations: [{{ eq $hook "deletions" | ternary "DELETE" "CREATE, UPDATE" }}]
        scope: Namespaced
      {{- end }}
      {{- end }}
    {{- with include "openstack-sync.namespaces" $ | fromJsonArray }}
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}]
    {{- end }}
    {{- if eq $hook "annotations" }}
    # Checks edits that change only annotations. It fails open, so an object can be paused while the webhook is down.
    matchConditions:
      - name: only-annotations-change
        expression: >-
          request.operation == 'UPDATE'
          && object.metadata.?annotations != oldObject.metadata.?annotations
          && (has(oldObject.metadata.deletionTimestamp) || object.?spec == oldObject.?spec)
    failurePolicy: Ignore
    {{- else if eq $hook "labels" }}
    # Only warns, of a label that brings a host into a rollout. It fails open, so labels can be edited while the webhook is down.
    matchConditions:
      - name: only-labels-change
        expression: >-
          request.operation == 'UPDATE'
          && object.metadata.?labels != oldObject.metadata.?labels
          && object.metadata.?annotations == oldObject.metadata.?annotations
          && object.?spec == oldObject.?spec
    failurePolicy: Ignore
    {{- else if eq $hook "deletions" }}
    # Only warns, of a deletion that will undeploy a server. It fails open, so deletions work while the webhook is down.
    failurePolicy: Ignore
    {{- else }}
    # Deletions and metadata edits skip this hook, so they still work while the webhook is down.
    matchConditions:
      - name: not-being-deleted
        expression: request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp)
      - name: spec-changes
        expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
    failurePolicy: Fail
    {{- end }}
    # A refusal may publish an Event.
    sideEffects: {{ eq $hook "validate" | ternary "NoneOnDryRun" "None" }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    admissionReviewVersions: [v1]
  {{- end }}
{{- end }}
