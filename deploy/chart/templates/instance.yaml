# Argo CD renders the chart without the cluster, so the chart cannot see there that `instance` has
# changed. The API server then refuses to change this, in a wave before the Deployments.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "openstack-sync.metadata" (list . "instance") | nindent 2 }}
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
immutable: true
data:
  instance: {{ quote .Values.instance }}
