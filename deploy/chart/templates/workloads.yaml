{{- $name := include "openstack-sync.name" . }}
{{- range $component := list "webhook" "reconciler" }}
{{- $this := list $ $component }}
{{- $values := get $.Values $component }}
{{- $mountsPair := and (eq $component "webhook") $.Values.webhook.certManager.enabled }}
{{- $cas := eq $component "reconciler" | ternary $.Values.reconciler.trustedCAs.configMapName "" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "openstack-sync.metadata" $this | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "openstack-sync.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "openstack-sync.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "openstack-sync.labels" $this | fromYaml) $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}-{{ $component }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "openstack-sync.selector" $this | nindent 14 }}
      {{- range $key, $value := merge (pick $values "nodeSelector" "affinity" "tolerations" "priorityClassName") (dict "imagePullSecrets" $.Values.image.pullSecrets) }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: {{ $component }}
          image: {{ list (printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion)) $.Values.image.digest | compact | join "@" | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [openstack-sync-{{ $component }}]
          args: {{- concat (include "openstack-sync.args" $this | fromYamlArray) $values.extraArgs | toYaml | nindent 12 }}
          {{- $env := $values.env }}
          {{- if eq $component "reconciler" }}
          {{- /* The lease is held in the pod's name, so a restarted container need not wait for it to expire. */}}
          {{- $env = prepend $env (fromYaml "{name: OPENSTACK_SYNC_LEASE_HOLDER, valueFrom: {fieldRef: {fieldPath: metadata.name}}}") }}
          {{- end }}
          {{- if $cas }}
          {{- $env = prepend $env (dict "name" "SSL_CERT_DIR" "value" "/etc/ssl/certs:/trusted-cas") }}
          {{- end }}
          {{- with $env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 9090}
            {{- if eq $component "webhook" }}
            - {name: https, containerPort: 9443}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if $mountsPair }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ $name }}-webhook-issued}
          {{- else if $cas }}
          volumeMounts:
            - {name: trusted-cas, mountPath: /trusted-cas, readOnly: true}
      volumes:
        - name: trusted-cas
          configMap: {name: {{ quote $cas }}}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "openstack-sync.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "openstack-sync.selector" $this | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "openstack-sync.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "openstack-sync.selector" $this | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
    {{- if eq $component "webhook" }}
    - {name: https, port: 443, targetPort: https}
    {{- end }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "openstack-sync.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "openstack-sync.selector" $this | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      {{- with $.Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if eq $component "webhook" }}
    # Open to any source, since a policy cannot select the API server.
    - ports: [{port: https}]
    {{- end }}
{{- end }}
{{- end }}
