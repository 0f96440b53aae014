# Required. Names this installation, such as its site, in every ownership marker. Choose it once.
instance: ""

# The namespaces to watch, which must exist. Empty: the release's.
namespaces: []
# Watch every namespace instead.
clusterWide: false

# The kinds to sync. A kind that is off gets no CRD, no RBAC rules and no admission.
kinds:
  IronicRunbook: true
  IronicDeployTemplate: true
  NeutronSegmentRange: true
  NeutronRouterFlavor: true
  NeutronSubnetPool: true
  IronicInspectionRule: true
  IronicNode: true
  # Also switches HostFirmwareSettings and FirmwareSchema.
  IronicHost: true
  IronicInstance: true
  IronicHostProfile: true
  IronicHostRun: true

crds:
  # Turn this off for a second release in one cluster.
  install: true

image:
  repository: openstack-sync
  # Empty: the chart's appVersion.
  tag: ""
  # Such as sha256:…. If it is set, it decides and the tag does not.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

log:
  level: info
  format: json

reconciler:
  # One replica is the leader, and the others stand by.
  replicas: 2
  resync: 5m
  # How long OpenStack may take to carry out a request that got no answer.
  lateWriteWindow: 1m
  # How many calls a second one OpenStack endpoint may get.
  maxCallsPerSecond: 50
  # Every host's BIOS is read once in this time, even if its node has not changed.
  biosSweep: 7d
  pruneDelay: 10s
  # How many recent deletions are allowed before further ones wait for confirmation, or "off".
  pruneLimit: 10
  pruneOrphans: false
  dryRun: false
  # How many nodes may be verified, inspected or cleaned at once, on their way to enrollUntil.
  maxEnrolling: 50
  # How many hosts may be changed at once, whatever their profiles and runs allow.
  maxFirmwareApplies: 1
  # No change of a host starts while this many hosts have a failed one.
  maxFirmwareFailures: 3
  # How many instances may be deployed at once.
  maxDeploying: 20
  # How long a server keeps running after its IronicInstance is deleted.
  undeployDelay: 10m
  # The only Secrets that the reconciler may read. If empty, any in the watched namespaces.
  secretNames: []
  nautobot:
    # The Nautobot URLs that a subnet pool may use. Others are refused, since a token is sent there.
    urls: []
    # The location that a prefix must have, unless its pool names one.
    location: ""
  trustedCAs:
    # A ConfigMap in the release's namespace with CAs in PEM, to trust beside the public ones.
    configMapName: ""
  resources:
    # For 1,000 machines. Add 28Mi for each further 1,000, and 9Mi for 1,000 objects of other kinds.
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  # Flags that have no value here, such as --resend-secrets=6h.
  extraArgs: []
  # More environment variables, such as HTTPS_PROXY.
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  priorityClassName: ""

webhook:
  replicas: 2
  timeoutSeconds: 5
  certManager:
    # Off: the webhook issues and rotates its own certificate.
    enabled: false
    # If empty, the chart creates a CA for this release.
    issuerRef: {}
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  extraArgs: []
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  priorityClassName: ""

networkPolicy:
  # Lets in only admission requests and scrapes.
  enabled: false
  # Peers that may scrape. Empty: any.
  metricsFrom: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
  # Where this repository's files can be browsed; each alert's runbook_url starts with it.
  docsBaseUrl: ""

dashboard:
  # A ConfigMap for Grafana's sidecar.
  enabled: false
  labels: {grafana_dashboard: "1"}
