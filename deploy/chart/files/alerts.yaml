# Write every metric with braces: the chart inserts a selector for the release's namespace there.
groups:
  - name: openstack-sync
    rules:
      - alert: OpenStackSyncServiceDown
        expr: >-
          max by (namespace, openstack_service, url) (openstack_sync_service_down{})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.openstack_service }} at {{ $labels.url }} fails, so nothing is synced with it"
          description: >-
            It is used by{{ range printf `topk(5, max by (secret, entry, user) (openstack_sync_service_down{url=%q}))` $labels.url | query }}
            [Secret {{ .Labels.secret }}, entry {{ .Labels.entry }}, user {{ .Labels.user }}]{{ end }}
          runbook_url: docs/metrics.md#openstacksyncservicedown

      - alert: OpenStackSyncCredentialRefused
        expr: >-
          max by (namespace, secret, entry, user, url) (openstack_sync_credential_refused{})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Entry {{ $labels.entry }} of Secret {{ $labels.secret }}
            {{ if $labels.url }}is refused for user {{ $labels.user }} at {{ $labels.url }}{{ else }}is missing, or cannot be read{{ end }}
          runbook_url: docs/metrics.md#openstacksynccredentialrefused

      - alert: OpenStackSyncPauseForgotten
        # The range bridges a restart of the reconciler.
        expr: >-
          max by (namespace, kind, object) (max_over_time(openstack_sync_resource_not_ready{reason="Paused"}[15m]))
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.object }} has been paused for a day"
          runbook_url: docs/metrics.md#openstacksyncpauseforgotten

      - alert: OpenStackSyncPruneHeld
        expr: >-
          sum by (namespace, kind) (openstack_sync_resources{reason="PruneHeld"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} deletions of {{ $labels.kind }} wait for a person"
          runbook_url: docs/metrics.md#openstacksyncpruneheld

      - alert: OpenStackSyncPruneStuck
        expr: >-
          sum by (namespace, kind) (openstack_sync_prune_pending{})
          > sum by (namespace, kind) (openstack_sync_resources{reason="PruneHeld"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Deletions of {{ $labels.kind }} stay blocked or keep failing"
          runbook_url: docs/metrics.md#openstacksyncprunestuck

      - alert: OpenStackSyncConflict
        expr: >-
          max by (namespace, kind, object, reason) (openstack_sync_resource_not_ready{reason=~"Conflict|CloudChanged"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.object }} is in a lasting conflict"
          runbook_url: docs/metrics.md#openstacksyncconflict

      - alert: OpenStackSyncCompetingWriter
        expr: >-
          max by (namespace, kind, object) (max_over_time(openstack_sync_resource_not_ready{reason="CompetingWriter"}[15m]))
        labels: {severity: warning}
        annotations:
          summary: "Something else keeps rewriting the resource of {{ $labels.kind }} {{ $labels.object }}"
          runbook_url: docs/metrics.md#openstacksynccompetingwriter

      - alert: OpenStackSyncNotReady
        expr: >-
          sum by (namespace, kind, reason) (openstack_sync_resources{reason!~"Reconciled|Paused|Deleting|PruneHeld|Conflict|CloudChanged|CompetingWriter|FirmwareDrift|FirmwareFailed|Enrolling|EnrollFailed|RollingOut|RolloutHalted|Expired|Deploying|DeployFailed|InstanceLost|NodeFailed"}) > 0
          unless (
            sum by (namespace, kind, reason) (openstack_sync_resources{reason=~"Unavailable|CredentialsError|Forbidden"})
            and on (namespace, kind) (openstack_sync_service_down{} or openstack_sync_credential_refused{})
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of {{ $labels.kind }} say {{ $labels.reason }}"
          runbook_url: docs/metrics.md#openstacksyncnotready

      - alert: OpenStackSyncResyncStalled
        expr: >-
          time() - max by (namespace, kind) (openstack_sync_last_resync_timestamp_seconds{}) > 1800
          unless on (namespace, kind) (openstack_sync_service_down{} or openstack_sync_credential_refused{})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No resync of {{ $labels.kind }} has succeeded for over 30 minutes"
          runbook_url: docs/metrics.md#openstacksyncresyncstalled

      - alert: OpenStackSyncNoLeader
        expr: >-
          absent(openstack_sync_leader{} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No reconciler leads, so nothing is synced"
          runbook_url: docs/metrics.md#openstacksyncnoleader

      - alert: OpenStackSyncOrphans
        expr: >-
          max by (namespace, kind) (openstack_sync_orphans{}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} resources of {{ $labels.kind }} have our marker and no object"
          runbook_url: docs/metrics.md#openstacksyncorphans

      - alert: OpenStackSyncWebhookDown
        expr: >-
          absent(openstack_sync_certificate_expiry_timestamp_seconds{} > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No webhook is serving, so creates and edits are refused"
          runbook_url: docs/metrics.md#openstacksyncwebhookdown

      - alert: OpenStackSyncWebhookErrors
        expr: >-
          sum by (namespace) (rate(openstack_sync_admission_total{result="error"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook keeps getting requests that it cannot judge"
          runbook_url: docs/metrics.md#openstacksyncwebhookerrors

      - alert: OpenStackSyncWebhookSlow
        expr: >-
          histogram_quantile(0.99, sum by (namespace, le) (rate(openstack_sync_admission_duration_seconds_bucket{}[10m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook takes over 250 ms for some requests"
          runbook_url: docs/metrics.md#openstacksyncwebhookslow

      - alert: OpenStackSyncCertificateExpiring
        expr: >-
          min by (namespace) (openstack_sync_certificate_expiry_timestamp_seconds{} > 0) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook's certificate expires within 14 days"
          runbook_url: docs/metrics.md#openstacksynccertificateexpiring

      - alert: OpenStackSyncEnrollFailed
        expr: >-
          max by (namespace, object) (openstack_sync_resource_not_ready{reason="EnrollFailed"})
        labels: {severity: warning}
        annotations:
          summary: "Enrolling {{ $labels.object }} failed, and is not tried again"
          runbook_url: docs/metrics.md#openstacksyncenrollfailed

      - alert: OpenStackSyncEnrollStalled
        expr: >-
          sum by (namespace) (openstack_sync_resources{reason="Enrolling"}) > 0
          unless sum by (namespace) (increase(openstack_sync_enroll_steps_total{}[1h])) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are being enrolled, and no step has begun or ended for hours"
          runbook_url: docs/metrics.md#openstacksyncenrollstalled

      - alert: OpenStackSyncFirmwareDrift
        expr: >-
          sum by (namespace) (openstack_sync_resources{kind="IronicHost", reason="FirmwareDrift"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The BIOS of {{ $value }} hosts differs from Git"
          runbook_url: docs/metrics.md#openstacksyncfirmwaredrift

      - alert: OpenStackSyncFirmwareFailed
        expr: >-
          max by (namespace, object) (openstack_sync_host_failed{} or openstack_sync_resource_not_ready{reason="FirmwareFailed"})
        labels: {severity: critical}
        annotations:
          summary: "Changing the BIOS of {{ $labels.object }} failed, and it may be powered off"
          description: Change the value if it is wrong, and set the annotation retry on the host.
          runbook_url: docs/metrics.md#openstacksyncfirmwarefailed

      - alert: OpenStackSyncFirmwareHalted
        expr: >-
          max by (namespace) (openstack_sync_firmware_halted{}) > 0
          or max by (namespace) (openstack_sync_hosts_held_back{}) > 0
        labels: {severity: warning}
        annotations:
          summary: Failed changes of a BIOS keep other hosts from being changed
          description: Change the value, or set the annotation retry. Each host's status says where.
          runbook_url: docs/metrics.md#openstacksyncfirmwarehalted

      - alert: OpenStackSyncRolloutHalted
        expr: >-
          max by (namespace, kind, object) (openstack_sync_resource_not_ready{reason="RolloutHalted"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.object }} is halted, and waits for a person"
          runbook_url: docs/metrics.md#openstacksyncrollouthalted

      - alert: OpenStackSyncRolloutStalled
        expr: >-
          time() - max by (namespace, kind, object) (openstack_sync_rollout_last_progress_timestamp_seconds{}) > 3 * 3600
        labels: {severity: warning}
        annotations:
          summary: "No host of {{ $labels.kind }} {{ $labels.object }} has started or ended for 3 hours"
          runbook_url: docs/metrics.md#openstacksyncrolloutstalled

      - alert: OpenStackSyncInstanceFailed
        expr: >-
          max by (namespace, object, reason) (openstack_sync_resource_not_ready{reason=~"DeployFailed|InstanceLost|NodeFailed"})
        labels: {severity: warning}
        annotations:
          summary: "The instance {{ $labels.object }} says {{ $labels.reason }}, and waits for a person"
          runbook_url: docs/metrics.md#openstacksyncinstancefailed

      - alert: OpenStackSyncDeployStalled
        expr: >-
          sum by (namespace) (openstack_sync_resources{reason="Deploying"}) > 0
          unless sum by (namespace) (increase(openstack_sync_deployments_total{}[1h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} instances are being deployed, and none has begun or ended for hours"
          runbook_url: docs/metrics.md#openstacksyncdeploystalled

      - alert: OpenStackSyncUndeployPending
        expr: >-
          sum by (namespace) (openstack_sync_resources{kind="IronicInstance", reason="Deleting"}) > 0
        for: 1m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} instances have been deleted, and their servers may be undeployed"
          runbook_url: docs/metrics.md#openstacksyncundeploypending

      - alert: OpenStackSyncOldAgent
        expr: >-
          max by (namespace) (openstack_sync_hosts_with_old_agent{}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} hosts last ran an agent that is too old"
          runbook_url: docs/metrics.md#openstacksyncoldagent

      - alert: OpenStackSyncRetiredDriver
        expr: >-
          max by (namespace) (openstack_sync_hosts_with_retired_driver{}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} hosts use a driver that Ironic has retired"
          runbook_url: docs/metrics.md#openstacksyncretireddriver
