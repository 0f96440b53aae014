{{- $name := include "openstack-sync.name" . }}
{{- if not .Values.webhook.certManager.enabled }}
# The webhook stores its CA and serving certificate here.
apiVersion: v1
kind: Secret
metadata: {{- include "openstack-sync.metadata" (list . "webhook") | nindent 2 }}
type: Opaque
{{- else }}
{{- if not .Values.webhook.certManager.issuerRef }}
# A long-lived CA, so that renewing the serving certificate does not change the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "openstack-sync.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "openstack-sync.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: openstack-sync CA
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  secretName: {{ $name }}-ca
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "openstack-sync.metadata" (list . "ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "openstack-sync.metadata" (list . "webhook") | nindent 2 }}
spec:
  dnsNames: [{{ include "openstack-sync.webhook.host" . }}]
  secretName: {{ $name }}-webhook-issued
  issuerRef: {{ .Values.webhook.certManager.issuerRef | default (dict "name" (print $name "-ca")) | toJson }}
{{- end }}
